"""Sorting unlabelled episodes by intention, with one fit for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from irl import methods
from irl.evaluation import Estimate
from irl.methods.intentions import MAX_INTENTIONS, grown_while_predictive, mixtures
from irl.methods.likelihood import Likelihood
from irl.planning import finite_discount
from irl.planning.judging import policy_values
from irl.results import Fit
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Floats, Ints
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import WorldLike

SAME = 1.0  # a regret per episode, in nats, that a noisy player would hardly notice


class Group(NamedTuple):
    members: Floats  # (episodes,)
    fit: Fit


@dataclass(frozen=True, eq=False, repr=False)
class Intentions:
    """J intentions, the most common first."""

    fits: tuple[Fit, ...]
    memberships: Floats  # (episodes, J) the probability that each episode follows each intention
    held_out: dict[int, Estimate]  # log-likelihood per episode by J; empty if J was given

    @property
    def labels(self) -> Ints:
        return np.asarray(self.memberships.argmax(axis=1))

    @property
    def shares(self) -> Floats:
        return np.asarray(self.memberships.mean(axis=0))

    def __repr__(self) -> str:
        return f"Intentions(shares={self.shares.round(3).tolist()})"


def cluster(
    recording: Recording,
    world: WorldLike | None = None,
    *,
    intentions: int | None = None,
    method: str | None = None,
    restarts: int = 5,
    seed: int = 0,
    discount: float | None = None,
    on_round: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Intentions:
    """Find several rewards behind one recording, and which episode follows which.

    Args:
        world: by default the recording's own. It needs a transition table.
        intentions: how many. By default, as many as help to predict held-out episodes and lead to
            different play.
        method: "maxent", or "mlirl", whose likelihood can jump when it must explain mixed play.
            By default maxent sorts the episodes, and each reward is fitted as by `irl.fit`.
        restarts: EM finds local optima, so each new intention is tried from this many starts.
        settings: those of the likelihood `method`.

    Returns:
        The Intentions, with a Fit for each.
    """
    chosen = methods.likelihood_settings(method or "maxent", settings)
    world = methods.world_to_fit(recording, world)
    model = world.require_model("clustering")
    model = model if discount is None else model.discounted(discount)
    likelihood, restarts = Likelihood(recording, model, chosen), checks.whole("restarts", restarts)
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    options: dict[str, Any] = {"method": method, "seed": seed, "discount": discount} | settings

    def fitted(members: Floats) -> Group:
        # An intention that no episode follows still needs weights that are not all zero.
        fit = methods.fit(recording, world, episode_weights=members + 1e-300, **options)
        if fit.interrupted:
            raise KeyboardInterrupt
        return Group(members, fit)

    held_out: dict[int, Estimate] = {}
    if intentions is None:
        mixture, held_out = grown_while_predictive(likelihood, restarts, rng, on_round)
        # An intention that no episode follows was one too many.
        followed = mixture.memberships[:, np.unique(mixture.memberships.argmax(axis=1))]
        groups = [*map(fitted, (followed / followed.sum(axis=1, keepdims=True)).T)]
        while pair := _same_intention(groups, model, recording, chosen.beta):
            merged = fitted(groups[pair[0]].members + groups[pair[1]].members)
            groups = [merged, *(one for index, one in enumerate(groups) if index not in pair)]
    else:
        count = checks.whole("intentions", intentions, 1, min(MAX_INTENTIONS, len(recording)))
        mixture = next(islice(mixtures(likelihood, restarts, rng), count - 1, None))
        groups = [*map(fitted, mixture.memberships.T)]
    groups.sort(key=lambda one: -one.members.sum())
    memberships = np.stack([one.members for one in groups], axis=1)
    return Intentions(tuple(one.fit for one in groups), memberships, held_out)


def _same_intention(
    groups: Sequence[Group], model: TabularMDP, recording: Recording, beta: float
) -> tuple[int, int] | None:
    """The two groups of which one's policy serves the other's reward best, if it nearly suffices.

    No player follows the model exactly, and extra components predict better by patching its
    errors: one for each start, say, or for the sloppier episodes. Those want the same things.
    """
    model, states = finite_discount(model, model.discount), np.arange(model.n_states)
    starts = np.array([episode.observations[0] for episode in recording], np.int64)
    ended = [episode.ending == "terminated" for episode in recording]
    endings = [np.average(ended, weights=one.members) for one in groups]
    actions, regrets = [one.fit.act(states) for one in groups], {}
    for own, (members, fit) in enumerate(groups):
        rewards = model.action_rewards(beta * fit.reward.weights)
        best = policy_values(model, actions[own], rewards)
        for other in range(len(groups)):
            # A group that finishes and one that stays want different things.
            if other != own and abs(endings[own] - endings[other]) <= 0.5:
                lost = best - policy_values(model, actions[other], rewards)
                regrets[own, other] = float(np.average(lost[starts], weights=members))
    pair = min(regrets, key=regrets.__getitem__, default=None)
    return pair if pair and regrets[pair] < SAME else None
