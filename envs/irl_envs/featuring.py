"""Choosing a world's reward features, where it has none of its own or the user brings others."""

import inspect
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import spaces

from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.batch import EnvBatch
from irl_envs.features import KINDS, RESOLUTION, BuiltIn, FeatureMap, OwnFunction
from irl_envs.foreign import is_structured
from irl_envs.rollout import Tick, rollout
from irl_envs.world import World

MOST_RADIAL_ENTRIES = 16  # by default, a longer observation is used as it is
TOKEN_BOUND = 1e6  # envs state bounds like this where they mean none
PROBING_STEPS = 2000


def featured(world: World, stored: FeatureMap | None = None, seen: Sequence[Array] = ()) -> World:
    """`world` with features: those that a reward has `stored`, or asked for, or its own.

    Failing all that it gets built-in ones. Where the env states no bounds, they span the
    observations that were `seen` and those of some random play.
    """
    chosen = world.features or world.asked_features
    withheld = isinstance(stored, OwnFunction) and stored.function is None
    if stored is not None and not (withheld and isinstance(chosen, OwnFunction)):
        chosen = stored
    if chosen is world.features and world.reports_features:
        return world
    if isinstance(chosen, OwnFunction):
        return world.with_features(chosen if chosen.names else _tried(chosen, world))
    if isinstance(chosen, BuiltIn):
        return world.with_features(chosen)
    return world if world.model else world.with_features(_built_in(chosen, world, seen))


def fingerprint(world: World) -> int | None:
    """Tells apart worlds that the user's code describes, by that code and some seeded play."""
    function: Any = getattr(world.features, "function", None)
    kind, code = type(world.env.unwrapped), 0
    known = kind.__module__.startswith(("irl_envs.", "gymnasium."))
    if known and world.spec is not None and function is None:
        return None
    for source in (kind, function):
        with suppress(OSError, TypeError):  # there is no function, or it has no file
            code = zlib.crc32(inspect.getsource(source).encode(), code)
    reported = world.features or (world.reports_features and not world.model)

    def once() -> int:
        batch, found = EnvBatch(world.env, 0, None, world.features), code
        ticks = rollout(batch, _Dice(world.n_actions), world.n_actions, 0)
        for tick in islice(ticks, PROBING_STEPS // 4):
            paid = batch.features() if reported else tick.rewards
            for values in (tick.next_observations, tick.rewards, paid):
                found = zlib.crc32(values.astype(np.float32).tobytes(), found)
        return found

    first = once()
    return first if first == once() else code  # some envs ignore their seed


def _tried(own: OwnFunction, world: World) -> OwnFunction:
    function, space = own.function, world.given_env.observation_space
    first_action = int(getattr(world.given_env.action_space, "start", 0))
    if function is not None and (is_structured(space) or first_action):

        @wraps(function)
        def in_own_terms(before: Any, action: int, after: Any) -> Any:
            if is_structured(space):
                before, after = spaces.unflatten(space, before), spaces.unflatten(space, after)
            return function(before, action + first_action, after)

        own = replace(own, function=in_own_terms)
    [tick] = _random_play(world, 1)
    return own.tried_on(tick.observations[0], int(tick.actions[0]), tick.next_observations[0])


def _built_in(kind: str | None, world: World, seen: Sequence[Array]) -> BuiltIn:
    space: Any = world.env.observation_space
    if isinstance(space, spaces.Discrete):
        checks.one_of("features", kind or "state", ["state"])
        return BuiltIn("state", ["state"], [-0.5], [int(space.n) - 0.5], int(space.n))
    entries = list(world.observation_names)
    if kind is None:
        smooth = np.issubdtype(space.dtype, np.floating) and len(entries) <= MOST_RADIAL_ENTRIES
        kind = "radial" if smooth else "observation"
    checks.one_of("features", kind, KINDS[:-1])
    low, high = (
        np.ravel(getattr(space, end, np.full(space.shape, np.inf))).astype(np.float64)
        for end in ("low", "high")
    )
    unbounded = (np.abs(low) > TOKEN_BOUND) | (np.abs(high) > TOKEN_BOUND)
    if unbounded.any():
        played = [tick.next_observations for tick in _random_play(world, PROBING_STEPS)]
        flat = np.concatenate([*played, *seen]).reshape(-1, len(entries))
        low[unbounded], high[unbounded] = flat.min(axis=0)[unbounded], flat.max(axis=0)[unbounded]
    high = np.where(high > low, high, low + 1)
    return BuiltIn(kind, entries, low.tolist(), high.tolist(), world.resolution or RESOLUTION)


def _random_play(world: World, steps: int) -> list[Tick]:
    player = _Dice(world.n_actions)
    return list(islice(rollout(EnvBatch(world.env, 0), player, world.n_actions, 0), steps))


class _Dice:
    def __init__(self, actions: int) -> None:
        self._actions, self._rng = actions, np.random.default_rng(0)

    def act(self, observations: Array) -> Ints:
        return self._rng.integers(self._actions, size=len(observations))
