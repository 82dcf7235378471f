"""Aids that change what a learner experiences, and so work with every learner alike."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from irl.networks import count_inputs
from irl_envs import checks
from irl_envs.arrays import Array, Floats
from irl_envs.batch import Batch
from irl_envs.copies import own_batch
from irl_envs.making import make_world
from irl_envs.rollout import Policy, Tick, rollout
from irl_envs.world import World, WorldLike

EMBEDDING, CURIOSITY_RATE = 32, 0.5


class Lesson(NamedTuple):
    world: World
    steps: int


class Aids:
    """A curriculum, then the world's symmetries, then a curiosity bonus; each only if asked for."""

    def __init__(
        self,
        world: World,
        weights: Floats | None,
        seed: int,
        curriculum: Sequence[tuple[WorldLike, int]] = (),
        symmetries: bool = False,
        curiosity: float = 0.0,
    ) -> None:
        self._world, self._weights = world, weights
        self._lessons = _lessons(curriculum, world)
        if symmetries not in (True, False):
            raise ValueError(f"symmetries must be true or false, not {symmetries!r}")
        self._mirrors = _mirrors(world, weights) if symmetries else []
        self._bonus = checks.number("curiosity", curiosity, 0)
        self._curiosity = Curiosity(world, seed) if self._bonus else None
        self.images = len(self._mirrors) or 1  # of each step that is played
        self.used = bool(self._lessons or self._mirrors or self._bonus)
        self.settings = {
            "curriculum": [[lesson.world.setting, lesson.steps] for lesson in self._lessons],
            "symmetries": bool(symmetries),
            "curiosity": self._bonus,
        }

    def ticks(self, batch: Batch, policy: Policy, seed: int) -> Iterator[Tick]:
        """In place of a rollout without end. Each tick is `images` times as wide as the batch."""
        for tick in self._played(batch, policy, seed):
            if self._mirrors:
                tick = _mirrored(tick, self._mirrors)
            if self._curiosity:
                tick = tick._replace(rewards=tick.rewards + self._bonus * self._curiosity(tick))
            yield tick

    def _played(self, batch: Batch, policy: Policy, seed: int) -> Iterator[Tick]:
        copies, actions = len(batch.steps), self._world.n_actions
        while self._lessons:
            (world, steps), seed = self._lessons.pop(0), seed + 1
            own = own_batch(world, copies, seed, self._weights)
            if len(own.steps) != copies:
                raise ValueError(f"{world.name} of the curriculum cannot run {copies} copies")
            ticks = rollout(own, policy, actions, seed)
            yield from islice(ticks, (steps - 1) // copies)
            last = next(ticks)
            yield last._replace(truncated=~last.terminated)
        yield from rollout(batch, policy, actions, seed)


class Curiosity:
    """How badly a model that is still learning predicts the next observation (Pathak et al., 2017).

    It predicts fixed random features of it, linearly. The error is 1 at first, and falls towards 0.
    """

    def __init__(self, world: World, seed: int) -> None:
        space, rng = world.env.observation_space, np.random.default_rng([seed, 5])
        self._numbered = not space.shape
        self._projection = rng.normal(size=(count_inputs(space), EMBEDDING))
        self._phases = rng.uniform(0, 2 * np.pi, EMBEDDING)
        self._models = np.zeros((world.n_actions, EMBEDDING, EMBEDDING))

    def __call__(self, tick: Tick) -> Floats:
        before, errors = self._embed(tick.observations), self._embed(tick.next_observations)
        for action, model in enumerate(self._models):
            rows = np.flatnonzero(tick.actions == action)
            errors[rows] -= before[rows] @ model
            model += CURIOSITY_RATE / max(len(rows), 1) * before[rows].T @ errors[rows]
        return np.asarray((errors**2).sum(axis=1))

    def _embed(self, observations: Array) -> Floats:
        if self._numbered:
            angles = self._projection[observations]
        else:
            angles = observations.reshape(len(observations), -1) @ self._projection
        waves = np.cos(angles + self._phases)
        return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))


def _lessons(curriculum: Any, final: World) -> list[Lesson]:
    sequence = (list, tuple)
    if not isinstance(curriculum, sequence) or not all(
        isinstance(entry, sequence) and len(entry) == 2 for entry in curriculum
    ):
        raise ValueError(f"a curriculum is a list of (world, steps), not {curriculum!r}")
    lessons = [Lesson(make_world(world), checks.whole("steps", n)) for world, n in curriculum]
    for world, _ in lessons:
        own, needed = (
            (one.env.observation_space, one.n_actions, one.feature_names) for one in (world, final)
        )
        if own != needed:
            raise ValueError(
                "the worlds of a curriculum need the same observations, actions and features, but "
                f"one has {own[0]} and {own[1]} actions, and the last {needed[0]} and {needed[1]}"
            )
    return lessons


def _mirrors(world: World, weights: Floats | None) -> Any:
    """Pairs of functions that turn observations and actions, from the env's `symmetries`."""
    if not (world.batched and (symmetries := world.hook("symmetries"))):
        raise ValueError(f"{world.name} states no symmetries")
    return symmetries(weights)


def _mirrored(tick: Tick, mirrors: Any) -> Tick:
    images = [
        tick._replace(
            observations=turn(tick.observations),
            actions=turn_actions(tick.actions),
            next_observations=turn(tick.next_observations),
        )
        for turn, turn_actions in mirrors
    ]
    return Tick(*map(np.concatenate, zip(*images, strict=True)))
