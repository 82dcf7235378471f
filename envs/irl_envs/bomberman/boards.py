"""The options of a round, and the random boards that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.bomberman.records import new_record
from irl_envs.bomberman.state import (
    CELLS,
    COIN,
    CRATE,
    GAME,
    NEVER,
    ORDERS,
    SCRATCH,
    SOLID,
    STRIDE,
    WALL,
    WORLD_DICE,
    Record,
    roll,
    seed_dice,
)
from irl_envs.jit import kernel

SCENARIOS = {  # crate density, coins
    "classic": (0.75, 9),
    "loot-crate": (0.75, 50),
    "coin-heaven": (0.0, 50),
    "empty": (0.0, 0),
}
TIMINGS = {  # deadly_steps, rearm_age, gone_age
    "current": (2, 2, 4),
    "2021": (1, 0, 2),
}
BLOCKS = 3  # under the 2021 rules, one coin lies in each of BLOCKS × BLOCKS parts of the board
MIN_SIZE, MAX_SIZE, MAX_STEPS = 7, STRIDE - 1, 1_000_000
_FINE = 1 << 30  # sides of the die that decides on a crate


@dataclass(frozen=True)
class Rules:
    """Checked options. Crate density and coins are the scenario's unless they are given."""

    scenario: str = "classic"
    crate_density: float | None = None
    coins: int | None = None
    size: int = 17
    max_steps: int = 400
    rules: str = "current"

    def __post_init__(self) -> None:
        checks.one_of("scenario", self.scenario, SCENARIOS)
        self._set(
            rules=checks.one_of("rules", str(self.rules), TIMINGS),
            size=checks.whole("size", self.size, MIN_SIZE, MAX_SIZE),
            max_steps=checks.whole("max_steps", self.max_steps, 1, MAX_STEPS),
        )
        if self.size % 2 == 0:
            raise ValueError(f"size must be odd, so that walls and aisles alternate: {self.size}")
        if self.crate_density is not None:
            self._set(crate_density=checks.number("crate_density", self.crate_density, 0, 1))
        if self.coins is not None:
            self._set(coins=checks.whole("coins", self.coins, 0))
        if self.rules == "2021" and self.coin_count not in (0, BLOCKS**2):
            raise ValueError(f"the 2021 rules place 9 coins (or 0), not {self.coins}")
        room = (self.size - 2) ** 2 - (self.size // 2 - 1) ** 2
        if self.coin_count > room:
            raise ValueError(
                f"a board of size {self.size} has room for {room} coins, not {self.coin_count}"
            )

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def coin_count(self) -> int:
        usual = BLOCKS**2 if self.rules == "2021" else SCENARIOS[self.scenario][1]
        return usual if self.coins is None else self.coins

    def blank(self, seats: int) -> Array:
        """One game, (1,), with these rules and its walls, and nothing else on the board."""
        games = np.zeros(1, GAME)
        games["size"], games["seats"], games["max_steps"] = self.size, seats, self.max_steps
        games["deadly_steps"], games["rearm_age"], games["gone_age"] = TIMINGS[self.rules]
        games["fuse"] = games["blast_age"] = NEVER
        games["armed"][0, :seats] = True
        tiles = games["tiles"].reshape(STRIDE, STRIDE)
        tiles[:] = WALL
        tiles[1 : self.size - 1, 1 : self.size - 1] = 0
        tiles[::2, ::2] = WALL
        return games

    def deal(self, blank: Array, games: Array, which: Ints, seeds: Ints) -> None:
        """Begin a round in each of `games[which]`. Its seed fixes all that is random in it."""
        density = SCENARIOS[self.scenario][0] if self.crate_density is None else self.crate_density
        _deal(blank, games, which, seeds, density, self.coin_count, self.rules == "2021")


@kernel
def _deal(
    blank: Array, games: Array, which: Ints, seeds: Ints, density: float, coins: int, blocks: bool
) -> None:
    scratch = new_record(SCRATCH)
    for index in range(len(which)):
        games[which[index]] = blank[0]
        game = games[which[index]]
        seed_dice(game, seeds[index])
        _place_crates_and_players(game, density)
        parts, inner = BLOCKS if blocks else 1, game.size - 2
        for part in range(parts * parts):
            row, col = divmod(part, parts)
            first = (1 + inner * row // parts) * STRIDE + 1 + inner * col // parts
            last = inner * (row + 1) // parts * STRIDE + inner * (col + 1) // parts
            wanted = coins // (parts * parts)
            hidden = _scatter_coins(game, scratch, first, last, True, wanted)
            game.hidden_coins += hidden
            game.coins += _scatter_coins(game, scratch, first, last, False, wanted - hidden)


@kernel
def _place_crates_and_players(game: Record, density: float) -> None:
    far = game.size - 2
    for y in range(1, far + 1):
        for x in range(1, far + 1):
            by_a_corner = min(x - 1, far - x) + min(y - 1, far - y) <= 1
            if not by_a_corner and not game.tiles[y * STRIDE + x]:
                crate = roll(game, WORLD_DICE, _FINE) < density * _FINE
                game.tiles[y * STRIDE + x] = CRATE * crate
                game.crates += crate
    order = roll(game, WORLD_DICE, len(ORDERS))
    for seat in range(game.seats):
        corner = ORDERS[order, seat]
        game.cell[seat] = (far if corner // 2 else 1) * STRIDE + (far if corner % 2 else 1)
        game.trail[seat, 0] = game.cell[seat]


@kernel
def _scatter_coins(
    game: Record, scratch: Record, first: int, last: int, hidden: bool, wanted: int
) -> int:
    """Put coins under crates, or on free tiles, between two corners. Returns how many fitted."""
    count = 0
    for y in range(first // STRIDE, last // STRIDE + 1 if wanted else 0):
        for x in range(first % STRIDE, last % STRIDE + 1):
            scratch.cells[count] = y * STRIDE + x
            count += game.tiles[y * STRIDE + x] & SOLID == CRATE * hidden
    placed = min(wanted, count)
    for left in range(count, count - placed, -1):
        pick = roll(game, WORLD_DICE, left)
        game.tiles[scratch.cells[pick]] |= COIN
        scratch.cells[pick] = scratch.cells[left - 1]
    return placed


@kernel
def imagine(game: Record, scratch: Record, seed: int) -> None:
    """Redraw all that a player cannot know: where the hidden coins are, and everyone's dice.

    A search calls this on its copy, and then cannot cheat.
    """
    seed_dice(game, seed)
    for cell in range(CELLS):
        if game.tiles[cell] & CRATE:
            game.tiles[cell] &= ~COIN
    last = (game.size - 2) * (STRIDE + 1)
    _scatter_coins(game, scratch, STRIDE + 1, last, True, game.hidden_coins)
