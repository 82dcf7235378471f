"""Convex problems over the feature expectations (J, K) of J policies."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from irl_envs.arrays import Floats

PRECISION = 1e-6  # of a solution, for data of about unit size


def solve(cost: Any, constraints: list[Any]) -> None:
    problem = cvxpy.Problem(cvxpy.Minimize(cost), constraints)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # checked below
        with suppress(cvxpy.SolverError):  # which leaves no status
            problem.solve(cvxpy.CLARABEL)
    solved = problem.status in (cvxpy.OPTIMAL, cvxpy.OPTIMAL_INACCURATE)
    if not solved or max(np.max(one.violation()) for one in constraints) > 100 * PRECISION:
        raise ValueError(f"cvxpy could not solve for the policies' weights ({problem.status})")


def compressed(rows: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis (K, ≤J) and the rows in it, so that many features cost no more."""
    basis, triangle = np.linalg.qr(rows.T)
    return basis, triangle.T


class Bound(NamedTuple):
    feature: int
    low: float
    high: float
    span: float  # the width of the feature's reachable range


class Mixture(NamedTuple):
    shares: Floats  # (J,)
    point: Floats  # (K,)
    pull: Floats  # (K,) the reward under which a new policy would help the most


@dataclass(frozen=True, eq=False)
class Goal:
    """Keep the bounds, and with the other features come as near to `anchor` as they allow."""

    anchor: Floats  # (K,)
    size: float  # a typical distance, to which the problem is scaled
    bounds: Sequence[Bound] = ()
    penalty: float = 1e3  # the distance given up to move an edited feature across its whole range

    def gaps(self, points: Floats) -> Floats:
        gaps = self.anchor - points
        gaps[..., [bound.feature for bound in self.bounds]] = 0
        return gaps

    def distance(self, point: Floats) -> float:
        return float(np.linalg.norm(self.gaps(point)))

    def excess(self, point: Floats) -> float:
        """How far the bounds are broken, in shares of their features' ranges."""
        return float(
            sum(
                max(low - point[k], point[k] - high, 0) / span for k, low, high, span in self.bounds
            )
        )

    def cost(self, point: Floats, penalty: float | None = None) -> float:
        return self.distance(point) / self.size + (penalty or self.penalty) * self.excess(point)

    def least_cost(self, weights: Floats, best: Floats) -> float:
        """By duality, no mixture costs less than this if `best` is optimal for `weights`."""
        free = self.gaps(self.anchor - weights)
        norms, aim = [self.size * np.linalg.norm(free)], self.anchor.copy()
        for feature, low, high, span in self.bounds:
            aim[feature] = low if weights[feature] > 0 else high
            norms.append(abs(weights[feature]) * span / self.penalty)
        return float(weights @ (aim - best) / max(norms))

    def nearest(self, points: Floats) -> Mixture:
        shares = cvxpy.Variable(len(points), nonneg=True)
        basis, gaps = compressed(self.gaps(points) / self.size)
        left, excess = (
            cvxpy.Variable(gaps.shape[1]),
            cvxpy.Variable(len(self.bounds) + 1, nonneg=True),
        )
        constraints = [cvxpy.sum(shares) == 1, left == shares @ gaps]
        for index, (feature, low, high, span) in enumerate(self.bounds):
            constraints += [
                shares @ ((low - points[:, feature]) / span) <= excess[index],
                shares @ ((points[:, feature] - high) / span) <= excess[index],
            ]
        solve(cvxpy.norm(left) + self.penalty * cvxpy.sum(excess), constraints)
        # The multipliers are the cost's slopes, even where a kink leaves it no gradient.
        _, slopes, *prices = (constraint.dual_value for constraint in constraints)
        pull = -(basis @ slopes) / self.size
        for bound, up, down in zip(self.bounds, prices[::2], prices[1::2], strict=True):
            pull[bound.feature] = (up - down) / bound.span
        return _mixture(shares.value, points, pull)

    def steadiest(self, points: Floats, nearest: Mixture, allowed: float) -> Mixture:
        """Of the mixtures within the distance `allowed`, the one whose members stray the least.

        Many mixtures match equally well, and some do it by averaging wild extremes.
        """
        if self.distance(nearest.point) >= 0.9 * allowed:
            return nearest
        shares = cvxpy.Variable(len(points), nonneg=True)
        _, gaps = compressed(self.gaps(points) / self.size)
        strays = np.sum(gaps**2, axis=1)
        constraints = [cvxpy.sum(shares) == 1, cvxpy.norm(shares @ gaps) <= allowed / self.size]
        for feature, low, high, span in self.bounds:
            values, now = points[:, feature] / span, nearest.point[feature]
            strays += (values - now / span) ** 2
            constraints += [
                shares @ values >= min(low, now) / span - PRECISION / 100,
                shares @ values <= max(high, now) / span + PRECISION / 100,
            ]
        solve(shares @ (strays / (strays.max() or 1)), constraints)
        return _mixture(shares.value, points, nearest.pull)


def _mixture(shares: Floats, points: Floats, pull: Floats) -> Mixture:
    shares = np.where(shares > PRECISION, shares, 0)
    return Mixture(shares / shares.sum(), shares @ points / shares.sum(), pull)


def likeliest(gaps: Floats, caution: float) -> Floats:
    """The reward under which a noisy choice among the policies is likeliest to give the expert.

        minimise   log(1 + Σ_j exp(−w · gap_j)) + caution ‖w‖² / 2

    With much caution w is the mean gap; with little it tends to the widest margin.
    """
    basis, small = compressed(gaps)
    small = np.vstack([np.zeros(small.shape[1]), small])

    def cost(weights: Floats) -> tuple[float, Floats]:
        odds = -small @ weights
        slope = caution * weights - softmax(odds) @ small
        return logsumexp(odds) + caution * (weights @ weights) / 2, slope

    found = minimize(cost, np.zeros(small.shape[1]), jac=True, method="L-BFGS-B", tol=1e-12)
    return np.asarray(basis @ found.x)
