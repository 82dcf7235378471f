"""Choosing among equally good actions."""

import numpy as np

from irl.planning.kernels import Table
from irl_envs.arrays import Bools
from irl_envs.jit import kernel


@kernel
def heading_for_an_ending(table: Table, best: Bools) -> Bools:
    """Of the `best` actions, those likeliest to lead nearer to a terminal state, if any can.

    Values tie along free loops at discount 1, and far from a goal once the discount has shrunk it
    below rounding error. A policy that broke such ties blindly would walk in circles.
    """
    indptr, successors, chances, terminal = table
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

    nearer = np.zeros((states, actions))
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
            if distance[state] == distance[arrival] + 1:
                nearer[state, action] += chances[outcome]
            outcome = earlier[outcome]
    chosen = best.copy()
    for state in range(states):
        most = 0.0
        for action in range(actions):
            most = max(most, nearer[state, action])
        for action in range(actions):
            chosen[state, action] &= nearer[state, action] >= most - 1e-9
    return chosen
