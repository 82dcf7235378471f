"""Lapses: with probability ε the player presses a key at random, whatever they want.

    P(a | s) = (1 − ε) π(a | s) + ε / A

Without them, the only explanation of a costly mistake is that it was not costly (Wichmann and
Hill, 2001, make the same point for psychometric functions).
"""

import numpy as np
from scipy.optimize import brentq

from irl_envs.arrays import Floats

MOST = 0.5
CLEAN_STEPS = 9  # the prior on ε is Beta(1, 10): as if this many steps had been seen without one
_LEAST = 1e-9


def with_lapses(log_policy: Floats, lapse: float) -> Floats:
    """log P from log π, each (N, A)."""
    if not lapse:
        return log_policy
    return np.asarray(
        np.logaddexp(np.log1p(-lapse) + log_policy, np.log(lapse / log_policy.shape[1]))
    )


def intended(log_policy: Floats, lapse: float) -> Floats:
    """(N, A) the probability that each action, where it was taken, was no lapse."""
    return np.asarray(np.exp(np.log1p(-lapse) + log_policy - with_lapses(log_policy, lapse)))


def log_prior(lapse: float) -> float:
    return float(CLEAN_STEPS * np.log1p(-lapse))


def most_probable(log_policy: Floats, counts: Floats) -> float:
    """The ε that best explains the actions taken, `counts` (N, A). The problem is concave."""
    taken = counts > 0
    chances, times, uniform = np.exp(log_policy[taken]), counts[taken], 1 / counts.shape[1]

    def slope(lapse: float) -> float:
        mixed = chances + lapse * (uniform - chances)
        return float(times @ ((uniform - chances) / mixed)) - CLEAN_STEPS / (1 - lapse)

    if slope(_LEAST) <= 0:
        return 0.0
    return MOST if slope(MOST) >= 0 else float(brentq(slope, _LEAST, MOST))
