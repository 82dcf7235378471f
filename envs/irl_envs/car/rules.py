"""The car's rules, for one car or many: steering, crashes, sensors and features.

With n sensors, ordered from left to right:

    observation  n distances, then yellow, brown and red (each 0 or 1) for each sensor, then crash
    features     n distances, the shares of sensors that see each of the four colours, then crash
"""

import math

import numpy as np

from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Step
from irl_envs.car.physics import Arena
from irl_envs.car.track import COLOURS, HEIGHT, RADIUS, WIDTH, Track
from irl_envs.jit import kernel

ACTIONS = ("left", "right", "straight")
LEFT, RIGHT, STRAIGHT = range(3)
SPEED, TURN = 10.0, 0.3  # per step
SPREAD, REACH = 0.75, 320.0  # the outer sensors' angle, and how far beyond the car's rim all see
_PUSHED = 0.01  # a car that ends this far from where it was heading has crashed


def feature_names(sensors: int) -> tuple[str, ...]:
    numbered = tuple(f"distance{index}" for index in range(sensors))
    return (*(("left", "middle", "right") if sensors == 3 else numbered), *COLOURS, "crash")


def sensor_directions(sensors: int) -> Floats:
    """(n, 2) the cosine and sine of each sensor's angle to the heading."""
    angles = np.linspace(-SPREAD, SPREAD, sensors)
    return np.column_stack([np.cos(angles), np.sin(angles)])


class Cars:
    """B cars, each alone on the track."""

    def __init__(
        self, track: Track, sensors: int, copies: int, seed: int, weights: Floats, max_steps: int
    ) -> None:
        self.steps: Ints = np.zeros(copies, np.int64)
        self._arena = Arena(track, copies)
        self.headings = np.zeros(copies)  # clockwise on the screen, from the right
        self.crashed = np.zeros(copies, bool)
        self._aims = np.zeros((copies, 2))
        self._track, self._weights, self._max_steps = track, weights, max_steps
        self._view = (track.colours, sensor_directions(sensors))
        self._rng = np.random.default_rng(seed)
        self._features: Floats = np.zeros((copies, len(weights)))

    @property
    def positions(self) -> Floats:
        return self._arena.positions

    def reset(self, which: Bools) -> Array:
        cars, starts = which.nonzero()[0], self._track.starts
        self._arena.place(cars, starts[self._rng.integers(len(starts), size=len(cars))])
        self.headings[cars] = self._rng.uniform(0, math.tau, len(cars))
        self.crashed[cars], self.steps[cars] = False, 0
        return self.observe()

    def observe(self) -> Array:
        return sense(*self._view, self.positions, self.headings, self.crashed)[0]

    def step(self, actions: Ints) -> Step:
        _steer(actions, self.positions, self.headings, self._arena.velocities, self._aims)
        self._arena.move()
        truncated = _arrive(self.positions, self._aims, self._max_steps, self.crashed, self.steps)
        observations, self._features = sense(
            *self._view, self.positions, self.headings, self.crashed
        )
        rewards = self._features.dot(self._weights)
        return Step(observations, rewards, np.zeros(len(actions), bool), truncated)

    def features(self) -> Floats:
        return self._features

    def situations(self) -> Floats:
        return np.column_stack([self.positions, self.headings, self.crashed])

    def resume(self, situations: Floats, seeds: Ints) -> Array:
        self._arena.place(np.arange(len(situations)), situations[:, :2])
        self.headings[:], self.crashed[:], self.steps[:] = *situations[:, 2:].T, 0
        return self.observe()


@kernel
def _steer(
    actions: Ints, positions: Floats, headings: Floats, velocities: Floats, aims: Floats
) -> None:
    """Updates the last three; `aims` is where each car would end if there were no walls."""
    for car in range(len(actions)):
        headings[car] += TURN * (int(actions[car] == RIGHT) - int(actions[car] == LEFT))
        velocities[car, 0] = SPEED * math.cos(headings[car])
        velocities[car, 1] = SPEED * math.sin(headings[car])
        for axis in range(2):
            aims[car, axis] = positions[car, axis] + velocities[car, axis]


@kernel
def _arrive(positions: Floats, aims: Floats, max_steps: int, crashed: Bools, steps: Ints) -> Bools:
    """Updates the last two, and returns which cars are out of time."""
    for car in range(len(steps)):
        push = abs(positions[car, 0] - aims[car, 0]) + abs(positions[car, 1] - aims[car, 1])
        crashed[car] = push > _PUSHED
        steps[car] += 1
    return steps >= max_steps


@kernel
def sense(
    colours: Array, directions: Floats, positions: Floats, headings: Floats, crashed: Bools
) -> tuple[Floats, Floats]:
    """Observations (B, 4n + 1) float32 and features (B, n + 5) of cars in these poses."""
    cars, sensors = len(headings), len(directions)
    observations = np.zeros((cars, 4 * sensors + 1), np.float32)
    for car in range(cars):
        x, y = positions[car, 0], positions[car, 1]
        cos, sin = math.cos(headings[car]), math.sin(headings[car])
        for sensor in range(sensors):
            ahead, aside = directions[sensor, 0], directions[sensor, 1]
            dx, dy = cos * ahead - sin * aside, sin * ahead + cos * aside
            length, colour = _cast(colours, x, y, dx, dy)
            observations[car, sensor] = max(length - RADIUS, 0.0) / REACH
            if colour:
                observations[car, sensors + 3 * sensor + colour - 1] = 1
        observations[car, -1] = crashed[car]
    return observations, features_of(observations)


@kernel
def features_of(observations: Floats) -> Floats:
    cars, sensors = len(observations), observations.shape[1] // 4
    features = np.zeros((cars, sensors + 5))
    for car in range(cars):
        for sensor in range(sensors):
            features[car, sensor] = observations[car, sensor]
            colour = 0
            for flag in range(3):
                colour += (flag + 1) * (observations[car, sensors + 3 * sensor + flag] > 0)
            features[car, sensors + min(colour, 3)] += 1
        for colour in range(4):
            features[car, sensors + colour] /= sensors
        features[car, -1] = observations[car, -1]
    return features


@kernel
def _cast(colours: Array, x: float, y: float, dx: float, dy: float) -> tuple[float, int]:
    """Follow a ray from cell to cell; return the length to the first wall and its colour."""
    rows, columns = colours.shape
    across, down = x * (columns / WIDTH), y * (rows / HEIGHT)
    column, row = int(across), int(down)
    # The ray's length per column and per row, and its length at the next change of each.
    per_column = WIDTH / (columns * max(abs(dx), 1e-12))
    per_row = HEIGHT / (rows * max(abs(dy), 1e-12))
    to_column = per_column * (column + 1 - across if dx >= 0 else across - column)
    to_row = per_row * (row + 1 - down if dy >= 0 else down - row)
    column_step, row_step = 1 if dx >= 0 else -1, 1 if dy >= 0 else -1
    length = 0.0
    while length < RADIUS + REACH and 0 <= row < rows and 0 <= column < columns:
        if colours[row, column]:
            return length, int(colours[row, column])
        sideways = to_column < to_row
        length = min(to_column, to_row)
        column += column_step * sideways
        row += row_step * (not sideways)
        to_column += per_column * sideways
        to_row += per_row * (not sideways)
    return RADIUS + REACH, 0
