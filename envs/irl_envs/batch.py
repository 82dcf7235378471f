"""Copies of a world that step together."""

from typing import Any, NamedTuple, Protocol, TypeAlias

import gymnasium
import numpy as np

from irl_envs.arrays import Array, Bools, Floats, Ints, Sparse

Env: TypeAlias = gymnasium.Env[Any, Any]


class Step(NamedTuple):
    observations: Array  # (B, ...), the true last observation where an episode ended
    rewards: Floats  # (B,)
    terminated: Bools  # (B,), nothing more can be earned
    truncated: Bools  # (B,), the time limit cut the episode short


class Batch(Protocol):
    """B copies of a world. Returned arrays are the caller's to keep."""

    steps: Ints  # (B,) steps taken in each copy's current episode

    def reset(self, which: Bools) -> Array:
        """Begin new episodes in the marked copies; return the observations of all copies."""

    def step(self, actions: Ints) -> Step:
        """Advance all copies. One that ends must be reset before the next step."""

    def features(self) -> Floats | Sparse:
        """φ of the last step, (B, K)."""


class EnvBatch:
    """Any Gymnasium env as a batch of one, rewarded by `weights` or else by the env itself."""

    def __init__(self, env: Env, seed: int, weights: Floats | None = None) -> None:
        self.env = env
        self.steps: Ints = np.zeros(1, np.int64)
        self._seed: int | None = seed
        self._weights = weights
        self._info: dict[str, Any] = {}

    def reset(self, which: Bools) -> Array:
        observation, _ = self.env.reset(seed=self._seed)
        self._seed = None  # later episodes continue the same random stream
        self.steps[0] = 0
        return np.array([observation])

    def step(self, actions: Ints) -> Step:
        observation, reward, terminated, truncated, self._info = self.env.step(int(actions[0]))
        self.steps[0] += 1
        rewards = [float(reward)] if self._weights is None else self.features() @ self._weights
        return Step(
            np.array([observation]),
            np.asarray(rewards),
            np.array([terminated], bool),
            np.array([truncated and not terminated], bool),
        )

    def features(self) -> Floats:
        if "features" not in self._info:
            raise ValueError(f"{self.env.unwrapped} reports no info['features'] to reward")
        return np.array([self._info["features"]], np.float64)
