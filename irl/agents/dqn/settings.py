"""The DQN's settings."""

import re
from dataclasses import dataclass

from irl.agents.exploration import EXPLORATIONS
from irl.settings import layer_sizes, make_whole
from irl_envs import checks


@dataclass(frozen=True)
class Settings:
    steps: int | None = None  # by default until it stops improving
    # Stop at this mean return. "threshold" is the env's own, when training on the env's reward.
    target: float | str | None = "threshold"
    hidden: tuple[int, ...] = (64, 64)
    learning_rate: float = 4e-3  # falls to a tenth of this by the end
    batch_size: int = 128
    steps_per_update: float | None = None  # by default 32 in a batched world, and else 8
    # Updates between copies to the target network: by default 16, or 64 with `double`.
    target_every: int | None = None
    double: bool = False
    n_step: int = 5
    replay: int = 200_000  # steps that are kept
    copies: int = 64  # of the world; at most 16 of a plain Gymnasium env
    exploration: str = "epsilon-greedy"
    epsilon: float = 0.05  # the chance of exploring falls from 1 to this over the first tenth
    temperature: float = 1.0  # of max-boltzmann, in units of the reward
    evaluate_every: int = 512  # updates
    evaluation_episodes: int = 16
    device: str = "cpu"
    threads: int = 1

    def __post_init__(self) -> None:
        if self.target_every is None:
            object.__setattr__(self, "target_every", 64 if self.double else 16)
        counts = ("batch_size", "target_every", "n_step", "replay", "copies", "threads")
        make_whole(self, *counts, "evaluate_every", "evaluation_episodes", optional=["steps"])
        object.__setattr__(self, "hidden", layer_sizes(self.hidden))
        if self.steps_per_update is not None:
            checks.positive("steps_per_update", self.steps_per_update)
        if self.target not in (None, "threshold"):
            checks.number("target", self.target)
        checks.positive("learning_rate", self.learning_rate)
        checks.positive("temperature", self.temperature)
        checks.number("epsilon", self.epsilon, 0, 1)
        checks.one_of("exploration", self.exploration, EXPLORATIONS)
        if self.double not in (True, False):
            raise ValueError(f"double must be true or false, not {self.double!r}")
        if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", str(self.device)):
            raise ValueError(f"device must be cpu, cuda or cuda:N, not {self.device!r}")
