"""Reinforcement learning. Each learner is a module with `Settings` and `learn`."""

import importlib
from collections.abc import Callable
from typing import Any

from irl.agents.task import Task
from irl.results import Agent
from irl.rewards import RewardLike, reward_for
from irl.settings import as_json, settings_from
from irl_envs import checks
from irl_envs.making import make_world
from irl_envs.world import WorldLike

AGENTS = {"q-learning": "irl.agents.q_learning"}


def train(
    world: WorldLike,
    reward: RewardLike | None = None,
    *,
    agent: str = "q-learning",
    seed: int = 0,
    discount: float | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
    **settings: Any,
) -> Agent:
    """Train an agent on `reward`, or else on the world's own.

    Args:
        discount: by default the reward's, or else the world's.
        on_progress: called now and then with the share of the training that is done.
        settings: the fields of the learner's `Settings`.
    """
    module = importlib.import_module(AGENTS[checks.one_of("agent", agent, AGENTS)])
    chosen = settings_from(module.Settings, settings)
    world = make_world(world)
    if reward is None and not world.has_reward:
        raise ValueError("this world has no reward of its own; give one to train on")
    named = None if reward is None else reward_for(world.feature_names, reward, world.discount)
    if discount is None:
        discount = world.discount if named is None else named.discount
    task = Task(
        world,
        None if named is None else named.weights,
        checks.number("discount", discount, 0, 1),
        checks.whole("seed", seed, 0),
        on_progress,
    )
    learned = module.learn(task, chosen)
    return Agent(
        policy=learned.policy,
        reward=named,
        world=world.spec,
        history=learned.history,
        settings=as_json(chosen),
        seed=task.seed,
        algorithm=agent,
        discount=task.discount,
    )
