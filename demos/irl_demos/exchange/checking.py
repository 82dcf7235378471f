"""From play as it was read to episodes that fit their world."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from irl_demos.episode import Episode
from irl_demos.exchange.following import Departure, Followed, follow
from irl_demos.exchange.raw import DONE, RawEpisode
from irl_demos.recording import paired
from irl_envs import checks
from irl_envs.arrays import Array
from irl_envs.world import World

SLACK = 1e-3  # of a range, by which rounding may have moved an observation past its bound
_tell = logging.getLogger("irl").info


def checked_episodes(
    raws: Sequence[RawEpisode], world: World, shift: int, final_state: bool, check: bool
) -> tuple[Episode, ...]:
    episodes, dropped, unchecked, open_ended = [], 0, 0, []
    for index, raw in enumerate(raws):
        raw = _conformed(raw, index, world, shift, final_state, check)
        try:
            found = follow(world, raw) if check else Followed(raw.observations, None, raw.seed)
        except Departure as departure:
            cause = _likely_cause(raws, world, shift)
            place = _place(raw, index, departure.step)
            raise ValueError(
                f"{place} cannot happen in {world.name}: {departure}. {cause}"
            ) from None
        steps = len(found.observations) - 1
        if steps < len(raw.actions) and not found.ended:
            open_ended.append(_place(raw, index, steps))
            continue
        dropped, unchecked = dropped + len(raw.actions) - steps, unchecked + (found.ended is None)
        try:
            episodes.append(_episode(raw, found, world))
        except ValueError as error:
            raise ValueError(f"{_place(raw, index, steps)}: {error}") from None
    for place in open_ended[:1]:
        raise ValueError(
            f"{place} has an action, but the state that it led to is missing. Add a row for each "
            "final state, or leave such steps out with --no-final-state (final_state=False)"
        )
    if dropped:
        _tell("Left out %s steps that come after the world ended their episodes.", f"{dropped:,}")
    if unchecked and check:
        _tell(
            "%s cannot replay %s of the episodes, so only their ranges were checked.",
            world.name,
            unchecked,
        )
    return tuple(episodes)


def _episode(raw: RawEpisode, found: Followed, world: World) -> Episode:
    steps = len(found.observations) - 1
    ending: Any = checks.one_of(
        "ending", raw.ending or "truncated", ("terminated", "truncated", "quit", DONE)
    )
    if found.ended:
        ending = "terminated"
    elif ending == DONE:
        ending = "terminated" if found.ended is None and steps < world.max_steps else "truncated"
    elif ending == "terminated" and found.ended is not None:
        ending = "truncated"  # many programs flag a time-out so
    rewards = None if raw.rewards is None or np.isnan(raw.rewards).all() else raw.rewards[:steps]
    return Episode(found.observations, raw.actions[:steps], ending, rewards, found.seed, raw.player)


def _conformed(
    raw: RawEpisode, index: int, world: World, shift: int, final_state: bool, check: bool
) -> RawEpisode:
    """With each action beside the state that it was taken in, and all of the world's types."""
    if raw.actions.ndim != 1 or len(raw.observations) - len(raw.actions) not in (0, 1):
        raise ValueError(
            f"episode {index} has {len(raw.observations)} observations and actions of shape "
            f"{raw.actions.shape}; it needs one action for each step"
        )
    if shift or not final_state:
        states, steps = paired(len(raw.observations), len(raw.actions), shift)
        whole = states.stop == len(raw.observations) and (
            shift == 1 or len(raw.actions) < len(raw.observations)
        )
        raw = raw._replace(
            observations=raw.observations[states],
            actions=raw.actions[steps],
            rewards=None if raw.rewards is None else raw.rewards[steps],
            rows=raw.rows if raw.rows is None or len(raw.rows) < 2 else raw.rows[states.start :],
            ending=raw.ending if whole else None,
        )
    if not len(raw.actions):
        raise ValueError(f"{_place(raw, index, 0)}: its episode has no step")
    for step in np.flatnonzero(_outside(raw.actions, world.n_actions))[:1]:
        problem = f"{raw.actions[step]:g} is not one of 0 to {world.n_actions - 1}"
        if np.isnan(raw.actions[step]):
            late = "; if actions stand a row late, give --shift 1 (shift=1)" * int(step == 0)
            problem = f"there is none, but the episode goes on{late}"
        raise ValueError(f"{_place(raw, index, step + shift, 'action')}: {problem}")
    if raw.rewards is not None and not np.isnan(raw.rewards).all():
        for step in np.flatnonzero(~np.isfinite(raw.rewards))[:1]:
            raise ValueError(f"{_place(raw, index, step + shift, 'reward')}: a number is needed")
    return raw._replace(
        observations=_observations(raw, index, world, check),
        actions=raw.actions if raw.actions.dtype.kind in "iu" else raw.actions.astype(np.int64),
    )


