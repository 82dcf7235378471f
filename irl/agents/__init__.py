"""Reinforcement learning. Each learner is a module with `Settings`, `learn` and `Responder`."""

import importlib
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from irl.actors import blocks_of
from irl.agents.aids import Aids
from irl.agents.task import Learned, Task
from irl.catalogue import AGENTS
from irl.convergence import ConvergenceWarning
from irl.planning import finite_discount
from irl.planning.judging import share_of_optimal
from irl.results import Agent, attainable
from irl.rewards import Reward, RewardLike, rewarded
from irl.settings import as_json, settings_from
from irl_demos import store
from irl_demos.files import PathLike, claiming
from irl_envs import checks
from irl_envs.featuring import fingerprint
from irl_envs.making import make_world
from irl_envs.world import World, WorldLike

NEARLY_OPTIMAL = 0.95


def default_agent(world: World) -> str:
    if blocks_of(world).width:
        return "ppo"
    numbered = isinstance(world.env.observation_space, gymnasium.spaces.Discrete)
    return "q-learning" if numbered else "dqn"


def learner(agent: str) -> ModuleType:
    return importlib.import_module(AGENTS[checks.one_of("agent", agent, AGENTS)])


def train(
    world: WorldLike,
    reward: RewardLike | None = None,
    *,
    agent: str | None = None,
    seed: int = 0,
    discount: float | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
    path: PathLike | None = None,
    force: bool = False,
    curriculum: Sequence[tuple[WorldLike, int]] = (),
    symmetries: bool = False,
    curiosity: float = 0.0,
    **settings: Any,
) -> Agent:
    """Train an agent on `reward`, or else on the world's own.

    Args:
        agent: by default "q-learning" where states are numbered, "ppo" on Bomberman's `rich`
            observation, and else "dqn".
        discount: by default the reward's, or else the world's.
        on_progress: called now and then with the share of the training that is done.
        path: where to save the agent. Until then, DQN and PPO keep their state beside it, and
            after an interruption the same call goes on from there.
        force: replace what is at `path`.
        curriculum: other worlds to begin in, and for how many of the steps.
        symmetries: learn each step in all of the world's mirror images.
        curiosity: the reward for a step whose outcome is a complete surprise. A run with any of
            these three keeps no checkpoint.
        settings: the fields of the learner's `Settings`. Unless they give `steps`, it trains
            until it stops improving.

    Returns:
        An Agent, whose `message` says why the training stopped.

    Warns:
        ConvergenceWarning: if the learner was still improving at its limit, or if the world's
            transition table shows that it fell short of the optimal policy.
    """
    checkpoint = None if path is None else Path(f"{path}.checkpoint")
    world, named = make_world(world), None
    if reward is not None:
        world, named = rewarded(world, reward)
    agent = default_agent(world) if agent is None else agent
    chosen = settings_from(learner(agent).Settings, settings)
    if reward is None and not world.has_reward:
        raise ValueError("this world has no reward of its own; give one to train on")
    if discount is None:
        discount = world.discount if named is None else named.discount
    task = Task(
        world,
        None if named is None else named.weights,
        checks.number("discount", discount, 0, 1),
        checks.whole("seed", seed, 0),
        on_progress,
        checkpoint,
        fingerprint(world) if checkpoint else None,
    )
    aids = Aids(world, task.weights, task.seed, curriculum, symmetries, curiosity)
    if aids.used:
        task = task._replace(aids=aids, checkpoint=None)
    with nullcontext() if path is None else claiming(path, force):
        trained = _trained(agent, task, chosen, named)
        if path is not None:
            trained.save(path, force=force)
        if checkpoint and store.kind_of(checkpoint) == "checkpoint":
            checkpoint.unlink()
    return trained


def _trained(agent: str, task: Task, chosen: Any, named: Reward | None) -> Agent:
    world, learned = task.world, learner(agent).learn(task, chosen)
    if chosen.steps is None and learned.converged and not learned.planned:
        learned = _held_to_the_planner(learned, task)
    if not learned.converged:
        warnings.warn(f"{agent} did not converge: {learned.message}", ConvergenceWarning, 3)
    return Agent(
        policy=learned.policy,
        reward=named,
        world=world.spec,
        history=learned.history,
        settings=as_json(chosen) | (task.aids.settings if task.aids else {}),
        seed=task.seed,
        attainable=None if named is None else attainable(world),
        algorithm=agent,
        converged=learned.converged,
        message=learned.message,
        discount=task.discount,
    )


def _held_to_the_planner(learned: Learned, task: Task) -> Learned:
    """A flat learning curve can also mean that nothing was found, which a table reveals."""
    if task.world.model is None:
        return learned
    model = finite_discount(task.world.model, task.discount)
    share = share_of_optimal(model, learned.policy.act(np.arange(model.n_states)), task.weights)
    if share >= NEARLY_OPTIMAL:
        return learned
    shortfall = f", at {share:.0%} of the way from random to optimal play; the default agent plans"
    return learned._replace(converged=False, message=learned.message + shortfall)
