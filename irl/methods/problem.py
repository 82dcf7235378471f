"""What every method is given, and what it gives back."""

from typing import NamedTuple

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


class Solution(NamedTuple):
    weights: Floats  # (K,)
    policy: StorablePolicy
    history: dict[str, Floats]
    converged: bool
    message: str
