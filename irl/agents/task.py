"""What every learner is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from irl.agents.aids import Aids
from irl.policies import StorablePolicy
from irl_envs.arrays import Floats
from irl_envs.batch import Batch
from irl_envs.rollout import Policy, Tick, rollout
from irl_envs.world import World


class Task(NamedTuple):
    world: World
    weights: Floats | None  # None for the world's own reward
    discount: float
    seed: int
    on_progress: Callable[[float], None]  # takes the share of the training that is done
    checkpoint: Path | None = None  # where a learner that can resume keeps its state
    fingerprint: int | None = None  # of the user's own code, which a checkpoint must match
    aids: Aids | None = None
    constant: float = 0.0  # paid for every step, beside the reward

    def ticks(self, batch: Batch, policy: Policy, seed: int) -> Iterator[Tick]:
        """The experience to learn from, without end."""
        if self.aids is not None:
            return self.aids.ticks(batch, policy, seed)
        return self.play(batch, policy, seed)

    def play(
        self, batch: Batch, policy: Policy, seed: int, episodes: int | None = None
    ) -> Iterator[Tick]:
        ticks = rollout(batch, policy, self.world.n_actions, seed, episodes)
        if not self.constant:
            return ticks
        return (tick._replace(rewards=tick.rewards + self.constant) for tick in ticks)


class Learned(NamedTuple):
    policy: StorablePolicy
    history: dict[str, Floats]
    converged: bool
    message: str  # why the learner stopped
    planned: bool = False  # the policy is the planner's, and so known to be optimal


class Responder(Protocol):
    """Finds a good policy for one reward after another, starting from what it already knows."""

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Learn what can be learned from policies that an earlier run found."""

    def respond(self, weights: Floats) -> StorablePolicy: ...
