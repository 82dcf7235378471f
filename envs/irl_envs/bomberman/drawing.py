"""Pictures of a round, drawn with pygame. No display is needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from irl_envs.arrays import Array
from irl_envs.bomberman.game import board_of
from irl_envs.bomberman.state import (
    COIN,
    CRATE,
    FIRE,
    NEVER,
    NOWHERE,
    STRIDE,
    WALL,
    Record,
    burning,
)

BOARD_PIXELS, HEADER_PIXELS = 544, 56
COLOURS = ("#f59331", "#4d9de0", "#b57edc", "#3bb273")  # by seat
_CANVAS = 120  # sprites are drawn this large and scaled down, which smooths their edges
_DARK, _LIGHT, _GREY = "#20242c", "#f4f6fa", "#7d8696"
_FLOOR = ("#e6e2d6", "#dedacc")


class Painter:
    """Draws the board under a row of score cards. The first seat has a white ring."""

    def __init__(self, size: int, names: Sequence[str]) -> None:
        pygame.font.init()
        self._names, self._size, self._tile = names, size, BOARD_PIXELS // size
        self._small, self._large = pygame.font.Font(None, 18), pygame.font.Font(None, 32)
        tile = (self._tile, self._tile)
        sprites = {
            "wall": _wall(),
            "crate": _crate(),
            "coin": _coin(),
            "fire": _fire("#f0512e", "#ffd23f"),
            "embers": _fire("#eec3a4", "#f3dcb4"),
        }
        for seat in range(len(names)):
            sprites[f"player {seat}"] = _player(seat)
            sprites |= {f"bomb {seat} {fuse}": _bomb(seat, fuse) for fuse in range(4)}
        self._sprites = {n: pygame.transform.smoothscale(s, tile) for n, s in sprites.items()}
        self._icons = [pygame.transform.smoothscale(_player(s), (36, 36)) for s in range(4)]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._size, self._names)  # pygame's surfaces cannot be pickled

    def frame(self, game: Record) -> Array:
        """(height, width, 3) uint8."""
        side = self._size * self._tile
        surface = pygame.Surface((side, HEADER_PIXELS + side))
        surface.fill(_DARK)
        deadly = burning(game)
        for y, row in enumerate(board_of(game).tolist()):
            for x, tile in enumerate(row):
                surface.fill(
                    _FLOOR[(x + y) % 2], (*self._corner(y * STRIDE + x), *[self._tile] * 2)
                )
                layers = {
                    "wall": tile & WALL,
                    "crate": tile & CRATE,
                    "embers": tile >= FIRE and not tile & deadly,
                    "fire": tile & deadly,
                    "coin": tile & (COIN | CRATE) == COIN,
                }
                for name in filter(layers.get, layers):
                    surface.blit(self._sprites[name], self._corner(y * STRIDE + x))
        for seat in range(len(self._names)):
            if game["cell"][seat] != NOWHERE:
                surface.blit(self._sprites[f"player {seat}"], self._corner(game["cell"][seat]))
            self._card(surface, game, seat)
        for seat in np.flatnonzero(game["fuse"] != NEVER).tolist():
            sprite = self._sprites[f"bomb {seat} {game['fuse'][seat]}"]
            left, top = self._corner(game["bomb"][seat])
            if game["bomb"][seat] in game["cell"]:  # smaller, so that the player on it shows
                small = self._tile * 3 // 4
                sprite = pygame.transform.smoothscale(sprite, (small, small))
                left, top = left + small // 2, top + small // 2
            surface.blit(sprite, (left, top))
        clock = self._small.render(f"{game['step']} / {game['max_steps']}", True, _LIGHT, _DARK)
        surface.blit(clock, clock.get_rect(center=(side // 2, HEADER_PIXELS + self._tile // 2)))
        pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
        return pixels.reshape(-1, side, 3).copy()

    def _corner(self, cell: int) -> tuple[int, int]:
        return int(cell % STRIDE * self._tile), int(HEADER_PIXELS + cell // STRIDE * self._tile)

    def _card(self, surface: pygame.Surface, game: Record, seat: int) -> None:
        width = surface.get_width() // 4
        left, alive = seat * width + 4, game["cell"][seat] != NOWHERE
        self._icons[seat].set_alpha(255 if alive else 60)
        surface.blit(self._icons[seat], (left, 10))
        name = self._small.render(self._names[seat], True, COLOURS[seat] if alive else _GREY)
        surface.blit(name, (left + 41, 9), (0, 0, width - 45, 20))
        score = self._large.render(str(game["score"][seat]), True, _LIGHT if alive else _GREY)
        surface.blit(score, (left + 41, 25))
        note = "out" if not alive else "bomb" if game["armed"][seat] else ""
        surface.blit(self._small.render(note, True, _GREY), (left + 49 + score.get_width(), 32))


def _blank() -> pygame.Surface:
    return pygame.Surface((_CANVAS, _CANVAS), pygame.SRCALPHA)


def _wall() -> pygame.Surface:
    sprite = _blank()
    sprite.fill("#434a58")
    pygame.draw.rect(sprite, "#565f70", (8, 8, 104, 104), border_radius=14)
    return sprite


def _crate() -> pygame.Surface:
    sprite = _blank()
    pygame.draw.rect(sprite, "#9a6f43", (7, 7, 106, 106), border_radius=12)
    for top in (16, 47, 78):
        pygame.draw.rect(sprite, "#c79a63", (16, top, 88, 26), border_radius=4)
    return sprite


def _coin() -> pygame.Surface:
    sprite = _blank()
    pygame.draw.circle(sprite, "#b8860b", (60, 60), 36)
    pygame.draw.circle(sprite, "#ffd83d", (60, 60), 29)
    pygame.draw.rect(sprite, "#b8860b", (55, 43, 10, 34), border_radius=5)
    return sprite


def _fire(outer: str, inner: str) -> pygame.Surface:
    sprite = _blank()
    pygame.draw.rect(sprite, outer, (0, 0, _CANVAS, _CANVAS), border_radius=24)
    angles = np.arange(16) * np.pi / 8
    points = 60 + np.tile([48, 26], 8) * np.array([np.cos(angles), np.sin(angles)])
    pygame.draw.polygon(sprite, inner, points.T.tolist())
    return sprite


def _bomb(seat: int, fuse: int) -> pygame.Surface:
    """Shows the moves that are left before it goes off."""
    sprite = _blank()
    pygame.draw.line(sprite, _DARK, (80, 34), (100, 14), 12)
    pygame.draw.circle(sprite, "#f0512e", (102, 14), 12)
    pygame.draw.circle(sprite, COLOURS[seat], (58, 64), 52)
    pygame.draw.circle(sprite, _DARK if fuse else "#c92a12", (58, 64), 43)
    number = pygame.font.Font(None, 96).render(str(fuse + 1), True, _LIGHT)
    sprite.blit(number, number.get_rect(center=(58, 67)))
    return sprite


def _player(seat: int) -> pygame.Surface:
    sprite = _blank()
    pygame.draw.circle(sprite, _DARK, (60, 60), 59 if seat == 0 else 52)
    if seat == 0:
        pygame.draw.circle(sprite, "white", (60, 60), 55)
    pygame.draw.circle(sprite, COLOURS[seat], (60, 60), 46)
    for x in (42, 78):
        pygame.draw.circle(sprite, "white", (x, 52), 14)
        pygame.draw.circle(sprite, _DARK, (x, 54), 7)
    return sprite
