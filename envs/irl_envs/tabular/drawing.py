"""Pictures of a grid world, drawn with pygame. No display is needed."""

from typing import Any

import numpy as np
import pygame

from irl_envs.arrays import Array
from irl_envs.grid import GOAL, HAZARD, START, WALL

VIEW_PIXELS = (560, 880)  # the most height and width of a frame
TILE_PIXELS = (28, 104)  # the least and most; larger maps scroll
_CANVAS = 240  # tiles are drawn this large and scaled down, which smooths their edges


class GridPainter:
    """Draws the part of a map around the player."""

    def __init__(self, cells: Array) -> None:
        self._cells = cells
        fitting = min(
            pixels // count for pixels, count in zip(VIEW_PIXELS, cells.shape, strict=True)
        )
        self._size = int(np.clip(fitting, *TILE_PIXELS))
        self._view = np.minimum(cells.shape, np.array(VIEW_PIXELS) // self._size)
        self._tiles = {
            (kind, shade): self._scaled(_tile(kind, shade))
            for kind in np.unique(cells)
            for shade in (0, 1)
        }
        self._player = self._scaled(_player())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._cells,)  # pygame's surfaces cannot be pickled

    def frame(self, state: int) -> Array:
        """(height, width, 3) uint8."""
        player = np.array(divmod(state, self._cells.shape[1]))
        top, left = np.clip(player - self._view // 2, 0, self._cells.shape - self._view).tolist()
        rows, cols = self._view.tolist()
        size = self._size
        surface = pygame.Surface((cols * size, rows * size))
        for (row, col), kind in np.ndenumerate(self._cells[top : top + rows, left : left + cols]):
            surface.blit(self._tiles[kind, (top + row + left + col) % 2], (col * size, row * size))
        surface.blit(self._player, (int(player[1] - left) * size, int(player[0] - top) * size))
        return pygame.surfarray.array3d(surface).swapaxes(0, 1)

    def _scaled(self, surface: pygame.Surface) -> pygame.Surface:
        return pygame.transform.smoothscale(surface, (self._size, self._size))


def _tile(kind: str, shade: int) -> pygame.Surface:
    tile = pygame.Surface((_CANVAS, _CANVAS), pygame.SRCALPHA)
    tile.fill(("#cfe3ae", "#c5dba2")[shade])
    if kind == WALL:
        tile.fill("#4b5261")
        for row in range(3):
            for left in range(-60 * (row % 2), _CANVAS, 120):
                brick = (left + 5, row * 80 + 5, 110, 70)
                pygame.draw.rect(tile, "#727b8c", brick, border_radius=12)
    elif kind == HAZARD:
        pools = [(16, 62, 176, 128), (72, 38, 150, 120), (84, 110, 130, 98)]
        for colour, shrink in (("#3f83bd", 0), ("#62a9e0", -16)):
            for pool in pools:
                pygame.draw.ellipse(tile, colour, pygame.Rect(pool).inflate(shrink, shrink))
        for ripple in ((56, 104, 64, 26), (124, 142, 52, 22), (132, 72, 44, 18)):
            pygame.draw.ellipse(tile, "#c4e3f8", ripple, width=5)
    elif kind == START:
        pygame.draw.circle(tile, "#f7f3e1", (120, 120), 88)
        pygame.draw.circle(tile, "#a9bf85", (120, 120), 62, width=10)
    elif kind == GOAL:
        pygame.draw.ellipse(tile, "#f4cd57", (36, 166, 150, 52))
        pygame.draw.polygon(tile, "#d9483b", [(104, 32), (204, 72), (104, 112)])
        pygame.draw.rect(tile, "#5b4636", (94, 26, 13, 170), border_radius=6)
    else:
        for x, y in ((60, 170), (170, 80)) if shade else ((150, 180),):
            for lean in (-12, 0, 12):
                pygame.draw.line(tile, "#aecb88", (x + lean // 2, y), (x + lean, y - 22), 5)
    return tile


def _player() -> pygame.Surface:
    player = pygame.Surface((_CANVAS, _CANVAS), pygame.SRCALPHA)
    pygame.draw.ellipse(player, (0, 0, 0, 50), (62, 172, 116, 32))
    pygame.draw.circle(player, "#a84e12", (120, 118), 72)
    pygame.draw.circle(player, "#f59331", (120, 118), 64)
    for x in (96, 144):
        pygame.draw.circle(player, "white", (x, 104), 18)
        pygame.draw.circle(player, "#2b2b33", (x + 2, 106), 9)
    pygame.draw.ellipse(player, "#7a3208", (104, 140, 32, 16))
    return player
