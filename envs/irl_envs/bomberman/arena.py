"""Many rounds at once, on all cores. Results do not depend on the number of threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.bomberman.boards import MAX_STEPS, Rules
from irl_envs.bomberman.opponents import advance
from irl_envs.bomberman.players import Player, ScriptPlayer
from irl_envs.bomberman.records import new_record
from irl_envs.bomberman.state import KILL_SCORE, NOWHERE, SCRATCH, SEATS
from irl_envs.jit import kernel

Result = TypeVar("Result")
LEAST_SHARE = 128  # fewer games are not worth waking a thread for
MAX_COPIES = 1_000_000


class Arena:
    """`copies` games with the same rules and players. A seat of None is played by the caller."""

    def __init__(
        self,
        rules: Rules,
        players: Sequence[Player | None],
        copies: int,
        seed: int | None,
        threads: int | None = None,
    ) -> None:
        copies = checks.whole("copies", copies, 1, MAX_COPIES)
        self._rules = rules
        self._blank = rules.blank(checks.whole("the number of players", len(players), 1, SEATS))
        self._rng = np.random.default_rng(seed)
        self.guests: dict[int, Player] = {}  # players that kernels cannot call, by seat
        for seat, player in enumerate(players):
            if isinstance(player, ScriptPlayer):
                self._blank["script"][0, seat] = player.script
            elif player is not None:
                self.guests[seat] = player
                player.begin(copies, self._rng.spawn(1)[0])
        self.games = self._blank.repeat(copies)
        self.copies = np.arange(copies)
        self._threads = _cores() if threads is None else checks.whole("threads", threads)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    def deal(self, which: Ints) -> None:
        """Begin new rounds. The n-th to begin has the same board however the others went."""
        seeds = self._rng.integers(2**63, size=len(which))
        self._rules.deal(self._blank, self.games, which, seeds)

    def ask_guests(self, games: Array, copies: Ints) -> None:
        for seat, guest in self.guests.items():
            games["action"][:, seat] = guest.choose(games, seat, copies)

    def play(self, games: Array, copies: Ints, steps: int = MAX_STEPS) -> None:
        """Let `games`, which began as these `copies`, run for `steps` or to their end."""
        stride = 1 if self.guests else steps
        for _ in range(steps // stride):
            self.ask_guests(games, copies)
            running = self.share(lambda part: _run(games[part], stride), len(games))
            if not any(running):
                break

    def share(self, work: Callable[[slice], Result], count: int) -> list[Result]:
        """Run `work` on consecutive parts of `count` games, side by side."""
        parts = min(self._threads, count // LEAST_SHARE)
        if parts < 2:
            return [work(slice(None))]
        slices = [slice(count * n // parts, count * (n + 1) // parts) for n in range(parts)]
        rest = [self._pool.submit(work, part) for part in slices[1:]]
        return [work(slices[0]), *(future.result() for future in rest)]

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._threads - 1)


def outcomes(games: Array) -> dict[str, Array]:
    """What each seat made of each finished game, (B, seats). Equal best scores share the win."""
    seats = slice(games["seats"][0])
    score, kills = games["score"][:, seats], games["kills"][:, seats].astype(np.int64)
    best = score == score.max(axis=1, keepdims=True)
    return {
        "score": score,
        "coins": score - KILL_SCORE * kills,
        "kills": kills,
        "suicides": games["suicide"][:, seats],
        "survival": games["cell"][:, seats] != NOWHERE,
        "win_rate": best / best.sum(axis=1, keepdims=True),
    }


@kernel
def _run(games: Array, steps: int) -> int:
    """Returns how many games are not yet done."""
    scratch, running = new_record(SCRATCH), 0
    for copy in range(len(games)):
        game = games[copy]
        last = game.step + steps
        while not game.done and game.step < last:
            advance(game, scratch)
        running += not game.done
    return running


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
