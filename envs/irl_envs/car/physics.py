"""Round cars among a track's walls, in pymunk. Cars pass through each other."""

import math

import numpy as np
import pymunk
from pymunk.batch import BodyFields, Buffer, get_space_bodies, set_space_bodies

from irl_envs.arrays import Floats, Ints
from irl_envs.car.track import RADIUS, Track

# A space looks at every pair of cars that are near each other, so a crowd is split over several.
CARS_PER_SPACE = 64


class Arena:
    """Moves B cars. `positions` and `velocities` are (B, 2), and are updated in place."""

    def __init__(self, track: Track, cars: int) -> None:
        # pymunk reads one record past the cars of a space, for the body that holds the walls.
        velocities, self.positions = np.zeros((cars + 1, 2)), np.zeros((cars, 2))
        self.velocities = velocities[:cars]
        self._bodies = [pymunk.Body(mass=1, moment=math.inf) for _ in range(cars)]
        self._spaces = []
        for first in range(0, cars, CARS_PER_SPACE):
            last = min(first + CARS_PER_SPACE, cars)
            source = Buffer()
            source.set_float_buf(velocities[first : last + 1])
            space = _space(track, self._bodies[first:last])
            self._spaces.append((space, source, self.positions[first:last].data.cast("B")))
        self._read = Buffer()

    def place(self, cars: Ints, positions: Floats) -> None:
        self.positions[cars] = positions
        for car, position in zip(cars.tolist(), positions.tolist(), strict=True):
            body = self._bodies[car]
            pymunk.Body.update_position(body, 0)  # forgets a push that a wall still owed it
            body.position = position

    def move(self) -> None:
        """Move each car by its velocity, and then out of any wall that it has entered."""
        for space, source, positions in self._spaces:
            set_space_bodies(space, BodyFields.VELOCITY, source)
            space.step(1)
            space.step(1)  # a step moves first and collides after, so the push comes only now
            self._read.clear()
            get_space_bodies(space, BodyFields.POSITION, self._read)
            positions[:] = memoryview(self._read.float_buf())[: len(positions)]


def _space(track: Track, bodies: list[pymunk.Body]) -> pymunk.Space:
    space = pymunk.Space()
    space.damping = 0  # a velocity lasts for one step
    space.collision_bias = space.collision_slop = 0  # and an overlap is undone in one
    space.iterations = 3
    if len(bodies) > 1:
        space.use_spatial_hash(4 * RADIUS, 400)
    for body in bodies:
        shape = pymunk.Circle(body, RADIUS)
        shape.filter = pymunk.ShapeFilter(group=1)
        space.add(body, shape)
    for box in track.boxes.tolist():
        space.add(pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*box)))
    return space
