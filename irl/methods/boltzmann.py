"""The Boltzmann-weighted Bellman backup, and its derivative.

    Q(s, a) = r(s, a) + γ Σ_s′ P(s′ | s, a) V(s′)
    π(a | s) = exp(β Q(s, a)) / Σ_b exp(β Q(s, b))
    V(s) = Σ_a π(a | s) Q(s, a)

The kernels work with β r, so β does not appear in them. This backup is not a contraction: it can
have several fixed points, or circle around one. Sweeps therefore always start from V = 0, which
makes the result a function of the rewards alone, and shorten their steps when they circle.
"""

import numpy as np

from irl_envs.arrays import Bools, Floats, Ints
from irl_envs.jit import kernel

TOLERANCE = 1e-11  # a pair of sweeps that moves less than this, relative to scale, has settled
_PATIENCE = 20  # pairs of sweeps between checks for circling


@kernel
def settle(
    indptr: Ints,
    successors: Ints,
    chances: Floats,
    terminal: Bools,
    rewards: Floats,
    discount: float,
    limit: int,
) -> tuple[Floats, Floats, float, bool]:
    """Returns log π (S, A), dV/dQ (S, A), the final step size, and whether the values settled."""
    states, actions = rewards.shape
    values, anchor = np.zeros(states), np.zeros(states)
    log_policy, slopes = np.zeros((states, actions)), np.zeros((states, actions))
    q, odds = np.empty(actions), np.empty(actions)
    step, travelled, settled = 1.0, 0.0, False
    for sweep in range(limit + 1):
        last = settled or sweep == limit
        change, largest = 0.0, 1.0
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
                q[action] = rewards[state, action] + discount * ahead
                best = max(best, q[action])
            total, shortfall = 0.0, 0.0
            for action in range(actions):
                odds[action] = np.exp(q[action] - best)
                total += odds[action]
                shortfall += odds[action] * (q[action] - best)
            value = best + shortfall / total
            if last:
                log_total = np.log(total)
                for action in range(actions):
                    log_policy[state, action] = q[action] - best - log_total
                    slopes[state, action] = odds[action] / total * (1 + q[action] - value)
                continue
            change = max(change, abs(value - values[state]))
            largest = max(largest, abs(value))
            values[state] += step * (value - values[state])
        if last:
            break
        settled = change <= TOLERANCE * largest
        travelled += step * change
        if sweep % (2 * _PATIENCE) == 2 * _PATIENCE - 1:
            progress = 0.0
            for state in range(states):
                progress = max(progress, abs(values[state] - anchor[state]))
                anchor[state] = values[state]
            if progress < 0.02 * travelled:
                step = max(step / 2, 1 / 64)
            travelled = 0.0
    return log_policy, slopes, step, settled


@kernel
def pull_back(
    indptr: Ints,
    successors: Ints,
    chances: Floats,
    terminal: Bools,
    slopes: Floats,
    direct: Floats,
    discount: float,
    step: float,
    limit: int,
) -> tuple[Floats, bool]:
    """dL/dr (S, A) from the `direct` dL/dQ (S, A): the adjoint of the fixed point.

    A change in Q(s, a) also moves V(s), and through it every Q before. Each state holds what is
    `owed` to its value and passes it on to its successors until nothing is left. One such pass
    serves any number of features.
    """
    states, actions = direct.shape
    gradient, owed = np.zeros((states, actions)), np.zeros(states)
    threshold = 0.0
    for sweep in range(limit):
        moved = 0.0
        for index in range(states):
            state = states - 1 - index if sweep % 2 else index
            if terminal[state] or (sweep > 0 and owed[state] == 0):
                continue
            moved += abs(owed[state])
            paid = step * owed[state]
            owed[state] -= paid
            for action in range(actions):
                share = paid * slopes[state, action]
                if sweep == 0:
                    share += direct[state, action]
                    threshold += TOLERANCE * abs(direct[state, action])
                gradient[state, action] += share
                row = state * actions + action
                for outcome in range(indptr[row], indptr[row + 1]):
                    owed[successors[outcome]] += discount * chances[outcome] * share
        if sweep > 0 and not moved > threshold:
            return gradient, moved <= threshold  # False if it has run away to NaN
    return gradient, False
