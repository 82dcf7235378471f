"""Round cars among a track's walls, in pymunk. Cars pass through each other."""

import math
from typing import Any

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
        self._track = track
        self.velocities, self.positions = np.zeros((cars, 2)), np.zeros((cars, 2))
        self._bodies = [pymunk.Body(mass=1, moment=math.inf) for _ in range(cars)]
        self._spaces = []
        for first in range(0, cars, CARS_PER_SPACE):
            last = min(first + CARS_PER_SPACE, cars)
            # pymunk reads one record more, for the body that holds the walls. It must stay 0.
            source, records = Buffer(), np.zeros((last - first + 1, 2))
            source.set_float_buf(records)
            space = _space(track, self._bodies[first:last])
            positions = self.positions[first:last].data.cast("B")
            self._spaces.append(
                (space, source, records[:-1], self.velocities[first:last], positions)
            )
        self._read = Buffer()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy gets new spaces: pymunk's buffers point into this one's arrays."""
        return type(self), (self._track, len(self.positions)), {"positions": self.positions}

    def __setstate__(self, state: dict[str, Floats]) -> None:
        self.place(np.arange(len(self.positions)), state["positions"])
        for space, *_ in self._spaces:
            space.step(1)  # moves nothing, but finds the pushes that walls still owe

    def place(self, cars: Ints, positions: Floats) -> None:
        self.positions[cars] = positions
        for car, position in zip(cars.tolist(), positions.tolist(), strict=True):
            body = self._bodies[car]
            pymunk.Body.update_position(body, 0)  # forgets a push that a wall still owed it
            body.position = position

    def move(self) -> None:
        """Move each car by its velocity, and then out of any wall that it has entered."""
        for space, source, records, velocities, positions in self._spaces:
            records[:] = velocities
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
