"""Replaying imported play: against a table, from a seed, or from each observed state."""

from typing import Any, NamedTuple

import numpy as np

from irl_demos.exchange.raw import RawEpisode
from irl_envs.arrays import Array
from irl_envs.featuring import TOKEN_BOUND
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World

ROUNDING = 2e-3  # of an entry's range; of 1 where it has none


class Departure(Exception):
    def __init__(self, step: int, message: str) -> None:
        super().__init__(message)
        self.step = step


class Followed(NamedTuple):
    # Up to the world's ending. A missing final state is added where the world leaves no doubt.
    observations: Array
    ended: bool | None  # by the world; None if it cannot tell
    seed: int | None  # if it replays the episode


def follow(world: World, raw: RawEpisode) -> Followed:
    if raw.seed is not None:
        try:
            return _in_env(world, raw, raw.seed)
        except Departure as departure:
            if not world.placeable:  # else the seed may be another program's
                raise Departure(departure.step, f"from seed {raw.seed}, {departure}") from None
    if world.model is not None:
        return _in_table(world.model, raw, raw.ended_within(world.max_steps))
    return _in_env(world, raw, None) if world.placeable else Followed(raw.observations, None, None)


def _in_table(model: TabularMDP, raw: RawEpisode, flagged: bool) -> Followed:
    states = raw.observations
    for end in np.flatnonzero(model.terminal[states])[:1]:
        states = states[: end + 1]
    if len(states) == 1 and model.terminal[states[0]]:
        raise Departure(0, f"no episode begins in state {states[0]}, where episodes end")
    numbers, actions = states.astype(np.int64), raw.actions.astype(np.int64)
    if len(states) > 1:
        allowed = model.allows(numbers[:-1], actions[: len(states) - 1], numbers[1:])
        for step in np.flatnonzero(~allowed)[:1]:
            name = model.action_names[actions[step]]
            raise Departure(
                int(step), f"{name} never leads from state {states[step]} to {states[step + 1]}"
            )
    if len(states) == len(actions) and not model.terminal[states[-1]]:
        pair = numbers[-1] * model.n_actions + actions[-1]
        arrivals = np.unique(model.transitions[[pair]].nonzero()[1])
        if flagged and model.terminal[arrivals].any():
            arrivals = arrivals[model.terminal[arrivals]]
            if len(arrivals) > 1:
                return Followed(states, None, None)
        if len(arrivals) == 1:
            states = np.append(states, arrivals.astype(states.dtype))
    return Followed(states, bool(model.terminal[states[-1]]), None)


def _in_env(world: World, raw: RawEpisode, seed: int | None) -> Followed:
    """Without a seed, each step starts from the recorded observation."""
    env, recorded = world.env, raw.observations
    seen, ended = [np.array(env.reset(seed=seed)[0])], False
    for step, action in enumerate(raw.actions.tolist()):
        if seed is None:
            world.place(recorded[step])
        observation, _, ended, *_ = env.step(action)
        seen.append(np.array(observation))
        if ended:
            break
    if seed is None:
        seen[0] = recorded[0]
    played = np.array(seen)
    known = min(len(played), len(recorded))
    gaps = np.abs(played[:known].astype(float) - recorded[:known]).reshape(known, -1)
    for arrival, entry in np.argwhere(gaps > _tolerance(env.observation_space))[:1].tolist():
        name = (raw.columns or world.observation_names)[entry]
        gave, found = (np.ravel(source[arrival])[entry] for source in (played, recorded))
        cause = world.action_names[raw.actions[arrival - 1]] if arrival else "the start"
        raise Departure(max(arrival - 1, 0), f"{cause} gives {name} {gave:g}, not {found:g}")
    played = played.astype(recorded.dtype)
    if seed is None:  # with a seed the world's numbers stand, as a replay must meet them exactly
        played[:known] = recorded[:known]
    return Followed(played, bool(ended), seed)


def _tolerance(space: Any) -> Any:
    if not np.issubdtype(space.dtype, np.floating):
        return 0
    ranges = np.ravel(space.high).astype(np.float64) - np.ravel(space.low)
    return ROUNDING * np.where(ranges < TOKEN_BOUND, ranges, 1)
