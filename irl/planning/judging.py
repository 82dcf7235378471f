"""Exact measures of a policy or a reward, in a world that has a table."""

from typing import Any

import numpy as np

from irl.planning import plan, settled_values
from irl.planning.kernels import HARD
from irl.planning.sweeps import Sweeper, table_of
from irl.policies import as_policy
from irl.rewards import RewardLike, reward_for, rewarded
from irl_envs.arrays import Floats, Ints
from irl_envs.making import make_world
from irl_envs.rollout import checked_actions
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World, WorldLike


def policy_values(model: TabularMDP, actions: Ints, rewards: Floats) -> Floats:
    """(S,) the value under `rewards` (S, A) of always taking `actions` (S,)."""
    rows = np.arange(model.n_states) * model.n_actions + actions
    sweeper = Sweeper(table_of(model.transitions[rows], model), model.discount, HARD)
    return settled_values(sweeper, rewards.reshape(-1, 1)[rows])


def share_of_optimal(model: TabularMDP, actions: Ints, weights: Floats | None) -> float:
    """The value at the starts of `actions` (S,), where random play has 0 and optimal play 1."""
    rewards = model.action_rewards(weights)
    best, random = (
        model.start @ plan(model, weights).values,
        model.start @ _random_values(model, rewards),
    )
    if best - random <= 1e-6 * abs(best):
        return 1.0
    return float((model.start @ policy_values(model, actions, rewards) - random) / (best - random))


def _random_values(model: TabularMDP, rewards: Floats) -> Floats:
    """(S,) the values of the uniform policy."""
    indptr, successors, chances, terminal = table_of(model.transitions, model)
    uniform = (indptr[:: model.n_actions].copy(), successors, chances / model.n_actions, terminal)
    sweeper = Sweeper(uniform, model.discount, HARD)
    return settled_values(sweeper, rewards.mean(axis=1, keepdims=True), 1e-12)


def regret(policy: Any, world: WorldLike, reward: RewardLike | None = None) -> float:
    """The discounted return that a deterministic policy loses against the best, from the starts.

    It is measured by `reward`, or else by the world's own.
    """
    world = _with_features(world, reward)
    model = world.require_model("regret")
    weights, actor = _weights(model, reward), as_policy(policy, world)
    if hasattr(actor, "attach"):
        raise ValueError("regret needs a policy that always acts alike; use evaluate for this one")
    states = np.arange(model.n_states)
    actions = checked_actions(actor.act(states), len(states), model.n_actions)
    earned = policy_values(model, actions, model.action_rewards(weights))
    return max(0.0, float(model.start @ (plan(model, weights).values - earned)))


def reward_distance(first: RewardLike | None, second: RewardLike | None, world: WorldLike) -> float:
    """A STARC distance (Skalse et al., 2024) between two rewards; None is the world's own.

    Each reward is replaced by its advantages under the uniform policy, in the states that can be
    reached, which removes shaping; these are scaled to length 1. Half the Euclidean distance is 0
    if both rank all policies alike, and 1 if they rank them in opposite orders.
    """
    model = _with_features(world, first, second).require_model("a distance between rewards")
    matrix, actions = model.transitions, model.n_actions

    def standard(reward: RewardLike | None) -> Floats:
        rewards = model.action_rewards(_weights(model, reward))
        values = _random_values(model, rewards)
        q = (rewards + model.discount * (matrix @ values).reshape(-1, actions))[
            model.reachable & ~model.terminal
        ]
        advantages = q - q.mean(axis=1, keepdims=True)
        length = np.linalg.norm(advantages)
        # A reward that favours nothing must not have its rounding error scaled up.
        return np.asarray(advantages / length if length > 1e-9 * np.linalg.norm(q) else 0 * q)

    return float(np.linalg.norm(standard(first) - standard(second)) / 2)


def _with_features(world: WorldLike, *rewards: RewardLike | None) -> World:
    given = [reward for reward in rewards if reward is not None]
    return rewarded(make_world(world), given[0])[0] if given else make_world(world)


def _weights(model: TabularMDP, reward: RewardLike | None) -> Floats | None:
    return (
        None if reward is None else reward_for(model.feature_names, reward, model.discount).weights
    )
