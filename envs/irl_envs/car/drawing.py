"""Pictures of a car on its track, drawn with pygame. No display is needed."""

from typing import Any

import numpy as np
import pygame

from irl_envs.arrays import Array
from irl_envs.car.rules import REACH, SPREAD, Cars
from irl_envs.car.track import CAR_PAINT, HEIGHT, PAINTS, RADIUS, WIDTH, Track

SCALE = 0.8  # pixels per unit; the window then fits a laptop's screen
_SIZE = (round(SCALE * WIDTH), round(SCALE * HEIGHT))
_RAY_PAINT = "#8a93a3"


class CarPainter:
    def __init__(self, track: Track) -> None:
        self._track = track
        paints = np.array([pygame.Color(paint)[:3] for paint in PAINTS], np.uint8)
        cells = pygame.surfarray.make_surface(paints[track.colours.T])
        self._background = pygame.transform.scale(cells, _SIZE)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._track,)  # pygame's surfaces cannot be pickled

    def frame(self, cars: Cars, car: int) -> Array:
        """(height, width, 3) uint8, of one car. Each sensor ends in the colour it sees."""
        surface = self._background.copy()
        centre = SCALE * pygame.Vector2(*cars.positions[car])
        heading, observation = cars.headings[car], cars.observe()[car]
        sensors = len(observation) // 4

        def along(angle: float, length: float) -> pygame.Vector2:
            return centre + pygame.Vector2(SCALE * length, 0).rotate_rad(heading + angle)

        for sensor, angle in enumerate(np.linspace(-SPREAD, SPREAD, sensors)):
            end = along(angle, RADIUS + REACH * float(observation[sensor]))
            pygame.draw.line(surface, _RAY_PAINT, centre, end)
            for colour in np.flatnonzero(observation[sensors + 3 * sensor :][:3]):
                pygame.draw.circle(surface, "white", end, 5)
                pygame.draw.circle(surface, PAINTS[colour + 1], end, 3)
        if cars.crashed[car]:
            pygame.draw.circle(surface, "white", centre, SCALE * RADIUS + 4)
        pygame.draw.circle(surface, CAR_PAINT, centre, SCALE * RADIUS)
        pygame.draw.line(surface, "#0b3d1a", centre, along(0, RADIUS), 3)
        pixels = bytearray(pygame.image.tobytes(surface, "RGB"))
        return np.frombuffer(pixels, np.uint8).reshape(_SIZE[1], _SIZE[0], 3)
