"""Counts of what a learner has tried where, for upper confidence bounds."""

import numpy as np

from irl_envs.arrays import Array, Floats, Ints

ROWS = 1 << 16
GRAIN = 4  # observations that agree to within 1 / GRAIN count as one situation


def fingerprints(observations: Array) -> Ints:
    """(B,) equal for equal rows of whole numbers, and almost never otherwise."""
    rows = observations.reshape(len(observations), -1).astype(np.int64)
    odd = np.full(rows.shape[1], 0x2545F4914F6CDD1D).cumprod()  # wraps round, as it is meant to
    return np.asarray(rows @ odd)


class Visits:
    """UCB1's bonus √(ln n(s) / n(s, a)) (Auer et al., 2002). Situations are hashed into rows."""

    def __init__(self) -> None:
        self._counts: Floats | None = None

    def bonus(self, observations: Array, actions: int) -> Floats:
        """(B, A); very large for an action that has not been tried there."""
        if self._counts is None:
            self._counts = np.zeros((ROWS, actions))
        numbered = observations.ndim == 1 and observations.dtype.kind in "iu"
        keys = (
            observations if numbered else fingerprints(np.rint(observations * float(GRAIN))) >> 40
        )
        self._rows = keys % ROWS
        counts = self._counts[self._rows]
        return np.asarray(np.sqrt(np.log(counts.sum(axis=1, keepdims=True) + 2) / (counts + 1e-12)))

    def count(self, actions: Ints) -> None:
        """These were taken in the situations of the last `bonus`."""
        assert self._counts is not None
        np.add.at(self._counts, (self._rows, actions), 1)
