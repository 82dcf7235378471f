"""The policy of maximum causal entropy (Ziebart, 2010), and the visits that it makes."""

from collections.abc import Iterator

import numpy as np

from irl.planning import kernels, settled_values
from irl.planning.sweeps import Sweeper
from irl_envs.arrays import Floats
from irl_envs.tabular.model import TabularMDP

STORED_ENTRIES = 1 << 22  # of log π, at most, unless one step alone has more


def log_policies(sweeper: Sweeper, rewards: Floats, horizon: int) -> Iterator[Floats]:
    """log π at steps 0 to horizon − 1, in that order, as pieces of shape (T, S, A).

    Backups run against time. Rather than keep every step, a long span is halved and the values
    at its middle are worked out afresh, so memory grows only with the logarithm of the horizon.
    """

    def span(steps: int, final: Floats) -> Iterator[Floats]:
        values = final
        if steps == 1 or steps * rewards.size <= STORED_ENTRIES:
            piece = np.zeros((steps, *rewards.shape))
            for advantages in piece[::-1]:
                values = sweeper.step(rewards, values, advantages)
            yield piece
            return
        for _ in range(steps // 2):
            values = sweeper.step(rewards, values)
        yield from span(steps - steps // 2, values)
        yield from span(steps // 2, final)

    return span(horizon, np.zeros(len(rewards)))


def soft_policy(model: TabularMDP, weights: Floats | None, horizon: int | None = None) -> Floats:
    """π(a | s), as (S, A), or with a horizon as (T, S, A). It is 0 in terminal states."""
    sweeper, rewards = Sweeper.of(model, kernels.SOFT), model.action_rewards(weights)
    if horizon is None:
        logs = np.zeros_like(rewards)
        sweeper.step(rewards, settled_values(sweeper, rewards), logs)
    else:
        logs = np.concatenate(list(log_policies(sweeper, rewards, horizon)))
    return np.exp(logs) * ~model.terminal[:, None]


def occupancy(model: TabularMDP, weights: Floats | None, horizon: int | None = None) -> Floats:
    """(S, A) how often the soft policy takes each action in an episode, discounted."""
    sweeper, rewards = Sweeper.of(model, kernels.SOFT), model.action_rewards(weights)
    if horizon is None:
        logs = np.zeros_like(rewards)
        sweeper.step(rewards, settled_values(sweeper, rewards), logs)
        visits = sweeper.pull_back(model.start[:, None] * np.exp(logs), 1e-10, 100_000)
        if visits is None:
            raise ValueError(f"at discount {model.discount} the visits do not settle")
        return visits
    visits, here = np.zeros_like(rewards), model.start.copy()
    for piece in log_policies(sweeper, rewards, horizon):
        nothing = np.zeros_like(piece)
        kernels.flow_through(sweeper.table, np.exp(piece), nothing, model.discount, here, visits)
    return visits
