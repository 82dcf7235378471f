"""Play as it was read, brought into the layout, types and ranges of its world."""

from typing import Any

import numpy as np
from gymnasium import spaces

from irl_demos.exchange.parts import is_plain, widened
from irl_demos.exchange.raw import RawEpisode, blank
from irl_demos.recording import paired
from irl_envs.arrays import Array
from irl_envs.world import World

SLACK = 1e-3  # of a range, by which rounding may have moved an observation past its bound


def aligned(raw: RawEpisode, index: int, world: World, shift: int) -> RawEpisode:
    """Without padding, and with each action beside the state that it was taken in."""
    if raw.actions.ndim != 1 or len(raw.observations) - len(raw.actions) not in (0, 1):
        raise ValueError(
            f"episode {index} has {len(raw.observations)} observations and actions of shape "
            f"{raw.actions.shape}; it needs one action for each step"
        )
    raw = _unpadded(raw, index, shift)
    if shift:
        states, steps, whole = paired(len(raw.observations), len(raw.actions), shift)
        raw = raw._replace(
            observations=raw.observations[states],
            actions=raw.actions[steps],
            rewards=None if raw.rewards is None else raw.rewards[steps],
            rows=raw.rows if raw.rows is None or len(raw.rows) < 2 else raw.rows[states.start :],
            ending=raw.ending if whole else None,
        )
    if len(raw.actions) == len(raw.observations) == world.max_steps + 1:
        raw = raw._replace(actions=raw.actions[:-1])  # it only fills the final state's row
    if not len(raw.actions):
        raise ValueError(f"{raw.place(index, 0)}: its episode has no step")
    return raw


def conformed(raw: RawEpisode, index: int, world: World, shift: int) -> RawEpisode:
    """An episode that was aligned by `shift`, in the world's shapes and types."""
    for step in np.flatnonzero(_outside(raw.actions, world.n_actions))[:1]:
        problem = f"{raw.actions[step]:g} is not one of 0 to {world.n_actions - 1}"
        if np.isnan(raw.actions[step]):
            late = "; if actions stand a row late, give --shift 1 (shift=1)" * int(step == 0)
            problem = f"there is none, but the episode goes on{late}"
        raise ValueError(f"{raw.place(index, step + shift, 'action')}: {problem}")
    if raw.rewards is not None and not np.isnan(raw.rewards).all():
        for step in np.flatnonzero(~np.isfinite(raw.rewards[: len(raw.actions)]))[:1]:
            raise ValueError(f"{raw.place(index, step + shift, 'reward')}: a number is needed")
    return _with_observations(raw, index, world)._replace(
        actions=raw.actions if raw.actions.dtype.kind in "iu" else raw.actions.astype(np.int64),
    )


def _unpadded(raw: RawEpisode, index: int, shift: int) -> RawEpisode:
    """Up to its first flag or its last action. A flag on every row is of the whole episode."""
    acting = np.flatnonzero(~blank(raw.actions))
    steps = min(int(acting[-1]) + 1 + (shift == -1), len(raw.actions)) if len(acting) else 0
    if raw.flags is not None and not raw.flags.all() and raw.flags[: max(steps - 1, 0)].any():
        played, steps = steps, int(raw.flags.argmax()) + 1
        if not (raw.flags[steps:played].all() or constant(raw.observations[steps + 1 :])):
            raise ValueError(
                f"{raw.place(index, steps - 1)} is flagged as an ending, but its episode goes on; "
                "does each episode have a number of its own?"
            )
    roomy = raw.final_row and len(raw.observations) > len(raw.actions)
    if steps in (0, len(raw.observations) - roomy):
        return raw
    # Without a place for each final state, the row after the last step may be padding already.
    rest = raw.observations[steps:]
    filler = np.isnan(rest[0]).all() or (
        not roomy
        and constant(rest)
        and (np.isin(rest[0], (0, -1)).all() or constant(raw.observations[steps - 1 :]))
    )
    return raw._replace(
        observations=raw.observations[: steps + (shift != 1 and not filler)],
        actions=raw.actions[:steps],
        rewards=None if raw.rewards is None else raw.rewards[:steps],
    )


def constant(observations: Array) -> bool:
    return np.array_equal(observations[1:], observations[:-1], equal_nan=True)


def _with_observations(raw: RawEpisode, index: int, world: World) -> RawEpisode:
    space: Any = world.env.observation_space
    given = raw.observations
    if given.dtype.kind in "biuf" and is_plain(given[0].size, world):
        given = widened(raw, index, world)
        raw = raw._replace(columns=(), typed=False)
    if given.dtype.kind not in "biuf" or given[0].size != len(world.observation_names):
        raise ValueError(
            f"episode {index} has observations of {given.dtype} and shape {given.shape[1:]}, but "
            f"those of {world.name} are numbers of shape {space.shape}"
        )
    whole = not np.issubdtype(space.dtype, np.floating)
    check_range(raw._replace(observations=given), index, world, strict=whole)
    numbered = isinstance(space, spaces.Discrete)
    keep = raw.typed and given.dtype.kind in ("iu" if numbered else "biu" if whole else "biuf")
    shaped = given.reshape(len(given), *space.shape)
    return raw._replace(observations=shaped.astype(given.dtype if keep else space.dtype))


def check_range(raw: RawEpisode, index: int, world: World, strict: bool = True) -> None:
    """Unless it is `strict`, any finite float will do: many envs leave their stated bounds."""
    space: Any = world.env.observation_space
    flat = raw.observations.reshape(len(raw.observations), -1)
    whole = not np.issubdtype(space.dtype, np.floating)
    low, high = _bounds(space, strict)
    with np.errstate(invalid="ignore"):
        wrong = ~((flat >= low) & (flat <= high)) | (whole and flat % 1 != 0)
    for step, entry in np.argwhere(wrong)[:1]:
        value, name = flat[step, entry], (raw.columns or world.observation_names)[entry]
        problem = "a number is needed" if np.isnan(value) else f"{value:g} is not in {space}"
        advice = "; --no-check (check=False) takes it as it is" * (strict and not whole)
        raise ValueError(f"{raw.place(index, step, name)}: {problem}{advice}")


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
