"""Optimal values and actions in a tabular model.

V(s) = max_a r(s, a) + γ Σ_s′ P(s′ | s, a) V(s′),    V = 0 in terminal states
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from irl.planning.kernels import HARD
from irl.planning.sweeps import ROUNDING, Sweeper
from irl.planning.ties import heading_for_an_ending
from irl.policies import TablePolicy
from irl.rewards import RewardLike, reward_for, rewarded
from irl_envs import checks
from irl_envs.arrays import Bools, Floats, Ints
from irl_envs.making import make_world
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import WorldLike

TOLERANCE = 1e-9
MAX_HORIZON = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    values: Floats  # (S,)
    actions: Ints  # (S,)
    advantages: Floats  # (S, A) each action's value less the state's
    optimal: Bools  # (S, A) the best actions; of equally good ones, those that head for an ending

    def __repr__(self) -> str:
        return "Plan(states={}, actions={})".format(*self.optimal.shape)

    @property
    def q(self) -> Floats:
        return self.values[:, None] + self.advantages

    @property
    def policy(self) -> TablePolicy:
        return TablePolicy(self.actions, self.values)

    def act(self, observations: Any) -> Ints:
        return self.policy.act(observations)


def solve(
    world: WorldLike,
    reward: RewardLike | None = None,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    tolerance: float = TOLERANCE,
) -> Plan:
    """Plan in a TabularMDP, or in a world that has one, for `reward` or else its own reward.

    Args:
        discount: by default the reward's, or else the world's.
        horizon: plan the first of this many steps, and not for ever.
        tolerance: the error allowed in a value, as a share of the largest value or less.
    """
    problem = planning_problem(world, reward, discount, horizon)
    return plan(*problem, checks.positive("tolerance", tolerance))


def planning_problem(
    world: WorldLike, reward: RewardLike | None, discount: float | None, horizon: int | None
) -> tuple[TabularMDP, Floats | None, int | None]:
    """The model at the discount that applies, the weights and the horizon, all checked."""
    if getattr(reward, "features", None):
        world = rewarded(make_world(world), reward)[0]
    model = world if isinstance(world, TabularMDP) else make_world(world).require_model("planning")
    weights = None
    if reward is not None:
        reward = reward_for(model.feature_names, reward, model.discount)
        weights, discount = reward.weights, reward.discount if discount is None else discount
    return (
        model if discount is None or discount == model.discount else model.discounted(discount),
        weights,
        None if horizon is None else checks.whole("horizon", horizon, 1, MAX_HORIZON),
    )


def finite_discount(model: TabularMDP, discount: float) -> TabularMDP:
    """The model at this discount or just below 1, so that play without end has a value too."""
    return model.discounted(min(discount, 1 - 1e-7))


def plan(
    model: TabularMDP,
    weights: Floats | None,
    horizon: int | None = None,
    tolerance: float = TOLERANCE,
    on_round: Callable[[Floats], None] | None = None,
) -> Plan:
    sweeper, rewards = Sweeper.of(model, HARD), model.action_rewards(weights)
    if horizon is None:
        values = settled_values(sweeper, rewards, tolerance, on_round)
    else:
        values = np.zeros(model.n_states)
        for _ in range(horizon - 1):
            values = sweeper.step(rewards, values)
    advantages = np.zeros_like(rewards)
    values = sweeper.step(rewards, values, advantages)
    largest = float(np.abs(values).max())
    best = advantages >= -2 * max(tolerance * sweeper.scale(values, largest), ROUNDING * largest)
    ends = np.count_nonzero(model.terminal)
    if ends and np.count_nonzero(best) > len(best) + ends * (model.n_actions - 1):
        best = heading_for_an_ending(sweeper.table, best)
    return Plan(values, best.argmax(axis=1), advantages, best)


def settled_values(
    sweeper: Sweeper,
    rewards: Floats,
    tolerance: float = TOLERANCE,
    on_round: Callable[[Floats], None] | None = None,
) -> Floats:
    # Without a discount nothing bounds the rounds, so a limit is what shows divergence.
    rounds = int(100 / (1 - sweeper.discount or 0.02))
    values = sweeper.settle(rewards, tolerance, rounds, on_round=on_round)
    if values is None:
        raise ValueError(
            f"at discount {sweeper.discount} the values do not settle: some play can go on gaining "
            "or losing without end. Use a lower discount"
        )
    return values
