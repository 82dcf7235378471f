"""Maximum likelihood IRL (Babeş-Vroman, Marivate, Subramanian and Littman, 2011).

The demonstrator is taken to follow the Boltzmann policy π of `boltzmann.py`. With episode weights
w_i and a Gaussian prior on each weight θ_k times the largest size m_k of its feature, maximise

    L(θ) = Σ_i w_i Σ_(s, a) in episode i  log π_θ(a | s)  −  Σ_k (m_k θ_k / σ)² / 2
"""

from dataclasses import dataclass

import numpy as np

from irl.methods import boltzmann
from irl.methods.optimiser import Likelihood, Prior, maximise
from irl.methods.problem import Problem, Solution
from irl.planning import plan
from irl_demos.matching import tabular_steps
from irl_envs import checks
from irl_envs.arrays import Array, Floats
from irl_envs.tabular.model import TabularMDP


@dataclass(frozen=True)
class Settings:
    beta: float = 1.0  # how strongly the demonstrator favours better actions
    prior: float = 10.0  # σ, the reward that a feature is expected to give at its largest
    max_iterations: int = 1000
    tolerance: float = 1e-6  # on the gradient, per demonstrated step

    def __post_init__(self) -> None:
        for name in ("beta", "prior", "tolerance"):
            checks.positive(name, getattr(self, name))
        checks.whole("max_iterations", self.max_iterations)


def recover(problem: Problem, settings: Settings) -> Solution:
    model = problem.world.require_model("MLIRL").discounted(problem.discount)
    steps = tabular_steps(problem.recording, model)
    counts = np.bincount(
        steps.states * model.n_actions + steps.actions,
        problem.episode_weights[steps.episodes],
        model.n_states * model.n_actions,
    ).reshape(model.n_states, model.n_actions)
    found = maximise(
        lambda weights: log_likelihood(model, counts, weights, settings.beta),
        Prior(model),
        settings.prior,
        counts.sum(),
        settings.tolerance,
        int(settings.max_iterations),
    )
    policy = plan(model, found.weights).policy
    return Solution(found.weights, policy, found.history, found.converged, found.message)


def log_likelihood(model: TabularMDP, counts: Array, weights: Floats, beta: float) -> Likelihood:
    """Of taking each action `counts` (S, A) times, with the exact gradient by `weights` (K,)."""
    matrix = model.transitions
    table = (matrix.indptr, matrix.indices, matrix.data, model.terminal)
    limit = int(200 / max(1 - model.discount, 1e-3))
    rewards = beta * model.action_rewards(weights)
    log_policy, slopes, step, settled = boltzmann.settle(*table, rewards, model.discount, limit)
    direct = counts - counts.sum(axis=1, keepdims=True) * np.exp(log_policy)
    by_reward, pulled = boltzmann.pull_back(*table, slopes, direct, model.discount, step, limit)
    gradient = beta * ((by_reward.ravel() @ model.outcomes) @ model.features)
    return Likelihood(float(np.vdot(counts, log_policy)), gradient, settled and pulled)
