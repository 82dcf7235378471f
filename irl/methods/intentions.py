"""Several intentions behind unlabelled episodes (Babeş-Vroman et al., 2011), by EM.

E: z_ij ∝ p_j Π_(s, a) in episode i π_θj(a | s)
M: p_j = the mean of z_ij;  θ_j = the likelihood method's fit with episode weights z_ij

EM finds local optima, so the mixture grows by one intention at a time. Each new one starts as the
reward of a single episode that the others explain poorly.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from irl.evaluation import Estimate
from irl.methods.likelihood import Likelihood, folds
from irl.methods.optimiser import Optimum
from irl_envs.arrays import Floats

MAX_INTENTIONS = 12
FOLDS = 3
CARE = (0.5, 0.7, 1.0, 1.5, 2.5, 5.0)  # factors on β, of which each episode may have its own
LEAST_GAIN = 1.0  # nats of log posterior; less can come from merely running EM for longer
PATIENCE = 2  # intentions that are added without gain before the search stops
_ROUNDS, _STEPS = 100, 10  # of EM, and of L-BFGS in each of its M steps
_SETTLED = 1e-3  # the gain in log posterior, per episode, at which EM stops
_CONSIDERED = 24  # episodes whose rewards are considered as the start of a new intention


class Mixture(NamedTuple):
    shares: Floats  # (J,) p
    rewards: list[Optimum]
    logs: Floats  # (episodes, J) each episode's log-likelihood under each reward

    @property
    def evidence(self) -> Floats:
        """(episodes,) the log-likelihood of each under the mixture."""
        return np.asarray(logsumexp(self.logs, axis=1, b=self.shares))

    @property
    def memberships(self) -> Floats:
        """(episodes, J) z."""
        return np.asarray(self.shares * np.exp(self.logs - self.evidence[:, None]))

    def log_posterior(self, episode_weights: Floats) -> float:
        return float(episode_weights @ self.evidence - sum(one.penalty for one in self.rewards))

    def joined(self, other: "Mixture") -> "Mixture":
        """With the one intention of `other` as well."""
        share = 1 / (len(self.shares) + 1)
        shares = np.append((1 - share) * self.shares, share)
        return Mixture(shares, self.rewards + other.rewards, np.hstack([self.logs, other.logs]))


def mixtures(likelihood: Likelihood, restarts: int, rng: np.random.Generator) -> Iterator[Mixture]:
    """The best that is found for 1, 2, 3 ... intentions."""
    everything = np.ones(len(likelihood.lengths))

    @cache
    def of_episode(episode: int) -> Mixture:
        return _maximised(likelihood, np.eye(len(everything), 1, -episode), [None])

    best = _climb(likelihood, everything, _maximised(likelihood, everything[:, None], [None]))
    while True:
        yield best
        # Half of the odds go by how poorly an episode is explained, per step.
        surprise = -best.evidence / likelihood.lengths + 1e-9
        odds = (surprise / surprise.sum() + everything / len(everything)) / 2
        count = min(max(_CONSIDERED, 2 * restarts), len(odds))
        starts = [best.joined(of_episode(one)) for one in rng.choice(len(odds), count, False, odds)]
        starts.sort(key=lambda one: -one.evidence.sum())
        # The most promising starts tend to be alike, so the others get a turn too.
        places = np.geomspace(1, min(2 * restarts, count), restarts).round().astype(int) - 1
        runs = (_climb(likelihood, everything, starts[place]) for place in np.unique(places))
        best = max(runs, key=lambda one: one.log_posterior(everything))


def grown_while_predictive(
    likelihood: Likelihood, restarts: int, rng: np.random.Generator, on_round: Callable[[str], None]
) -> tuple[Mixture, dict[int, Estimate]]:
    """Add intentions while they raise the held-out likelihood by more than its standard error.

    Also returns the held-out log-likelihood per episode for each number that was tried.
    """
    parts = folds(np.ones(len(likelihood.lengths), bool), FOLDS, rng)
    growing = mixtures(likelihood, restarts, rng)
    if len(parts) < 2:
        return next(growing), {}
    held_out: dict[int, Floats] = {}
    chosen, everything = None, np.ones(len(likelihood.lengths))
    for mixture in islice(growing, min(MAX_INTENTIONS, *(int((~one).sum()) for one in parts))):
        count = len(mixture.shares)
        held_out[count] = scores = np.zeros(len(likelihood.lengths))
        for fold in parts:
            scores[fold] = _predicted(likelihood, 1.0 * ~fold, mixture)[fold]
        on_round(f"{count} intentions: held-out log-likelihood per episode {Estimate.of(scores)}")
        gains = scores - held_out[len(chosen.shares)] if chosen else scores
        if chosen is None or (
            gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains))
            and mixture.log_posterior(everything) > chosen.log_posterior(everything) + LEAST_GAIN
        ):
            chosen = mixture
        elif count - len(chosen.shares) == PATIENCE:
            break
    assert chosen is not None
    return chosen, {count: Estimate.of(scores) for count, scores in held_out.items()}


def _predicted(likelihood: Likelihood, episode_weights: Floats, mixture: Mixture) -> Floats:
    """(episodes,) log-likelihoods, once the mixture is fitted again to the weighted episodes.

    Some of a player's episodes are more careful than others, which is no further intention. So each
    intention comes with several degrees of CARE.
    """
    # Only the memberships are kept, since the rewards have seen all episodes.
    memberships = mixture.memberships * episode_weights[:, None]
    fresh = _maximised(likelihood, memberships, [None] * len(mixture.shares))
    rewards = _climb(likelihood, episode_weights, fresh).rewards
    policies = (likelihood.log_chances(one.weights, episode_weights) for one in rewards)
    logs = [likelihood.episode_logs(log_softmax(k * one, axis=1)) for one in policies for k in CARE]
    varied = Mixture(np.full(len(logs), 1 / len(logs)), rewards, np.stack(logs, axis=1))
    for _ in range(_ROUNDS):
        totals = episode_weights @ varied.memberships + 1 / len(CARE)
        varied = varied._replace(shares=totals / totals.sum())
    return varied.evidence


def _climb(likelihood: Likelihood, episode_weights: Floats, mixture: Mixture) -> Mixture:
    for _ in range(_ROUNDS):
        before, starts = (
            mixture.log_posterior(episode_weights),
            [r.parameters for r in mixture.rewards],
        )
        mixture = _maximised(likelihood, mixture.memberships * episode_weights[:, None], starts)
        if mixture.log_posterior(episode_weights) - before < _SETTLED * episode_weights.sum():
            break
    return mixture


def _maximised(
    likelihood: Likelihood, memberships: Floats, starts: Sequence[Floats | None]
) -> Mixture:
    """The M step, from weighted `memberships` (episodes, J) and each reward's parameters so far."""
    rewards, logs = [], []
    for weights, start in zip(memberships.T, starts, strict=True):
        rewards.append(likelihood.maximum(weights, start, _STEPS).unless_interrupted())
        logs.append(likelihood.episode_logs(likelihood.log_chances(rewards[-1].weights, weights)))
    shares = (memberships.sum(axis=0) + 1e-9) / memberships.sum()  # no share may reach 0
    return Mixture(shares, rewards, np.stack(logs, axis=1))
