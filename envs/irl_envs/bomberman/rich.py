"""The `rich` observation: the same questions asked of each action, then a few of the whole round.

Every entry lies between 0 and 1. Turning or mirroring the board only swaps the four moves' blocks,
so a learner may share its weights between them.
"""

import numpy as np

from irl_envs.arrays import Array
from irl_envs.blocks import ActionBlocks
from irl_envs.bomberman.escape import add_body, add_bomb, add_chaser, deadly_at, foresee, room
from irl_envs.bomberman.paths import UNREACHED, flood
from irl_envs.bomberman.state import (
    ACTIONS,
    BOMB,
    CELLS,
    COIN,
    CRATE,
    FUSE,
    HORIZON,
    MOVES,
    NEVER,
    NOWHERE,
    OFFSETS,
    SEATS,
    SOLID,
    STRIDE,
    TRAIL,
    WAIT,
    Record,
    blast_length,
    enterable,
    in_blast,
    manhattan,
    occupied,
)
from irl_envs.jit import kernel

PER_ACTION = (
    "possible",
    # Staying alive. Room is the number of tiles on which the player can outlive all bombs.
    "survives",  # there is room
    "room",
    "room_if_blocked",  # if the opponents stand still
    "room_if_bombed",  # if they also all lay a bomb now
    "room_if_chased",  # if they take every tile that they can reach first
    "surely_survives",  # there is room even then
    "urgency",  # how soon the tile that the action leads to turns deadly
    "contested",  # an opponent could step on that tile first
    "exits",  # its free neighbours
    "visits",  # how often the player has been there of late
    # What lies that way. Nearer things count for more.
    "coin",
    "winnable_coin",  # one that no opponent reaches sooner
    "all_coins",
    "bombing_spot",  # the best tile for a bomb, by crates that no other bomb will get
    "all_crates",
    "doomed_crates",  # about to go, and to show their coins
    "opponent",
    "cornered_opponent",  # one that has little room
    # Whether no other move or waiting is better by the same measure.
    "best_coin",
    "best_winnable_coin",
    "best_bombing_spot",
    "best_opponent",
    # Fighting from that tile.
    "crowd",  # opponents near it, even behind crates
    "armed_crowd",
    "crates_hit",  # by a bomb there
    "opponents_hit",
    "squeeze",  # the largest share of an opponent's room that the action takes away
    "traps",  # all of it
    "next_room",  # own room after a bomb there in the following step
    "next_squeeze",
    "next_traps",
    "own_pressure",  # how little room an opponent has if only the player's own bomb kills
    "pressure_if_bombed",  # and if they stay to lay their bombs now, and all bombs kill
)
OVERALL = (
    "armed",
    "rearming",  # how long until the next bomb
    "time_left",
    "crates",
    "coins",
    "hidden_coins",
    "has_hidden_coins",
    "opponents",
    "doomed_opponents",
    "restless_opponents",  # near ones that go round in circles
    "fleeing_opponents",  # near ones that stand where a bomb will reach
)
INPUTS = (*(f"{action}:{name}" for action in ACTIONS for name in PER_ACTION), *OVERALL)
BLOCKS = ActionBlocks(len(PER_ACTION), kinds=(0, 0, 0, 0, 1, 2), gates=2)

_WIDTH = len(PER_ACTION)
_POSSIBLE, _SURVIVES, _ROOM, _IF_BLOCKED, _IF_BOMBED, _IF_CHASED, _SURELY = range(7)
_URGENCY, _CONTESTED, _EXITS, _VISITS = range(7, 11)
_COIN, _WINNABLE, _ALL_COINS, _SPOT, _ALL_CRATES, _DOOMED, _OPPONENT, _CORNERED = range(11, 19)
_BEST, _CROWD, _ARMED_CROWD, _CRATES_HIT, _OPPONENTS_HIT = 19, 23, 24, 25, 26
_SQUEEZE, _TRAPS, _NEXT_ROOM, _NEXT_SQUEEZE, _NEXT_TRAPS = range(27, 32)
_OWN_PRESSURE, _PRESSURE_IF_BOMBED = range(32, 34)
_OVERALL = len(ACTIONS) * _WIDTH
_ARMED, _REARMING, _TIME_LEFT, _CRATES, _COINS, _HIDDEN, _HAS_HIDDEN = range(_OVERALL, _OVERALL + 7)
_OPPONENTS, _DOOMED_OPPONENTS, _RESTLESS, _FLEEING = range(_OVERALL + 7, _OVERALL + 11)
_RANKED, _SUMMED = (_COIN, _WINNABLE, _SPOT, _OPPONENT), (_ALL_COINS, _ALL_CRATES, _DOOMED)

