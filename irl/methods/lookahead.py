"""MLIRL without a table: action values come from a short look-ahead in the world's own simulator.

The demonstrator is taken to choose by π(a | s) ∝ exp(Q(s, a)), and to know that it will go on
playing as it does. So a clone of it can stand for π in

    Q(s, a) = θ · ψ(s, a),    ψ(s, a) = E[ Σ_(t < horizon) γ^t φ_t | s, a, and then π ]

ψ is then sampled once. Luck in the samples would shrink the weights of rare events towards 0, so
they are first smoothed by a regression.

The likelihood allows for `irl.methods.lapses`. And since a beginner's mistakes end episodes too, an
ending counts as a loss unless the player is shown to seek it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from irl.actors import ActorPolicy, traits
from irl.agents.cloning import clone
from irl.agents.exploration import max_boltzmann
from irl.agents.returns import flat
from irl.methods.finishing import shunned
from irl.methods.lapses import Lapses
from irl.methods.problem import Problem, Solution
from irl_demos.replay import replay
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.world import World

COPIES = 768
# The steps of one episode are far from independent, so σ grows with the number of episodes.
PRIORS = 3.0, 10.0
SHOWN_BY = 5  # episodes; fewer endings than this can all be accidents
UNSOUGHT = -1.0  # the highest weight of an ending that the player is not shown to seek


@dataclass(frozen=True)
class Settings:
    horizon: int = 12  # steps that are played on from each action
    situations: int = 10_000  # at most so many demonstrated steps are drawn
    futures: int | None = None  # played for each action in each; by default 4, or 1 if smoothed
    smooth: bool | None = None  # by default, unless observations are bits or states: too coarse
    # σ, the reward that a feature is expected to give in one step; by default from 3 to 10
    prior: float | None = None
    # The features that may have a weight; by default the world's `outcome_features`, or else all.
    weigh: Sequence[str] | str | None = None

    def __post_init__(self) -> None:
        for name, most in (("horizon", 1000), ("situations", 100_000), ("futures", 1000)):
            if name != "futures" or self.futures is not None:
                object.__setattr__(self, name, checks.whole(name, getattr(self, name), 1, most))
        if self.prior is not None:
            checks.positive("prior", self.prior)
        if self.smooth not in (True, False, None):
            raise ValueError(f"smooth must be true or false, not {self.smooth!r}")
        if not isinstance(self.weigh, str | list | tuple | None) or self.weigh in ([], ()):
            raise ValueError(f"weigh must be 'all' or names of features, not {self.weigh!r}")


class Estimate(NamedTuple):
    weights: Floats
    lapses: Lapses
    log_posterior: float  # per step
    converged: bool
    curve: Floats  # the log-likelihood per step, by iteration


def recover(problem: Problem, settings: Settings) -> Solution:
    world, rng = problem.world, np.random.default_rng([problem.seed, 4])
    if not world.resumable:
        raise ValueError(
            f"a look-ahead needs a world that can resume from any step, and {world.name} cannot; "
            "use the projection method"
        )
    weighed = _weighed(world, settings.weigh)
    episodes = problem.recording.episodes
    actions = np.concatenate([episode.actions for episode in episodes])
    counts = np.repeat(problem.episode_weights, [len(episode) for episode in episodes])
    problem.on_round(f"Cloning the demonstrator from {len(actions):,} steps")
    observations = np.concatenate([episode.observations[:-1] for episode in episodes])
    follower = clone(world, observations, actions, counts, rng)

    drawn = np.sort(rng.permutation(np.flatnonzero(counts))[: settings.situations])
    problem.on_round(f"Looking {settings.horizon} steps ahead from {len(drawn):,} of them")
    smooth = observations.dtype.kind == "f" if settings.smooth is None else settings.smooth
    futures = settings.futures or (1 if smooth else 4)
    ahead = look_ahead(
        problem, _situations(problem, drawn), follower, futures, settings.horizon, rng
    )
    if smooth:
        ahead = smoothed(ahead, follower, observations[drawn])
    prior = settings.prior or float(np.clip(problem.counted.sum(), *PRIORS))
    ceilings = _ceilings(problem, ahead, actions[drawn])[weighed]
    idle = world.action_names.index(world.idle_action) if world.idle_action else None
    found = likeliest(ahead[:, :, weighed], actions[drawn], counts[drawn], prior, ceilings, idle)
    weights, curve = np.zeros(len(world.feature_names)), found.curve
    weights[weighed] = found.weights
    return Solution(
        weights,
        follower,
        {"iteration": np.arange(len(curve), dtype=float), "log-likelihood per step": curve},
        found.converged,
        f"log-likelihood {curve[-1]:.3f} per step, against {-np.log(world.n_actions):.3f} by "
        f"chance, with {found.lapses.rate:.0%} lapses; the policy is a clone of the demonstrator",
        settings=replace(settings, prior=prior),
    )


def look_ahead(
    problem: Problem,
    situations: Array,
    follower: ActorPolicy,
    futures: int,
    horizon: int,
    rng: np.random.Generator,
) -> Floats:
    """ψ (N, A, K). The actions of one future share its luck, so their differences are sharp."""
    world, actions = problem.world, problem.world.n_actions
    origins = np.arange(len(situations)).repeat(futures)
    batch: Any = world.batch(actions * min(max(COPIES // actions, 1), len(origins)), problem.seed)
    groups = len(batch.steps) // actions
    if not groups:
        raise ValueError("a look-ahead needs many copies of the world, and this one allows one")
    totals = np.zeros((len(situations), actions, len(world.feature_names)))
    for part in np.split(origins, range(groups, len(origins), groups)):
        luck = rng.integers(2**63, size=groups).repeat(actions)
        batch.resume(situations[np.resize(part, groups).repeat(actions)], luck)
        chosen: Ints = np.tile(np.arange(actions), groups)
        fading = np.ones(groups * actions)
        sums = np.zeros((groups * actions, totals.shape[2]))
        for _ in range(horizon):
            _, _, terminated, truncated = batch.step(chosen)
            sums += fading[:, None] * batch.features()
            fading *= problem.discount * ~(terminated | truncated)
            draws = rng.random((groups, 2)).repeat(actions, axis=0)
            chosen = max_boltzmann(follower.q(batch.reset(terminated | truncated)), draws, 1.0, 1.0)
        np.add.at(totals, part, sums.reshape(groups, actions, -1)[: len(part)])
    return totals / futures


def smoothed(ahead: Floats, follower: ActorPolicy, observations: Array) -> Floats:
    """How the actions differ in ψ, as far as a linear model can tell from what the clone sees."""
    inputs, kinds = follower.inputs(observations), follower.kinds
    constant = np.ones((*ahead.shape[:2], 1))
    seen = np.concatenate([inputs.own, traits(follower.weights, kinds, inputs), constant], axis=2)
    by_kind = np.concatenate([seen * (kinds == kind)[:, None] for kind in np.unique(kinds)], axis=2)
    design = flat(by_kind - by_kind.mean(axis=1, keepdims=True))
    slopes = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ flat(ahead))
    return np.asarray(design @ slopes).reshape(ahead.shape)


def likeliest(
    ahead: Floats,
    actions: Ints,
    counts: Floats,
    prior: float,
    ceilings: Floats | float = np.inf,
    idle: int | None = None,
) -> Estimate:
    """The most probable θ, with whichever kind of lapses explains the actions best.

    Args:
        ahead: ψ (N, A, K).
        actions, counts: (N,) what was chosen, and how much each choice counts.
        prior: σ of each weight.
        ceilings: (K,) the most that each weight may be.
        idle: the action that happens in real time when no key is pressed, if there is one.
    """
    size, bounds = ahead.shape[1], optimize.Bounds(-np.inf, ceilings)
    taken, steps = counts[:, None] * np.eye(size)[actions], counts.sum()

    def search(start: Floats, lapses: Lapses, estimated: bool) -> Estimate:
        def explained(weights: Floats) -> tuple[Floats, Lapses, float]:
            log_policy = special.log_softmax(ahead @ weights, axis=1)
            now = lapses.fitted(log_policy, taken) if estimated else lapses
            return log_policy, now, float(np.vdot(taken, now.log_chances(log_policy)))

        def objective(weights: Floats) -> tuple[float, Floats]:
            log_policy, now, log_likelihood = explained(weights)
            meant = now.intended(log_policy, taken)
            surprise = meant - meant.sum(axis=1, keepdims=True) * np.exp(log_policy)
            loss = weights @ weights / (2 * prior**2) - log_likelihood - now.log_prior
            return loss / steps, (weights / prior**2 - np.tensordot(surprise, ahead)) / steps

        path = [np.minimum(start, ceilings)]
        found = optimize.minimize(
            objective, path[0], jac=True, bounds=bounds, tol=1e-10, callback=path.append
        )
        curve = np.array([explained(weights)[2] / steps for weights in path])
        return Estimate(found.x, explained(found.x)[1], -found.fun, bool(found.success), curve)

    zeros, kinds = np.zeros(ahead.shape[2]), [Lapses.uniform(0, size)]
    kinds += [] if idle is None else [Lapses.idle(0, size, idle)]
    plain = search(zeros, kinds[0], False)
    # Lapses and wishes can explain the same actions, so the search starts from each explanation.
    lapsing = [search(start, kind, True) for kind in kinds for start in (plain.weights, zeros)]
    return max([plain, *lapsing], key=lambda one: (one.converged, round(one.log_posterior, 8)))


def _ceilings(problem: Problem, ahead: Floats, actions: Ints) -> Floats:
    """(K,) UNSOUGHT for features that only end episodes, unless the player sought them."""
    shown = problem.play
    met = shown.features != 0
    endings = met[shown.lasts[shown.terminated]].sum(axis=0)
    ceilings = np.full(len(endings), np.inf)
    for feature in np.flatnonzero((endings > 0) & (endings == met.sum(axis=0))):
        if endings[feature] < SHOWN_BY or shunned(ahead[:, :, feature], actions):
            ceilings[feature] = UNSOUGHT
    return ceilings


def _weighed(world: World, names: Sequence[str] | str | None) -> list[int]:
    known = world.feature_names
    if names is None:
        names = world.hook("outcome_features", known)
    if isinstance(names, str):
        names = known if names == "all" else [name.strip() for name in names.split(",")]
    return sorted({known.index(checks.one_of("feature", name, known)) for name in names})


def _situations(problem: Problem, drawn: Ints) -> Array:
    """The world's whole state before each of these steps, which are numbered end to end."""
    env: Any = problem.world.env.unwrapped
    wanted, first, found = set(drawn.tolist()), 0, []
    for episode in problem.recording:
        for step in replay(problem.world, episode):
            if step < len(episode) and first + step in wanted:
                found.append(env.batch.situations())
        first += len(episode)
    return np.concatenate(found, dtype=found[0].dtype)
