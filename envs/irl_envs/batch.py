"""Copies of a world that step together."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import gymnasium
import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats, Ints, Sparse
from irl_envs.features import FeatureMap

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
    """Any Gymnasium envs as a batch, rewarded by `weights` or else by the envs themselves."""

    def __init__(
        self,
        env: Env | list[Env],
        seed: int,
        weights: Floats | None = None,
        features: FeatureMap | None = None,
    ) -> None:
        self.envs = env if isinstance(env, list) else [env]
        self.env, copies = self.envs[0], len(self.envs)
        self.steps: Ints = np.zeros(copies, np.int64)
        others = np.random.SeedSequence(seed).generate_state(copies - 1).tolist()
        self._seeds: list[int | None] = [seed, *others]
        self._weights, self._feature_map = weights, features
        self._observations: list[Any] = [None] * copies
        self._seen: Array = np.zeros(0)  # the same, as an array that no env can change
        self._infos: Sequence[dict[str, Any]] = ()

    def reset(self, which: Bools) -> Array:
        for copy in which.nonzero()[0]:
            self._observations[copy], _ = self.envs[copy].reset(seed=self._seeds[copy])
            self._seeds[copy] = None  # later episodes continue the same random stream
        self.steps[which] = 0
        self._seen = np.array(self._observations)
        return self._seen.copy()

    def step(self, actions: Ints) -> Step:
        results = [env.step(act) for env, act in zip(self.envs, actions.tolist(), strict=True)]
        if len(results[0]) != 5:
            raise ValueError("this env's step is written for the old gym; it must give five values")
        observations, rewards, terminated, truncated, self._infos = zip(*results, strict=True)
        self._observations = list(observations)
        self.steps += 1
        ended = np.array(terminated, bool)
        before, self._seen = self._seen, np.array(observations)
        self._last_step = before, actions, self._seen, ended
        self._features: Floats | None = None
        return Step(
            self._seen.copy(),
            np.array([*map(float, rewards)])
            if self._weights is None
            else self.features() @ self._weights,
            ended,
            np.array(truncated, bool) & ~ended,
        )

    def features(self) -> Floats:
        if self._feature_map:
            if self._features is None:
                self._features = self._feature_map(*self._last_step)
            return self._features
        if any("features" not in info for info in self._infos):
            raise ValueError(f"{self.env.unwrapped} reports no info['features'] to reward")
        return checks.finite("info['features']", [info["features"] for info in self._infos])


def dense_features(batch: Batch) -> Floats:
    """φ of the last step, (B, K), whichever form the batch keeps it in."""
    features: Any = batch.features()
    return np.asarray(features.toarray() if hasattr(features, "toarray") else features)
