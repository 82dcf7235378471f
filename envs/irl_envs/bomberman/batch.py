"""An arena as a learner in the first seat meets it: observations, rewards and endings."""

from collections.abc import Callable

import numpy as np

from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Step
from irl_envs.bomberman.arena import Arena, outcomes
from irl_envs.bomberman.boards import imagine
from irl_envs.bomberman.observations import Observation
from irl_envs.bomberman.opponents import advance
from irl_envs.bomberman.records import new_record
from irl_envs.bomberman.report import FEATURES, add_features, prepare_features
from irl_envs.bomberman.rules import can_score, is_decided
from irl_envs.bomberman.state import GAME, NOWHERE, SCRATCH
from irl_envs.jit import kernel


class BombermanBatch:
    """The learner's death ends its episode. That step also counts all that its bomb earns later."""

    seat = 0

    def __init__(
        self, arena: Arena, observation: Observation, weights: Floats, max_steps: int
    ) -> None:
        self.arena, self.games, self.copies = arena, arena.games, arena.copies
        self.steps: Ints = np.zeros(len(self.games), np.int64)
        self._observe, self._weights, self._max_steps = observation, weights, max_steps
        self._observations = observation(self.games, self.seat)
        self._features: Floats = np.zeros((len(self.games), len(FEATURES)))
        _play(self.games[:0], True, self._features)  # compiles now, not during a real-time round

    def reset(self, which: Bools) -> Array:
        copies = which.nonzero()[0]
        if len(copies):
            self.arena.deal(copies)
            self.steps[copies] = 0
            self._observations[copies] = self._observe(self.games.take(copies), self.seat)
        return self._observations.copy()

    def step(self, actions: Ints) -> Step:
        games, count, scripted = self.games, len(self.games), not self.arena.guests
        self._features = features = np.zeros((count, len(FEATURES)))
        games["action"][:, self.seat] = actions
        self.arena.ask_guests(games, self.copies)

        def play(part: slice) -> int:
            unsettled = _play(games[part], scripted, features[part])
            self._observations[part] = self._observe(games[part], self.seat)
            return unsettled

        if sum(self.arena.share(play, count)):
            self._settle(features)
        ending = _conclude(games, features, self._weights, self.steps, self._max_steps)
        return Step(self._observations.copy(), *ending)

    def features(self) -> Floats:
        return self._features

    def situations(self) -> Array:
        return self.games.copy()

    def resume(self, situations: Array, seeds: Ints) -> Array:
        """Go on from these games, with all that the learner cannot know drawn anew."""
        self.games[:], self.steps[:] = situations, situations["step"]
        _imagine_all(self.games, seeds)
        self._observations = self._observe(self.games, self.seat)
        return self._observations.copy()

    def _settle(self, features: Floats) -> None:
        """Play on, asking the guests, where the learner is dead and its bomb is not yet spent."""
        copies = np.flatnonzero(self.games["cell"][:, self.seat] == NOWHERE)
        games, later = self.games.take(copies), features[copies]
        self.arena.ask_guests(games, copies)
        while _play(games, False, later):
            self.arena.ask_guests(games, copies)
        self.games[copies], features[copies] = games, later


class Scorer:
    """Plays out the rounds in which the learner has died, since only then is the winner known."""

    def __init__(self, batch: Callable[[], BombermanBatch]) -> None:
        self._batch = batch
        self._waiting: list[tuple[Ints, Ints, Array]] = []  # episodes, copies, games
        self._count = 0
        self._episodes: list[Ints] = []
        self._outcomes: list[dict[str, Array]] = []

    def note(self, episodes: Ints, ended: Bools) -> None:
        copies = ended.nonzero()[0]
        if not len(copies):
            return
        arena = self._batch().arena
        self._waiting.append((episodes[copies], copies, arena.games.take(copies)))
        self._count += len(copies)
        # Many rounds at once are faster, but a guest that remembers cannot come back to a round.
        if self._count >= len(ended) or any(guest.remembers for guest in arena.guests.values()):
            self._play_out()

    def measures(self) -> dict[str, Array]:
        if self._waiting:
            self._play_out()
        order, first = np.concatenate(self._episodes).argsort(), self._outcomes[0]
        alone = first["score"].shape[1] == 1
        return {
            name: np.concatenate([part[name][:, 0] for part in self._outcomes])[order].astype(float)
            for name in first
            if not (alone and name == "win_rate")
        }

    def _play_out(self) -> None:
        episodes, copies, games = zip(*self._waiting, strict=True)
        finished = np.concatenate(games, dtype=GAME)
        finished["done"] |= finished["cell"][:, 0] != NOWHERE  # a wrapper's time limit ended these
        self._batch().arena.play(finished, np.concatenate(copies))
        self._episodes += episodes
        self._outcomes.append(outcomes(finished))
        self._waiting, self._count = [], 0


@kernel
def _imagine_all(games: Array, seeds: Ints) -> None:
    scratch = new_record(SCRATCH)
    for copy in range(len(games)):
        imagine(games[copy], scratch, seeds[copy])


@kernel
def _play(games: Array, settle: bool, features: Floats) -> int:
    """Play a step, and with `settle` go on while a dead learner can score. Returns where it can."""
    scratch, unsettled = new_record(SCRATCH), 0
    for copy in range(len(games)):
        game, seat = games[copy], 0
        playing = can_score(game, seat)
        while playing:
            if game.cell[seat] != NOWHERE:
                prepare_features(game, scratch, seat)
            advance(game, scratch)
            add_features(game, seat, features[copy])
            lingers = game.cell[seat] == NOWHERE and can_score(game, seat)
            playing = lingers and settle
            unsettled += lingers and not settle
    return unsettled


@kernel
def _conclude(
    games: Array, features: Floats, weights: Floats, steps: Ints, max_steps: int
) -> tuple[Floats, Bools, Bools]:
    count = len(games)
    rewards, terminated = np.empty(count), np.empty(count, np.bool_)
    truncated = np.empty(count, np.bool_)
    for copy in range(count):
        game, reward = games[copy], 0.0
        for feature in range(len(weights)):
            reward += features[copy, feature] * weights[feature]
        steps[copy] += 1
        rewards[copy] = reward
        terminated[copy] = game.cell[0] == NOWHERE or (game.done and is_decided(game))
        truncated[copy] = (game.done or steps[copy] >= max_steps) and not terminated[copy]
    return rewards, terminated, truncated
