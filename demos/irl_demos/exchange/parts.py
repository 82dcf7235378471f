"""Nested observations as files have them: in plain form, with one number for each choice.

A world flattens dicts and tuples into one array, in which each choice is one-hot.
"""

import math
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from irl_demos.exchange.raw import RawEpisode
from irl_envs.arrays import Array, Ints
from irl_envs.world import World


class Part(NamedTuple):
    """A space that is neither a Dict nor a Tuple."""

    path: tuple[Any, ...]  # the keys and indices that lead to it
    space: Any

    @property
    def name(self) -> str:
        return "_".join(map(str, self.path))

    @property
    def size(self) -> int:
        shape = self.space.shape
        return int(spaces.flatdim(self.space)) if shape is None else math.prod(shape)

    @property
    def choices(self) -> tuple[Ints, Ints] | None:
        """The lowest value and the number of values of each entry, if these are choices."""
        if isinstance(self.space, spaces.Discrete):
            return np.ravel(self.space.start), np.ravel(self.space.n)
        if isinstance(self.space, spaces.MultiDiscrete):
            return self.space.start.ravel(), self.space.nvec.ravel()
        return None


def parts_of(world: World) -> list[Part]:
    """In the order in which Gymnasium flattens them."""

    def within(space: Any, path: tuple[Any, ...]) -> list[Part]:
        if not isinstance(space, spaces.Dict | spaces.Tuple):
            return [Part(path, space)]
        inner = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return [part for key, one in inner for part in within(one, (*path, key))]

    return within(world.given_env.observation_space, ())


def plain_size(world: World) -> int:
    return sum(part.size for part in parts_of(world))


def plain_names(world: World) -> tuple[str, ...]:
    """One for each number of the plain form, such as cell_0, cell_1 and key."""
    parts = parts_of(world)
    if not parts[0].path:
        return world.observation_names if parts[0].size > 1 else ("state",)
    return tuple(part.name + f"_{n}" * (part.size > 1) for part in parts for n in range(part.size))


def is_plain(size: int, world: World) -> bool:
    return size != len(world.observation_names) and size == plain_size(world)


def joined(arrays: Sequence[Any], parts: Sequence[Part]) -> Array:
    """(..., plain size), from each part's array of shape (..., *its shape)."""
    columns: list[Array] = []
    for values, part in zip(arrays, parts, strict=True):
        shape = part.space.shape
        if shape is None:  # text has no plain form of its own
            values, shape = [spaces.flatten(part.space, one) for one in values], (part.size,)
        array = np.asarray(values)
        steps = columns[0].shape[:-1] if columns else array.shape[: array.ndim - len(shape)]
        if array.size != math.prod(steps) * part.size or array.dtype.kind not in "biuf":
            raise ValueError(
                f"the observations' {part.name} holds {array.dtype} of shape {array.shape}, but "
                f"numbers of shape {(*steps, *shape)} are needed"
            )
        columns.append(array.reshape(*steps, part.size))
    return np.concatenate(columns, axis=-1)


def as_array(observations: Any, world: World) -> Array:
    """An episode's observations, also where they come as dicts or tuples of arrays."""
    parts = parts_of(world)
    if not isinstance(observations, dict | tuple) and parts[0].space.shape is not None:
        return np.asarray(observations)
    try:
        return joined([reduce(getitem, part.path, observations) for part in parts], parts)
    except (LookupError, TypeError, ValueError) as error:
        space = world.given_env.observation_space
        raise ValueError(f"the observations are not of this world's {space} ({error!r})") from None


def widened(raw: RawEpisode, index: int, world: World) -> Array:
    """(T, plain size) observations, flattened as the world's are."""
    given, columns, first = raw.observations.reshape(len(raw.observations), -1), [], 0
    for part in parts_of(world):
        if part.choices is None:
            columns.append(given[:, first : first + part.size])
        for entry, (lowest, count) in enumerate(zip(*part.choices or (), strict=True), first):
            columns.append(given[:, [entry]] == int(lowest) + np.arange(count))
            for step in np.flatnonzero(~columns[-1].any(axis=1))[:1]:
                place = raw.place(index, step, (raw.columns or plain_names(world))[entry])
                raise ValueError(f"{place}: {given[step, entry]:g} is not in {part.space}")
        first += part.size
    return np.hstack(columns)
