"""From play as it was read to episodes that fit their world."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from irl_demos.episode import Episode
from irl_demos.exchange.conforming import conformed, constant
from irl_demos.exchange.following import Departure, Followed, follow
from irl_demos.exchange.raw import DONE, RawEpisode
from irl_envs import checks
from irl_envs.world import World

_tell = logging.getLogger("irl").info


def checked_episodes(
    raws: Sequence[RawEpisode], world: World, shift: int, final_state: bool, check: bool
) -> tuple[Episode, ...]:
    episodes, dropped, unchecked, open_ended = [], 0, 0, []
    played_on: dict[str, int] = {}
    for index, raw in enumerate(raws):
        raw = conformed(raw, index, world, shift, check)
        try:
            found = follow(world, raw) if check else Followed(raw.observations, None, raw.seed)
        except Departure as departure:
            cause = _likely_cause(raws, world, shift)
            place = raw.place(index, departure.step)
            raise ValueError(
                f"{place} cannot happen in {world.name}: {departure}. {cause}"
            ) from None
        steps = len(found.observations) - 1
        if steps < len(raw.actions) and not found.ended:
            needed = found.ended is None and raw.ended_within(world.max_steps)
            if needed or final_state:
                open_ended.append((raw.place(index, steps), needed))
                continue
            raw = raw._replace(ending="quit" if raw.ending == "quit" else None)
        elif steps < len(raw.actions):
            dropped += len(raw.actions) - steps
            if not constant(raw.observations[steps + 1 :]):
                played_on[raw.place(index, steps)] = len(raw.actions) - steps
        unchecked += found.ended is None
        try:
            episodes.append(_episode(raw, found, world))
        except ValueError as error:
            raise ValueError(f"{raw.place(index, steps)}: {error}") from None
    for place, needed in open_ended[:1]:
        raise ValueError(
            f"{place} has an action, but the state that it led to is missing. Add a row for each "
            "final state, or "
            + (
                "the column next_state: this step ends its episode, so it cannot be left out"
                if needed
                else "leave such steps out with --no-final-state (final_state=False)"
            )
        )
    if played_on and (len(raws) == 1 or sum(played_on.values()) > sum(map(len, episodes))):
        raise ValueError(
            f"{world.name} ends an episode at {next(iter(played_on))}, but play goes on. Are the "
            "episodes told apart, as by a column episode? If so, delete the steps after their ends"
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


def _likely_cause(raws: Sequence[RawEpisode], world: World, shift: int) -> str:
    for other in sorted({0, 1, -1} - {shift}, reverse=True):
        try:
            for index, raw in enumerate(raws):
                follow(world, conformed(raw, index, world, other, True))
        except (Departure, ValueError):
            continue
        return f"The actions are off by one row: with --shift {other} (shift={other}), all fit"
    return (
        "Is it from another world, or are its actions numbered or its columns ordered otherwise? "
        "--no-check (check=False) takes it as it is"
    )
