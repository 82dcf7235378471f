"""What a player is shown, by name. A dead player is shown zeros."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from irl_envs.arrays import Array
from irl_envs.bomberman import report, rich
from irl_envs.bomberman.records import new_record
from irl_envs.bomberman.report import observe as observe_report
from irl_envs.bomberman.report import observe_compass
from irl_envs.bomberman.rich import observe as observe_rich
from irl_envs.bomberman.state import (
    COIN,
    CRATE,
    NEVER,
    NOWHERE,
    SCRATCH,
    SEATS,
    STRIDE,
    WALL,
    Record,
    burning,
)
from irl_envs.jit import kernel

PLANES = (
    *("wall", "crate", "coin", "fire", "self", "self_armed", "opponent", "opponent_armed"),
    *(f"bomb:{fuse}" for fuse in range(4)),
)
_SELF, _OPPONENT, _BOMB = (PLANES.index(name) for name in ("self", "opponent", "bomb:0"))


@kernel
def observe_planes(game: Record, seat: int, out: Array) -> None:
    """Write the PLANES of a living player into `out`, (plane, y, x), which holds zeros."""
    fire = burning(game)
    for y in range(game.size):
        for x in range(game.size):
            tile = game.tiles[y * STRIDE + x]
            out[0, y, x], out[1, y, x] = tile & WALL != 0, tile & CRATE != 0
            out[2, y, x], out[3, y, x] = tile & (COIN | CRATE) == COIN, tile & fire != 0
    for other in range(SEATS):
        cell, bomb = game.cell[other], game.bomb[other]
        if cell != NOWHERE:
            plane = _SELF if other == seat else _OPPONENT
            out[plane, cell // STRIDE, cell % STRIDE] = 1
            out[plane + 1, cell // STRIDE, cell % STRIDE] = game.armed[other]
        if game.fuse[other] != NEVER:
            out[_BOMB + game.fuse[other], bomb // STRIDE, bomb % STRIDE] = 1


# One loop each, so that a run compiles only the observation that it uses.
@kernel
def _all_planes(games: Array, seat: int, out: Array) -> None:
    for copy in range(len(games)):
        if games[copy].cell[seat] != NOWHERE:
            observe_planes(games[copy], seat, out[copy])


@kernel
def _all_report(games: Array, seat: int, out: Array) -> None:
    scratch = new_record(SCRATCH)
    for copy in range(len(games)):
        if games[copy].cell[seat] != NOWHERE:
            observe_report(games[copy], scratch, seat, out[copy])


@kernel
def _all_compass(games: Array, seat: int, out: Array) -> None:
    scratch = new_record(SCRATCH)
    for copy in range(len(games)):
        if games[copy].cell[seat] != NOWHERE:
            observe_compass(games[copy], scratch, seat, out[copy])


@kernel
def _all_rich(games: Array, seat: int, out: Array) -> None:
    scratch = new_record(SCRATCH)
    for copy in range(len(games)):
        if games[copy].cell[seat] != NOWHERE:
            observe_rich(games[copy], scratch, seat, out[copy])


class Observation(NamedTuple):
    fill: Callable[[Array, int, Array], None]
    names: tuple[str, ...]  # of the entries, or planes, that `fill` writes
    dtype: type[Any]
    states: int = 0  # for a table, how many states `to_state` makes of those entries
    to_state: Callable[[Array], Array] = np.asarray

    def __reduce__(self) -> tuple[Any, ...]:
        """By name: a kernel that is pickled whole is compiled again."""
        return _named, (next(name for name, one in OBSERVATIONS.items() if one is self),)

    def shape(self, size: int) -> tuple[int, ...]:
        return (len(PLANES), size, size) if self.names is PLANES else (len(self.names),)

    def space(self, size: int) -> spaces.Space[Any]:
        if self.states:
            return spaces.Discrete(self.states)
        return spaces.Box(0, 1, self.shape(size), self.dtype)

    def __call__(self, games: Array, seat: int) -> Array:
        """The observations of `seat` in each of `games`."""
        out = np.zeros((len(games), *self.shape(games["size"][0])), self.dtype)
        self.fill(games, seat, out)
        return self.to_state(out)


def _named(name: str) -> Observation:
    return OBSERVATIONS[name]


OBSERVATIONS = {
    "rich": Observation(_all_rich, rich.INPUTS, np.float32),
    "report": Observation(_all_report, report.INPUTS, np.uint8),
    "planes": Observation(_all_planes, PLANES, np.uint8),
    "coin-table": Observation(
        _all_report, report.INPUTS, np.uint8, report.COIN_STATES, report.coin_state
    ),
    "crate-table": Observation(
        _all_report, report.INPUTS, np.uint8, report.CRATE_STATES, report.crate_state
    ),
    "compass": Observation(_all_compass, report.COMPASS, np.uint8),
    "coin-compass": Observation(
        _all_compass, report.COMPASS, np.uint8, report.COMPASS_STATES, report.compass_state
    ),
}
