"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

from irl.policies import StorablePolicy
from irl_envs.arrays import Floats
from irl_envs.world import World


class Task(NamedTuple):
    world: World
    weights: Floats | None  # None for the world's own reward
    discount: float
    seed: int
    on_progress: Callable[[float], None]  # takes the share of the training that is done


class Learned(NamedTuple):
    policy: StorablePolicy
    history: dict[str, Floats]
