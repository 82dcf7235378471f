"""How far to trust a likelihood fit: intervals, blind directions and held-out likelihood.

The posterior is approximated by a Gaussian at the fitted weights (Laplace), whose precision is the
prior's plus the Fisher information of the demonstrated choices,

    F = Σ_situations n(s) Σ_a π(a | s) ∇log π(a | s) ∇log π(a | s)ᵀ.

A direction is *unidentified* if F says less about it than the prior does.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from irl.evaluation import Estimate, world_of
from irl.methods import likelihood_settings
from irl.methods.likelihood import Likelihood, folds
from irl.results import Fit
from irl.rewards import Reward, reward_for, rewarded
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Floats
from irl_envs.world import WorldLike

MAX_FEATURES = 2500  # the covariance takes two plans per feature, and their square in memory
MAX_DERIVATIVES = 200_000_000
FOLDS = 5
_STEP, _PRECISION = 1e-5, 1e-12  # of the central differences, and of the values behind them


@dataclass(frozen=True, eq=False, repr=False)
class Trust:
    reward: Reward
    level: float
    axes: Floats  # (K, K) columns: independent directions of the posterior, one deviation long
    information: Floats  # (K,) per axis, what the data say relative to the prior; rising
    held_out: Estimate | None  # log-likelihood per step; None if there is only one episode

    def __repr__(self) -> str:
        return (
            f"Trust(weights={len(self.axes)}, unidentified={len(self.unidentified)}, "
            f"held_out={self.held_out})"
        )

    @property
    def covariance(self) -> Floats:
        return self.axes @ self.axes.T

    @property
    def intervals(self) -> Floats:
        """(K, 2). Along unidentified directions these are as wide as the prior."""
        return self._around(self.reward.weights, self.axes)

    @property
    def identified_intervals(self) -> Floats:
        """(K, 2) with the unidentified directions held where the fit put them."""
        return self._around(self.reward.weights, self.axes[:, self.information >= 1])

    @property
    def unidentified(self) -> Floats:
        """(N, K) changes of the weights that the data cannot see; the largest entry is 1."""
        blind = self.axes[:, self.information < 1].T
        return blind / np.take_along_axis(blind, np.abs(blind).argmax(axis=1)[:, None], axis=1)

    def interval(self, combination: Mapping[str, float]) -> tuple[float, float]:
        """For a sum of weights, such as {"puddle": 1, "ground": -1}."""
        row = reward_for(self.reward.names, combination, 1).weights[None]
        low, high = self._around(row @ self.reward.weights, row @ self.axes)[0]
        return float(low), float(high)

    def _around(self, centres: Floats, axes: Floats) -> Floats:
        half = ndtri((1 + self.level) / 2) * np.linalg.norm(axes, axis=1)
        return np.stack([centres - half, centres + half], axis=1)


def trust(fit: Fit, world: WorldLike | None = None, *, level: float = 0.9, seed: int = 0) -> Trust:
    """Assess a fit by mlirl or maxent. `seed` deals the episodes into folds."""
    if not isinstance(fit, Fit) or fit.choices is None:
        raise ValueError("only a fit by mlirl or maxent has a likelihood to assess")
    if checks.number("level", level, 0, 1) in (0, 1):
        raise ValueError(f"level must lie between 0 and 1, not at {level}")
    model = rewarded(world_of(fit, world), fit.reward)[0].require_model("assessing a fit")
    reward = reward_for(model.feature_names, fit.reward, model.discount)
    actions, episode_weights = fit.choices
    ends = np.cumsum([len(path) - 1 for path in fit.demonstrations])
    likelihood = Likelihood(
        Recording.from_arrays(fit.demonstrations, np.split(actions, ends[:-1])),
        model.discounted(fit.expectations.counting.discount),
        likelihood_settings(fit.method, fit.settings),
    )
    axes, information = _posterior_axes(likelihood, reward.weights, episode_weights)
    held_out = _held_out(likelihood, reward, episode_weights, checks.whole("seed", seed, 0))
    return Trust(reward, level, axes, information, held_out)


def _posterior_axes(
    likelihood: Likelihood, weights: Floats, episode_weights: Floats
) -> tuple[Floats, Floats]:
    prior, counts = likelihood.prior, likelihood.counts(episode_weights)
    if len(weights) > MAX_FEATURES or counts.size * len(weights) > MAX_DERIVATIVES:
        raise ValueError(
            f"intervals are limited to {MAX_FEATURES:,} features, and to {MAX_DERIVATIVES:,} of "
            f"features × actions × demonstrated states; this fit has {len(weights):,} features "
            f"and {counts.size * len(weights):,}"
        )

    def log_policy(change: Floats | float) -> Floats:
        found = likelihood.log_policy(weights + change, _PRECISION)
        if found is None:
            raise ValueError(
                "the values do not settle around these weights, so they have no intervals"
            )
        return found.ravel()

    # In these coordinates the prior is a standard normal, whatever the units of the features.
    root = np.linalg.cholesky(np.eye(len(weights)) + np.outer(prior.shared, prior.shared))
    basis = prior.sigma * root / prior.units[:, None]
    step = _STEP / (prior.sigma * likelihood.settings.beta)
    slopes = np.array([log_policy(step * axis) - log_policy(-step * axis) for axis in basis.T])
    expected = np.repeat(counts.sum(axis=1), counts.shape[1]) * np.exp(log_policy(0.0))
    slopes *= np.sqrt(expected) / (2 * step)
    information, directions = np.linalg.eigh(slopes @ slopes.T)
    information = information.clip(min=0)
    return basis @ directions / np.sqrt(1 + information), information


def _held_out(
    likelihood: Likelihood, reward: Reward, episode_weights: Floats, seed: int
) -> Estimate | None:
    """Each episode's log-likelihood per step, under weights that were fitted without it."""
    counted = episode_weights >= episode_weights.max() / 100  # such as an intention's own episodes
    if np.count_nonzero(counted) < 2:
        return None
    start, scores = likelihood.prior.parameters(reward.weights), []
    for fold in folds(counted, FOLDS, np.random.default_rng(seed)):
        found = likelihood.maximum(episode_weights * ~fold, start).unless_interrupted()
        scores.append((likelihood.episode_logs(found.weights) / likelihood.lengths)[fold])
    return Estimate.of(np.concatenate(scores))
