"""The projection method (Abbeel and Ng, 2004, section 3.1).

A point μ̄ moves to the foot of the perpendicular from the expert's μ_E to the line from μ̄ through
the newest policy's μ. The next reward is w = μ_E − μ̄.
"""

import numpy as np

from irl.methods.apprenticeship import Settings, imitate
from irl.methods.problem import Problem, Solution
from irl_envs.arrays import Floats

__all__ = ["Settings", "recover"]


def recover(problem: Problem, settings: Settings) -> Solution:
    return imitate(problem, settings, next_weights)


def next_weights(gaps: Floats) -> Floats:
    """`gaps` (J, K) is μ_E − μ of each policy so far, in the order found."""
    remaining = gaps[0]
    for gap in gaps[1:]:
        line = gap - remaining
        if line.any():
            # A learner's response can be imperfect, so the foot is kept between the two ends.
            remaining = remaining + np.clip(-(remaining @ line) / (line @ line), 0, 1) * line
    return np.asarray(remaining)
