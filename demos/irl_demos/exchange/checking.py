"""From play as it was read to episodes that fit their world."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from irl_demos.episode import Episode
from irl_demos.exchange import readings
from irl_demos.exchange.conforming import constant
from irl_demos.exchange.following import Followed, Follower
from irl_demos.exchange.raw import DONE, RawEpisode
from irl_envs import checks
from irl_envs.arrays import Array
from irl_envs.world import World

_tell = logging.getLogger("irl").info


def checked_episodes(
    raws: Sequence[RawEpisode], world: World, shift: int, final_state: bool, check: bool
) -> tuple[Episode, ...]:
    episodes: list[Episode] = []
    open_ended, denied, played_on = [], [], {}
    dropped = unchecked = unseen = 0
    follower = Follower(world)
    reading = (
        readings.replayed(raws, follower, shift)
        if check
        else readings.unchecked(raws, world, shift)
    )
    for index, (raw, found) in enumerate(reading):
        if check and found.ended is None and raw.ending is None and _fades(raw.observations):
            raise ValueError(
                f"{raw.place(index, len(raw.actions))}: its episode ends in rows of zeros. If they "
                "are padding, flag each last step as terminated or truncated; if not, give "
                "--no-check (check=False)"
            )
        if not final_state and not found.ended:
            found = found._replace(observations=found.observations[: len(raw.observations)])
        steps = len(found.observations) - 1
        place, left_out = raw.place(index, steps), len(raw.actions) - steps
        if left_out and found.ended:
            dropped += left_out
            if not constant(raw.observations[steps + 1 :]):
                played_on[place] = left_out
        elif left_out and final_state:
            open_ended.append(place)
            continue
        elif left_out:
            unseen += found.ended is None and raw.ended_within(world.max_steps)
        if raw.ending == "terminated" and found.ended is False:
            denied.append((place, len(raw.actions)))
        unchecked += found.ended is None and world.model is None
        try:
            episodes += [_episode(raw, found, world)] if steps else []
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None

    for place in open_ended[:1]:
        raise ValueError(
            f"{place} has an action, but the state that it led to is missing. Add a row for each "
            "final state, or leave such steps out with --no-final-state (final_state=False)"
        )
    if not episodes:
        raise ValueError("no episode has a whole step: a state, an action and the next state")
    if played_on and (len(raws) == 1 or sum(played_on.values()) > sum(map(len, episodes))):
        raise ValueError(
            f"{world.name} ends an episode at {next(iter(played_on))}, but play goes on. Are the "
            "episodes told apart, as by a column episode? If so, delete the steps after their ends"
        )
    longest = max(map(len, episodes))  # many programs flag a time-out as terminated
    for place in [place for place, steps in denied if steps < longest][:1]:
        raise ValueError(
            f"{place} is flagged as terminated, but {world.name} goes on from there. Was it played "
            "with other options (--set)? If the flag means any kind of ending, name it done"
        )
    if dropped:
        _tell("Left out %s steps that come after the world ended their episodes.", f"{dropped:,}")
    if unseen:
        how = "count as cut short" if world.placeable else "end a step early"
        _tell("%s episodes %s, since the states that ended them are unknown.", f"{unseen:,}", how)
    if follower.obeys_seed is False:
        _tell("%s ignores its seed, so the episodes' seeds were left out.", world.name)
    if unchecked and check:
        _tell(
            "%s cannot replay %s of the episodes, so only their ranges were checked.",
            world.name,
            unchecked,
        )
    return tuple(episodes)


def _fades(observations: Array) -> bool:
    real = observations.dtype.kind == "f"
    return bool(real and observations.any() and not observations[-2:].any())


def _episode(raw: RawEpisode, found: Followed, world: World) -> Episode:
    steps = len(found.observations) - 1
    ending: Any = checks.one_of(
        "ending", raw.ending or "truncated", ("terminated", "truncated", "quit", DONE)
    )
    if found.ended:
        ending = "terminated"
    elif ending in ("terminated", DONE):
        # Where the world can be replayed, an ending cannot move to the step before its own.
        denied = found.ended is False or (steps < len(raw.actions) and world.placeable)
        timed_out = ending == DONE and not raw.ended_within(world.max_steps)
        ending = "truncated" if denied or timed_out else "terminated"
    rewards = None if raw.rewards is None or np.isnan(raw.rewards).all() else raw.rewards[:steps]
    return Episode(found.observations, raw.actions[:steps], ending, rewards, found.seed, raw.player)