def _observations(raw: RawEpisode, index: int, world: World, check: bool) -> Array:
    space: Any = world.env.observation_space
    names, given = raw.columns or world.observation_names, raw.observations
    if given.dtype.kind not in "biuf" or given[0].size != len(names):
        raise ValueError(
            f"episode {index} has observations of {given.dtype} and shape {given.shape[1:]}, but "
            f"those of {world.name} are numbers of shape {space.shape}"
        )
    flat, whole = given.reshape(len(given), -1), not np.issubdtype(space.dtype, np.floating)
    low, high = _bounds(space, strict=check or whole)
    with np.errstate(invalid="ignore"):
        wrong = ~((flat >= low) & (flat <= high)) | (whole and flat % 1 != 0)
    for step, entry in np.argwhere(wrong)[:1]:
        value = flat[step, entry]
        problem = "a number is needed" if np.isnan(value) else f"{value:g} is not in {space}"
        raise ValueError(f"{_place(raw, index, step, names[entry])}: {problem}")
    numbered = isinstance(space, spaces.Discrete)
    keep = raw.typed and given.dtype.kind in ("iu" if numbered else "biu" if whole else "biuf")
    return given.reshape(len(given), *space.shape).astype(given.dtype if keep else space.dtype)


def _bounds(space: Any, strict: bool) -> tuple[Any, Any]:
    if isinstance(space, spaces.Discrete):
        return 0, space.n - 1
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel(), (space.start + space.nvec).ravel() - 1
    if not isinstance(space, spaces.Box):
        return 0, 1
    low, high = (np.ravel(ends).astype(np.float64) for ends in (space.low, space.high))
    if not np.issubdtype(space.dtype, np.floating):
        return low, high
    most = float(np.finfo(np.float32).max)
    low, high = low.clip(-most, most), high.clip(-most, most)
    slack = SLACK * np.maximum(np.abs(low), np.abs(high)) if strict else 2 * most
    return (low - slack).clip(-most), (high + slack).clip(max=most)


def _outside(actions: Array, count: int) -> Any:
    with np.errstate(invalid="ignore"):
        return ~((actions >= 0) & (actions < count) & (actions % 1 == 0))


def _place(raw: RawEpisode, index: int, step: Any, column: str = "") -> str:
    if raw.rows is None:
        return f"episode {index}, step {step}" + f", {column}" * bool(column)
    row = raw.rows[np.clip(step, 0, len(raw.rows) - 1)]
    return f"row {row}" + f", column {column}" * bool(column)


def _likely_cause(raws: Sequence[RawEpisode], world: World, shift: int) -> str:
    for other in sorted({0, 1, -1} - {shift}, reverse=True):
        try:
            for index, raw in enumerate(raws):
                follow(world, _conformed(raw, index, world, other, False, True))
        except (Departure, ValueError):
            continue
        return f"The actions are off by one row: with --shift {other} (shift={other}), all fit"
    return (
        "Is it from another world, or are its actions numbered or its columns ordered otherwise? "
        "--no-check (check=False) takes it as it is"
    )
