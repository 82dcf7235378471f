"""Scripted drivers. Each sees only the observation, as an agent does, and has no memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from irl_envs.arrays import Array, Floats, Ints
from irl_envs.car.rules import LEFT, REACH, RIGHT, STRAIGHT
from irl_envs.car.track import COLOURS
from irl_envs.rollout import Policy


class Careful:
    """Keeps well away from all walls."""

    def act(self, observations: Array) -> Ints:
        return _keep_clear(_readings(observations)[0], ahead=150, beside=70)


class Bumper:
    """Drives into a wall and scrapes along it, with the wall on its left."""

    def act(self, observations: Array) -> Ints:
        left, middle, _ = _readings(observations)[0]
        return np.select([middle < 8, (left < 60) & (middle > 25)], [RIGHT, LEFT], STRAIGHT)


class Lover:
    """Makes for walls of one colour, stays close enough to brush them, and shuns the others."""

    def __init__(self, colour: str) -> None:
        self._colour = COLOURS.index(colour) - 1

    def act(self, observations: Array) -> Ints:
        distances, seen = _readings(observations)
        left, _, right = loved = seen[..., self._colour] > 0
        towards = np.select([left & ~right, right & ~left], [LEFT, RIGHT], STRAIGHT)
        dodging = _keep_clear(distances, ahead=15, beside=8)
        hugging = np.where(dodging == STRAIGHT, towards, dodging)
        return np.where(loved.any(axis=0), hugging, _keep_clear(distances, ahead=120, beside=30))


DRIVERS: dict[str, Callable[[], Policy]] = {
    **{colour: partial(Lover, colour) for colour in COLOURS[1:]},
    "bumper": Bumper,
    "careful": Careful,
}


def _readings(observations: Array) -> tuple[Floats, Floats]:
    """Distances (3, B) and colours (3, B, 3) of the leftmost, middle and rightmost sensors."""
    observations = np.asarray(observations)
    sensors = observations.shape[1] // 4
    used = [0, sensors // 2, sensors - 1]
    colours = observations[:, sensors:-1].reshape(-1, sensors, 3)
    return REACH * observations.T[used], colours.swapaxes(0, 1)[used]


def _keep_clear(distances: Floats, ahead: float, beside: float) -> Ints:
    """Turn to the more open side when a wall is nearer than this, ahead or to one side."""
    left, middle, right = distances
    # Close to a corner the more open side changes with every turn, so there the car keeps right.
    cornered = np.maximum(left, right) < 0.7 * ahead + 40
    away = np.where((left > right) & ~cornered, LEFT, RIGHT)
    return np.where((middle < ahead) | (np.minimum(left, right) < beside), away, STRAIGHT)
