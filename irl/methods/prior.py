"""The weak Gaussian prior on reward weights."""

import numpy as np

from irl_envs.arrays import Floats
from irl_envs.tabular.model import TabularMDP


class Prior:
    """Maps K + 1 parameters, each drawn from N(0, σ²), to K weights.

    Each weight is divided by its feature's largest value, so the units of a feature do not matter.

    Where the features sort steps into kinds (cell types, or single cells), the kinds that do not
    end the episode also share the last parameter, the cost of a step. A kind that the
    demonstrations say nothing about then counts as an ordinary step, and not as a free one that
    agents seek out. Kinds that only end episodes stand in for a whole future, so their σ is
    √horizon times wider.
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

    def weights(self, parameters: Floats) -> Floats:
        """(..., K) from (..., K + 1)."""
        return np.asarray((parameters[..., :-1] + parameters[..., -1:] * self.shared) / self.units)

    def parameters(self, weights: Floats) -> Floats:
        """The most probable of the parameters that give these weights."""
        scaled = weights * self.units
        common = scaled @ self.shared / (1 + self.shared.sum())
        return np.append(scaled - common * self.shared, common)

    def pull_back(self, gradient: Floats) -> Floats:
        """From a gradient by weights to one by parameters."""
        scaled = gradient / self.units
        return np.append(scaled, scaled @ self.shared)
