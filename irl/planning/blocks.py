"""Sharing a sweep between cores, with the same result for any number of them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np

from irl.planning import kernels
from irl_envs.arrays import Array, Bools, Ints

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
BLOCK_OUTCOMES = 200_000
LEAST_BLOCKS = 4  # less work than this is done before a thread has woken up
_ONE_BLOCK = np.arange(1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """By process id, since threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS, "irl-sweep")


class Blocks:
    """Runs a kernel over `states`, cut into blocks at the state numbers `cuts`.

    A sweep into a second array can take its blocks in any order. One in place takes the even
    blocks, which cannot see each other, and then the odd ones. NUMBA_NUM_THREADS caps threads.
    """

    def __init__(self, states: Array, cuts: Ints, in_place: bool) -> None:
        self.states, self.in_place, self.count = states, in_place, len(cuts) - 1
        self._cuts, self._edges = cuts, states.searchsorted(cuts)
        self._report = np.zeros((self.count, 4))

    @classmethod
    def of(cls, table: kernels.Table, in_place: bool) -> "Blocks":
        """All states that are not terminal. In place, no step may jump over a block."""
        _, successors, _, terminal = table
        count = min(len(successors) // BLOCK_OUTCOMES, len(terminal))
        if in_place and count >= LEAST_BLOCKS:
            count = min(
                count,
                len(terminal)
                // max(1, kernels.bandwidth(table, len(terminal) // LEAST_BLOCKS + 1)),
            )
        count = count - count % LEAST_BLOCKS or 1
        cuts = np.arange(count + 1) * len(terminal) // count
        return cls((~terminal).nonzero()[0].astype(np.uint32), cuts.astype(np.uint32), in_place)

    def among(self, chosen: Bools) -> "Blocks":
        """Only the `chosen` states (S,), in one block if they are too few to share."""
        states = chosen.nonzero()[0].astype(np.uint32)
        few = len(states) * self.count < 2 * LEAST_BLOCKS * len(chosen)
        return Blocks(states, self._cuts[:: self.count if few else 1], self.in_place)

    def total(self, column: int) -> float:
        """Of the last run: the sum over blocks of DRIFT or CHANGED, or else the largest."""
        if self.count == 1:
            return float(self._report.item(0, column))
        values = self._report[:, column]
        return float(values.sum() if column in (kernels.DRIFT, kernels.CHANGED) else values.max())

    def run(self, function: Callable[..., None], *arguments: Any) -> None:
        shared = (self._edges, self.states, self._report, *arguments)
        if self.count == 1:
            function(_ONE_BLOCK, *shared)
            return
        blocks = np.arange(self.count)
        for phase in (blocks[::2], blocks[1::2]) if self.in_place else (blocks,):
            # Threads take blocks in turn, since the busy ones tend to lie together.
            threads = min(THREADS, len(phase))
            own, *others = (phase[thread::threads].copy() for thread in range(threads))
            jobs = [_pool(os.getpid()).submit(function, part, *shared) for part in others]
            try:
                function(own, *shared)
            finally:
                for job in jobs:
                    job.result()
