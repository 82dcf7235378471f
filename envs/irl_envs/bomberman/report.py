"""The inputs and auxiliary rewards of Marks, Pfeil and Richter's report (sections 3.1 and 3.2)."""

import numpy as np

from irl_envs.arrays import Array
from irl_envs.bomberman.escape import add_body, add_bomb, foresee, room
from irl_envs.bomberman.paths import UNREACHED, flood
from irl_envs.bomberman.state import (
    BOMB,
    BOMB_EXPLODED,
    COIN,
    COIN_COLLECTED,
    CRATE,
    EVENTS,
    FUSE,
    MOVES,
    N_EVENTS,
    NEVER,
    NOWHERE,
    OFFSETS,
    REACH,
    SEATS,
    SOLID,
    STRIDE,
    TRAIL,
    WAIT,
    WALL,
    Record,
    burning,
    enterable,
    in_blast,
    manhattan,
    occupied,
)
from irl_envs.jit import kernel

_MOVES = ("up", "right", "down", "left")
_SIGNS = ("dx>=0", "dx<=0", "dy>=0", "dy<=0")
INPUTS = (
    *(f"target:{sign}" for sign in _SIGNS),
    "x_odd",
    "y_odd",
    *(f"avoid:{move}" for move in _MOVES),
    "target_adjacent",
    "threatened",
    *(f"bomb:{sign}" for sign in _SIGNS),
    *(f"coin_path:{move}" for move in _MOVES),
    "coin_reachable",
)
COMPASS = (*(f"coin:{sign}" for sign in _SIGNS), "x_odd", "y_odd", "further_in_x")
_TARGET, _X_ODD, _Y_ODD, _AVOID, _ADJACENT, _THREATENED = 0, 4, 5, 6, 10, 11
_BOMB, _COIN_PATH, _COIN_REACHABLE = 12, 16, 20
COIN_STATES, CRATE_STATES, COMPASS_STATES = 16 * 5, 16 * 9 * 11, 3 * 9 * 2

FEATURES = (
    *EVENTS,
    "closer_coin",
    "further_coin",
    "closer_crate",
    "further_crate",
    "run_away",
    "closer_bomb",
    "perfect_move",
    "wrong_bomb",
    "loop",
    "needless_wait",
    "danger_zone",
    "attack",  # not the report's: without it, nothing shows an attempt to kill that fails
)
_CLOSER_COIN, _FURTHER_COIN, _CLOSER_CRATE, _FURTHER_CRATE = range(N_EVENTS, N_EVENTS + 4)
_RUN_AWAY, _CLOSER_BOMB, _PERFECT_MOVE, _WRONG_BOMB = range(N_EVENTS + 4, N_EVENTS + 8)
_LOOP, _NEEDLESS_WAIT, _DANGER_ZONE, _ATTACK = range(N_EVENTS + 8, N_EVENTS + 12)
REWARDS = {
    "score": {"coin_collected": 1.0, "killed_opponent": 5.0},
    "report": {  # Table 2
        "further_crate": -10.0,
        "closer_crate": 10.0,
        "closer_coin": 10.0,
        "loop": -5.0,
        "needless_wait": -5.0,
        "danger_zone": -10.0,
        "wrong_bomb": -10.0,
        "perfect_move": 40.0,
        "run_away": 25.0,
        "closer_bomb": -15.0,
        "invalid_action": -3.0,
        "bomb_dropped": -20.0,
        "crate_destroyed": 5.0,
        "coin_collected": 10.0,
    },
}


