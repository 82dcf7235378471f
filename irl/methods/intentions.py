"""Several intentions behind unlabelled episodes (Babeş-Vroman et al., 2011), by EM.

E: z_ij ∝ p_j Π_(s, a) in episode i π_θj(a | s)
M: p_j = the mean of z_ij;  θ_j = the likelihood method's fit with episode weights z_ij
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from irl.evaluation import Estimate
from irl.methods.likelihood import Likelihood, folds
from irl.methods.optimiser import Optimum
from irl_envs.arrays import Floats

MAX_INTENTIONS = 12
FOLDS = 3
_ROUNDS, _STEPS = 100, 10  # of EM, and of L-BFGS in each of its M steps
_SETTLED = 1e-3  # the gain in log posterior, per episode, at which EM stops


class Mixture(NamedTuple):
    shares: Floats  # (J,) p
    logs: Floats  # (episodes, J) each episode's log-likelihood under each reward
    penalty: float  # of the prior on all rewards

    @property
    def evidence(self) -> Floats:
        """(episodes,) the log-likelihood of each under the mixture."""
        return np.asarray(logsumexp(self.logs, axis=1, b=self.shares))

    @property
    def memberships(self) -> Floats:
        """(episodes, J) z."""
        return np.asarray(self.shares * np.exp(self.logs - self.evidence[:, None]))

    def score(self, episode_weights: Floats) -> float:
        return float(episode_weights @ self.evidence - self.penalty)


def best_mixture(
    likelihood: Likelihood,
    episode_weights: Floats,
    count: int,
    restarts: int,
    rng: np.random.Generator,
) -> Mixture:
    runs = (
        _climb(likelihood, episode_weights, _seeds(likelihood, episode_weights, count, rng))
        for _ in range(restarts if count > 1 else 1)
    )
    return max(runs, key=lambda mixture: mixture.score(episode_weights))


def choose_count(
    likelihood: Likelihood, restarts: int, rng: np.random.Generator, on_round: Callable[[str], None]
) -> tuple[int, dict[int, Estimate]]:
    """Add intentions while each raises the held-out likelihood by two standard errors.

    Also returns the held-out log-likelihood per episode for each number that was tried.
    """
    everything = np.ones(len(likelihood.lengths))
    parts = folds(everything > 0, FOLDS, rng)
    most = min(MAX_INTENTIONS, *(int((~fold).sum()) for fold in parts))
    held_out: dict[int, Floats] = {}
    chosen = 1
    for count in range(1, most + 1):
        held_out[count] = scores = np.zeros(len(everything))
        for fold in parts:
            scores[fold] = best_mixture(
                likelihood, everything * ~fold, count, restarts, rng
            ).evidence[fold]
        on_round(f"{count} intentions: held-out log-likelihood per episode {Estimate.of(scores)}")
        gains = scores - held_out[chosen]
        if count > 1 and gains.mean() <= 2 * gains.std(ddof=1) / np.sqrt(len(gains)):
            break
        chosen = count
    return chosen, {count: Estimate.of(scores) for count, scores in held_out.items()}


def _seeds(
    likelihood: Likelihood, episode_weights: Floats, count: int, rng: np.random.Generator
) -> list[Optimum]:
    """Rewards fitted to single episodes, each drawn from those that the others explain worst."""
    seeds, explained = [], np.full(len(episode_weights), -np.inf)
    odds = episode_weights
    for _ in range(count):
        alone = np.arange(len(odds)) == rng.choice(len(odds), p=odds / odds.sum())
        seeds.append(likelihood.maximum(1.0 * alone, None, _STEPS).unless_interrupted())
        explained = np.maximum(explained, likelihood.episode_logs(seeds[-1].weights, 1.0 * alone))
        odds = episode_weights * (explained**2 + 1e-9)
    return seeds


def _climb(likelihood: Likelihood, episode_weights: Floats, rewards: list[Optimum]) -> Mixture:
    shares, score = np.full(len(rewards), 1 / len(rewards)), -np.inf
    for _ in range(_ROUNDS):
        logs = np.stack(
            [likelihood.episode_logs(one.weights, episode_weights) for one in rewards], axis=1
        )
        penalty = sum(one.penalty for one in rewards)
        mixture = Mixture(shares, logs, float(penalty))
        before, score = score, mixture.score(episode_weights)
        if score - before < _SETTLED * episode_weights.sum():
            break
        memberships = mixture.memberships * episode_weights[:, None]
        shares = (memberships.sum(axis=0) + 1e-9) / memberships.sum()  # no share may reach 0
        rewards = [
            likelihood.maximum(weights, one.parameters, _STEPS).unless_interrupted()
            for weights, one in zip(memberships.T, rewards, strict=True)
        ]
    return mixture
