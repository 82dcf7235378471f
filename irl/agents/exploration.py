"""Ways to explore, shared by all agents that learn action values.

Each takes q (B, A), two uniform draws per copy (B, 2), the chance `epsilon` of exploring and a
temperature, and returns actions (B,). Ties between best actions are broken at random.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from irl.agents.visits import Visits
from irl.policies import Randomised
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.jit import kernel

Exploration: TypeAlias = Callable[[Floats, Floats, float, float], Ints]


def epsilon_greedy(q: Floats, draws: Floats, epsilon: float, temperature: float) -> Ints:
    """Explore by choosing uniformly: Max-Boltzmann at an infinite temperature."""
    return max_boltzmann(q, draws, epsilon, np.inf)


@kernel
def max_boltzmann(q: Floats, draws: Floats, epsilon: float, temperature: float) -> Ints:
    """Explore by choosing in proportion to exp(q / temperature)."""
    copies, actions = q.shape
    chosen = np.zeros(copies, np.int64)
    totals = np.empty(actions)
    for copy in range(copies):
        best = q[copy, 0]
        for action in range(1, actions):
            best = max(best, q[copy, action])
        total = 0.0
        for action in range(actions):
            if draws[copy, 0] >= epsilon:
                total += q[copy, action] == best
            elif temperature == np.inf:
                total += 1
            else:
                total += np.exp((q[copy, action] - best) / temperature)
            totals[action] = total
        for action in range(actions - 1):
            chosen[copy] += totals[action] <= draws[copy, 1] * total
    return chosen


EXPLORATIONS: dict[str, Exploration] = {
    "epsilon-greedy": epsilon_greedy,
    "max-boltzmann": max_boltzmann,
    "ucb": epsilon_greedy,  # with no chance of that, on values that the Explorer has raised
}


class Explorer(Randomised):
    """Acts on `values`, a function from observations to q, and explores with chance `epsilon`."""

    def __init__(
        self, values: Callable[[Array], Floats], exploration: str, temperature: float
    ) -> None:
        super().__init__()
        self.values, self.epsilon = values, 1.0
        self._explore, self._temperature = EXPLORATIONS[exploration], float(temperature)
        self._visits = Visits() if exploration == "ucb" else None

    def act(self, observations: Array) -> Ints:
        draws = self.rng.random((len(observations), 2))
        q = self.values(observations)
        if self._visits is None:
            return self._explore(q, draws, self.epsilon, self._temperature)
        bounds = q + self._temperature * self._visits.bonus(observations, q.shape[1])
        actions = self._explore(bounds, draws, 0.0, self._temperature)
        self._visits.count(actions)
        return actions