_FADING = np.cumprod([1.0] + [0.85] * CELLS).clip(min=1e-9)  # what counts at each distance
_MOST_CRATES = 12  # that one bomb can hit
_FIGHTING_RANGE = 8  # further off, a bomb makes little difference to an opponent


@kernel
def observe(game: Record, scratch: Record, seat: int, out: Array) -> None:
    """Write the INPUTS of a living player into `out`, which holds zeros."""
    foresee(game, scratch.known)
    for action in range(BOMB + 1):
        cell = game.cell[seat] + OFFSETS[action]
        if enterable(game, cell) if action < MOVES else action == WAIT or game.armed[seat] != 0:
            out[action * _WIDTH + _POSSIBLE] = 1
            _describe_tile(game, scratch, seat, cell, action * _WIDTH, out)
    _survival(game, scratch, seat, out)
    _attractions(game, scratch, seat, out)
    _fights(game, scratch, seat, out)
    _overall(game, seat, out)


@kernel
def _share(count: float, half: float) -> float:
    """Squashes a count into [0, 1); `half` becomes 0.5."""
    return count / (count + half)


@kernel
def _describe_tile(
    game: Record, scratch: Record, seat: int, cell: int, block: int, out: Array
) -> None:
    when = deadly_at(scratch.known, cell)
    out[block + _URGENCY] = (HORIZON - when) / (HORIZON - 1) if when else 0
    exits = visits = 0
    for move in range(MOVES):
        exits += game.tiles[cell + OFFSETS[move]] & SOLID == 0
    for entry in range(TRAIL):
        visits += game.trail[seat, entry] == cell
    out[block + _EXITS], out[block + _VISITS] = exits / MOVES, _share(visits, 3.0)
    out[block + _CRATES_HIT] = _share(_crates_hit(game, scratch, cell), 3.0)
    for other in range(SEATS):
        if other != seat and game.cell[other] != NOWHERE:
            distance = manhattan(cell, game.cell[other])
            out[block + _CROWD] += _FADING[distance] / 3
            out[block + _ARMED_CROWD] += _FADING[2 * distance] * game.armed[other] / 3
            out[block + _OPPONENTS_HIT] += in_blast(game, cell, game.cell[other]) / 3
            if distance == 1 and cell != game.cell[seat]:
                out[block + _CONTESTED] = 1


@kernel
def _crates_hit(game: Record, scratch: Record, cell: int) -> int:
    count = 0
    for move in range(MOVES):
        for distance in range(1, blast_length(game, cell, move) + 1):
            hit = cell + distance * OFFSETS[move]
            count += (game.tiles[hit] & CRATE != 0) & (not _opens(scratch, hit))
    return count