@kernel
def survey(game: Record, scratch: Record, seat: int) -> None:
    """Note a living player's coin, target and threat in the game, once per step."""
    if game.surveyed[seat] == game.step + 1:
        return
    here = game.cell[seat]
    game.surveyed[seat], game.stood[seat] = game.step + 1, here
    game.threat[seat] = _threat(game, here)
    coin, coin_ways, crate = NOWHERE, 0, NOWHERE
    for entry in range(1, flood(game, scratch, here)):
        cell = int(scratch.queue[entry])
        if game.tiles[cell] & CRATE:
            crate = crate or cell
        elif game.tiles[cell] & COIN:
            coin = coin or cell
            coin_ways |= scratch.ways[cell] * (scratch.distance[cell] == scratch.distance[coin])
    game.coin[seat], game.coin_ways[seat] = coin, coin_ways

    # A crate stays the target until one is destroyed, or the player would waver between two.
    reached = 0 < scratch.distance[game.locked[seat]] < UNREACHED
    if not reached or game.locked_among[seat] != game.crates:
        game.locked[seat], game.locked_among[seat] = crate, game.crates
    target = game.locked[seat]
    for other in range(SEATS):
        to_beat = UNREACHED if target == NOWHERE else scratch.distance[target]
        if 0 < scratch.distance[game.cell[other]] < to_beat:
            target = game.cell[other]
    game.target[seat], game.target_ways[seat] = target, scratch.ways[target]


@kernel
def _threat(game: Record, cell: int) -> int:
    """The first bomb to go off of those that reach `cell`."""
    bomb, soonest = NOWHERE, FUSE
    for owner in range(SEATS):
        if NEVER < game.fuse[owner] < soonest and in_blast(game, game.bomb[owner], cell):
            bomb, soonest = game.bomb[owner], game.fuse[owner]
    return bomb


@kernel
def _foresee_among_others(game: Record, scratch: Record, seat: int) -> None:
    foresee(game, scratch.known)
    for other in range(SEATS):
        if other != seat:
            add_body(scratch.known, game.cell[other])


@kernel
def observe(game: Record, scratch: Record, seat: int, out: Array) -> None:
    """Write the 21 INPUTS of a living player into `out`, which holds zeros."""
    survey(game, scratch, seat)
    here, target, threat = game.cell[seat], game.target[seat], game.threat[seat]
    for first, cell in ((_TARGET, target), (_BOMB, threat)):
        if cell != NOWHERE:
            dx, dy = cell % STRIDE - here % STRIDE, cell // STRIDE - here // STRIDE
            out[first], out[first + 1] = dx >= 0, dx <= 0
            out[first + 2], out[first + 3] = dy >= 0, dy <= 0
    out[_X_ODD], out[_Y_ODD] = here % 2, here // STRIDE % 2
    out[_ADJACENT] = manhattan(here, target) == 1
    out[_THREATENED], out[_COIN_REACHABLE] = threat != NOWHERE, game.coin[seat] != NOWHERE
    if threat != NOWHERE:
        _foresee_among_others(game, scratch, seat)
    for move in range(MOVES):
        cell = here + OFFSETS[move]
        if not enterable(game, cell) or game.tiles[cell] & burning(game):
            out[_AVOID + move] = 1
        elif threat == NOWHERE:
            out[_AVOID + move] = _threat(game, cell) != NOWHERE
        else:
            out[_AVOID + move] = room(scratch.known, scratch, cell, 1) == 0
        out[_COIN_PATH + move] = game.coin_ways[seat] >> move & 1


@kernel
def observe_compass(game: Record, scratch: Record, seat: int, out: Array) -> None:
    """Write the COMPASS bits of section 4.1.1 into `out`."""
    survey(game, scratch, seat)
    here = game.cell[seat]
    coin = game.coin[seat] or here
    dx, dy = coin % STRIDE - here % STRIDE, coin // STRIDE - here // STRIDE
    out[0], out[1], out[2], out[3] = dx >= 0, dx <= 0, dy >= 0, dy <= 0
    out[4], out[5], out[6] = here % 2, here // STRIDE % 2, abs(dx) > abs(dy)


def compass_state(bits: Array) -> Array:
    """Position case × direction of the nearest coin × longer axis, from `compass` (B, 7)."""
    case = bits[:, 4:6].astype(np.int64) @ [1, 2] - 1
    return np.asarray((case * 9 + _direction(bits, 0)) * 2 + bits[:, 6]).clip(min=0)  # 0 if dead


