"""How far to trust a likelihood fit: intervals, blind directions and held-out likelihood.

The posterior is approximated by a Gaussian at the fitted weights (Laplace), whose precision is the
prior's plus the Fisher information of the demonstrated choices,

    F = Σ_situations n(s) Σ_a π(a | s) ∇log π(a | s) ∇log π(a | s)ᵀ.

A direction is *unidentified* if F says less about it than the prior does. Where lapses were
estimated, their rate is one more parameter, which is integrated out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from irl.evaluation import Estimate, world_of
from irl.methods import likelihood_settings
from irl.methods.likelihood import Likelihood, folds
from irl.methods.problem import counted_episodes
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
    """Assess a fit by mlirl or maxent.

    Args:
        world: by default the fit's own.
        level: of the intervals.
        seed: deals the episodes into folds.

    Returns:
        A Trust in the most probable weights. They are the fit's, less any cost of delay.

    Raises:
        ValueError: if the fit has no likelihood, or is not at a maximum of it.
    """
    if not isinstance(fit, Fit) or fit.choices is None:
        raise ValueError("only a fit by mlirl or maxent has a likelihood to assess")
    if not fit.converged:
        raise ValueError(
            f"intervals hold only at an optimum, and this fit is not at one: {fit.message}. "
            "Fit again, by the default method or with other settings"
        )
    if checks.number("level", level, 0, 1) in (0, 1):
        raise ValueError(f"level must lie between 0 and 1, not at {level}")
    model = rewarded(world_of(fit, world), fit.reward)[0].require_model("assessing a fit")
    actions, episode_weights, mode = fit.choices
    reward = fit.reward if mode is None else replace(fit.reward, weights=mode)
    reward = reward_for(model.feature_names, reward, model.discount)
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
    prior, counts = likelihood.prior(episode_weights), likelihood.counts(episode_weights)
    if len(weights) > MAX_FEATURES or counts.size * len(weights) > MAX_DERIVATIVES:
        raise ValueError(
            f"intervals are limited to {MAX_FEATURES:,} features, and to {MAX_DERIVATIVES:,} of "
            f"features × actions × demonstrated states; this fit has {len(weights):,} features "
            f"and {counts.size * len(weights):,}"
        )

    rate = likelihood.lapses.rate

    def log_policy(change: Floats | float, lapse: float = rate) -> Floats:
        found = likelihood.log_policy(weights + change, _PRECISION)
        if found is None:
            raise ValueError(
                "the values do not settle around these weights, so they have no intervals"
            )
        return likelihood.lapses._replace(rate=lapse).log_chances(found).ravel()

    # In these coordinates the prior is a standard normal, whatever the units of the features.
    deviations = prior.deviations(prior.parameters(weights))
    shared = deviations[-1] * prior.shared
    root = np.linalg.cholesky(np.diag(deviations[:-1] ** 2) + np.outer(shared, shared))
    basis = root / prior.units[:, None]
    steps = _STEP / (np.diag(root) * likelihood.settings.beta)
    slopes = np.array([log_policy(move) - log_policy(-move) for move in (basis * steps).T])
    roots = np.sqrt(np.repeat(counts.sum(axis=1), counts.shape[1]) * np.exp(log_policy(0.0)))
    slopes *= roots / (2 * steps[:, None])
    if rate:  # what a change of the lapse rate could explain says nothing about the weights
        by_lapse = roots * (log_policy(0.0, rate * (1 + _STEP)) - log_policy(0.0))
        slopes -= np.outer(slopes @ by_lapse, by_lapse) / (by_lapse @ by_lapse or 1)
    information, directions = np.linalg.eigh(slopes @ slopes.T)
    information = information.clip(min=0)
    return basis @ directions / np.sqrt(1 + information), information


def _held_out(
    likelihood: Likelihood, reward: Reward, episode_weights: Floats, seed: int
) -> Estimate | None:
    """Each episode's log-likelihood per step, under weights that were fitted without it."""
    counted = counted_episodes(episode_weights)
    if np.count_nonzero(counted) < 2:
        return None
    start, scores = likelihood.prior(episode_weights).parameters(reward.weights), []
    if likelihood.lapses.rate:
        likelihood = likelihood.estimating_lapses()
    for fold in folds(counted, FOLDS, np.random.default_rng(seed)):
        rest = episode_weights * ~fold
        found = likelihood.maximum(rest, start).unless_interrupted()
        logs = likelihood.episode_logs(likelihood.log_chances(found.weights, rest))
        scores.append((logs / likelihood.lengths)[fold])
    return Estimate.of(np.concatenate(scores))
