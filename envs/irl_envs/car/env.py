"""ToyCar-v0."""

import os
from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

import gymnasium
import numpy as np

from irl_envs import checks
from irl_envs.adapters import USUAL_MODE, BatchedEnv, BatchedVectorEnv
from irl_envs.arrays import Array, Floats
from irl_envs.car.drivers import DRIVERS
from irl_envs.car.rules import ACTIONS, Cars, feature_names, features_of
from irl_envs.car.scoring import CrashScorer
from irl_envs.car.track import read_track

if TYPE_CHECKING:
    from irl_envs.car.drawing import CarPainter

MAX_SENSORS = 63


class ToyCarEnv(BatchedEnv):
    """Steer a car that always moves forward. A crash does not end the episode.

    Args:
        track: "bays", "rooms", a track's text, or the path of a file.
        sensors: how many look ahead, spread evenly; an odd number.
        rewards: true weights by feature name, in place of the mean distance less 1 for a crash.
        discount: what methods and agents use unless told otherwise.
        max_steps: the length of an episode.
    """

    id = "ToyCar-v0"
    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 20,
        "idle_action": "straight",
    }
    action_names = ACTIONS
    demonstrators = DRIVERS
    make_scorer = CrashScorer
    features_of = staticmethod(features_of)

    def __init__(
        self,
        track: str | os.PathLike[str] = "bays",
        sensors: int = 3,
        rewards: Mapping[str, float] | None = None,
        discount: float = 0.98,
        max_steps: int = 400,
        render_mode: str | None = None,
    ) -> None:
        self.track = read_track(track)
        self.track.starts  # noqa: B018 - a track with nowhere to start is refused now
        self.sensors = checks.whole("sensors", sensors, 3, MAX_SENSORS)
        if self.sensors % 2 == 0:
            raise ValueError(
                f"sensors must be odd, so that one looks straight ahead, not {sensors}"
            )
        self.feature_names = names = feature_names(self.sensors)
        if rewards is None:
            rewards = dict.fromkeys(names[: self.sensors], 1 / self.sensors) | {"crash": -1.0}
        if not isinstance(rewards, Mapping):
            raise ValueError("rewards must map features to numbers, like {'crash': -1}")
        rewards = {
            checks.one_of("feature", name, names): checks.number(f"the {name} reward", value)
            for name, value in rewards.items()
        }
        self.true_weights = np.array([rewards.get(name, 0.0) for name in names])
        self.discount = checks.number("discount", discount, 0, 1)
        self.max_steps = checks.whole("max_steps", max_steps)
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, 1, (4 * self.sensors + 1,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))
        self.options = {
            "track": self.track.text,
            "sensors": self.sensors,
            "rewards": rewards,
            "discount": self.discount,
            "max_steps": self.max_steps,
        }

    @property
    def position(self) -> Floats:
        """(2,) where the car is, for pictures."""
        return np.array(self.batch.positions[0])

    def make_batch(self, copies: int, seed: int, weights: Floats | None, max_steps: int) -> Cars:
        weights = self.true_weights if weights is None else weights
        return Cars(self.track, self.sensors, copies, seed, weights, max_steps)

    def frame(self, batch: Cars, copy: int) -> Array:
        return self._painter.frame(batch, copy)

    @cached_property
    def _painter(self) -> "CarPainter":
        from irl_envs.car.drawing import CarPainter  # pygame is slow to import

        return CarPainter(self.track)


make_vector_env = partial(BatchedVectorEnv, ToyCarEnv)
make_vec = partial(make_vector_env, autoreset_mode=USUAL_MODE)  # for gymnasium.make_vec
