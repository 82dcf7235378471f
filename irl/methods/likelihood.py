"""The likelihood of demonstrated actions under a soft or a Boltzmann policy, and its maximum.

With episode weights w_i,    L(θ) = Σ_i w_i Σ_(s, a) in episode i  log π_θ(a | s).
"""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from irl.methods.optimiser import Optimum, maximise
from irl.methods.prior import Prior
from irl.methods.problem import Problem, Solution
from irl.planning import kernels, plan
from irl.planning.soft import log_policies, room_for
from irl.planning.sweeps import Sweeper
from irl_demos.matching import tabular_steps
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Bools, Floats
from irl_envs.rollout import Policy, rollout
from irl_envs.tabular.model import TabularMDP
from irl_envs.tabular.simulator import TabularBatch

VALUE_TOLERANCE, GRADIENT_TOLERANCE = 1e-10, 1e-8
_FEW = 5  # meetings with a feature, below which their number says little
# By default, the widest prior under which the fit converges and its policy finishes as the player
# did. With many features and noisy play, a wide one can make some cell too good to leave.
PRIORS = (10.0, 3.0, 1.0, 0.3)
TRIES = 64
REPORT_SECONDS = 2.0
MAX_ROUNDS = 1000  # values that settle at all take tens


@dataclass(frozen=True)
class LikelihoodSettings:
    backup: ClassVar[int]

    beta: float = 1.0  # how strongly the demonstrator favours better actions
    prior: float | None = None  # σ, the reward that a feature is expected to give at its largest
    max_iterations: int = 1000
    tolerance: float = 1e-6  # on the gradient, per demonstrated step

    def __post_init__(self) -> None:
        for name in ("beta", "tolerance", *["prior"] * (self.prior is not None)):
            checks.positive(name, getattr(self, name))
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
        self.prior = Prior(model, settings.prior or PRIORS[0])
        self._sweeper = Sweeper.of(model, settings.backup)
        steps = tabular_steps(recording, model)
        places = steps.states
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

    def log_policy(self, weights: Floats, tolerance: float = VALUE_TOLERANCE) -> Floats | None:
        """(U, A) log π, or None if the values do not settle."""
        found = self._run(weights, None, tolerance)
        return None if found is None else found[0]

    def episode_logs(self, weights: Floats) -> Floats:
        """(episodes,) the log-likelihood of each, at weights whose values settle."""
        log_policy = self.log_policy(weights)
        assert log_policy is not None
        logs = np.bincount(self._episode_of, log_policy.ravel()[self._choices], len(self.lengths))
        return logs.astype(float)

    def with_gradient(self, weights: Floats, counts: Floats) -> tuple[float, Floats] | None:
        """L and its exact gradient (K,), or None if the values do not settle."""
        found = self._run(weights, counts, VALUE_TOLERANCE)
        if found is None:
            return None
        by_reward = self.settings.beta * found[1]
        return float(np.vdot(counts, found[0])), self.model.feature_totals(by_reward)

    def maximum(
        self,
        episode_weights: Floats,
        start: Floats | None = None,
        max_iterations: int | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> Optimum:
        """The most probable weights, searched for from the parameters `start`, or else from 0."""
        search = self.counts(episode_weights), max_iterations, on_progress
        found = self._search(start, *search)
        if not found.stuck or self._sweeper.backup != kernels.BOLTZMANN:
            return found
        # The soft likelihood has no jumps, and its maximum often lies beyond the one in the way.
        soft = copy.copy(self)
        soft._sweeper = Sweeper.of(self.model, kernels.SOFT)
        if soft.with_gradient(self.prior.weights(soft._first_parameters()), search[0]) is None:
            return found
        beyond = soft._search(None, *search)
        if beyond.interrupted:
            return found._replace(message=beyond.message)
        if self.with_gradient(beyond.weights, search[0]) is None:
            return found
        again = self._search(beyond.parameters, *search)
        best = min(found, again, key=lambda one: one.loss)
        return best._replace(message=again.message) if again.interrupted else best

    def _search(
        self,
        start: Floats | None,
        counts: Floats,
        max_iterations: int | None,
        on_progress: Callable[[str], None] | None,
    ) -> Optimum:
        settings = self.settings
        return maximise(
            lambda weights: self.with_gradient(weights, counts),
            self.prior,
            self._first_parameters() if start is None else start,
            max(counts.sum(), 1.0),
            self._stretch(counts),
            settings.tolerance,
            max_iterations or int(settings.max_iterations),
            on_progress,
            # Without a discount, a line search often steps to where values are infinite.
            patience=30 if self.model.discount == 1 else 4,
        )

    def _stretch(self, counts: Floats) -> Floats:
        """Over a fixed horizon, the likelihood curves most where features were met most often.

        Without one, stretching by this rule was measured to slow the search as often as not.
        """
        if self.horizon is None:
            return np.ones(self.prior.size)
        taken = np.zeros((self.model.n_states, self.model.n_actions))
        np.add.at(taken, self._places % self.model.n_states, counts)
        met = np.abs(self.model.feature_totals(taken) / self.prior.units)
        met = np.append(met, met.max())
        return np.asarray(np.sqrt((counts.sum() + _FEW) / (met + _FEW)))

    def _first_parameters(self) -> Floats:
        start = np.zeros(self.prior.size)
        if (
            self.model.discount == 1
            and self.horizon is None
            and self._sweeper.backup == kernels.SOFT
        ):
            # Unless steps cost more than the entropy that they bring, soft values are infinite.
            start[-1] = -(np.log(self.model.n_actions) + 1) / self.settings.beta
        return start

    def _run(
        self, weights: Floats, counts: Floats | None, tolerance: float
    ) -> tuple[Floats, Floats] | None:
        """log π (U, A), and if there are `counts`, dL/dr (S, A)."""
        rewards = self.model.action_rewards(self.settings.beta * weights)
        if self.horizon is not None:
            return self._run_to_horizon(rewards, self.horizon, counts)
        values = self._sweeper.settle(rewards, tolerance, MAX_ROUNDS)
        if values is None:
            return None
        table = np.zeros(rewards.shape)
        self._sweeper.step(rewards, values, table)
        log_policy = table[self._places]
        if counts is None:
            return log_policy, table
        table[:] = 0
        table[self._places] = _surprise(counts, log_policy)
        by_reward = self._sweeper.pull_back(table, GRADIENT_TOLERANCE, MAX_ROUNDS)
        return None if by_reward is None else (log_policy, by_reward)

    def _run_to_horizon(
        self, rewards: Floats, horizon: int, counts: Floats | None
    ) -> tuple[Floats, Floats]:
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


def _surprise(counts: Floats, log_policy: Floats) -> Floats:
    """dL/dQ with the values held: the actions taken, less those that the policy expects."""
    return np.asarray(counts - (counts @ np.ones((counts.shape[1], 1))) * np.exp(log_policy))


def folds(counted: Bools, count: int, rng: np.random.Generator) -> list[Bools]:
    """Masks (episodes,) that split the `counted` episodes into at most `count` even parts."""
    order = rng.permutation(np.flatnonzero(counted))
    parts = np.array_split(order, min(count, len(order)))
    return [np.isin(np.arange(len(counted)), part) for part in parts]


def recover(problem: Problem, settings: LikelihoodSettings) -> Solution:
    model = problem.world.require_model("a likelihood method").discounted(problem.discount)
    found, start = [], None
    for prior in PRIORS if settings.prior is None else [settings.prior]:
        likelihood = Likelihood(problem.recording, model, replace(settings, prior=prior))
        optimum = likelihood.maximum(
            problem.episode_weights, start, None, _seldom(problem.on_round)
        )
        start = optimum.parameters if optimum.stuck else None  # past the jumps that were met
        policy = plan(model, optimum.weights, likelihood.horizon).policy
        found.append(Solution(optimum.weights, policy, *optimum[2:5], settings=likelihood.settings))
        if optimum.converged:
            if settings.prior or likelihood.horizon or _finishes(problem, model, policy):
                return found[-1]
        elif not optimum.stuck:
            return found[-1]
    return found[0]


def _finishes(problem: Problem, model: TabularMDP, policy: Policy) -> bool:
    """Where all demonstrations end, whether the policy mostly does too, from the same starts."""
    episodes = [
        e for e, n in zip(problem.recording, problem.episode_weights, strict=True) if n > 0.01
    ]
    if not episodes or any(episode.ending != "terminated" for episode in episodes):
        return True
    starts = np.bincount([int(e.observations[0]) for e in episodes], minlength=model.n_states)
    model = copy.copy(model)
    model.start = starts / starts.sum()
    batch = TabularBatch(model, TRIES, problem.seed, None, 4 * max(map(len, episodes)))
    ended = np.zeros(TRIES, bool)
    for tick in rollout(batch, policy, model.n_actions, problem.seed, TRIES):
        ended |= tick.terminated & (tick.episodes >= 0)
    return bool(ended.mean() >= 0.9)


def _seldom(report: Callable[[str], None]) -> Callable[[str], None]:
    """Passes on a line every few seconds, so that quick fits say nothing."""
    last = time.monotonic()

    def sometimes(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= REPORT_SECONDS:
            last = time.monotonic()
            report(line)

    return sometimes
