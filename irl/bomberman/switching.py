"""A coin model and a crate model as one agent, switched by a rule or by a learned table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np

from irl.agents import train
from irl.policies import StorablePolicy, TablePolicy, restored_part, stored_part
from irl.results import Agent
from irl_envs import checks
from irl_envs.adapters import BatchedEnv
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Batch, Step
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.players import WORLD_ID, trained_options
from irl_envs.bomberman.report import INPUTS
from irl_envs.making import make_world
from irl_envs.world import World, WorldLike

VIEWS = ("report", "coin-table", "crate-table")  # all that follow from the report's 21 bits
COINS, CRATES = 0, 1
_CUES = [INPUTS.index(name) for name in ("coin_reachable", "threatened", "target_adjacent")]
SITUATIONS = 2 ** len(_CUES)
# The coin model plays while a coin can be reached and no bomb threatens.
RULE = np.where(np.arange(SITUATIONS) % 4 == 1, COINS, CRATES)


def switched(
    coins: Agent,
    crates: Agent,
    *,
    learn: bool = False,
    world: WorldLike | None = None,
    seed: int = 0,
    steps: int = 1_000_000,
) -> Agent:
    """One agent from two. With `learn`, Q-learning finds the switch that earns most in `world`.

    By default that is the score in classic against three rule-based opponents.
    """
    views = [trained_options(agent).get("observation") for agent in (coins, crates)]
    policy = SwitchPolicy(
        [coins.policy, crates.policy],
        [checks.one_of("observation for a switch", view, VIEWS) for view in views],
        RULE,
    )
    if world is None:
        world = make_world(WORLD_ID, rules=trained_options(crates)["rules"])
    world = make_world(make_world(world), observation="report")
    history: dict[str, Floats] = crates.history
    if learn:
        chooser = train(ChoiceEnv(world, policy), agent="q-learning", seed=seed, steps=steps)
        assert isinstance(chooser.policy, TablePolicy)
        policy.choices, history = chooser.policy.actions, chooser.history
    how = "a learned table" if learn else "rule"
    name = f"{coins.algorithm} and {crates.algorithm}, switched by {how}"
    return replace(crates, policy=policy, world=world.spec, history=history, algorithm=name)


def situations(observations: Array) -> Ints:
    return np.asarray(observations[:, _CUES].astype(np.int64) @ 2 ** np.arange(len(_CUES)))


class SwitchPolicy:
    """Shows each model its own view of the `report` observation."""

    kind: ClassVar[str] = "switch"

    def __init__(
        self, models: Sequence[StorablePolicy], views: Sequence[str], choices: Ints
    ) -> None:
        self.models, self.views = tuple(models), tuple(views)
        self.choices = choices  # the model for each of the SITUATIONS

    def __repr__(self) -> str:
        return f"SwitchPolicy({', '.join(map(repr, self.models))})"

    def act(self, observations: Any) -> Ints:
        bits = np.asarray(observations)
        if bits.shape[1:] != (len(INPUTS),):
            raise ValueError(f"a switch takes a batch of {len(INPUTS)} bits, not {bits.shape}")
        return self.follow(bits, self.choices[situations(bits)])

    def follow(self, observations: Array, choices: Ints) -> Ints:
        advice = [
            model.act(OBSERVATIONS[view].to_state(observations))
            for model, view in zip(self.models, self.views, strict=True)
        ]
        return np.asarray(np.choose(choices, advice))

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"choices": self.choices, "views": np.array([*map(VIEWS.index, self.views)])}
        for index, model in enumerate(self.models):
            arrays |= stored_part(str(index), model)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        views = [VIEWS[index] for index in arrays["views"]]
        models = [restored_part(str(index), arrays) for index in range(len(views))]
        choices = arrays["choices"]
        if choices.shape != (SITUATIONS,) or not np.isin(choices, range(len(models))).all():
            raise ValueError("its switch does not choose one of its models in each situation")
        return cls(models, views, choices.astype(np.int64))


class ChoiceEnv(BatchedEnv):
    """The game as a switch meets it: it sees a situation, and its action is a model."""

    def __init__(self, world: World, switch: SwitchPolicy) -> None:
        self._world, self._switch = world, switch
        self.max_steps, self.discount = world.max_steps, world.discount
        self.observation_space = gymnasium.spaces.Discrete(SITUATIONS)
        self.action_space = gymnasium.spaces.Discrete(len(switch.models))

    def make_batch(self, copies: int, seed: int, weights: Floats | None, max_steps: int) -> Batch:
        return _Choices(self._world.batch(copies, seed, weights), self._switch)


class _Choices:
    def __init__(self, batch: Batch, switch: SwitchPolicy) -> None:
        self._batch, self._switch = batch, switch
        self.steps, self.features = batch.steps, batch.features

    def reset(self, which: Bools) -> Array:
        self._seen = self._batch.reset(which)
        return situations(self._seen)

    def step(self, actions: Ints) -> Step:
        step = self._batch.step(self._switch.follow(self._seen, actions))
        self._seen = step.observations
        return step._replace(observations=situations(self._seen))
