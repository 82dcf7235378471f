"""Gymnasium's two interfaces, single and vector, for a world whose rules are written as a Batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats
from irl_envs.batch import Batch
from irl_envs.hooks import Hooks
from irl_envs.rollout import checked_actions

SAME_STEP, NEXT_STEP = "SameStep", "NextStep"  # the values of Gymnasium's AutoresetMode
# That of Gymnasium's own vector envs, which some of its wrappers insist on.
USUAL_MODE = SAME_STEP if gymnasium.__version__.startswith("0.") else NEXT_STEP


class BatchedEnv(gymnasium.Env[Any, Any], Hooks, ABC):
    """An env that is a batch of one. A subclass sets the two spaces and `max_steps`."""

    batch: Any = None  # exists from the first reset on

    @abstractmethod
    def make_batch(self, copies: int, seed: int, weights: Floats | None, max_steps: int) -> Batch:
        """Copies of this world, rewarded by `weights` or else by the world's own reward."""

    def frame(self, batch: Any, copy: int) -> Array:
        """(height, width, 3) uint8, a picture of one copy."""
        raise NotImplementedError

    def render(self) -> Any:
        drawn = self.render_mode == "rgb_array" and self.batch is not None
        return self.frame(self.batch, 0) if drawn else None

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
    """Many copies of the env that `make(**options)` gives.

    With the `autoreset_mode` "SameStep", a copy that ends restarts at once. Its true last
    observation is then in `info["final_obs"]`, where `info["_final_obs"]` is set. With "NextStep",
    the following step restarts it, ignores its action and pays 0.
    """

    def __init__(
        self,
        make: Callable[..., BatchedEnv],
        num_envs: int = 1,
        autoreset_mode: Any = SAME_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.closed, self.viewer = False, None  # Gymnasium 0.29 reads the viewer on closing
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self._mode = checks.one_of("autoreset_mode", mode, (SAME_STEP, NEXT_STEP))
        if max_episode_steps is not None:
            options["max_steps"] = max_episode_steps
        self.env = env = make(**options)
        self.num_envs = checks.whole("num_envs", num_envs)
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)
        self.metadata, self.render_mode = dict(env.metadata), env.render_mode
        if modes := getattr(gymnasium.vector, "AutoresetMode", None):  # from Gymnasium 1.1 on
            self.metadata["autoreset_mode"] = modes(self._mode)
        self.batch: Any = None
        self._ended = np.zeros(self.num_envs, bool)  # and to be restarted by the next step

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None or self.batch is None:
            self.np_random = np.random.default_rng(seed)
            self.batch = self.env.make_batch(
                self.num_envs, _draw_seed(self), None, self.env.max_steps
            )
        self._ended[:] = False
        return self.batch.reset(np.ones(self.num_envs, bool)), {}

    def step(self, actions: Any) -> tuple[Array, Floats, Bools, Bools, dict[str, Any]]:
        actions = checked_actions(actions, self.num_envs, _action_count(self.env))
        restarting = self._ended
        if any_restart := restarting.any():
            self.batch.reset(restarting)  # a batch steps all its copies; these steps are dropped
        observations, rewards, terminated, truncated = self.batch.step(actions)
        info = {"features": self.batch.features(), "_features": ~restarting}
        if any_restart:
            observations = self.batch.reset(restarting)
            for values in (rewards, terminated, truncated, info["features"]):
                values[restarting] = 0
        ended = terminated | truncated
        if self._mode == NEXT_STEP:
            self._ended = ended
        elif ended.any():
            info |= {"final_obs": observations, "_final_obs": ended}
            observations = self.batch.reset(ended)
        return observations, rewards, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode != "rgb_array" or self.batch is None:
            return None
        return tuple(self.env.frame(self.batch, copy) for copy in range(self.num_envs))


def _draw_seed(env: Any) -> int:
    return int(env.np_random.integers(2**63))


def _action_count(env: Any) -> int:
    return int(env.action_space.n)
