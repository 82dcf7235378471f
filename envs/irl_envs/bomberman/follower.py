"""Our own record of a round that is being played in the course's engine."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_envs.arrays import Array
from irl_envs.bomberman.boards import Rules
from irl_envs.bomberman.game import board_of
from irl_envs.bomberman.rules import lay_bomb, remember
from irl_envs.bomberman.state import (
    COIN,
    CRATE,
    FIRE,
    FUSE,
    NEVER,
    NOWHERE,
    SEATS,
    STRIDE,
    WALL,
    Record,
    in_blast,
)

_TILES = np.array([0, CRATE, WALL])  # by the course's number, of which -1 is the last


class Follower:
    """Turns each step's `game_state` into a game in which the player has seat 0.

    A `game_state` does not say whose bomb is whose or how many coins are still hidden; both follow
    from the earlier steps. The options are those of `Rules`, but for the size.
    """

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._round: int | None = None

    def see(self, state: Mapping[str, Any]) -> Array:
        """The game, (1,). Hidden coins are counted but not placed; `imagine` places them."""
        players = [state["self"], *state["others"]]
        if state["round"] != self._round or state["step"] <= self._step:
            self._rules = Rules(size=len(state["field"]), **self._options)
            self._games = self._rules.blank(len(players))
            self._seats = {player[0]: seat for seat, player in enumerate(players)}
            self._coins_seen: set[tuple[int, int]] = set()
        self._round = state["round"]
        self._step: int = state["step"]
        game = self._games[0]
        earlier = self._games.copy()[0]

        board = board_of(game)
        board[:] = _TILES[state["field"].T]
        for x, y in state["coins"]:
            board[y, x] |= COIN
            self._coins_seen.add((x, y))
        game["step"], game["coins"] = state["step"] - 1, len(state["coins"])
        game["crates"] = np.count_nonzero(board & CRATE)
        unseen = self._rules.coin_count - len(self._coins_seen)
        game["hidden_coins"] = np.clip(unseen, 0, game["crates"])
        game["cell"] = NOWHERE
        for name, score, armed, (x, y) in players:
            seat = self._seats[name]
            game["cell"][seat] = y * STRIDE + x
            game["score"][seat], game["armed"][seat] = score, armed
        _follow_bombs(game, earlier, state["bombs"])
        _follow_blasts(game, earlier, state["explosion_map"])
        remember(game)
        return self._games


def _follow_bombs(game: Record, earlier: Record, bombs: list[Any]) -> None:
    game["bomb"], game["fuse"] = NOWHERE, NEVER
    alive = game["cell"] != NOWHERE
    disarmed = (game["armed"] == 0) | ~alive
    for rank, ((x, y), fuse) in enumerate(bombs):
        cell = int(y * STRIDE + x)
        known = earlier["bomb"] == cell
        # The last clue weighs most. If steps were missed, the likeliest owner will do.
        clues = alive, earlier["cell"] == cell, known, disarmed, game["fuse"] == NEVER
        owner = int(np.lexsort(clues)[-1])
        lay_bomb(game, owner, cell, int(game["step"] - (FUSE - 1 - fuse)) * SEATS + rank)
        game["fuse"][owner] = fuse
        if known[owner]:
            game["bombing_spots"][owner] = earlier["bombing_spots"][owner]


def _follow_blasts(game: Record, earlier: Record, explosion_map: Array) -> None:
    elapsed = int(game["step"] - earlier["step"])
    for seat in range(SEATS):
        age, fuse = int(earlier["blast_age"][seat]), int(earlier["fuse"][seat])
        if NEVER < fuse < elapsed:
            age = elapsed - fuse - 1
        elif age != NEVER:
            age += elapsed
        game["blast_age"][seat] = age if age < game["gone_age"] else NEVER
    fresh = np.flatnonzero(game["blast_age"] == 0).tolist()
    for x, y in np.argwhere(explosion_map).tolist():
        cell = y * STRIDE + x
        owners = [seat for seat in fresh if in_blast(game, int(earlier["bomb"][seat]), cell)]
        # A bomb that was never seen belongs to someone who has none now and cannot lay one.
        for owner in owners or [int(((game["fuse"] != NEVER) * 2 + game["armed"]).argmin())]:
            game["tiles"][cell] |= FIRE << owner
            game["blast_age"][owner] = 0
