"""What every method is given, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from irl.expectations import Expectations
from irl.planning import finite_discount, plan
from irl.play import Play
from irl.policies import StorablePolicy, TablePolicy
from irl.verdicts import Verdict
from irl_demos.recording import Recording
from irl_envs.arrays import Bools, Floats
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World


class Problem(NamedTuple):
    recording: Recording
    world: World
    episode_weights: Floats
    discount: float
    seed: int
    expectations: Expectations  # the demonstrator's
    on_round: Callable[[str], None]  # takes a line about each round of a slow method
    counted: Bools  # the episodes whose weight is not negligible
    play: Play  # the steps of those

    @property
    def model(self) -> TabularMDP:
        return self.world.require_model("a likelihood method").discounted(self.discount)

    def optimal_policy(self, weights: Floats, horizon: int | None = None) -> TablePolicy:
        """Undiscounted weights may pay for loitering without end; that policy is returned too."""
        model = self.model
        if horizon is None and model.terminal.any():
            model = finite_discount(model, self.discount)
        return plan(model, weights, horizon).policy


class Solution(NamedTuple):
    weights: Floats  # (K,)
    policy: StorablePolicy
    history: dict[str, Floats]
    converged: bool
    message: str
    expectations: Expectations | None = None  # with what the policy reaches, where known
    settings: Any = None  # where the method has filled some in
    method: str | None = None  # where it was chosen from several
    mode: Floats | None = None  # (K,) of the posterior, for a likelihood method
    verdict: Verdict | None = None  # where the method has checked the policy already
    interrupted: bool = False


def counted_episodes(episode_weights: Floats) -> Bools:
    """Those whose weight is not negligible, such as an intention's own."""
    return np.asarray(episode_weights >= episode_weights.max() / 100)
