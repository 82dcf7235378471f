"""A round as one flat record, which kernels take by reference.

Many rounds are an array of GAME, and `games[1] = games[0]` copies one, in Python or in a kernel.
A tile's cell is `y * STRIDE + x`, whatever the size of the board.
"""

from itertools import permutations
from typing import Any, TypeAlias

import numpy as np

from irl_envs.jit import kernel

Record: TypeAlias = Any  # one element of a structured array

SEATS = 4
STRIDE = 32
CELLS = STRIDE * STRIDE
NOWHERE = 0  # a corner of the rim, so no player, bomb or coin is ever there
NEVER = -1  # the fuse of no bomb, and the age of no blast

# A tile is a set of these bits. A coin is hidden while its tile has a crate. Each seat's blast has
# a bit of its own, FIRE << seat.
WALL, CRATE, COIN, BOMB_TILE, FIRE = 1, 2, 4, 8, 16
SOLID = WALL | CRATE

ACTIONS = ("up", "right", "down", "left", "wait", "bomb")
UP, RIGHT, DOWN, LEFT, WAIT, BOMB, INVALID = range(7)
MOVES = 4
OFFSETS = np.array([-STRIDE, 1, STRIDE, -1, 0, 0])  # by action
ORDERS = np.array(list(permutations(range(4))))  # of the four seats, or of the four moves

# The first seven are numbered like the actions that cause them.
EVENTS = (
    "moved_up",
    "moved_right",
    "moved_down",
    "moved_left",
    "waited",
    "bomb_dropped",
    "invalid_action",
    "coin_collected",
    "bomb_exploded",
    "crate_destroyed",
    "coin_found",
    "killed_self",
    "killed_opponent",
    "got_killed",
    "opponent_eliminated",
    "survived_round",
)
COIN_COLLECTED, BOMB_EXPLODED, CRATE_DESTROYED, COIN_FOUND, KILLED_SELF = range(7, 12)
KILLED_OPPONENT, GOT_KILLED, OPPONENT_ELIMINATED, SURVIVED_ROUND, N_EVENTS = range(12, 17)

FUSE, REACH, KILL_SCORE = 4, 3, 5
TRAIL, BOMBING_SPOTS = 20, 5  # how many positions and bombs are remembered of each player
WORLD_DICE = SEATS

GAME = np.dtype(
    [
        ("tiles", np.uint8, CELLS),
        # What stays the same all round.
        ("size", np.int32),
        ("seats", np.int32),
        ("max_steps", np.int32),
        ("deadly_steps", np.int32),  # a blast kills below this age
        ("rearm_age", np.int32),  # at this age its owner may bomb again
        ("gone_age", np.int32),  # and at this age its smoke is gone
        ("script", np.int8, SEATS),  # who plays each seat; see opponents.py
        # The course of the round.
        ("step", np.int32),  # steps played
        ("done", np.bool_),
        ("crates", np.int32),
        ("coins", np.int32),  # visible ones
        ("hidden_coins", np.int32),
        ("dice", np.uint64, SEATS + 1),  # each seat's random stream, then the world's
        # By seat. A player has at most one bomb and one blast at a time.
        ("cell", np.int64, SEATS),  # NOWHERE once dead
        ("score", np.int32, SEATS),
        ("kills", np.uint8, SEATS),
        ("suicide", np.uint8, SEATS),
        ("armed", np.uint8, SEATS),
        ("bomb", np.int64, SEATS),  # its cell
        ("fuse", np.int8, SEATS),  # 3 to 0
        ("laid", np.int32, SEATS),  # larger for later bombs
        ("blast_age", np.int8, SEATS),
        ("action", np.int8, SEATS),  # to be played in the next step
        ("events", np.uint8, (SEATS, N_EVENTS)),  # of the last step
        # What anyone who watches could remember of each player.
        ("trail", np.int16, (SEATS, TRAIL)),  # the cell after step t is at t % TRAIL
        ("bombing_spots", np.int16, (SEATS, BOMBING_SPOTS)),  # latest first
        ("restless", np.int8, SEATS),  # above 0 if it has been going round in circles
        # What each player made of the board when it last looked; see report.py.
        ("surveyed", np.int32, SEATS),  # the step that was then about to be played
        ("stood", np.int64, SEATS),
        ("coin", np.int64, SEATS),
        ("target", np.int64, SEATS),
        ("threat", np.int64, SEATS),
        ("locked", np.int64, SEATS),
        ("locked_among", np.int32, SEATS),  # the number of crates when one was locked
        ("coin_ways", np.uint8, SEATS),
        ("target_ways", np.uint8, SEATS),
        ("calm", np.uint8, SEATS),
        ("good_spot", np.uint8, SEATS),
        ("progressed", np.int32, SEATS),  # the last step in which it got something done
    ],
    align=True,
)

HORIZON = FUSE + 2  # a bomb laid in the coming step is spent after this many
# For each coming step, a row of bits per y: tiles that can be entered, and tiles that kill.
FORECAST = np.dtype(
    [("open", np.uint32, (HORIZON + 1, STRIDE)), ("deadly", np.uint32, (HORIZON + 1, STRIDE))],
    align=True,
)
# Working memory, one per thread: `new_record(SCRATCH)`. It holds nothing between calls.
SCRATCH = np.dtype(
    [
        ("queue", np.int16, CELLS),
        ("distance", np.int16, CELLS),
        ("ways", np.uint8, CELLS),
        ("marks", np.uint8, CELLS),
        ("cells", np.int16, CELLS),
        ("reach", np.uint32, STRIDE),
        ("known", FORECAST),
        ("guess", FORECAST),
    ],
    align=True,
)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@kernel
def _mixed(bits: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX[0]
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX[1]
    return bits ^ (bits >> np.uint64(31))


@kernel
def seed_dice(game: Record, seed: int) -> None:
    for stream in range(SEATS + 1):
        game.dice[stream] = _mixed(_mixed(np.uint64(seed)) + np.uint64(stream))


@kernel
def roll(game: Record, stream: int, sides: int) -> int:
    """A uniform number below `sides`, which is at most 2**31."""
    game.dice[stream] += _GOLDEN
    high = np.int64(_mixed(game.dice[stream]) >> np.uint64(32))
    return high * sides >> 32  # type: ignore[return-value]


@kernel
def occupied(game: Record, cell: int) -> bool:
    found = False
    for seat in range(SEATS):
        found |= game.cell[seat] == cell
    return found


@kernel
def enterable(game: Record, cell: int) -> bool:
    return not game.tiles[cell] & (SOLID | BOMB_TILE) and not occupied(game, cell)


@kernel
def manhattan(cell: int, other: int) -> int:
    return abs(cell // STRIDE - other // STRIDE) + abs(cell % STRIDE - other % STRIDE)


@kernel
def burning(game: Record) -> int:
    """The FIRE bits of the blasts that will still kill in the coming step."""
    bits = 0
    for seat in range(SEATS):
        if NEVER < game.blast_age[seat] < game.deadly_steps - 1:
            bits |= FIRE << seat
    return bits


@kernel
def blast_length(game: Record, cell: int, move: int) -> int:
    """How many tiles a blast from `cell` covers in one direction."""
    length = 0
    while length < REACH and not game.tiles[cell + (length + 1) * OFFSETS[move]] & WALL:
        length += 1
    return length


@kernel
def in_blast(game: Record, bomb: int, cell: int) -> bool:
    distance = manhattan(bomb, cell)
    if distance <= REACH:
        for move in range(MOVES):
            if bomb + distance * OFFSETS[move] == cell:
                return blast_length(game, bomb, move) >= distance
    return False
