"""Maximising a likelihood of reward weights under a prior, with L-BFGS."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import optimize
from threadpoolctl import ThreadpoolController

from irl.methods.prior import Prior
from irl_envs.arrays import Floats

# BLAS threads gain nothing on a few vectors, and spin on the cores that the sweeps need.
_THREADS = ThreadpoolController()

# From weights to the log-likelihood and its gradient, or to None where there is none.
LogLikelihood: TypeAlias = Callable[[Floats], tuple[float, Floats] | None]


class Stop(Enum):
    CONVERGED = "the gradient fell below {tolerance:g} in {iterations} iterations"
    BUDGET = "it reached max_iterations={iterations}"
    INTERRUPTED = "it was interrupted, and these are the best weights so far"
    JUMP = "no step improves the likelihood, which may jump here (try a lower prior)"
    UNSETTLED = "better weights lie where the values do not settle (try a lower prior)"


class NoLikelihood(ValueError):
    """The values do not converge at the weights from which a search was to start."""


class Optimum(NamedTuple):
    weights: Floats
    parameters: Floats
    history: dict[str, Floats]
    stop: Stop
    message: str
    log_posterior: float
    penalty: float  # the prior's part of it, negated

    @property
    def converged(self) -> bool:
        return self.stop is Stop.CONVERGED

    @property
    def stuck(self) -> bool:
        return self.stop in (Stop.JUMP, Stop.UNSETTLED)

    @property
    def interrupted(self) -> bool:
        return self.stop is Stop.INTERRUPTED

    def as_interrupted(self) -> "Optimum":
        return self._replace(stop=Stop.INTERRUPTED, message=Stop.INTERRUPTED.value)

    def unless_interrupted(self) -> "Optimum":
        """For fits within a longer job, which Ctrl-C must stop as a whole."""
        if self.interrupted:
            raise KeyboardInterrupt
        return self


class _Point(NamedTuple):
    loss: float
    log_likelihood: float
    steepness: float  # the largest entry of the loss's gradient


class _Objective:
    """The negative log posterior per demonstrated step. Remembers each improvement."""

    def __init__(
        self,
        likelihood: LogLikelihood,
        prior: Prior,
        steps: float,
        stretch: Floats,
        tolerance: float,
        on_progress: Callable[[str], None] | None,
        patience: int,
    ) -> None:
        self._likelihood, self._prior, self._steps = likelihood, prior, steps
        self.stretch, self.tolerance, self._on_progress = stretch, tolerance, on_progress
        self.path: list[_Point] = []
        self.unsettled, self.patience = 0, patience

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        parameters = point * self.stretch
        found = self._likelihood(self._prior.weights(parameters))
        if found is None and not self.path:
            raise NoLikelihood(
                "without a discount the values of this world do not settle; "
                "give a lower discount, or a horizon"
            )
        if found is None:  # send the line search back
            self.unsettled += 1
            return self.path[0].loss + 1, np.zeros_like(parameters)
        penalty, pull = self._prior.penalty(parameters)
        loss = (penalty - found[0]) / self._steps
        gradient = (pull - self._prior.pull_back(found[1])) / self._steps
        if not self.path or loss <= self.path[-1].loss:
            reached = _Point(loss, found[0] / self._steps, np.abs(gradient).max())
            self.best = parameters
            self.path.append(reached)
            if self._on_progress:
                self._on_progress(
                    f"iteration {len(self.path) - 1}: log-likelihood per step "
                    f"{reached.log_likelihood:.6f}, gradient {reached.steepness:.1e}"
                )
        return loss, gradient * self.stretch

    def stop_if_done(self, _: Floats) -> None:
        if self.path[-1].steepness <= self.tolerance or self.unsettled > self.patience:
            raise StopIteration


def maximise(
    likelihood: LogLikelihood,
    prior: Prior,
    start: Floats,
    steps: float,
    stretch: Floats,
    tolerance: float,
    max_iterations: int,
    on_progress: Callable[[str], None] | None,
    patience: int,
) -> Optimum:
    """Ctrl-C returns the best weights so far.

    `steps` is the number of demonstrated steps. The search moves each parameter in units of its
    `stretch`, which changes how fast it finds the maximum but not where that is. It gives up
    after more than `patience` trials without a likelihood, since each runs to the limit of rounds.
    """
    objective = _Objective(likelihood, prior, steps, stretch, tolerance, on_progress, patience)
    try:
        with _THREADS.limit(limits=1, user_api="blas"):
            stop, iterations = _descend(objective, start, tolerance, max_iterations)
    except KeyboardInterrupt:
        if not objective.path:
            raise
        stop, iterations = Stop.INTERRUPTED, len(objective.path)
    losses, log_likelihoods, gradients = np.array(objective.path).T
    message = stop.value.format(tolerance=tolerance, iterations=iterations)
    if gradients[-1] > tolerance:
        message += f"; the gradient is {gradients[-1]:.2g}, above the tolerance of {tolerance:g}"
    history = {
        "iteration": np.arange(len(gradients), dtype=float),
        "log-likelihood per step": log_likelihoods,
        "gradient": gradients,
    }
    best = objective.best
    score = -losses[-1] * steps
    return Optimum(prior.weights(best), best, history, stop, message, score, prior.penalty(best)[0])


def _descend(
    objective: _Objective, start: Floats, tolerance: float, max_iterations: int
) -> tuple[Stop, int]:
    """Returns why it stopped, and after how many iterations."""
    loss, iterations = np.inf, 0
    memory = int(np.clip(10_000_000 // len(start), 5, 60))  # past steps; at most 160 MB of them
    # A failed line search can be the fault of stale curvature, so start afresh while it pays.
    while True:
        options = {
            "gtol": 0,
            "ftol": 0,
            "maxiter": max_iterations - iterations,
            "maxcor": memory,
        }
        result = optimize.minimize(
            objective,
            start / objective.stretch,
            jac=True,
            method="L-BFGS-B",
            callback=objective.stop_if_done,
            options=options,
        )
        iterations += max(result.nit, 1)
        last = objective.path[-1]
        if last.steepness <= tolerance:
            return Stop.CONVERGED, iterations
        if iterations >= max_iterations:
            return Stop.BUDGET, iterations
        if last.loss > loss - tolerance or objective.unsettled > objective.patience:
            return Stop.UNSETTLED if objective.unsettled else Stop.JUMP, iterations
        start, loss = objective.best, last.loss
