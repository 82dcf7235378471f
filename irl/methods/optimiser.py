"""Maximising a likelihood of reward weights under a Gaussian prior, with L-BFGS."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize
from threadpoolctl import ThreadpoolController

from irl_envs.arrays import Floats
from irl_envs.tabular.model import TabularMDP

MAX_UNSETTLED = 30  # each such trial runs to the limit of sweeps, so they must not pile up
# L-BFGS works on a few short vectors, where BLAS threads only fight with runs beside this one.
_THREADS = ThreadpoolController()


class Likelihood(NamedTuple):
    log: float
    gradient: Floats  # (K,)
    settled: bool  # False if the values behind it found no fixed point


class Optimum(NamedTuple):
    weights: Floats
    history: dict[str, Floats]
    converged: bool
    message: str


class Prior:
    """Maps parameters, each drawn from N(0, σ²), to weights.

    Each weight is divided by its feature's largest value, so the units of a feature do not matter.
    Where the features sort steps into kinds (cell types, or single cells), the kinds that do not
    end the episode also share one parameter, the cost of a step. A kind that the demonstrations
    say nothing about then counts as an ordinary step, and not as a free one that agents seek out.
    Kinds that only end episodes stand in for a whole future, so their σ is √horizon times wider.
    """

    def __init__(self, model: TabularMDP) -> None:
        table = model.features
        highest, lowest = np.zeros((2, model.n_features))
        np.maximum.at(highest, table.indices, table.data)
        np.minimum.at(lowest, table.indices, table.data)
        self._units = np.where(highest >= -lowest, highest, lowest)
        self._units[self._units == 0] = 1
        self._shared = np.zeros(model.n_features)
        if (np.diff(table.indptr) == 1).all() and (table.data == self._units[table.indices]).all():
            goes_on = ~model.terminal[model.transitions.indices]
            self._shared[table.indices[model.feature_rows[goes_on]]] = 1
            self._units[self._shared == 0] *= np.sqrt(max(1 - model.discount, 0.01))
        self.size = model.n_features + 1

    def weights(self, parameters: Floats) -> Floats:
        return np.asarray((parameters[:-1] + parameters[-1] * self._shared) / self._units)

    def pull_back(self, gradient: Floats) -> Floats:
        """From a gradient by weights to one by parameters."""
        scaled = gradient / self._units
        return np.append(scaled, scaled @ self._shared)


class _Point(NamedTuple):
    loss: float
    log_likelihood: float
    steepness: float  # the largest entry of the loss's gradient


class _Objective:
    """The negative log posterior per demonstrated step. Remembers each improvement."""

    def __init__(
        self, likelihood: Callable[[Floats], Likelihood], prior: Prior, sigma: float, steps: float
    ) -> None:
        self._likelihood, self._prior, self._sigma, self._steps = likelihood, prior, sigma, steps
        self.path: list[_Point] = []
        self.unsettled = 0

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        found = self._likelihood(self._prior.weights(parameters))
        if not found.settled:  # there is no likelihood here, so send the line search back
            self.unsettled += 1
            return self.path[0].loss + 1, np.zeros_like(parameters)
        pull = parameters / self._sigma**2
        loss = float(parameters @ pull / 2 - found.log) / self._steps
        gradient = (pull - self._prior.pull_back(found.gradient)) / self._steps
        if not self.path or loss <= self.path[-1].loss:
            self.best = parameters.copy()
            self.path.append(_Point(loss, found.log / self._steps, np.abs(gradient).max()))
        return loss, gradient

    def stop_if_stuck(self, _: Floats) -> None:
        if self.unsettled > MAX_UNSETTLED:
            raise StopIteration


def maximise(
    likelihood: Callable[[Floats], Likelihood],
    prior: Prior,
    sigma: float,
    steps: float,
    tolerance: float,
    max_iterations: int,
) -> Optimum:
    """Start from zero weights. `steps` is the number of demonstrated steps."""
    objective = _Objective(likelihood, prior, sigma, steps)
    start, loss, iterations, reason = np.zeros(prior.size), np.inf, 0, ""
    with _THREADS.limit(limits=1, user_api="blas"):
        # A failed line search can be the fault of stale curvature, so start afresh while it pays.
        while not reason:
            budget = max_iterations - iterations
            result = optimize.minimize(
                objective,
                start,
                jac=True,
                method="L-BFGS-B",
                callback=objective.stop_if_stuck,
                options={"gtol": tolerance, "ftol": 0, "maxiter": budget, "maxcor": 20},
            )
            iterations += max(result.nit, 1)
            last = objective.path[-1]
            stalled = last.loss > loss - tolerance or objective.unsettled > MAX_UNSETTLED
            start, loss = objective.best, last.loss
            if last.steepness <= tolerance:
                reason = f"the gradient fell below {tolerance:g} in {iterations} iterations"
            elif iterations >= max_iterations:
                reason = f"it reached max_iterations={max_iterations}"
            elif stalled and objective.unsettled:
                reason = "better weights lie where the values do not settle (try a lower prior)"
            elif stalled:
                reason = "no step improves the likelihood, which may jump here (try a lower prior)"
    converged = bool(last.steepness <= tolerance)
    if not converged:
        reason += f"; the gradient is {last.steepness:.2g}, above the tolerance of {tolerance:g}"
    losses, log_likelihoods, gradients = np.array(objective.path).T
    history = {
        "iteration": np.arange(len(losses), dtype=float),
        "log-likelihood per step": log_likelihoods,
        "gradient": gradients,
    }
    return Optimum(prior.weights(start), history, converged, reason)