@kernel
def _opens(scratch: Record, crate: int) -> bool:
    return scratch.known.open[HORIZON, crate // STRIDE] >> crate % STRIDE & 1 != 0  # type: ignore[no-any-return]


@kernel
def _survival(game: Record, scratch: Record, seat: int, out: Array) -> None:
    here = game.cell[seat]
    for case in range(_ROOM, _IF_CHASED + 1):
        scratch.guess = scratch.known
        for other in range(SEATS if case != _ROOM else 0):
            cell = game.cell[other]
            if other == seat or cell == NOWHERE or manhattan(here, cell) > 2 * HORIZON:
                continue
            add_body(scratch.guess, cell)
            if case == _IF_BOMBED and game.armed[other]:
                add_bomb(game, scratch.guess, cell, FUSE + 1)
            elif case == _IF_CHASED:
                add_chaser(scratch.guess, scratch.known, scratch, cell)
        for action in range(BOMB + 1):
            if out[action * _WIDTH + _POSSIBLE]:
                if action == BOMB:
                    add_bomb(game, scratch.guess, here, FUSE + 1)
                tiles = room(scratch.guess, scratch, here + OFFSETS[action], 1)
                out[action * _WIDTH + case] = _share(tiles, 4.0)
    for block in range(0, _OVERALL, _WIDTH):
        out[block + _SURVIVES] = out[block + _ROOM] > 0
        out[block + _SURELY] = out[block + _IF_CHASED] > 0


@kernel
def _attractions(game: Record, scratch: Record, seat: int, out: Array) -> None:
    """Each thing counts for the moves that begin a shortest path to it."""
    for cell in range(CELLS):
        scratch.cells[cell] = UNREACHED
    for other in range(SEATS if game.coins else 0):
        if other != seat and game.cell[other] != NOWHERE:
            flood(game, scratch, game.cell[other])
            for cell in range(CELLS):
                scratch.cells[cell] = min(scratch.cells[cell], scratch.distance[cell])

    for entry in range(flood(game, scratch, game.cell[seat])):
        cell = int(scratch.queue[entry])
        ways = scratch.ways[cell] if entry else 1 << WAIT
        fading = _FADING[scratch.distance[cell]]
        if game.tiles[cell] & CRATE:
            _pull(ways, _DOOMED if _opens(scratch, cell) else _ALL_CRATES, fading, out)
            continue
        if game.tiles[cell] & COIN:
            _pull(ways, _ALL_COINS, fading, out)
            _pull(ways, _COIN, fading, out)
            if scratch.distance[cell] <= scratch.cells[cell]:
                _pull(ways, _WINNABLE, fading, out)
        if entry and occupied(game, cell):
            _pull(ways, _OPPONENT, fading, out)
            tiles = room(scratch.known, scratch, cell, 0)
            _pull(ways, _CORNERED, fading * (tiles > 0) * (1 - _share(tiles, 8.0)), out)
        elif game.crates:
            _pull(ways, _SPOT, fading * _crates_hit(game, scratch, cell) / _MOST_CRATES, out)

    for block in range(0, BOMB * _WIDTH, _WIDTH):
        for kind in _SUMMED:
            out[block + kind] = _share(out[block + kind], 1.0)
    for rank, kind in enumerate(_RANKED):
        best = 0.0
        for block in range(0, BOMB * _WIDTH, _WIDTH):
            best = max(best, out[block + kind])
        for block in range(0, BOMB * _WIDTH, _WIDTH):
            out[block + _BEST + rank] = best > 0 and out[block + kind] == best
    for kind in range(_COIN, _CROWD if game.armed[seat] else 0):
        out[BOMB * _WIDTH + kind] = out[WAIT * _WIDTH + kind]


@kernel
def _pull(ways: int, kind: int, value: float, out: Array) -> None:
    summed = kind in _SUMMED
    for action in range(WAIT + 1):
        if ways >> action & 1:
            entry = action * _WIDTH + kind
            out[entry] = out[entry] + value if summed else max(out[entry], value)


@kernel
def _fights(game: Record, scratch: Record, seat: int, out: Array) -> None:
    """What is left of each opponent's room if the player holds its new tile, or bombs there."""
    here = game.cell[seat]
    for other in range(SEATS):  # their room as it is, or 0 for those who do not matter
        cell, tiles = game.cell[other], 0
        if other != seat and cell != NOWHERE:
            tiles = room(scratch.known, scratch, cell, 0)
            out[_DOOMED_OPPONENTS] += (tiles == 0) / 3
            nearness = _FADING[manhattan(here, cell)] / 3
            out[_RESTLESS] += nearness * (game.restless[other] > 0)
            out[_FLEEING] += nearness * (deadly_at(scratch.known, cell) > 0)
        scratch.cells[other] = tiles * (manhattan(here, cell) <= _FIGHTING_RANGE)

    can_bomb_next = _steps_to_rearm(game, seat) <= 1
    for action in range(BOMB + 1):
        block, cell = action * _WIDTH, here + OFFSETS[action]
        if not out[block + _POSSIBLE]:
            continue
        _stage(game, scratch, seat, action)
        out[block + _SQUEEZE] = _squeeze(game, scratch)
        out[block + _TRAPS] = out[block + _SQUEEZE] == 1
        if can_bomb_next and action != BOMB:
            add_bomb(game, scratch.guess, cell, FUSE + 2)
            out[block + _NEXT_ROOM] = _share(room(scratch.guess, scratch, cell, 2), 4.0)
            out[block + _NEXT_SQUEEZE] = _squeeze(game, scratch)
            out[block + _NEXT_TRAPS] = out[block + _NEXT_SQUEEZE] == 1

        _stage(game, scratch, seat, action)
        for other in range(SEATS):
            if scratch.cells[other] and game.armed[other]:
                add_bomb(game, scratch.guess, game.cell[other], FUSE + 1)
        out[block + _PRESSURE_IF_BOMBED] = _pressure(game, scratch, seat, True)
        if action == BOMB or game.fuse[seat] != NEVER:
            _stage(game, scratch, seat, action)
            for when in range(HORIZON + 1):
                for y in range(STRIDE):
                    scratch.guess.deadly[when, y] = 0
            if action == BOMB:
                add_bomb(game, scratch.guess, cell, FUSE + 1)
            else:
                add_bomb(game, scratch.guess, game.bomb[seat], game.fuse[seat] + 1)
            out[block + _OWN_PRESSURE] = _pressure(game, scratch, seat, False)


@kernel
def _stage(game: Record, scratch: Record, seat: int, action: int) -> None:
    """Guess that the player takes `action`, and that everyone then blocks their tile."""
    scratch.guess = scratch.known
    for other in range(SEATS):
        add_body(scratch.guess, game.cell[other] + OFFSETS[action] * (other == seat))
    if action == BOMB:
        add_bomb(game, scratch.guess, game.cell[seat], FUSE + 1)


@kernel
def _pressure(game: Record, scratch: Record, seat: int, they_bomb: bool) -> float:
    most = 0.0
    for other in range(SEATS):
        cell = game.cell[other]
        if (
            other != seat
            and cell != NOWHERE
            and manhattan(cell, game.cell[seat]) <= _FIGHTING_RANGE
        ):
            left = room(scratch.guess, scratch, cell, they_bomb * game.armed[other])
            most = max(most, 1 - _share(left, 4.0))
    return most


@kernel
def _squeeze(game: Record, scratch: Record) -> float:
    most = 0.0
    for other in range(SEATS):
        if scratch.cells[other]:
            left = room(scratch.guess, scratch, game.cell[other], 0)
            most = max(most, 1 - _share(left, 4.0) / _share(scratch.cells[other], 4.0))
    return most


@kernel
def _steps_to_rearm(game: Record, seat: int) -> int:
    if game.armed[seat]:
        return 0
    age = game.blast_age[seat] if game.fuse[seat] == NEVER else -1 - game.fuse[seat]
    return int(game.rearm_age - age)


@kernel
def _overall(game: Record, seat: int, out: Array) -> None:
    out[_ARMED] = game.armed[seat]
    out[_REARMING] = _steps_to_rearm(game, seat) / HORIZON
    out[_TIME_LEFT] = max(1 - game.step / game.max_steps, 0.0)
    out[_CRATES], out[_COINS] = _share(game.crates, 30.0), _share(game.coins, 2.0)
    out[_HIDDEN], out[_HAS_HIDDEN] = _share(game.hidden_coins, 4.0), game.hidden_coins > 0
    for other in range(SEATS):
        out[_OPPONENTS] += (other != seat and game.cell[other] != NOWHERE) / 3
