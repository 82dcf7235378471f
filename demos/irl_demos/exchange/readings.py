"""Replays play as it was read, and weighs other readings: shifted by a row, or numbered from 1."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from irl_demos import numbering
from irl_demos.exchange.conforming import aligned, conformed, constant
from irl_demos.exchange.following import Departure, Followed, Follower
from irl_demos.exchange.parts import parts_of, plain_size
from irl_demos.exchange.raw import RawEpisode
from irl_envs.arrays import Bools
from irl_envs.world import World

COORDINATES = 4  # a Box of at most so many integers may be a position
_AS_IT_IS = "--no-check (check=False) takes it as it is"

Reading: TypeAlias = list[tuple[RawEpisode, Followed]]


def unchecked(raws: Sequence[RawEpisode], world: World, shift: int) -> Reading:
    """Each episode in the world's shapes and types, as it stands."""
    episodes = _conformed(_aligned(raws, world, shift), world, shift)
    return [
        (raw, Followed(raw.observations, seed=None if raw.options else raw.seed))
        for raw in episodes
    ]


def replayed(raws: Sequence[RawEpisode], follower: Follower, shift: int) -> Reading:
    """Each episode in the world's shapes and types, with what its replay found.

    Raises:
        ValueError: if it cannot happen, or is far likelier when numbered from 1.
    """
    world = follower.world
    given = _aligned(raws, world, shift)
    try:
        reading = _followed(given, follower, shift)
    except Departure as departure:
        place = given[departure.episode].place(departure.episode, departure.step)
        cause = _likely_cause(raws, follower, shift, departure.episode)
        raise ValueError(f"{place} cannot happen in {world.name}: {departure}. {cause}") from None
    except ValueError as error:
        if what := _likeliest(_renumbered(given, follower, shift), world)[1]:
            raise ValueError(f"{error}. {numbering.from_one(what)}") from None
        raise
    if any(found.seed is not None for _, found in reading):
        return reading
    likelihood, what = _likeliest(_renumbered(given, follower, shift), world)
    evidence = likelihood - _log_likelihood(reading, world) if what else -np.inf
    if evidence > numbering.DECISIVE:
        raise ValueError(
            f"as it stands, this play does not begin, move and end as play in {world.name} does. "
            f"{numbering.from_one(what)}. Otherwise, {_AS_IT_IS}"
        )
    if evidence > numbering.CONCEIVABLE:
        logging.getLogger("irl").warning(
            "The %s never have their lowest value, and would also fit if numbered from 1. They "
            "were read as numbered from 0; if that is wrong, subtract 1 from each.",
            what,
        )
    return reading


def _aligned(raws: Sequence[RawEpisode], world: World, shift: int) -> list[RawEpisode]:
    return [aligned(raw, index, world, shift) for index, raw in enumerate(raws)]


def _conformed(raws: Sequence[RawEpisode], world: World, shift: int) -> list[RawEpisode]:
    return [conformed(raw, index, world, shift) for index, raw in enumerate(raws)]


def _followed(raws: Sequence[RawEpisode], follower: Follower, shift: int) -> Reading:
    raws = _conformed(raws, follower.world, shift)
    return list(zip(raws, follower.follow(raws), strict=True))


def _likely_cause(raws: Sequence[RawEpisode], follower: Follower, shift: int, failed: int) -> str:
    """Another reading, if it fits; a replay must confirm it in the episode that `failed`."""
    world = follower.world
    causes = [
        (numbering.from_one(what), reading)
        for what, reading in _renumbered(_aligned(raws, world, shift), follower, shift)
    ]
    for other in sorted({0, 1, -1} - {shift}, reverse=True):
        cause = f"The actions are off by one row: with --shift {other} (shift={other}), all fit"
        try:
            causes.append((cause, _followed(_aligned(raws, world, other), follower, other)))
        except (Departure, ValueError):
            continue
    confirmed = [one for one in causes if world.model or one[1][failed][1].ended is not None]
    return _likeliest(confirmed, world)[1] or (
        "Is it from another world, or are its actions numbered or its columns ordered otherwise? "
        + _AS_IT_IS
    )


def _renumbered(
    raws: Sequence[RawEpisode], follower: Follower, shift: int
) -> Iterator[tuple[str, Reading]]:
    """The readings from 1 that can happen, by what they renumber."""
    doubted = raws[0].may_count_from_one
    entries = _without_lowest(raws, follower.world) if "states" in doubted else np.zeros(0, bool)
    actions = "actions" in doubted and all((raw.actions >= 1).all() for raw in raws)
    for what, (of_states, of_actions) in numbering.RENUMBERINGS.items():
        if (of_states and not entries.any()) or (of_actions and not actions):
            continue
        less = entries.reshape(raws[0].observations.shape[1:]) if of_states else False
        lowered = [
            raw._replace(
                observations=raw.observations - np.int8(less), actions=raw.actions - of_actions
            )
            for raw in raws
        ]
        try:
            yield what, _followed(lowered, follower, shift)
        except (Departure, ValueError):
            continue


def _without_lowest(raws: Sequence[RawEpisode], world: World) -> Bools:
    """(plain size,) the entries that are choices or coordinates, and never their lowest value."""
    size, first = plain_size(world), raws[0].observations
    if first.dtype.kind not in "iuf" or first[0].size != size:
        return np.zeros(size, bool)
    bounds: list[Any] = []
    for part in parts_of(world):
        box = part.space if isinstance(part.space, spaces.Box) else None
        if choices := part.choices:
            bounds.append([choices[0], choices[0] + choices[1] - 1])
        elif box and np.issubdtype(box.dtype, np.integer) and part.size <= COORDINATES:
            bounds.append([box.low.ravel(), box.high.ravel()])
        else:
            bounds.append(np.full((2, part.size), np.nan))
    low, high = np.hstack(bounds)
    if not (low == 0).any():
        return np.zeros(size, bool)
    seen = np.concatenate([raw.observations for raw in raws]).reshape(-1, size)
    # A flag that is always 1 is just set.
    return np.asarray((low == 0) & (seen.min(axis=0) >= 1) & (seen.max(axis=0) + high > 2))


def _likeliest(readings: Iterable[tuple[str, Reading]], world: World) -> tuple[float, str]:
    """The log-likelihood and the label of the likeliest; of equals the first, and of none ""."""
    scored = ((_log_likelihood(reading, world), label) for label, reading in readings)
    return max(scored, key=lambda one: one[0], default=(-np.inf, ""))


def _log_likelihood(reading: Reading, world: World) -> float:
    if world.model is None:
        return numbering.UNEXPLAINED * sum(found.ended is None for _, found in reading)
    walks = []
    for raw, (states, ended, *_) in reading:
        steps = len(states) - 1
        played_on = not constant(raw.observations[steps:])
        denied = ended is False and raw.ended_within(world.max_steps)
        walks.append(numbering.Walk(states, raw.actions[:steps], played_on or denied))
    return numbering.log_likelihood(world.model, walks)
