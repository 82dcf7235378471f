"""Sorting unlabelled episodes by intention, with one fit for each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from irl import methods
from irl.evaluation import Estimate
from irl.methods.intentions import MAX_INTENTIONS, best_mixture, choose_count
from irl.methods.likelihood import Likelihood
from irl.results import Fit
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Floats, Ints
from irl_envs.world import WorldLike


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
    method: str = "maxent",
    restarts: int = 5,
    seed: int = 0,
    discount: float | None = None,
    on_round: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Intentions:
    """Find several rewards behind one recording, and which episode follows which.

    Args:
        intentions: how many; by default chosen by held-out likelihood.
        method: "maxent", or "mlirl", whose likelihood can jump when it must explain mixed play.
        restarts: EM finds local optima, so it is run this many times and the best is kept.
        settings: those of the likelihood `method`.
    """
    chosen = methods.likelihood_settings(method, settings)
    world = methods.world_to_fit(recording, world)
    model = world.require_model("clustering")
    model = model if discount is None else model.discounted(discount)
    likelihood, everything = Likelihood(recording, model, chosen), np.ones(len(recording))
    restarts = checks.whole("restarts", restarts)
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    held_out: dict[int, Estimate] = {}
    if intentions is None:
        count, held_out = choose_count(likelihood, restarts, rng, on_round)
    else:
        count = checks.whole("intentions", intentions, 1, min(MAX_INTENTIONS, len(recording)))
    memberships = best_mixture(likelihood, everything, count, restarts, rng).memberships
    if intentions is None:  # an intention that no episode follows was one too many
        memberships = memberships[:, np.unique(memberships.argmax(axis=1))]
        memberships /= memberships.sum(axis=1, keepdims=True)
    memberships = memberships[:, np.argsort(-memberships.sum(axis=0), kind="stable")]
    options: dict[str, Any] = {"method": method, "seed": seed, "discount": discount} | settings
    fits = tuple(
        # An intention that no episode follows still needs weights that are not all zero.
        methods.fit(recording, world, episode_weights=weights + 1e-300, **options)
        for weights in memberships.T
    )
    return Intentions(fits, memberships, held_out)
