"""A recovered reward in place of an env's own, so that any other library can train on it."""

from typing import Any

import gymnasium
import numpy as np

from irl.rewards import RewardLike, rewarded
from irl_envs.arrays import Array
from irl_envs.making import make_world
from irl_envs.tabular.simulator import TabularEnv
from irl_envs.world import WorldLike


class RewardWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`env`, paying `reward`. What the env would have paid is in `info["true_reward"]`.

    Its spaces are those that irlkit's agents see: dicts and tuples are flattened.
    """

    def __init__(self, env: WorldLike, reward: RewardLike) -> None:
        world, self.reward = rewarded(make_world(env), reward)
        super().__init__(world.env)
        self._world = world
        self._before: Array = np.zeros(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._before = np.array([observation])
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        before, self._before = self._before, np.array([observation])
        step = before, np.array([int(action)]), self._before, np.array([terminated])
        model = self._world.model
        if self._world.features:
            features = self._world.features(*step)[0]
        elif model and not isinstance(self.unwrapped, TabularEnv):
            features = model.features_of(*step[:3], np.array([true_reward])).toarray()[0]
        else:
            features = info["features"]
        reward = float(np.dot(features, self.reward.weights))
        return observation, reward, terminated, truncated, info | {"true_reward": true_reward}
