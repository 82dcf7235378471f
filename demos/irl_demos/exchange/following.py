"""Replaying imported play: from a seed, against a table, from each state, or from its start."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from irl_demos.exchange.conforming import check_range
from irl_demos.exchange.likeness import Likeness
from irl_demos.exchange.raw import RawEpisode
from irl_demos.replay import REPEATED_STEPS, RESETS, repeats
from irl_envs import checks
from irl_envs.arrays import Array
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World

FEWEST_RUNS, MOST_RUNS = 8, 30  # that must all depart alike, before chance is ruled out
RETRIES = 1000  # of a single step, likewise
SAMPLED_STARTS, FEW_STARTS = 60, 40
PATIENCE = 5  # by how many the fruitless searches for a start may outnumber the others
QUICK_STEPS = 200  # of the check that a seed is obeyed, where the episode fits anyway


class Departure(Exception):
    episode = 0

    def __init__(self, step: int, message: str, given: bytes = b"") -> None:
        super().__init__(message)
        self.step, self.given = step, given  # the bytes of the world's observation


class Followed(NamedTuple):
    # Up to the world's ending. A missing final state is added where the world leaves no doubt.
    observations: Array
    ended: bool | None = None  # by the world; None if it cannot tell
    seed: int | None = None  # if it replays the episode
    doubt: Departure | None = None  # where every replay from the same start departed


class Follower:
    """Replays episodes in one world, and finds out on the way whether it obeys its seed."""

    def __init__(self, world: World) -> None:
        self.world, self._likeness = world, Likeness(world)
        self.obeys_seed: bool | None = None  # until there is reason to ask
        self._starts = 0  # how many different ones a sample of resets had
        self._patience = PATIENCE

    def follow(self, raws: Sequence[RawEpisode]) -> list[Followed]:
        """Raises a Departure at a step that cannot happen."""
        found, seeds, self._patience = [], _own_seeds(raws), PATIENCE
        for index, raw in enumerate(raws):
            trusted = self.obeys_seed is not False and raw.seed in seeds
            try:
                found.append(self._episode(raw if trusted else raw._replace(seed=None), index))
            except Departure as departure:
                departure.episode = index
                raise
            if trusted and self.obeys_seed is False:  # what fitted so far may have been luck
                return self.follow(raws)
            if doubt := found[-1].doubt:
                doubt.episode = index
        # Rare chance could explain a few of these, but not most.
        doubts = [one.doubt for one in found if one.doubt]
        if 2 * len(doubts) > len(found):
            raise doubts[0]
        return found

    def _episode(self, raw: RawEpisode, index: int) -> Followed:
        world, failure = self.world, None
        if raw.seed is not None:
            try:
                found = self._from_seed(raw)
                exact = np.array_equal(found.observations, raw.observations)
                if (exact and _ends_alike(raw, found)) or self._obeys(raw):
                    return found
            except Departure as departure:
                # Where the env can be placed, the seed may be another program's.
                if not world.placeable and self._repeats(raw, departure.step + 1):
                    failure = Departure(departure.step, f"from seed {raw.seed}, {departure}")
        found = Followed(raw.observations)
        if raw.seed is None and not world.placeable and self._patience:
            found = self._from_start(raw)
            self._patience += 1 if found.doubt or found.ended is not None else -1
        if found.ended is None:
            check_range(raw, index, world)
        if failure:
            raise failure
        if world.model is not None:
            return _in_table(world.model, raw, raw.ended_within(world.max_steps))
        return self._from_states(raw) if world.placeable else found

    def _obeys(self, raw: RawEpisode) -> bool:
        return self.obeys_seed or self._repeats(raw, len(raw.actions), QUICK_STEPS)

    def _repeats(self, raw: RawEpisode, steps: int, budget: int = REPEATED_STEPS) -> bool:
        actions = raw.actions[:steps]
        self.obeys_seed = repeats(self.world, raw.seed or 0, actions, raw.options, budget)
        return self.obeys_seed

    def _from_seed(self, raw: RawEpisode) -> Followed:
        """A recording holds no options for `reset`, so a seed that needs them is not kept."""
        if not raw.options:
            return self._played(raw, self._reset(raw.seed, None))._replace(seed=raw.seed)
        with suppress(Departure, *checks.MALFORMED):  # some envs cannot do without their options
            if _ends_alike(raw, found := self._from_seed(raw._replace(options=None))):
                return found
        return self._played(raw, self._reset(raw.seed, raw.options))

    def _from_states(self, raw: RawEpisode) -> Followed:
        """Each step from its recorded state. One whose outcome varies cannot be checked."""
        env = self.world.env
        env.reset(seed=0)
        try:
            return self._played(raw, raw.observations[0], placing=True)
        except Departure as departure:
            for _ in range(RETRIES):
                env.reset()
                self.world.place(raw.observations[departure.step])
                observation = env.step(int(raw.actions[departure.step]))[0]
                if np.asarray(observation).tobytes() != departure.given:
                    return Followed(raw.observations)
            raise

    def _from_start(self, raw: RawEpisode) -> Followed:
        """From resets that happen to begin as the episode does, if the env has few starts."""
        departures: list[Departure] = []
        for seed in range(RESETS if self._has_few_starts(raw) else 0):
            first = self._reset(seed, raw.options)
            if self._likeness.difference(first, raw.observations[0]) is not None:
                continue
            try:
                found = self._played(raw, first)
            except Departure as departure:
                departures.append(departure)
            else:  # its ending and a missing final state may hang on chance or on hidden state
                same = len(found.observations) == len(raw.observations) and _ends_alike(raw, found)
                return found if same else Followed(raw.observations)
            if len({(one.step, one.given) for one in departures}) > 1:
                return Followed(raw.observations)
            if len(departures) == MOST_RUNS:
                break
        certain = len(departures) >= FEWEST_RUNS
        return Followed(raw.observations, doubt=departures[0] if certain else None)

    def _has_few_starts(self, raw: RawEpisode) -> bool:
        resets = (self._reset(seed, raw.options) for seed in range(SAMPLED_STARTS))
        self._starts = self._starts or len({hash(first.tobytes()) for first in resets})
        return self._starts <= FEW_STARTS

    def _reset(self, seed: int | None, options: Any) -> Array:
        try:
            return np.array(self.world.env.reset(seed=seed, options=options)[0])
        except checks.MALFORMED as error:
            if not options:
                raise
            raise ValueError(
                f"{self.world.name} cannot be reset with the stored options {options} ({error!r}); "
                "--no-check (check=False) takes the episodes as they are"
            ) from None

    def _played(self, raw: RawEpisode, first: Array, placing: bool = False) -> Followed:
        """From an env that has just given `first`; or with each step from the recorded state."""
        world, recorded = self.world, raw.observations
        seen, ended = [first], False
        self._compare(raw, 0, first)
        for step, action in enumerate(raw.actions.tolist()):
            if placing:
                world.place(recorded[step])
            observation, _, ended, *_ = world.env.step(action)
            seen.append(np.array(observation))
            if step + 1 < len(recorded):
                self._compare(raw, step + 1, seen[-1])
            if ended:
                break
        played = np.array(seen)
        typed = played.astype(recorded.dtype)
        if placing:
            typed[: len(recorded)] = recorded[: len(typed)]
        # Otherwise the world's numbers stand, as a later replay must meet them exactly.
        return Followed(typed if placing or np.array_equal(typed, played) else played, bool(ended))

    def _compare(self, raw: RawEpisode, arrival: int, given: Array) -> None:
        stored = raw.observations[arrival]
        if (entry := self._likeness.difference(given, stored)) is not None:
            name = (raw.columns or self.world.observation_names)[entry]
            cause = self.world.action_names[raw.actions[arrival - 1]] if arrival else "the start"
            message = f"{cause} gives {name} {given.flat[entry]:g}, not {stored.flat[entry]:g}"
            raise Departure(max(arrival - 1, 0), message, given.tobytes())


def _own_seeds(raws: Sequence[RawEpisode]) -> set[int]:
    """A seed that episodes with different starts share is that of a whole run."""
    starts: dict[int, set[int]] = {}
    for raw in raws:
        if raw.seed is not None:
            start = 0 if raw.options else hash(raw.observations[0].tobytes())
            starts.setdefault(raw.seed, set()).add(start)
    return {seed for seed, different in starts.items() if len(different) == 1}


def _ends_alike(raw: RawEpisode, found: Followed) -> bool:
    denied = ("truncated", "quit") if found.ended else ("terminated",)
    return len(found.observations) > len(raw.actions) and raw.ending not in denied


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
                return Followed(states)
        if len(arrivals) == 1:
            states = np.append(states, arrivals.astype(states.dtype))
    return Followed(states, bool(model.terminal[states[-1]]))
