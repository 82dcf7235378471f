"""Running jobs here, in other processes, or on a Dask cluster. All results come back in memory."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any, TypeAlias

import loky

from irl import terminal
from irl.experiments.jobs import Job, Outcome, run
from irl_envs import checks
from irl_envs.extras import require

IDLE_SECONDS = 10  # after which a process ends, so that none outlives a parent that was killed
CONNECT_SECONDS = 10
MAX_WORKERS = 1024

Slot: TypeAlias = Callable[[Job], Future[Outcome]]  # takes one job at a time


def outcomes(
    jobs: Sequence[Job], workers: int | None, address: str | None = None
) -> Iterator[tuple[int, Outcome]]:
    """Each job's number and outcome, as they finish. With 0 workers they run in this process."""
    workers = loky.cpu_count() if workers is None else workers
    workers = checks.whole("workers", workers, 0, MAX_WORKERS)
    if not jobs or not (workers or address):
        yield from enumerate(map(run, jobs))
        return
    waiting = list(enumerate(jobs))[::-1]
    running: dict[Future[Outcome], tuple[int, Slot]] = {}
    with _cluster(address) if address else _processes(min(workers, len(jobs))) as free:
        while waiting or running:
            while waiting and free:
                (number, job), slot = waiting.pop(), free.pop()
                running[slot(job)] = number, slot
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number, slot = running.pop(future)
                free.append(slot)
                try:
                    outcome = future.result()
                except Exception as error:  # such as a process that died
                    outcome = Outcome.failure(error)
                yield number, outcome


class _Process:
    """A pool of one, since a pool fails all of its jobs when any of its processes dies."""

    def __init__(self) -> None:
        self.pool = loky.ProcessPoolExecutor(1, timeout=IDLE_SECONDS, initializer=terminal.guard)

    def __call__(self, job: Job) -> Any:
        try:
            return self.pool.submit(run, job)
        except loky.BrokenProcessPool:
            self.pool = _Process().pool
            return self.pool.submit(run, job)


@contextmanager
def _processes(count: int) -> Iterator[list[Slot]]:
    processes = [_Process() for _ in range(count)]
    try:
        yield list(processes)
    finally:
        for process in processes:
            process.pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[list[Slot]]:
    """Dask gives the job of a worker that dies to another."""
    distributed = require("distributed", "dask")
    with distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        executor = client.get_executor(pure=False)
        # Each job carries its recording, so only a few more than can run are sent at once.
        count = 2 * max(len(client.nthreads()), 2)
        yield [lambda job: executor.submit(run, job)] * count
