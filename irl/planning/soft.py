"""The policy of maximum causal entropy (Ziebart, 2010), and the visits that it makes."""

from collections.abc import Iterator

import numpy as np

from irl.planning import kernels, planning_problem, settled_values
from irl.planning.sweeps import Sweeper
from irl.rewards import RewardLike
from irl_envs.arrays import Floats
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import WorldLike

STORED_ENTRIES = 1 << 22  # of log π, at most, unless one step alone has more


def room_for(model: TabularMDP, horizon: int) -> Floats:
    """(T, S, A) space for as many steps as are worth keeping at once."""
    steps = int(np.clip(STORED_ENTRIES // model.transitions.shape[0], 1, horizon))
    return np.zeros((steps, model.n_states, model.n_actions))


def log_policies(sweeper: Sweeper, rewards: Floats, horizon: int, room: Floats) -> Iterator[Floats]:
    """log π at steps 0 to horizon − 1, in that order, as pieces that each overwrite `room`.

    Backups run against time. Rather than keep every step, a long span is halved and the values
    at its middle are worked out afresh, so memory grows only with the logarithm of the horizon.
    """

    def span(steps: int, final: Floats) -> Iterator[Floats]:
        values = final
        if steps <= len(room):
            piece = room[:steps]
            piece[:, sweeper.table[3]] = 0  # terminal states are never written
            sweeper.step_through(rewards, final, piece)
            yield piece
            return
        for _ in range(steps // 2):
            values = sweeper.step(rewards, values)
        yield from span(steps - steps // 2, values)
        yield from span(steps // 2, final)

    return span(horizon, np.zeros(len(rewards)))


def settled_log_policy(sweeper: Sweeper, rewards: Floats) -> Floats:
    """(S, A) log π, with no horizon."""
    logs = np.zeros_like(rewards)
    sweeper.step(rewards, settled_values(sweeper, rewards), logs)
    return logs


def soft_policy(
    world: WorldLike, reward: RewardLike | None = None, horizon: int | None = None
) -> Floats:
    """π(a | s), as (S, A), or with a horizon as (T, S, A). It is 0 in terminal states."""
    model, weights, horizon = planning_problem(world, reward, None, horizon)
    sweeper, rewards = Sweeper.of(model, kernels.SOFT), model.action_rewards(weights)
    if horizon is None:
        logs = settled_log_policy(sweeper, rewards)
    else:
        [logs] = log_policies(sweeper, rewards, horizon, np.zeros((horizon, *rewards.shape)))
    return np.exp(logs) * ~model.terminal[:, None]


def occupancy(
    world: WorldLike, reward: RewardLike | None = None, horizon: int | None = None
) -> Floats:
    """(S, A) how often the soft policy takes each action in an episode, discounted."""
    model, weights, horizon = planning_problem(world, reward, None, horizon)
    sweeper, rewards = Sweeper.of(model, kernels.SOFT), model.action_rewards(weights)
    if horizon is None:
        logs = settled_log_policy(sweeper, rewards)
        visits = sweeper.pull_back(model.start[:, None] * np.exp(logs), 1e-10, 100_000)
        if visits is None:
            raise ValueError(f"at discount {model.discount} the visits do not settle")
        return visits
    visits, here = np.zeros_like(rewards), model.start.copy()
    nothing = np.zeros(0, np.int64), visits[:0]
    for piece in log_policies(sweeper, rewards, horizon, room_for(model, horizon)):
        kernels.flow_through(sweeper.table, np.exp(piece), *nothing, model.discount, here, visits)
    return visits
