"""Optimal values and actions in a tabular model.

    V(s) = max_a r(s, a) + γ Σ_s′ P(s′ | s, a) V(s′),    V = 0 in terminal states

Value iteration runs in place, sweeping the states forwards and backwards in turn. Each sweep is a
γ-contraction, so after one that moves no value by more than d, none is off by over dγ / (1 − γ).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irl.policies import TablePolicy
from irl.rewards import RewardLike, reward_for
from irl_envs.arrays import Bools, Floats, Ints
from irl_envs.jit import kernel
from irl_envs.making import make_world
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import WorldLike

TOLERANCE = 1e-11  # the error allowed in a value, as a share of the largest reward or value
TIE = 4 * TOLERANCE  # actions this close count as equally good
MAX_SWEEPS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    values: Floats  # (S,)
    actions: Ints  # (S,)
    q: Floats  # (S, A)
    optimal: Bools  # (S, A) the best actions; of equally good ones, those that head for an ending

    def __repr__(self) -> str:
        return f"Plan(states={self.q.shape[0]}, actions={self.q.shape[1]})"

    @property
    def policy(self) -> TablePolicy:
        return TablePolicy(self.actions, self.values)

    def act(self, observations: Any) -> Ints:
        return self.policy.act(observations)


def solve(
    world: WorldLike, reward: RewardLike | None = None, *, discount: float | None = None
) -> Plan:
    """Plan in a TabularMDP, or in a world that has one, for `reward` or else its own reward.

    The discount is the one given here, else the reward's, else the world's.
    """
    model = world if isinstance(world, TabularMDP) else make_world(world).require_model("planning")
    weights = None
    if reward is not None:
        reward = reward_for(model.feature_names, reward, model.discount)
        weights, discount = reward.weights, reward.discount if discount is None else discount
    return plan(model if discount is None else model.discounted(discount), weights)


def plan(model: TabularMDP, weights: Floats | None) -> Plan:
    matrix = model.transitions
    table = (matrix.indptr, matrix.indices, matrix.data, model.terminal)
    rewards = model.action_rewards(weights)
    rewards[model.terminal] = 0
    largest = float(np.abs(rewards).max())
    # Without a discount there is no bound on the sweeps, and a limit is what shows divergence.
    limit = MAX_SWEEPS if model.discount < 1 else max(1000, min(MAX_SWEEPS, 10**9 // matrix.nnz))
    values, settled = _iterate_values(*table, rewards, model.discount, largest, limit)
    if not settled:
        raise ValueError(
            f"at discount {model.discount} the values do not settle: some play can go on gaining "
            "or losing without end. Use a lower discount"
        )
    q = rewards + model.discount * (matrix @ values).reshape(rewards.shape)
    q[model.terminal] = 0
    scale = max(largest, np.abs(values).max())
    best = q >= q.max(axis=1, keepdims=True) - TIE * scale
    optimal = _heading_for_an_ending(*table, best)
    return Plan(values, optimal.argmax(axis=1), q, optimal)


@kernel
def _iterate_values(
    indptr: Ints,
    successors: Ints,
    chances: Floats,
    terminal: Bools,
    rewards: Floats,
    discount: float,
    scale: float,
    limit: int,
) -> tuple[Floats, bool]:
    states, actions = rewards.shape
    values = np.zeros(states)
    threshold = max(TOLERANCE * (1 - discount), 2e-15)  # the floor is rounding error
    for sweep in range(limit):
        change, largest = 0.0, scale
        for index in range(states):
            state = states - 1 - index if sweep % 2 else index
            if terminal[state]:
                continue
            best = -np.inf
            for action in range(actions):
                row = state * actions + action
                ahead = 0.0
                for outcome in range(indptr[row], indptr[row + 1]):
                    ahead += chances[outcome] * values[successors[outcome]]
                best = max(best, rewards[state, action] + discount * ahead)
            change = max(change, abs(best - values[state]))
            largest = max(largest, abs(best))
            values[state] = best
        if change * discount <= threshold * largest:
            return values, largest < np.inf
    return values, False


@kernel
def _heading_for_an_ending(
    indptr: Ints, successors: Ints, chances: Floats, terminal: Bools, best: Bools
) -> Bools:
    """Of the `best` actions, those that can lead one step nearer to a terminal state, if any do.

    Values tie along free loops at discount 1, and far from a goal once the discount has shrunk it
    below rounding error. A policy that broke such ties blindly would walk in circles.
    """
    states, actions = best.shape
    # For each state, a linked list of the outcomes of best actions that arrive in it.
    latest = np.full(states, -1, np.int32)
    earlier = np.empty(len(successors), np.int32)
    row_of = np.empty(len(successors), np.int32)
    for row in range(states * actions):
        if best[row // actions, row % actions]:
            for outcome in range(indptr[row], indptr[row + 1]):
                if chances[outcome] > 0:
                    earlier[outcome], row_of[outcome] = latest[successors[outcome]], row
                    latest[successors[outcome]] = outcome

    chosen = best.copy()
    distance = np.full(states, -1, np.int32)
    queue = np.empty(states, np.int32)
    head = tail = 0
    for state in range(states):
        if terminal[state]:
            distance[state], queue[tail] = 0, state
            tail += 1
    while head < tail:
        arrival = queue[head]
        head += 1
        outcome = latest[arrival]
        while outcome >= 0:
            state, action = divmod(row_of[outcome], actions)
            if distance[state] < 0:
                distance[state], queue[tail] = distance[arrival] + 1, state
                tail += 1
                for other in range(actions):
                    chosen[state, other] = False
            if distance[state] == distance[arrival] + 1:
                chosen[state, action] = True
            outcome = earlier[outcome]
    return chosen
