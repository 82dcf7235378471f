"""A ring of recent ticks, from which learners draw n-step transitions or take all."""

from typing import NamedTuple

import numpy as np

from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.jit import kernel
from irl_envs.rollout import Tick


class Transitions(NamedTuple):
    observations: Array
    actions: Ints
    returns: Floats  # the discounted rewards of up to n steps
    arrivals: Array  # the observations after those steps
    discounts: Floats  # what the value on arrival counts for; 0 after a true ending


class Replay:
    """Each column is (T, B, ...). With features stored, the reward can be changed afterwards."""

    def __init__(self, ticks: int) -> None:
        self._capacity, self._added = ticks, 0
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: len(self)]

    def add(self, tick: Tick, features: Floats | None = None) -> None:
        row = {
            "observations": tick.observations,
            "actions": tick.actions,
            "rewards": tick.rewards,
            "arrivals": tick.next_observations,
            "terminated": tick.terminated,
            "last": tick.terminated | tick.truncated,
        }
        if features is not None:
            row["features"] = features.astype(np.float32)
        if not self._columns:
            self._allocate(row)
        for name, values in row.items():
            self._columns[name][self._added % self._capacity] = values
        self._added += 1

    def cut(self) -> None:
        """The next tick will not follow on from the last."""
        if self._added:
            self._columns["last"][(self._added - 1) % self._capacity] = True

    def reward_by(self, weights: Floats) -> None:
        self["rewards"][:] = self["features"] @ weights.astype(np.float32)

    def in_order(self) -> Tick:
        """All that is kept, oldest first, as arrays that start with the axes (T, B)."""
        rows = np.arange(self._added - len(self), self._added) % self._capacity
        kept = {name: column[rows] for name, column in self._columns.items()}
        kept["truncated"] = kept["last"] & ~kept["terminated"]
        names = ("observations", "actions", "rewards", "arrivals", "terminated", "truncated")
        return Tick._make([*map(kept.get, names), np.zeros_like(kept["actions"])])

    def sample(self, count: int, n: int, discount: float, rng: np.random.Generator) -> Transitions:
        firsts = rng.integers(self["rewards"].size, size=count)
        newest = (self._added - 1) % self._capacity
        returns, lasts, discounts = _look_ahead(
            self["rewards"], self["terminated"], self["last"], firsts, newest, n, discount
        )
        return Transitions(
            self._take("observations", firsts),
            self._take("actions", firsts),
            returns,
            self._take("arrivals", lasts),
            discounts,
        )

    def to_arrays(self) -> dict[str, Array]:
        return {name: self[name] for name in self._columns} | {"added": np.array([self._added])}

    def restore(self, arrays: dict[str, Array]) -> None:
        self._added = int(arrays.pop("added")[0])
        self._allocate({name: column[0] for name, column in arrays.items()})
        for name, column in arrays.items():
            self[name][:] = column

    def _allocate(self, row: dict[str, Array]) -> None:
        self._columns = {
            name: np.zeros((self._capacity, *values.shape), values.dtype)
            for name, values in row.items()
        }

    def _take(self, name: str, places: Ints) -> Array:
        column = self._columns[name]
        return column.reshape(-1, *column.shape[2:]).take(places, axis=0)


@kernel
def _look_ahead(
    rewards: Floats,
    terminated: Bools,
    last: Bools,
    firsts: Ints,
    newest: int,
    n: int,
    discount: float,
) -> tuple[Floats, Ints, Floats]:
    """Follow each copy for n steps, or until its episode or the stored play ends."""
    ticks, copies = rewards.shape
    returns, discounts = np.zeros(len(firsts)), np.ones(len(firsts))
    lasts = np.empty(len(firsts), np.int64)
    for index in range(len(firsts)):
        tick, copy = divmod(firsts[index], copies)
        for step in range(1, n + 1):
            returns[index] += discounts[index] * rewards[tick, copy]
            discounts[index] *= 0.0 if terminated[tick, copy] else discount
            if step == n or last[tick, copy] or tick == newest:
                break
            tick = (tick + 1) % ticks
        lasts[index] = tick * copies + copy
    return returns, lasts, discounts