def coin_state(inputs: Array) -> Array:
    """Moves to avoid × first step towards the coin, from `report` observations (B, 21)."""
    first_step = inputs[:, _COIN_PATH:_COIN_REACHABLE].argmax(axis=1)
    return np.asarray(_avoided(inputs) * 5 + (first_step + 1) * inputs[:, _COIN_REACHABLE])


def crate_state(inputs: Array) -> Array:
    """Moves to avoid × target direction × danger (none, target adjacent, or a bomb's direction)."""
    danger = np.where(inputs[:, _THREATENED], 2 + _direction(inputs, _BOMB), inputs[:, _ADJACENT])
    return np.asarray((_avoided(inputs) * 9 + _direction(inputs, _TARGET)) * 11 + danger)


def _avoided(inputs: Array) -> Array:
    return inputs[:, _AVOID : _AVOID + MOVES].astype(np.int64) @ [1, 2, 4, 8]


def _direction(inputs: Array, first: int) -> Array:
    return inputs[:, first : first + 4].astype(np.int64) @ [3, -3, 1, -1] + 4


@kernel
def prepare_features(game: Record, scratch: Record, seat: int) -> None:
    """Call before a step, once the living player's action is set, and `add_features` after it."""
    survey(game, scratch, seat)
    here = game.cell[seat]
    calm = game.armed[seat] != 0
    for owner in range(SEATS):
        calm &= game.fuse[owner] == NEVER or manhattan(here, game.bomb[owner]) > REACH + 1
    worthwhile = False
    for move in range(MOVES):
        cell = here + OFFSETS[move]
        calm &= game.tiles[cell] & burning(game) == 0
        cell += OFFSETS[move] * (not game.tiles[cell] & SOLID and not occupied(game, cell))
        worthwhile |= game.tiles[cell] & (CRATE | WALL) == CRATE or occupied(game, cell)
    if worthwhile and game.action[seat] == BOMB and game.armed[seat]:
        _foresee_among_others(game, scratch, seat)
        add_bomb(game, scratch.known, here, FUSE + 1)
        worthwhile = room(scratch.known, scratch, here, 1) > 0
    game.calm[seat], game.good_spot[seat] = calm, worthwhile


@kernel
def add_features(game: Record, seat: int, out: Array) -> None:
    """Add the FEATURES of the last step to `out`. A dead player's are its bomb's events."""
    for event in range(N_EVENTS):
        out[event] += game.events[seat, event]
    if game.surveyed[seat] != game.step:
        return
    threat, move = game.threat[seat], game.action[seat]
    moved = move < MOVES and game.events[seat, move] != 0
    stood = game.stood[seat]
    cell = stood + OFFSETS[move] if moved else stood
    if game.events[seat, COIN_COLLECTED] or game.events[seat, BOMB_EXPLODED]:
        game.progressed[seat] = game.step
    if moved and threat != NOWHERE:
        away = manhattan(cell, threat) > manhattan(stood, threat)
        out[_RUN_AWAY if away else _CLOSER_BOMB] += 1
    elif moved:
        if game.coin[seat] != NOWHERE:
            out[_CLOSER_COIN if game.coin_ways[seat] >> move & 1 else _FURTHER_COIN] += 1
        elif game.target[seat] != NOWHERE:
            out[_CLOSER_CRATE if game.target_ways[seat] >> move & 1 else _FURTHER_CRATE] += 1
        for earlier in range(max(game.progressed[seat], game.step - TRAIL + 1), game.step):
            if game.trail[seat, earlier % TRAIL] == cell:
                out[_LOOP] += 1
                break
    if game.events[seat, BOMB]:
        out[_PERFECT_MOVE if game.good_spot[seat] else _WRONG_BOMB] += 1
        for other in range(SEATS):
            out[_ATTACK] += other != seat and in_blast(game, stood, game.cell[other])
    out[_NEEDLESS_WAIT] += game.events[seat, WAIT] * game.calm[seat]
    out[_DANGER_ZONE] += game.cell[seat] == NOWHERE or _threat(game, cell) != NOWHERE
