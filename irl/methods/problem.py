"""What every method is given, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from irl.expectations import Expectations
from irl.policies import StorablePolicy
from irl_demos.recording import Recording
from irl_envs.arrays import Floats
from irl_envs.world import World


class Problem(NamedTuple):
    recording: Recording
    world: World
    episode_weights: Floats
    discount: float
    seed: int
    expectations: Expectations  # the demonstrator's
    on_round: Callable[[str], None]  # takes a line about each round of a slow method


class Solution(NamedTuple):
    weights: Floats  # (K,)
    policy: StorablePolicy
    history: dict[str, Floats]
    converged: bool
    message: str
    expectations: Expectations | None = None  # with what the policy reaches, where known
    settings: Any = None  # where the method has filled some in
