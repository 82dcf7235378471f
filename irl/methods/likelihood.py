"""The likelihood of demonstrated actions under a soft or a Boltzmann policy, and its maximum.

With episode weights w_i,    L(θ) = Σ_i w_i Σ_(s, a) in episode i  log P_θ(a | s),

where P is the policy π_θ with `irl.methods.lapses`.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from irl.methods.lapses import MOST, Lapses
from irl.methods.optimiser import NoLikelihood, Optimum, maximise
from irl.methods.prior import Prior
from irl.methods.problem import counted_episodes
from irl.planning import kernels
from irl.planning.soft import log_policies, room_for
from irl.planning.sweeps import Sweeper
from irl_demos.matching import TabularSteps, tabular_steps
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Bools, Floats, Sparse
from irl_envs.tabular.model import TabularMDP

VALUE_TOLERANCE, GRADIENT_TOLERANCE = 1e-10, 1e-8
_FEW = 5  # meetings with a feature, below which their number says little
PRIOR, TOLERANCE = 10.0, 1e-6
# In nats per unit of reward. The most leaves 0.005 nats to gain where the prior alone curves.
SLOPE_PER_FEATURE, MOST_SLOPE = 1e-5, 1e-2
MAX_ROUNDS = 1000  # values that settle at all take tens


@dataclass(frozen=True)
class LikelihoodSettings:
    method: ClassVar[str]
    backup: ClassVar[int]

    beta: float = 1.0  # how strongly the demonstrator favours better actions
    prior: float | None = None  # σ, the reward that a feature is expected to give at its largest
    lapse: float | None = None  # the share of actions that are random; by default estimated
    max_iterations: int = 1000
    tolerance: float | None = None  # on the gradient, per demonstrated step

    def __post_init__(self) -> None:
        checks.positive("beta", self.beta)
        for name in ("prior", "tolerance"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))
        checks.number("lapse", self.lapse or 0, 0, MOST)
        checks.whole("max_iterations", self.max_iterations)


class Likelihood:
    """Of one recording in one model. A *situation* is a demonstrated state, and with a horizon
    also the step at which it occurred; there are U of them."""

    def __init__(
        self, recording: Recording, model: TabularMDP, settings: LikelihoodSettings
    ) -> None:
        self.model, self.settings = model, settings
        self.lengths = np.array([len(episode) for episode in recording])
        self.horizon: int | None = getattr(settings, "horizon", None)
        self.lapses = Lapses.uniform(settings.lapse or 0.0, model.n_actions)
        self._estimates_lapses = False
        self._prior = Prior(model, settings.prior or PRIOR)
        self._sweeper = Sweeper.of(model, settings.backup)
        steps = tabular_steps(recording, model)
        places = steps.states
        self._meetings = _meetings(model, steps)
        if self.horizon is not None:
            self.horizon = int(self.horizon)
            self._room = room_for(model, self.horizon)
            times = np.arange(len(places)) - steps.episodes.searchsorted(steps.episodes)
            if times.max() >= self.horizon:
                raise ValueError(
                    f"episode {steps.episodes[times.argmax()]} has {times.max() + 1} steps, "
                    f"more than horizon={self.horizon}"
                )
            places = places + times * model.n_states
        self._places, situations = np.unique(places, return_inverse=True)
        self._choices, self._episode_of = (
            situations * model.n_actions + steps.actions,
            steps.episodes,
        )

    def counts(self, episode_weights: Floats) -> Floats:
        """(U, A) how often each action was taken."""
        size = len(self._places) * self.model.n_actions
        counts = np.bincount(self._choices, episode_weights[self._episode_of], size)
        return counts.reshape(-1, self.model.n_actions).astype(float)

    def prior(self, episode_weights: Floats) -> Prior:
        longest = self.lengths[counted_episodes(episode_weights)].max()
        return self._prior.given(self._meetings @ episode_weights, longest)

    def tolerance(self, episode_weights: Floats) -> float:
        """By default looser with many features, whose last digits take most of the iterations."""
        slope = min(SLOPE_PER_FEATURE * self.model.n_features, MOST_SLOPE)
        steps = max(float(self.lengths @ episode_weights), 1.0)
        return self.settings.tolerance or max(TOLERANCE, float(f"{slope / steps:.1g}"))

    def estimating_lapses(self) -> "Likelihood":
        """The profile likelihood, in which the lapse rate is the most probable at each θ."""
        likelihood = copy.copy(self)
        likelihood._estimates_lapses = True
        return likelihood

    def log_policy(self, weights: Floats, tolerance: float = VALUE_TOLERANCE) -> Floats | None:
        """(U, A) log π, before lapses, or None if the values do not settle."""
        rewards = self.model.action_rewards(self.settings.beta * weights)
        if self.horizon is not None:
            return self._to_horizon(rewards, self.horizon, None)[0]
        values = self._sweeper.settle(rewards, tolerance, MAX_ROUNDS)
        if values is None:
            return None
        table = np.zeros(rewards.shape)
        self._sweeper.step(rewards, values, table)
        return table[self._places]

    def lapse_of(self, weights: Floats, episode_weights: Floats) -> float:
        """The lapse rate that goes with weights whose values settle."""
        log_policy = self.log_policy(weights)
        assert log_policy is not None
        return self._lapses_at(log_policy, self.counts(episode_weights)).rate

    def log_chances(self, weights: Floats, episode_weights: Floats) -> Floats:
        """(U, A) log P, at weights whose values settle and that were fitted to these episodes."""
        log_policy = self.log_policy(weights)
        assert log_policy is not None
        return self._lapses_at(log_policy, self.counts(episode_weights)).log_chances(log_policy)

    def episode_logs(self, log_chances: Floats) -> Floats:
        """(episodes,) the log-likelihood of each."""
        logs = log_chances.ravel()[self._choices]
        return np.bincount(self._episode_of, logs, len(self.lengths)).astype(float)

    def with_gradient(self, weights: Floats, counts: Floats) -> tuple[float, Floats] | None:
        """L and its exact gradient (K,), or None if the values do not settle."""
        rewards = self.model.action_rewards(self.settings.beta * weights)
        by_reward: Floats | None = None
        if self.horizon is not None and not (self.lapses.rate or self._estimates_lapses):
            # One pass through time then gives both.
            log_policy, by_reward = self._to_horizon(rewards, self.horizon, counts)
        elif (found := self.log_policy(weights)) is None:
            return None
        else:
            log_policy = found
        lapses = self._lapses_at(log_policy, counts)
        meant = lapses.intended(log_policy, counts)
        if self.horizon is None:
            direct = np.zeros(rewards.shape)
            direct[self._places] = _surprise(meant, log_policy)
            by_reward = self._sweeper.pull_back(direct, GRADIENT_TOLERANCE, MAX_ROUNDS)
        elif by_reward is None:
            by_reward = self._to_horizon(rewards, self.horizon, meant)[1]
        if by_reward is None:
            return None
        log = float(np.vdot(counts, lapses.log_chances(log_policy)))
        gradient = self.model.feature_totals(self.settings.beta * by_reward)
        return log + self._estimates_lapses * lapses.log_prior, gradient

    def maximum(
        self,
        episode_weights: Floats,
        start: Floats | None = None,
        max_iterations: int | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> Optimum:
        """The most probable weights, searched for from the parameters `start` or the prior's."""
        search = episode_weights, max_iterations, on_progress
        found = self.search(start, *search)
        if not found.stuck or self._sweeper.backup != kernels.BOLTZMANN:
            return found
        # The soft likelihood has no jumps, and its maximum often lies beyond the one in the way.
        soft = copy.copy(self)
        soft._sweeper = Sweeper.of(self.model, kernels.SOFT)
        try:
            beyond = soft.search(None, *search)
            again = beyond if beyond.interrupted else self.search(beyond.parameters, *search)
        except NoLikelihood:
            return found
        if again.interrupted:
            return found.as_interrupted()
        return max(found, again, key=lambda one: one.log_posterior)

    def search(
        self,
        start: Floats | None,
        episode_weights: Floats,
        max_iterations: int | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> Optimum:
        """The local maximum that L-BFGS reaches from `start`."""
        counts, prior = self.counts(episode_weights), self.prior(episode_weights)
        return maximise(
            lambda weights: self.with_gradient(weights, counts),
            prior,
            self._first_parameters(prior) if start is None else start,
            max(counts.sum(), 1.0),
            self._stretch(counts),
            self.tolerance(episode_weights),
            max_iterations or int(self.settings.max_iterations),
            on_progress,
            # Without a discount, a line search often steps to where values are infinite.
            patience=30 if self.model.discount == 1 else 4,
        )

    def _lapses_at(self, log_policy: Floats, counts: Floats) -> Lapses:
        return self.lapses.fitted(log_policy, counts) if self._estimates_lapses else self.lapses

    def _stretch(self, counts: Floats) -> Floats:
        """Over a fixed horizon, the likelihood curves most where features were met most often.

        Without one, stretching by this rule was measured to slow the search as often as not.
        """
        if self.horizon is None:
            return np.ones(self._prior.size)
        taken = np.zeros((self.model.n_states, self.model.n_actions))
        np.add.at(taken, self._places % self.model.n_states, counts)
        met = np.abs(self.model.feature_totals(taken) / self._prior.units)
        met = np.append(met, met.max())
        return np.asarray(np.sqrt((counts.sum() + _FEW) / (met + _FEW)))

    def _first_parameters(self, prior: Prior) -> Floats:
        start = prior.mode
        if (
            self.model.discount == 1
            and self.horizon is None
            and self._sweeper.backup == kernels.SOFT
        ):
            # Unless steps cost more than the entropy that they bring, soft values are infinite.
            start[-1] = -(np.log(self.model.n_actions) + 1) / self.settings.beta
        return start

    def _to_horizon(
        self, rewards: Floats, horizon: int, counts: Floats | None
    ) -> tuple[Floats, Floats]:
        """log π (U, A), and if there are `counts`, dL/dr (S, A)."""
        states, actions = rewards.shape
        log_policy, by_reward = np.empty((len(self._places), actions)), np.zeros(rewards.shape)
        owed, first = np.zeros(states), 0
        for piece in log_policies(self._sweeper, rewards, horizon, self._room):
            rows = piece.reshape(-1, actions)
            inside = slice(*self._places.searchsorted([first, first + len(rows)]))
            places, first = self._places[inside] - first, first + len(rows)
            log_policy[inside] = rows.take(places, axis=0)
            if counts is not None:
                added = (places, _surprise(counts[inside], log_policy[inside]))
                table, discount = self._sweeper.table, self.model.discount
                kernels.flow_through(table, np.exp(piece, piece), *added, discount, owed, by_reward)
        return log_policy, by_reward


def _meetings(model: TabularMDP, steps: TabularSteps) -> Sparse:
    """(K, episodes) in how many steps each feature occurred."""
    met, episodes = model.features_of(*steps[1:]), steps.episodes
    if np.array_equal(model.feature_rows, model.transitions.indices):
        # Features belong to states here, and the player stood in the first one too.
        numbers, firsts = np.unique(episodes, return_index=True)
        met = sparse.vstack([met, model.features[steps.states[firsts]]])
        episodes = np.append(episodes, numbers)
    by_episode = sparse.csr_array((np.ones(len(episodes)), (episodes, np.arange(len(episodes)))))
    return (by_episode @ (met != 0)).T


def _surprise(counts: Floats, log_policy: Floats) -> Floats:
    """dL/dQ with the values held: the actions taken, less those that the policy expects."""
    return np.asarray(counts - (counts @ np.ones((counts.shape[1], 1))) * np.exp(log_policy))


def folds(counted: Bools, count: int, rng: np.random.Generator) -> list[Bools]:
    """Masks (episodes,) that split the `counted` episodes into at most `count` even parts."""
    order = rng.permutation(np.flatnonzero(counted))
    parts = np.array_split(order, min(count, len(order)))
    return [np.isin(np.arange(len(counted)), part) for part in parts]
