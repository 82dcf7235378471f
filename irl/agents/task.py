"""What every learner is given, and what it gives back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from irl.policies import StorablePolicy
from irl_envs.arrays import Floats
from irl_envs.world import World


class Task(NamedTuple):
    world: World
    weights: Floats | None  # None for the world's own reward
    discount: float
    seed: int
    on_progress: Callable[[float], None]  # takes the share of the training that is done
    checkpoint: Path | None = None  # where a learner that can resume keeps its state


class Learned(NamedTuple):
    policy: StorablePolicy
    history: dict[str, Floats]


class Responder(Protocol):
    """Finds a good policy for one reward after another, starting from what it already knows."""

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Learn what can be learned from policies that an earlier run found."""

    def respond(self, weights: Floats) -> StorablePolicy: ...
