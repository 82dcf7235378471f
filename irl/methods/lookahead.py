"""MLIRL without a table: action values come from a short look-ahead in the world's own simulator.

The demonstrator is taken to choose by π(a | s) ∝ exp(Q(s, a)), and to know that it will go on
playing as it does. So a clone of it can stand for π in

    Q(s, a) = θ · ψ(s, a),    ψ(s, a) = E[ Σ_(t < horizon) γ^t φ_t | s, a, and then π ]

ψ is then sampled once, and the likelihood is concave in θ. Luck in the samples would shrink the
weights of rare events towards 0, so they are first smoothed by a regression.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from irl.actors import ActorPolicy, traits
from irl.agents.cloning import clone
from irl.agents.exploration import max_boltzmann
from irl.agents.returns import flat
from irl.methods.problem import Problem, Solution
from irl_demos.replay import replay
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.world import World

COPIES = 768


@dataclass(frozen=True)
class Settings:
    horizon: int = 12  # steps that are played on from each action
    situations: int = 10_000  # at most so many demonstrated steps are drawn
    futures: int | None = None  # played for each action in each; by default 4, or 1 if smoothed
    smooth: bool | None = None  # by default, unless observations are bits or states: too coarse
    prior: float = 10.0  # σ, the reward that a feature is expected to give in one step
    # The features that may have a weight; by default the world's `outcome_features`, or else all.
    weigh: Sequence[str] | str | None = None

    def __post_init__(self) -> None:
        for name, most in (("horizon", 1000), ("situations", 100_000), ("futures", 1000)):
            if name != "futures" or self.futures is not None:
                object.__setattr__(self, name, checks.whole(name, getattr(self, name), 1, most))
        checks.positive("prior", self.prior)
        if self.smooth not in (True, False, None):
            raise ValueError(f"smooth must be true or false, not {self.smooth!r}")
        if not isinstance(self.weigh, str | list | tuple | None) or self.weigh in ([], ()):
            raise ValueError(f"weigh must be 'all' or names of features, not {self.weigh!r}")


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
    found, curve = likeliest(ahead[:, :, weighed], actions[drawn], counts[drawn], settings.prior)
    weights = np.zeros(len(world.feature_names))
    weights[weighed] = found.x
    return Solution(
        weights,
        follower,
        {"iteration": np.arange(len(curve), dtype=float), "log-likelihood per step": curve},
        bool(found.success),
        f"log-likelihood {curve[-1]:.3f} per step, against {curve[0]:.3f} by chance, after "
        f"{len(curve) - 1} iterations; the policy is a clone of the demonstrator",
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


def likeliest(ahead: Floats, actions: Ints, counts: Floats, prior: float) -> tuple[Any, Floats]:
    """The most probable θ, as SciPy's result, and the log-likelihood per step on the way there."""
    losses = ahead - ahead[np.arange(len(actions)), actions, None]  # against the chosen action
    shares, pull = counts / counts.sum(), 1 / (prior**2 * counts.sum())

    def log_likelihood(weights: Floats) -> float:
        return float(-shares @ special.logsumexp(losses @ weights, axis=1))

    def objective(weights: Floats) -> tuple[float, Floats]:
        chances = shares[:, None] * special.softmax(losses @ weights, axis=1)
        loss = pull * weights @ weights / 2 - log_likelihood(weights)
        return float(loss), pull * weights + np.tensordot(chances, losses)

    path = [np.zeros(ahead.shape[2])]
    found = optimize.minimize(objective, path[0], jac=True, method="BFGS", callback=path.append)
    return found, np.array([log_likelihood(weights) for weights in path])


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
