"""Dict and tuple observations as files have them: a number for each choice, and not one-hot."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from irl_demos.exchange.raw import RawEpisode
from irl_envs.arrays import Array
from irl_envs.world import World


def plain_size(world: World) -> int:
    """How many numbers one observation has before it is flattened."""
    return sum(math.prod(part.shape) for part in _parts(world.given_env.observation_space))


def is_plain(size: int, world: World) -> bool:
    return size != len(world.observation_names) and size == plain_size(world)


def widened(raw: RawEpisode, index: int, world: World) -> Array:
    """(T, plain size) observations, flattened as the world's are."""
    given, columns, first = raw.observations.reshape(len(raw.observations), -1), [], 0
    for part in _parts(world.given_env.observation_space):
        values = given[:, first : first + math.prod(part.shape)]
        if isinstance(part, spaces.Discrete):
            values = values == part.start + np.arange(part.n)
            for step in np.flatnonzero(~values.any(axis=1))[:1]:
                place = raw.place(index, step, raw.columns[first] if raw.columns else "")
                raise ValueError(f"{place}: {given[step, first]:g} is not in {part}")
        columns.append(values)
        first += math.prod(part.shape)
    return np.hstack(columns).astype(np.float64)


def _parts(space: Any) -> list[Any]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [space]
    inner = space.values() if isinstance(space, spaces.Dict) else space
    return [part for one in inner for part in _parts(one)]
