"""Where a player can still go, step by step, as bombs go off and crates vanish.

A forecast holds one row of bits per coming step and y. Step 1 is the one being decided.
"""

from irl_envs.bomberman.state import (
    DOWN,
    HORIZON,
    LEFT,
    NEVER,
    RIGHT,
    SEATS,
    SOLID,
    STRIDE,
    UP,
    Record,
    blast_length,
    burning,
)
from irl_envs.jit import kernel


@kernel
def foresee(game: Record, forecast: Record) -> None:
    """What the bombs and blasts on the board will do. Players are left out."""
    fire = burning(game)
    for y in range(STRIDE):
        free = ablaze = 0
        for x in range(STRIDE if y < game.size else 0):
            free |= (game.tiles[y * STRIDE + x] & SOLID == 0) << x
            ablaze |= (game.tiles[y * STRIDE + x] & fire != 0) << x
        forecast.open[0, y], forecast.deadly[1, y] = free, ablaze
    for when in range(1, HORIZON + 1):
        for y in range(STRIDE):
            forecast.open[when, y] = forecast.open[0, y]
            forecast.deadly[when, y] *= when == 1
    for owner in range(SEATS):
        if game.fuse[owner] != NEVER:
            add_bomb(game, forecast, game.bomb[owner], game.fuse[owner] + 1)


@kernel
def add_bomb(game: Record, forecast: Record, cell: int, goes_off: int) -> None:
    row, col = cell // STRIDE, cell % STRIDE
    for when in range(1, goes_off + 1):
        forecast.open[when, row] &= ~(1 << col)
    left, right = col - blast_length(game, cell, LEFT), col + blast_length(game, cell, RIGHT)
    for y in range(row - blast_length(game, cell, UP), row + blast_length(game, cell, DOWN) + 1):
        blast = (2 << right) - (1 << left) if y == row else 1 << col
        for when in range(goes_off, HORIZON + 1):
            if when < goes_off + game.deadly_steps:
                forecast.deadly[when, y] |= blast
            else:  # row 0 has the tiles that are free now, so the rest of the blast is crates
                forecast.open[when, y] |= blast & ~forecast.open[0, y]


@kernel
def add_body(forecast: Record, cell: int) -> None:
    """Somebody stands on `cell` throughout."""
    for when in range(1, HORIZON + 1):
        forecast.open[when, cell // STRIDE] &= ~(1 << cell % STRIDE)


@kernel
def add_chaser(forecast: Record, known: Record, scratch: Record, cell: int) -> None:
    """Somebody starts on `cell` and takes every tile that they reach no later than the player."""
    row = _start(scratch, cell)
    add_body(forecast, cell)
    for when in range(1, HORIZON + 1):
        _spread(known, scratch, row, when, when)
        for y in range(STRIDE):
            forecast.open[when, y] &= ~scratch.reach[y]


@kernel
def room(forecast: Record, scratch: Record, cell: int, stays: int) -> int:
    """On how many tiles a player can be alive at the horizon; 0 means certain death.

    The player is on `cell` through step `stays`, and then moves at will.
    """
    row = _start(scratch, cell)
    for when in range(1, stays + 1):
        if forecast.deadly[when, row] >> cell % STRIDE & 1:
            return 0
    for when in range(stays + 1, HORIZON + 1):
        _spread(forecast, scratch, row, when, when - stays)
    count = 0
    for y in range(max(row - HORIZON, 0), min(row + HORIZON + 1, STRIDE)):
        bits = int(scratch.reach[y])
        while bits:
            bits &= bits - 1
            count += 1
    return count


@kernel
def deadly_at(forecast: Record, cell: int) -> int:
    """The first coming step in which `cell` kills, or 0."""
    for when in range(1, HORIZON + 1):
        if forecast.deadly[when, cell // STRIDE] >> cell % STRIDE & 1:
            return when
    return 0


@kernel
def _start(scratch: Record, cell: int) -> int:
    for y in range(STRIDE):
        scratch.reach[y] = 0
    scratch.reach[cell // STRIDE] = 1 << cell % STRIDE
    return cell // STRIDE


@kernel
def _spread(forecast: Record, scratch: Record, row: int, when: int, radius: int) -> None:
    """Grow the reach by the moves of step `when`. It then lies within `radius` of `row`."""
    above = 0
    for y in range(max(row - radius, 1), min(row + radius + 1, STRIDE - 1)):
        level = int(scratch.reach[y])
        entered = (above | scratch.reach[y + 1] | level << 1 | level >> 1) & forecast.open[when, y]
        scratch.reach[y] = (level | entered) & ~forecast.deadly[when, y]
        above = level
