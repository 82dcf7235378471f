"""Whoever can take a seat: a script, a policy or trained agent, or a course agent's folder."""

import copy
import os
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.batch import Batch, EnvBatch
from irl_envs.bomberman.course import CoursePlayer
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.opponents import SCRIPTS, choose_all
from irl_envs.bomberman.state import ACTIONS, GAME, INVALID, SEATS, WAIT
from irl_envs.making import make_world
from irl_envs.rollout import checked_actions

WORLD_ID = "Bomberman-v0"
# Agents belong to the package above this one, which is imported only if one takes a seat.
_LOAD_AGENT, _AS_POLICY = "irl.loading:load", "irl.policies:as_policy"


class Player(Protocol):
    @property
    def remembers(self) -> bool:
        """Whether it may keep something about each copy's current round."""

    def begin(self, copies: int, rng: np.random.Generator) -> None:
        """A run begins, in so many copies of the game and with these random numbers."""

    def choose(self, games: Array, seat: int, copies: Ints) -> Ints:
        """An action, or INVALID, for each game. They may be only some of the `copies`."""


@dataclass(frozen=True)
class ScriptPlayer:
    script: int
    remembers = False

    def begin(self, copies: int, rng: np.random.Generator) -> None:
        """Scripts roll their seat's dice."""

    def choose(self, games: Array, seat: int, copies: Ints) -> Ints:
        actions = np.empty(len(games), np.int64)
        choose_all(games, seat, self.script, actions)
        return actions


class PolicyPlayer:
    """A policy, which is shown the observation that it was trained on, or else `observation`.

    One that defines `attach` is attached to this object. As on the learner's batch, it finds the
    position to be decided in `games` and `seat`, and each copy keeps its row.
    """

    games: Array
    seat: int
    copies: Ints

    def __init__(self, source: Any, observation: str, size: int) -> None:
        options = trained_options(source)
        name = checks.one_of("observation", options.get("observation", observation), OBSERVATIONS)
        if name == "planes" and options.get("size", size) != size:
            raise ValueError(f"this agent sees planes of size {options['size']}, not {size}")
        self._observe = OBSERVATIONS[name]
        world = make_world(WORLD_ID, observation=name, size=size, opponents=0)
        policy = pkgutil.resolve_name(_AS_POLICY)(source, world)
        self.remembers = hasattr(policy, "attach")
        # A copy of its own, since the same policy may be attached to other seats too.
        self._policy = copy.copy(policy) if self.remembers else policy

    @property
    def steps(self) -> Ints:
        return self.games["step"]

    def begin(self, copies: int, rng: np.random.Generator) -> None:
        self.copies = np.arange(copies)
        self._rng: np.random.Generator | None = rng

    def choose(self, games: Array, seat: int, copies: Ints) -> Ints:
        if self.remembers and len(copies) < len(self.copies):
            padded = np.zeros(len(self.copies), GAME)  # finished games, in which nobody lives
            padded["size"], padded["step"], padded["done"] = games["size"][0], 1, True
            padded[copies] = games
            actions = self.choose(padded, seat, self.copies)[copies]
            games[:] = padded[copies]
            return actions
        self.games, self.seat = games, seat
        if self.remembers and self._rng:
            self._policy.attach(self, self._rng)
            self._rng = None
        chosen = self._policy.act(self._observe(games, seat))
        return checked_actions(chosen, len(games), len(ACTIONS))


class Demonstrator:
    """A player as the learner's policy. It waits where the player's action would be invalid."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._batch: Batch | None = None
        if isinstance(player, CoursePlayer):
            self.max_copies = 1

    def attach(self, batch: Batch, rng: np.random.Generator) -> None:
        self._batch = batch
        self._player.begin(len(batch.steps), rng)

    def act(self, observations: Array) -> Ints:
        if self._batch is None:
            raise ValueError("this player looks at the board itself; attach it to a batch first")
        view = seat_of(self._batch)
        actions = self._player.choose(view.games, view.seat, view.copies)
        return np.where(actions == INVALID, WAIT, actions)


def seat_of(batch: Any) -> Any:
    """What has the `games` and `seat` behind the batch that a policy was attached to.

    Call it in `act`: a single env makes its games only when it is reset.
    """
    return batch.envs[0].unwrapped.batch if isinstance(batch, EnvBatch) else batch  # type: ignore[attr-defined]


def trained_options(source: Any) -> dict[str, Any]:
    """The options of the world that a fit or agent carries; empty for a bare policy."""
    world = getattr(source, "world", None) if hasattr(source, "policy") else None
    if world is not None and world.id != WORLD_ID:
        raise ValueError(f"this {type(source).__name__.lower()} plays {world.id}, not {WORLD_ID}")
    return {} if world is None else dict(world.options)


def is_course_folder(entry: Any) -> bool:
    named = isinstance(entry, str | os.PathLike) and entry not in SCRIPTS
    return named and Path(entry, "callbacks.py").is_file()


def listed(opponents: Any) -> list[Any]:
    """One entry per opponent, from a list, text with commas, or a number of rule-based ones."""
    if isinstance(opponents, int):
        return ["rule-based"] * checks.whole("opponents", opponents, 0, SEATS - 1)
    if isinstance(opponents, str):
        opponents = [name.strip() for name in opponents.split(",") if name.strip()]
    elif not isinstance(opponents, list | tuple):
        opponents = [] if opponents is None else [opponents]
    if len(opponents) >= SEATS:
        raise ValueError(f"there is room for {SEATS - 1} opponents, not {len(opponents)}")
    return [_anchored(entry) for entry in opponents]


def _anchored(entry: Any) -> Any:
    """Paths are made absolute, which tells them from names. A file keeps them `portable`."""
    if not isinstance(entry, str | os.PathLike) or entry in SCRIPTS:
        return entry
    return str(Path(entry).resolve() if Path(entry).exists() else entry)


def make_player(entry: Any, observation: str, size: int) -> Player:
    if is_course_folder(entry):
        return CoursePlayer(Path(entry), size)
    if isinstance(entry, str) and entry in SCRIPTS:
        return ScriptPlayer(SCRIPTS[entry])
    if isinstance(entry, str):
        try:
            entry = pkgutil.resolve_name(_LOAD_AGENT)(entry)
        except FileNotFoundError:
            if entry == Path(entry).name:
                checks.one_of("opponent", entry, SCRIPTS)
            raise ValueError(
                f"{entry} is neither an agent nor a folder with callbacks.py. If it lies "
                "elsewhere, name the opponents with --set opponents=PATH,..."
            ) from None
    return PolicyPlayer(entry, observation, size)
