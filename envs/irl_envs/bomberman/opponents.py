"""Scripted players that behave like the course's four.

A script reads only what a player sees or remembers, and changes nothing but its own seat's dice.
So it can be asked about any seat of any game, whoever has played that seat so far.
"""

import numpy as np

from irl_envs.arrays import Array
from irl_envs.bomberman.records import new_record
from irl_envs.bomberman.rules import step
from irl_envs.bomberman.state import (
    BOMB,
    BOMB_TILE,
    BOMBING_SPOTS,
    CELLS,
    COIN,
    CRATE,
    DOWN,
    INVALID,
    LEFT,
    MOVES,
    NEVER,
    NOWHERE,
    OFFSETS,
    ORDERS,
    REACH,
    RIGHT,
    SCRATCH,
    SEATS,
    SOLID,
    STRIDE,
    UP,
    WAIT,
    WALL,
    Record,
    burning,
    manhattan,
    occupied,
    roll,
)
from irl_envs.jit import kernel

# The values of `game.script`. An UNSCRIPTED seat plays what the caller puts in `game.action`.
UNSCRIPTED, RULE_BASED, COIN_COLLECTOR, PEACEFUL, RANDOM = range(5)
SCRIPTS = {
    "rule-based": RULE_BASED,
    "coin-collector": COIN_COLLECTOR,
    "peaceful": PEACEFUL,
    "random": RANDOM,
}
RANDOM_BOMB_PERCENT = 8
_NO_TARGET = -1
_FAR = 4 * STRIDE


@kernel
def advance(game: Record, scratch: Record) -> None:
    """Let the scripted seats choose, and play the step."""
    for seat in range(SEATS):
        if game.script[seat] != UNSCRIPTED and game.cell[seat] != NOWHERE:
            game.action[seat] = choose(game, scratch, seat, game.script[seat])
    step(game)


@kernel
def choose_all(games: Array, seat: int, script: int, out: Array) -> None:
    scratch = new_record(SCRATCH)
    for copy in range(len(games)):
        alive = games[copy].cell[seat] != NOWHERE
        out[copy] = choose(games[copy], scratch, seat, np.int8(script)) if alive else WAIT


@kernel
def choose(game: Record, scratch: Record, seat: int, script: int | np.int8) -> int:
    """The script's action for a living player; INVALID if it sees nothing that it may do."""
    if script == RANDOM and roll(game, seat, 100) < RANDOM_BOMB_PERCENT:
        return BOMB
    if script in (RANDOM, PEACEFUL):
        return roll(game, seat, MOVES)
    return _follow_rules(game, scratch, seat, script == RULE_BASED)


@kernel
def _follow_rules(game: Record, scratch: Record, seat: int, fights: bool) -> int:
    """The first allowed wish of: flee, bomb, approach a target, move at random."""
    here = game.cell[seat]
    allowed = _allowed(game, here)
    at_random = INVALID
    order = roll(game, seat, len(ORDERS))
    for rank in range(MOVES):
        move = ORDERS[order, rank]
        at_random = move if allowed >> move & 1 else at_random
    if game.tiles[here] & BOMB_TILE:
        return at_random
    flight = _flight(game, here, allowed)
    if flight != INVALID:
        return flight

    may_bomb, by_opponent, by_crate = game.armed[seat] != 0, False, False
    for spot in range(BOMBING_SPOTS if fights else 0):
        may_bomb &= game.bombing_spots[seat, spot] != here
    for move in range(MOVES):
        by_opponent |= occupied(game, here + OFFSETS[move])
        by_crate |= game.tiles[here + OFFSETS[move]] & CRATE != 0
    if may_bomb and (_is_dead_end(game, here) or (fights and by_opponent)):
        return BOMB

    way = _way_to_target(game, scratch, seat, fights)
    if way == WAIT:
        return BOMB if may_bomb and by_crate else at_random
    wish = WAIT if way == _NO_TARGET else way
    return wish if allowed >> wish & 1 else at_random


@kernel
def _allowed(game: Record, here: int) -> int:
    """A bit for each move, and for waiting, that the script thinks safe."""
    allowed, barred = 0, SOLID | BOMB_TILE | burning(game)
    for action in range(WAIT + 1):
        cell = here + OFFSETS[action]
        free = (game.tiles[cell] & barred == 0) & ((action == WAIT) | (not occupied(game, cell)))
        allowed |= free << action
    for owner in range(SEATS):
        if game.fuse[owner] == 0:
            for action in range(WAIT + 1):
                allowed &= ~(_in_line(game.bomb[owner], here + OFFSETS[action]) << action)
    return allowed


