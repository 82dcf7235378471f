"""What an evaluation reports of a car, beside its return."""

import numpy as np

from irl_envs.arrays import Array, Bools, Ints
from irl_envs.batch import Batch


class CrashScorer:
    """The share of each episode's steps that are crashes."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._crashes = np.zeros(len(batch.steps))
        self._rates: dict[int, float] = {}

    def note(self, episodes: Ints, ended: Bools) -> None:
        crashed = self._batch.features()[:, -1]
        self._crashes = np.where(self._batch.steps == 1, 0, self._crashes) + crashed
        for copy in ended.nonzero()[0]:
            self._rates[int(episodes[copy])] = self._crashes[copy] / self._batch.steps[copy]

    def measures(self) -> dict[str, Array]:
        return {"crash_rate": np.array([rate for _, rate in sorted(self._rates.items())])}
