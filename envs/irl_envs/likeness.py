"""Whether an env is still the one that its constructor makes, or has been changed since."""

import copy
import dis
import io
import pickle
import random
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property, partial
from types import FunctionType
from typing import Any, TypeAlias

import gymnasium
import numpy as np

Digests: TypeAlias = dict[str, int | None]

STEPS = 100
# Attributes that have no bearing on the rules.
_INCIDENTAL = {"spec", "metadata", "render_mode", "threads", "_np_random", "_np_random_seed"}
_INCIDENTAL |= {"_ezpickle_args", "_ezpickle_kwargs", "isopen"}
_INCIDENTAL |= {"wind_idx", "torque_idx"}  # phases that LunarLander draws, before Gymnasium 1.0
_NEW = cached_property(id)  # a cached value, like a name that the class lacks, hides nothing


def survives_copying(core: Any) -> bool:
    """Whether a deep copy or a pickle of the unwrapped env `core` would have the same rules."""
    return _copies_whole(core) or is_like(core, lambda: copy.deepcopy(core))


def _copies_whole(core: Any) -> bool:
    """Whether a deep copy has all of its state. One of an `EzPickle` env is constructed anew."""
    own_ways = "__getstate__", "__reduce__", "__reduce_ex__", "__deepcopy__"
    return all(getattr(type(core), way, None) is getattr(object, way, None) for way in own_ways)


def holds_closure(core: Any) -> bool:
    """Copies share their functions, so one that closes over the env would act on the original."""
    functions = [value for value in vars(core).values() if isinstance(value, FunctionType)]
    held = [cell.cell_contents for function in functions for cell in function.__closure__ or ()]
    return any(core is getattr(value, "__self__", value) for value in held)


def is_like(core: Any, make: Callable[[], Any]) -> bool:
    """Whether the unwrapped env `core` has the same rules as the unplayed env that `make` gives.

    Play leaves traces in an env's attributes, so both are reset before those are compared, and
    those that play itself changes are left out. A short seeded game in each covers what attributes
    do not show, such as a physics engine's. `core` itself is played only if it cannot be copied.
    """
    try:
        if (fresh := make().unwrapped) is core:  # registered as one object, which must stay open
            return True
        with closing(fresh):
            if type(fresh) is not type(core):
                return False
            as_made = _digests(fresh)
            if None not in as_made.values() and as_made == _digests(core):
                return True
            with suppress(TypeError):  # it holds a handle
                if _copies_whole(core) and not holds_closure(core):
                    core = copy.deepcopy(core)
            (expected, usual, *later), (found, given, *_) = _trial(fresh), _trial(core)
            # Some envs ignore their seed, and then their games say nothing.
            if not _close(found, expected) and _close(_trial(fresh)[0], expected):
                return False
            if fresh.render_mode == "rgb_array":
                fresh.render()
        later.append(_digests(fresh))
        played = {name for one in later for name in _unequal(one, usual)} | _set_by_step(core)
        changed = _changed(core, fresh, given, usual) - played
        return not changed or _are_stamps(changed, as_made, make)
    except Exception:  # from the env's own code: an env that cannot be checked is not vouched for
        return False


def _unequal(one: Digests, other: Digests) -> set[str]:
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}


def _changed(core: Any, fresh: Any, given: Digests, usual: Digests) -> set[str]:
    # A new attribute counts only where it hides one of the class; a new handle is a window.
    hiding = {n for n in given if not isinstance(getattr(type(core), n, _NEW), cached_property)}
    windows = {n for n in given if given[n] is None and vars(fresh).get(n) is None}
    return _unequal(given, usual) & ({*usual, *hiding} - windows)


def _set_by_step(core: Any) -> set[str]:
    """Also what only good play would change, such as a count of wins."""
    steps = (vars(kind).get("step") for kind in type(core).__mro__)
    code = (dis.get_instructions(step) for step in steps if isinstance(step, FunctionType))
    return {one.argval for part in code for one in part if one.opname == "STORE_ATTR"}


def _are_stamps(names: set[str], as_made: Digests, make: Callable[[], Any]) -> bool:
    """Whether these attributes differ in every new env, and play can do without them.

    That holds for a time or a run's id. Without a maze that was drawn at random, play raises.
    """
    with closing(make().unwrapped) as other:
        if not names <= _unequal(_digests(other), as_made):
            return False
        stamps = {name: vars(other).pop(name) for name in names}
        try:
            _trial(other)
        finally:
            vars(other).update(stamps)
    return True


def _trial(core: Any) -> tuple[Any, ...]:
    """All observations and rewards of a game; then the digests before it, after it, and reset."""
    seen = partial(gymnasium.spaces.flatten, core.observation_space)
    actions, mode = copy.deepcopy(core.action_space), core.render_mode
    actions.seed(0)
    try:
        if mode == "human":
            core.render_mode = None
        game: list[Any] = [seen(core.reset(seed=0)[0])]
        before = _digests(core)
        for _ in range(STEPS):
            observation, reward, terminated, truncated, _ = core.step(actions.sample())
            game += [seen(observation), [reward]]
            if terminated or truncated:
                core.reset()
        after = _digests(core)
        core.reset(seed=0)
    finally:
        if mode == "human":
            core.render_mode = mode
    return np.concatenate(game, dtype=np.float32), before, after, _digests(core)


def _close(one: Any, other: Any) -> bool:
    return bool(np.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True))


def _digests(core: Any) -> Digests:
    """A checksum of each attribute; None for a handle, whose contents cannot be seen."""
    found: Digests = {}
    for name in vars(core).keys() - _INCIDENTAL:
        found[name], file = None, io.BytesIO()
        with suppress(Exception):
            _Contents(file).dump(vars(core)[name])
            found[name] = zlib.crc32(file.getbuffer())
    return found


class _Contents(pickle.Pickler):
    """Writes equal values as equal bytes, which are never read back."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # or the bytes would tell which values are one object

    def reducer_override(self, value: Any) -> Any:
        if isinstance(
            value, gymnasium.Env | np.random.Generator | np.random.RandomState | random.Random
        ):
            return tuple, ()
        if hasattr(type(value), "detach") and hasattr(
            value, "numpy"
        ):  # a tensor pickles its address
            return tuple, (value.detach().cpu().numpy(),)
        if isinstance(value, gymnasium.Space):  # sampling from one changes it
            return str, (repr(value),)
        if isinstance(value, FunctionType):
            return str, (
                f"{value.__module__} {value.__code__.co_firstlineno} {value.__qualname__}",
            )
        if isinstance(value, type) and value.__module__ != "builtins":  # it may be a local class
            return str, (value.__qualname__,)
        return NotImplemented