@kernel
def _in_line(bomb: int, cell: int) -> bool:
    """The script does not know that walls shield."""
    aligned = (bomb // STRIDE == cell // STRIDE) | (bomb % STRIDE == cell % STRIDE)
    return aligned & (manhattan(bomb, cell) <= REACH)


@kernel
def _flight(game: Record, here: int, allowed: int) -> int:
    """Sideways, or else straight away, from the latest bomb in line that leaves either open."""
    flight, latest = INVALID, -1
    for owner in range(SEATS):
        bomb = game.bomb[owner]
        if game.fuse[owner] == NEVER or game.laid[owner] < latest or not _in_line(bomb, here):
            continue
        if bomb % STRIDE == here % STRIDE:
            wishes = RIGHT, LEFT, UP if bomb > here else DOWN
        else:
            wishes = DOWN, UP, LEFT if bomb > here else RIGHT
        for wish in wishes:
            if allowed >> wish & 1:
                flight, latest = wish, game.laid[owner]
                break
    return flight


@kernel
def _is_dead_end(game: Record, cell: int) -> bool:
    exits = 0
    for move in range(MOVES):
        exits += game.tiles[cell + OFFSETS[move]] & SOLID == 0
    return exits == 1


@kernel
def _is_loot(game: Record, cell: int) -> bool:
    """Whether a tile that is no wall is a target in itself: a crate, a coin or a dead end."""
    tile = game.tiles[cell]
    return (tile & BOMB_TILE == 0) & ((tile & (CRATE | COIN) != 0) | _is_dead_end(game, cell))  # type: ignore[no-any-return]


@kernel
def _way_to_target(game: Record, scratch: Record, seat: int, fights: bool) -> int:
    """The first move of a breadth-first search, WAIT if no tile is better, or _NO_TARGET.

    Only the order of the first four moves is random: tiles that are reached by an earlier move
    stay earlier in the queue, so shuffling deeper down could not change the answer.
    """
    here, has_loot = game.cell[seat], game.crates + game.coins > 0
    shuns = not fights or game.restless[seat] > 0
    hunts = fights and not (shuns and has_loot)
    if _is_loot(game, here):
        return WAIT
    # With opponents as both the only targets and obstacles, no search can arrive, so it ends early.
    depth = _FAR if has_loot or not shuns else _nearest_targets(game, scratch, seat, hunts)

    for cell in range(CELLS):
        scratch.marks[cell] = game.tiles[cell] & SOLID
    for other in range(SEATS):
        scratch.marks[game.cell[other]] |= shuns or other == seat
    order = roll(game, seat, len(ORDERS))
    scratch.queue[0], scratch.distance[0], scratch.ways[0] = here, 0, WAIT
    head, tail = 0, 1
    while head < tail and scratch.distance[head] < depth:
        cell, way = int(scratch.queue[head]), scratch.ways[head]
        if head and has_loot and _is_loot(game, cell):
            return way  # type: ignore[no-any-return]
        if head and occupied(game, cell) and not game.tiles[cell] & BOMB_TILE:
            return way  # type: ignore[no-any-return]
        for rank in range(MOVES):
            move = ORDERS[order, rank]
            neighbour = cell + OFFSETS[move]
            scratch.queue[tail], scratch.ways[tail] = neighbour, way if head else move
            scratch.distance[tail] = scratch.distance[head] + 1
            tail += scratch.marks[neighbour] == 0
            scratch.marks[neighbour] = 1
        head += 1

    # None can be reached. Walking plus Manhattan distance is least on a direct line to the nearest.
    least = _nearest_targets(game, scratch, seat, hunts)
    for entry in range(tail - 1, -1, -1):
        index = 0
        while scratch.cells[index] != NOWHERE and scratch.distance[entry] <= least:
            rest = manhattan(int(scratch.queue[entry]), int(scratch.cells[index]))
            if scratch.distance[entry] + rest == least:
                return scratch.ways[entry]  # type: ignore[no-any-return]
            index += 1
    return _NO_TARGET


@kernel
def _nearest_targets(game: Record, scratch: Record, seat: int, hunts: bool) -> int:
    """Their Manhattan distance, or 0. They are listed in `scratch.cells`, up to a NOWHERE."""
    here, count = game.cell[seat], 0
    row, col = here // STRIDE, here % STRIDE
    for radius in range(1, 2 * game.size):
        for other in range(SEATS if hunts else 0):
            cell = game.cell[other]
            if manhattan(here, cell) == radius and not game.tiles[cell] & (WALL | BOMB_TILE):
                scratch.cells[count] = cell
                count += 1
        if game.crates + game.coins > 0:
            for y in range(max(1, row - radius), min(game.size - 1, row + radius + 1)):
                across = radius - abs(y - row)
                for x in (col - across, col + across):
                    cell = y * STRIDE + x
                    if 0 < x < game.size and not game.tiles[cell] & WALL and _is_loot(game, cell):
                        scratch.cells[count] = cell
                        count += 1
        scratch.cells[count] = NOWHERE
        if count:
            return radius
    return 0
