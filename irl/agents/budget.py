"""How long a learner trains: for the steps that were asked for, or until it stops improving."""

import math
from collections.abc import Iterable

import numpy as np

from irl_envs.arrays import Floats

MOST = 5  # times the usual budget
EARLIEST = 0.25  # of the usual budget; before that, a flat curve may not have begun to rise
COOLING = 0.75  # the share of the run at which schedules wait while the return still rises
RISING, FLAT = 0.04, 0.01  # gains, as shares of all that the return has risen


class Budget:
    """The planned length of a run, which follows its learning curve unless `steps` is given.

    Learning rates and exploration fall with `share`, so a run never ends abruptly: once the curve
    is flat it gets a third more steps, over which the schedules finish. The plan depends on the
    curve alone, so a resumed run has the same one.

    Args:
        steps: as the user asked, or None.
        usual: what a problem of this kind tends to need.
    """

    def __init__(self, steps: int | None, usual: int) -> None:
        self.planned = self.first = steps or usual
        self.longest = steps or MOST * usual
        self._fixed, self._rising = steps is not None, False
        self._curve: list[tuple[float, float]] = []

    def share(self, played: int) -> float:
        """How much of the run is done, from 0 to 1."""
        return min(played / self.planned, 1.0)

    def follow(self, points: Iterable[tuple[float, float]]) -> None:
        """Take in new points of the learning curve: the steps played, and a return or NaN."""
        for played, score in points:
            if self._fixed or math.isnan(score):
                continue
            self._curve.append((played, score))
            self._replan(played)

    def outcome(self, played: int) -> tuple[bool, str]:
        """Whether the run ended as it should, and why it ended."""
        if self._fixed:
            return True, f"it played the {self.planned:,} steps that were asked for"
        if self._rising and self.planned == self.longest:
            return False, f"it was still improving at the limit of {played:,} steps; set more steps"
        return True, f"it had stopped improving after {played:,} steps"

    def _replan(self, played: float) -> None:
        steps, scores = np.array(self._curve).T
        quarters = np.ceil(4 * steps / played)
        second, third, last = (scores[quarters == number] for number in (2, 3, 4))
        if min(len(second), len(third), len(last)) < 2:
            return
        noise = _noise(scores[quarters > 2])
        progress = last.mean() - scores.min()
        error = noise * math.sqrt(1 / len(third) + 1 / len(last))
        self._rising = bool(last.mean() - third.mean() > max(RISING * progress, error))
        flat = max(third.mean(), last.mean()) - second.mean() <= FLAT * progress
        cooled = math.ceil(played / COOLING)
        if self._rising:
            self.planned = min(max(self.planned, cooled), self.longest)
        elif flat and progress > 5 * noise and played >= EARLIEST * self.first:
            self.planned = min(self.planned, cooled)


def _noise(scores: Floats) -> float:
    """The deviation of one point about the trend."""
    return float(np.diff(scores).std() / math.sqrt(2))
