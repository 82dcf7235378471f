"""Stretches of play, and the returns that learners aim at."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from irl_envs.arrays import Array, Floats
from irl_envs.rollout import Tick


def stretch(ticks: Iterator[Tick], length: int) -> Tick:
    """The next ticks as one, whose arrays start with the axes (T, B)."""
    return Tick(*map(np.stack, zip(*islice(ticks, length), strict=True)))


def flat(column: Array) -> Array:
    """(T × B, ...) from (T, B, ...)."""
    return column.reshape(-1, *column.shape[2:])


def lambda_returns(play: Tick, ahead: Floats, discount: float, trace: Floats | float) -> Floats:
    """(T, B) G_t = r_t + γ ((1 − λ) V(s′) + λ G_(t+1)), where `ahead` (T, B) is V(s′).

    A true ending drops all that follows; a time-out keeps V(s′) and drops the next episode.
    """
    traces = trace * ~(play.terminated | play.truncated)
    returns, later = np.empty(ahead.shape), ahead[-1]
    for step in reversed(range(len(ahead))):
        onward = ahead[step] + traces[step] * (later - ahead[step])
        later = returns[step] = play.rewards[step] + discount * ~play.terminated[step] * onward
    return returns


class Curve:
    """The mean return while exploring, at each point where it is marked."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._reward, self._endings = 0.0, 0

    def note(self, play: Tick) -> None:
        self._reward += play.rewards.sum()
        self._endings += int(np.count_nonzero(play.terminated | play.truncated))

    def mark(self, step: int) -> None:
        self.points.append((step, self._reward / self._endings if self._endings else np.nan))
        self._reward, self._endings = 0.0, 0

    def history(self) -> dict[str, Floats]:
        return dict(zip(("step", "return while exploring"), np.array(self.points).T, strict=True))
