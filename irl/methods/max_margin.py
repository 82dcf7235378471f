"""The max-margin method (Abbeel and Ng, 2004, section 3).

The next reward is the one under which the expert beats all policies so far by the most:

    maximise t   subject to   w · (μ_E − μ_j) ≥ t for every j,   ‖w‖ ≤ 1
"""

import cvxpy
import numpy as np

from irl.methods.apprenticeship import Settings, imitate
from irl.methods.apprenticeship.convex import PRECISION, compressed, solve
from irl.methods.problem import Problem, Solution
from irl_envs.arrays import Floats

__all__ = ["Settings", "recover"]


def recover(problem: Problem, settings: Settings) -> Solution:
    return imitate(problem, settings, next_weights)


def next_weights(gaps: Floats) -> Floats:
    """`gaps` (J, K) is μ_E − μ_j. Unit weights, or zeros if the policies surround the expert."""
    basis, small = compressed(gaps / (np.abs(gaps).max() or 1))
    weights, margin = cvxpy.Variable(small.shape[1]), cvxpy.Variable()
    solve(-margin, [small @ weights >= margin, cvxpy.norm(weights) <= 1])
    if (small @ weights.value).min() <= PRECISION / 10:
        return np.zeros(gaps.shape[1])
    return np.asarray(basis @ weights.value / np.linalg.norm(weights.value))
