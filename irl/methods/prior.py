"""The weak prior on reward weights."""

import copy

import numpy as np

from irl_envs.arrays import Floats
from irl_envs.tabular.model import TabularMDP

MOST_WIDTH = 20.0  # of the tail below an avoided feature's mode, in σ


class Prior:
    """Maps K + 1 independent Gaussian parameters, of deviation σ, to K weights.

    Each weight is divided by its feature's largest value, so the units of a feature do not matter.

    Where the features sort steps into kinds (cell types, or single cells), the kinds that do not
    end the episode also share the last parameter, the cost of a step. Kinds that only end episodes
    stand in for a whole future, so their σ is √horizon times wider.

    `given` makes the prior pessimistic about features that the player never met.
    """

    def __init__(self, model: TabularMDP, sigma: float) -> None:
        table = model.features
        self.sigma, self.size = sigma, model.n_features + 1
        highest, lowest = np.zeros((2, model.n_features))
        np.maximum.at(highest, table.indices, table.data)
        np.minimum.at(lowest, table.indices, table.data)
        self.units = np.where(highest >= -lowest, highest, lowest)
        self.units[self.units == 0] = 1
        self.shared = np.zeros(model.n_features)
        if (np.diff(table.indptr) == 1).all() and (table.data == self.units[table.indices]).all():
            goes_on = ~model.terminal[model.transitions.indices]
            self.shared[table.indices[model.feature_rows[goes_on]]] = 1
            self.units[self.shared == 0] *= np.sqrt(max(1 - model.discount, 0.01))
        self._one_signed = (highest == 0) != (lowest == 0)
        self._unmet, self._discount, self._width = np.zeros(self.size), model.discount, 1.0

    def given(self, meetings: Floats, length: int) -> "Prior":
        """The prior for a player who met each feature in this many steps, (K,).

        Play bounds the weight of an avoided feature from above at most, and an agent would exploit
        any that came out too high. So its parameter is centred on −σ, with a longer tail below.
        Over episodes of this `length`, the discount shrinks what is at stake in the first choices
        by γ^length. Weights that explain them are that much larger, and the tail follows.
        """
        prior = copy.copy(self)
        prior._unmet = np.append((1 - meetings).clip(0) * self._one_signed, 0)
        prior._width = 1 / max(self._discount**length, 1 / MOST_WIDTH)
        return prior

    @property
    def mode(self) -> Floats:
        """(K + 1,) the most probable parameters."""
        return -self.sigma * self._unmet

    def deviations(self, parameters: Floats) -> Floats:
        """(K + 1,) each parameter's σ, on the side of its mode where it lies."""
        return np.asarray(self.sigma * self._width ** (self._unmet * (parameters < self.mode)))

    def penalty(self, parameters: Floats) -> tuple[float, Floats]:
        """The negative log density, up to a constant, and its gradient."""
        offsets = parameters - self.mode
        slopes = offsets / self.deviations(parameters) ** 2
        return float(offsets @ slopes / 2), slopes

    def weights(self, parameters: Floats) -> Floats:
        """(..., K) from (..., K + 1)."""
        return np.asarray((parameters[..., :-1] + parameters[..., -1:] * self.shared) / self.units)

    def parameters(self, weights: Floats) -> Floats:
        """Parameters that give these weights; the most probable ones if every feature was met."""
        scaled, known = weights * self.units, self.shared * (1 - self._unmet[:-1])
        common = scaled @ known / (1 + known @ self.shared)
        return np.append(scaled - common * self.shared, common)

    def pull_back(self, gradient: Floats) -> Floats:
        """From a gradient by weights to one by parameters."""
        scaled = gradient / self.units
        return np.append(scaled, scaled @ self.shared)
