"""Lapses: with probability ε the player's action has nothing to do with what they want.

    P(a | s) = (1 − ε) π(a | s) + ε h(a)

The habit h is uniform for a wrong key. In real time there is a second kind: no key at all.
Without lapses, the only explanation of a costly mistake is that it was not costly.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from irl_envs.arrays import Floats

MOST = 0.8
CLEAN_STEPS = 9  # the prior on ε is Beta(1, 10): as if this many steps had been seen without one
IDLE_SHARE = 0.9  # of the lapses of a player who is too slow; the rest are wrong keys
_LEAST = 1e-9


class Lapses(NamedTuple):
    rate: float  # ε
    habit: Floats  # (A,) h

    @classmethod
    def uniform(cls, rate: float, actions: int) -> "Lapses":
        return cls(rate, np.full(actions, 1 / actions))

    @classmethod
    def idle(cls, rate: float, actions: int, idle_action: int) -> "Lapses":
        habit = np.full(actions, (1 - IDLE_SHARE) / actions)
        habit[idle_action] += IDLE_SHARE
        return cls(rate, habit)

    @property
    def log_prior(self) -> float:
        return float(CLEAN_STEPS * np.log1p(-self.rate))

    def log_chances(self, log_policy: Floats) -> Floats:
        """log P from log π, each (N, A)."""
        if not self.rate:
            return log_policy
        meant = np.log1p(-self.rate) + log_policy
        return np.asarray(np.logaddexp(meant, np.log(self.rate * self.habit)))

    def intended(self, log_policy: Floats, counts: Floats) -> Floats:
        """(N, A) how many of the actions taken, `counts`, are expected to have been no lapse."""
        if not self.rate:
            return counts
        meant = np.log1p(-self.rate) + log_policy
        return np.asarray(counts * np.exp(meant - self.log_chances(log_policy)))

    def fitted(self, log_policy: Floats, counts: Floats) -> "Lapses":
        """With the most probable rate for these actions. That problem is concave."""
        rows, actions = counts.nonzero()
        chances, times = np.exp(log_policy[rows, actions]), counts[rows, actions]
        gains = self.habit[actions] - chances

        def slope(rate: float) -> float:
            return float(times @ (gains / (chances + rate * gains))) - CLEAN_STEPS / (1 - rate)

        if slope(_LEAST) <= 0:
            return self._replace(rate=0.0)
        return self._replace(rate=MOST if slope(MOST) >= 0 else brentq(slope, _LEAST, MOST))
