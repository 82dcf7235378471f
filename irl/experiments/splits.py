"""Which episodes a job holds out."""

import math
from collections.abc import Sequence

import numpy as np

from irl_envs import checks

HELD_OUT = 0.2  # of the episodes, unless a job says how many to fit


def held_out_count(count: int, fitted: int | None) -> int:
    if fitted is None:
        return max(round(HELD_OUT * count), int(count > 1))
    return count - checks.whole("episodes", fitted, 1, count)


def held_out_set(count: int, held: int, fold: int) -> frozenset[int]:
    """`held` of `count` episodes, as in cross-validation.

    Folds 0, 1, ... are successive windows on one shuffled circle of the episodes, so they share
    none until all have had a turn. The first `count` folds all differ; then comes a new shuffle.
    """
    shuffle, fold = divmod(fold, count)
    order = np.random.default_rng([shuffle, 6]).permutation(count)
    start = fold * held + fold * math.gcd(count, held) // count  # one further where it would repeat
    return frozenset(order[(start + np.arange(held)) % count].tolist())


def distinct_folds(count: int, held: int, seeds: Sequence[int]) -> list[int]:
    """Each seed's own fold, or the next with a new held-out set, for as long as there is one."""
    folds, taken, possible = [], set[frozenset[int]](), math.comb(count, held)
    for fold in seeds:
        while len(taken) < possible and held_out_set(count, held, fold) in taken:
            fold += 1
        taken.add(held_out_set(count, held, fold))
        folds.append(fold)
    return folds
