"""One round, for people who want the rules without Gymnasium, and a round in the course's terms."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array
from irl_envs.bomberman.boards import Rules
from irl_envs.bomberman.rules import step, step_in_order
from irl_envs.bomberman.state import (
    ACTIONS,
    COIN,
    CRATE,
    EVENTS,
    FIRE,
    INVALID,
    NEVER,
    NOWHERE,
    ORDERS,
    SEATS,
    SOLID,
    STRIDE,
    WALL,
    Record,
    seed_dice,
)

COURSE_ACTIONS = tuple(name.upper() for name in ACTIONS)
SEAT_NAMES = tuple(f"player_{seat}" for seat in range(SEATS))
_TILES = {"#": WALL, "x": CRATE, ".": 0}
_FIELD = np.array([0, -1, 1, -1])  # the course's number for each combination of SOLID bits


class Game:
    """A round on a given board.

    Args:
        field: one string per row, of "#" (wall), "x" (crate) and "." (free), with walls all round.
        coins: (x, y, visible) for each. A coin is hidden if and only if it lies under a crate.
        agents: (x, y) for each of one to four seats.
        seed: fixes the moving orders that `step` is not given.
    """

    def __init__(
        self,
        field: Sequence[str],
        coins: Sequence[Sequence[int]],
        agents: Sequence[Sequence[int]],
        *,
        max_steps: int = 400,
        rules: str = "current",
        seed: int | None = None,
    ) -> None:
        options = Rules("empty", size=len(field), max_steps=max_steps, rules=rules)
        self.games = options.blank(checks.whole("the number of agents", len(agents), 1, SEATS))
        game = self.games[0]
        board = board_of(game)
        board[:] = _read_field(field)
        for x, y, visible in coins:
            if _tile(board, "a coin", x, y) != (0 if visible else CRATE):
                place = (
                    "a visible coin needs a free tile" if visible else "a hidden coin needs a crate"
                )
                raise ValueError(f"{place} of its own, and ({x}, {y}) is none")
            board[y, x] |= COIN
            game["coins" if visible else "hidden_coins"] += 1
        for seat, (x, y) in enumerate(agents):
            if _tile(board, "an agent", x, y) & SOLID or y * STRIDE + x in game["cell"]:
                raise ValueError(f"an agent needs a free tile of its own, and ({x}, {y}) is none")
            game["cell"][seat] = game["trail"][seat, 0] = y * STRIDE + x
        game["crates"] = np.count_nonzero(board & CRATE)
        seed_dice(game, int(np.random.default_rng(seed).integers(2**63)))

    @classmethod
    def random(cls, players: int = SEATS, seed: int | None = None, **options: Any) -> Self:
        """A new round. The options are scenario, crate_density, coins, size, max_steps, rules."""
        rules = Rules(**options)
        blank = rules.blank(checks.whole("players", players, 1, SEATS))
        games, seeds = blank.copy(), np.random.default_rng(seed).integers(2**63, size=1)
        rules.deal(blank, games, np.zeros(1, np.int64), seeds)
        return cls._holding(games)

    @classmethod
    def _holding(cls, games: Array) -> Self:
        game = cls.__new__(cls)
        game.games = games
        return game

    def copy(self) -> Self:
        return self._holding(self.games.copy())

    @property
    def scores(self) -> list[int]:
        scores: list[int] = self.games["score"][0, : self.games["seats"][0]].tolist()
        return scores

    @property
    def done(self) -> bool:
        return bool(self.games["done"][0])

    def step(self, actions: Sequence[Any], order: Sequence[int] | None = None) -> list[list[str]]:
        """Play one step, and return the names of each seat's events.

        Args:
            actions: "UP", "RIGHT", "DOWN", "LEFT", "WAIT" or "BOMB" by seat; all else is invalid.
            order: the living seats in the order in which they move; random if left out.
        """
        game = self.games[0]
        seats = int(game["seats"])
        if self.done:
            raise ValueError("the round is over")
        if len(actions) != seats:
            raise ValueError(f"{seats} seats need {seats} actions, not {len(actions)}")
        game["action"][:seats] = [action_number(action) for action in actions]
        if order is None:
            step(game)
        else:
            step_in_order(game, _order_number(game, order))
        return [
            [name.upper() for name, count in zip(EVENTS, counts, strict=True) for _ in range(count)]
            for counts in game["events"][:seats].tolist()
        ]

    def state_for(self, seat: int) -> dict[str, Any] | None:
        """The course's `game_state`, or None for a dead agent."""
        return course_state(self.games[0], checks.whole("seat", seat, 0, len(self.scores) - 1))


def action_number(name: Any) -> int:
    known = isinstance(name, str) and name in COURSE_ACTIONS
    return COURSE_ACTIONS.index(name) if known else INVALID


def board_of(game: Record) -> Array:
    """A view of the tiles, [y, x]."""
    board: Array = game["tiles"].reshape(STRIDE, STRIDE)[: game["size"], : game["size"]]
    return board


def course_state(game: Record, seat: int, round_number: int = 1) -> dict[str, Any] | None:
    cells, fuses = game["cell"].tolist(), game["fuse"].tolist()
    if cells[seat] == NOWHERE:
        return None
    tiles = board_of(game).T
    rows = zip(
        SEAT_NAMES, game["score"].tolist(), (game["armed"] != 0).tolist(), cells, strict=True
    )
    players = [(name, score, armed, _xy(cell)) for name, score, armed, cell in rows]
    fresh = sum(FIRE << owner for owner, age in enumerate(game["blast_age"].tolist()) if age == 0)
    return {
        "round": round_number,
        "step": int(game["step"]) + 1,
        "field": _FIELD[tiles & SOLID],
        "self": players[seat],
        "others": [p for other, p in enumerate(players) if other != seat and cells[other]],
        "bombs": [
            (_xy(int(game["bomb"][owner])), fuses[owner])
            for owner in game["laid"].argsort().tolist()
            if fuses[owner] != NEVER
        ],
        "coins": list(map(tuple, np.argwhere(tiles & (COIN | CRATE) == COIN).tolist())),
        "explosion_map": (tiles & fresh != 0).astype(np.float64),
        "user_input": None,
    }


def _xy(cell: int) -> tuple[int, int]:
    return cell % STRIDE, cell // STRIDE


def _read_field(field: Sequence[str]) -> Array:
    for y, row in enumerate(field):
        if len(row) != len(field) or not set(row) <= _TILES.keys():
            raise ValueError(f"row {y} must be {len(field)} of '#', 'x' and '.', not {row!r}")
    board = np.array([[_TILES[tile] for tile in row] for row in field])
    if (board[[0, -1]] != WALL).any() or (board[:, [0, -1]] != WALL).any():
        raise ValueError("the rim of the field must be wall ('#')")
    return board


def _tile(board: Array, what: str, x: int, y: int) -> int:
    x, y = (checks.whole(f"a coordinate of {what}", value, 0, len(board) - 1) for value in (x, y))
    return int(board[y, x])


def _order_number(game: Record, order: Sequence[int]) -> int:
    living = np.flatnonzero(game["cell"]).tolist()
    if len(set(order)) != len(order) or not set(living) <= set(order) <= set(range(SEATS)):
        raise ValueError(f"order must name each of the living seats {living} once, not {order}")
    rest = [seat for seat in range(SEATS) if seat not in order]
    return int(np.equal(ORDERS, [*order, *rest]).all(axis=1).argmax())
