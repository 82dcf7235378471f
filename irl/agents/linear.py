"""Linear value approximation: Q(s, a) = x(s) · β_a, by least squares."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from irl.agents.fitted import FittedResponder, Samples, iterate
from irl.agents.fitted import FittedSettings as Settings
from irl.agents.task import Learned, Task
from irl.networks import Encoder, NetworkPolicy
from irl_envs.arrays import Floats

__all__ = ["Responder", "Settings", "learn"]

RIDGE = 0.1  # as if each weight had been seen to be 0 this many times


def learn(task: Task, settings: Settings) -> Learned:
    return iterate(task, settings, regress)


class Responder(FittedResponder):
    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__(task, partial(learn, settings=settings))


def regress(encoder: Encoder, samples: Sequence[Samples]) -> NetworkPolicy:
    """A network without a hidden layer."""
    columns = [_least_squares(one, encoder.numbered) for one in samples]
    return NetworkPolicy(
        encoder, [np.column_stack(columns).astype(np.float32)], np.array([0.0, 1.0])
    )


def _least_squares(samples: Samples, numbered: bool) -> Floats:
    """The weights, and last the constant."""
    inputs, means, counts, _ = samples
    if numbered:  # each state has a weight of its own
        return np.append(means @ inputs, 0)
    design = np.column_stack([inputs, np.ones(len(inputs))])
    weighted = design.T * counts
    return np.linalg.solve(weighted @ design + RIDGE * np.eye(len(weighted)), weighted @ means)
