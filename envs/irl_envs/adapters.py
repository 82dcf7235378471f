"""Gymnasium's two interfaces, single and vector, for a world whose rules are written as a Batch."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats
from irl_envs.batch import Batch
from irl_envs.rollout import checked_actions


class BatchedEnv(gymnasium.Env[Any, Any], ABC):
    """An env that is a batch of one. A subclass sets the two spaces and `max_steps`."""

    max_steps: int
    batch: Any = None  # exists from the first reset on

    @abstractmethod
    def make_batch(self, copies: int, seed: int, weights: Floats | None, max_steps: int) -> Batch:
        """Copies of this world, rewarded by `weights` or else by the world's own reward."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self.batch is None:
            self.batch = self.make_batch(1, _draw_seed(self), None, self.max_steps)
        return self.batch.reset(np.ones(1, bool))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self.batch.step(checked_actions(np.array([action]), 1, _action_count(self)))
        info = {"features": self.batch.features()[0]}
        ended = step.terminated.item(), step.truncated.item()
        return step.observations[0], step.rewards.item(), *ended, info


class BatchedVectorEnv(gymnasium.vector.VectorEnv):  # type: ignore[type-arg,unused-ignore]
    """Many copies of `env`. A copy that ends restarts in the same step.

    Its true last observation is then in `info["final_obs"]`, where `info["_final_obs"]` is set.
    """

    def __init__(self, env: BatchedEnv, num_envs: int) -> None:
        self.env, self.num_envs = env, checks.whole("num_envs", num_envs)
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)
        self.closed, self.viewer = False, None  # Gymnasium 0.29 reads the viewer on closing
        self.metadata = {}
        if modes := getattr(gymnasium.vector, "AutoresetMode", None):  # from Gymnasium 1.1 on
            self.metadata["autoreset_mode"] = modes.SAME_STEP
        self.batch: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None or self.batch is None:
            self.np_random = np.random.default_rng(seed)
            self.batch = self.env.make_batch(
                self.num_envs, _draw_seed(self), None, self.env.max_steps
            )
        return self.batch.reset(np.ones(self.num_envs, bool)), {}

    def step(self, actions: Any) -> tuple[Array, Floats, Bools, Bools, dict[str, Any]]:
        actions = checked_actions(actions, self.num_envs, _action_count(self.env))
        observations, rewards, terminated, truncated = self.batch.step(actions)
        ended = terminated | truncated
        info = {"features": self.batch.features(), "_features": np.ones_like(ended)}
        if ended.any():
            info |= {"final_obs": observations, "_final_obs": ended}
            observations = self.batch.reset(ended)
        return observations, rewards, terminated, truncated, info


def _draw_seed(env: Any) -> int:
    return int(env.np_random.integers(2**63))


def _action_count(env: Any) -> int:
    return int(env.action_space.n)
