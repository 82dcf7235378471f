"""Reward features for envs that report none: the observation, bins, radial bases, or a function.

A file keeps a feature map's `recipe`. For a function that is only its name, which is never imported
until the user gives it again.
"""

import itertools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from irl_envs import checks, user_code
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.paths import portable

KINDS = ("observation", "bins", "radial", "state")
RESOLUTION = 8
MAX_FEATURES = 4096
MOST_JOINT = 2  # entries that share one grid; with more, each has a row of its own
WIDTH = 0.6  # of a radial basis, in distances between neighbours

StepFunction: TypeAlias = Callable[[Any, int, Any], Any]


class TooManyFeatures(ValueError):
    pass


@dataclass(frozen=True, eq=False)
class BuiltIn:
    """Features of the observation that a step arrives at, and then `step` and `end`.

    Those two say whether the player is in a hurry: `step` is always 1, and `end` is 1 where the
    world ends the episode.
    """

    kind: str
    entries: list[str]  # a name for each number of the observation
    low: list[float]
    high: list[float]
    resolution: int

    def __post_init__(self) -> None:
        checks.one_of("features", self.kind, KINDS)
        size, side = len(self.entries), checks.whole("resolution", self.resolution, 2)
        low, high = (checks.finite("the range", ends, (size,)) for ends in (self.low, self.high))
        if (low >= high).any():
            raise ValueError("each entry's range must go from low to high")
        count = size if self.kind == "observation" else side**size if self.joint else side * size
        if count > MAX_FEATURES:
            coarser = "a lower resolution, or " * (self.kind in ("bins", "radial"))
            raise TooManyFeatures(
                f"features={self.kind} would make {count:,} features here, and the limit is "
                f"{MAX_FEATURES:,}; give {coarser}a function of your own"
            )

    @property
    def recipe(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def joint(self) -> bool:
        return len(self.entries) <= MOST_JOINT

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self.kind == "observation":
            return *self.entries, "step", "end"
        if self.kind == "state":
            return *(f"state{number}" for number in range(self.resolution)), "step", "end"
        centres = np.linspace(self.low, self.high, 2 * self.resolution + 1)[1::2].T
        rows = [_labels(entry, row) for entry, row in zip(self.entries, centres, strict=True)]
        cells = map("/".join, itertools.product(*rows)) if self.joint else itertools.chain(*rows)
        return *cells, "step", "end"

    @property
    def units(self) -> Floats:
        """(K,) how far each feature can vary."""
        units = np.ones(len(self.names))
        if self.kind == "observation":
            units[:-2] = np.subtract(self.high, self.low) / 2
        return units

    def __call__(self, before: Array, actions: Ints, after: Array, terminated: Bools) -> Floats:
        return np.column_stack([self.of(after), np.ones(len(after)), terminated])

    def of(self, observations: Array) -> Floats:
        """(N, K − 2) the features that depend on the observation."""
        flat = observations.reshape(len(observations), -1).astype(np.float64)
        if flat.shape[1] != len(self.entries):
            raise ValueError(
                f"these features are of {len(self.entries)} numbers, "
                f"but this world's observations have {flat.shape[1]}"
            )
        if self.kind == "observation":
            return flat
        side = self.resolution
        places = (flat - self.low) * (side / np.subtract(self.high, self.low)) - 0.5
        places = places.clip(0, side - 1)[..., None]  # (N, entries, 1), counted in cells
        if self.kind == "radial":
            rows = np.exp(-0.5 * ((places - np.arange(side)) / WIDTH) ** 2)
            rows /= rows.sum(axis=2, keepdims=True)
        else:
            rows = (np.floor(places + 0.5) == np.arange(side)).astype(np.float64)
        if self.joint and len(self.entries) == 2:
            rows = rows[:, 0, :, None] * rows[:, 1, None, :]
        return np.asarray(rows.reshape(len(flat), -1))


def _labels(entry: str, centres: Floats) -> list[str]:
    places = max(0, 1 - int(np.floor(np.log10(centres[1] - centres[0]))))
    return [f"{entry}@{round(centre, places) + 0.0:g}" for centre in centres.tolist()]


@dataclass(frozen=True, eq=False)
class OwnFunction:
    """`function(observation, action, next_observation)` gives numbers, in a dict or a list."""

    name: str
    function: StepFunction | None = None  # None where the name comes from a file
    names: tuple[str, ...] = ()  # known once it has been tried

    @classmethod
    def of(cls, function: StepFunction | str) -> "OwnFunction":
        """From the function, or from "MODULE:NAME" or "FILE.py:NAME", whose code is run."""
        if isinstance(function, str):
            return cls(function, _imported(function))
        module = getattr(function, "__module__", type(function).__module__)
        return cls(f"{module}:{getattr(function, '__name__', type(function).__name__)}", function)

    @property
    def recipe(self) -> dict[str, Any]:
        return {"function": portable(self.name)}

    def tried_on(self, before: Any, action: int, after: Any) -> "OwnFunction":
        found = self._call(before, action, after)
        if isinstance(found, Mapping):
            names = checks.distinct_names(f"the features of {self.name}", found, len(found))
        else:
            names = tuple(f"feature{index}" for index in range(np.size(found)))
        checks.whole(f"the number of features of {self.name}", len(names), 1, MAX_FEATURES)
        return OwnFunction(self.name, self.function, names)

    def __call__(self, before: Any, actions: Ints, after: Any, terminated: Bools) -> Floats:
        rows = [self._row(*step) for step in zip(before, actions.tolist(), after, strict=True)]
        return checks.finite(f"the result of {self.name}", rows, (len(rows), len(self.names)))

    def _row(self, before: Any, action: int, after: Any) -> Any:
        found = self._call(before, action, after)
        if not isinstance(found, Mapping):
            return np.ravel(found)
        by_name = {str(name): value for name, value in found.items()}
        if by_name.keys() != set(self.names):
            raise ValueError(
                f"{self.name} must always give the same features: first "
                f"{checks.listing(self.names)}, and now {checks.listing(by_name)}"
            )
        return [by_name[name] for name in self.names]

    def _call(self, before: Any, action: int, after: Any) -> Any:
        if self.function is None:
            raise ValueError(
                f"the features come from the function {self.name}, which a file never gets to "
                f"run. If you trust it, name it again: --set features={self.name}, or in Python "
                "irl.make_world(env, features=function)"
            )
        try:
            return self.function(before, action, after)
        except Exception as error:
            raise ValueError(
                f"{self.name}(observation, action, next_observation) failed: {error!r}"
            ) from error


FeatureMap: TypeAlias = BuiltIn | OwnFunction


def from_recipe(recipe: Mapping[str, Any]) -> FeatureMap:
    if "function" in recipe:
        return OwnFunction(str(recipe["function"]))
    try:
        return BuiltIn(**recipe)
    except TypeError:
        raise ValueError(f"features must be a function, or one of {', '.join(KINDS)}") from None


def _imported(text: str) -> StepFunction:
    place, _, name = text.rpartition(":")
    try:
        found = operator.attrgetter(name)(user_code.imported(place))
    except Exception as error:  # from the user's own code
        raise ValueError(
            f"{text!r} could not be loaded as FILE.py:FUNCTION or MODULE:FUNCTION ({error!r})"
        ) from error
    if not callable(found):
        raise ValueError(f"{text} is not a function")
    function: StepFunction = found
    return function
