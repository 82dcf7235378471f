"""Keeping a fitted reward from paying an agent to loiter, where the player always finished.

A likelihood explains dithering by making the place of it pleasant. A noisy player still moves on,
but the optimal policy stays for ever. So the fit adds the least multiple of a cost of delay,

    ρ(s′) = −1 − (1 − γ) d(s′),    d(s′) the fewest steps from s′ to a demonstrated ending,

under which the optimal policy finishes too. Discounted by γ, the sum of ρ along a shortest path is
its negated length, so ρ is a cost of 1 a step that no discount hides, however far the ending is.
"""

from bisect import bisect_left

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import lsmr

from irl.methods.problem import Problem
from irl.planning import plan
from irl.play import play_like
from irl.policies import StorablePolicy
from irl_envs.arrays import Floats, Ints
from irl_envs.tabular.model import TabularMDP

FINISHED = 0.99  # of a policy's episodes
# Costs of delay that are tried, as shares of the mean size of the demonstrated rewards.
COSTS = 2.0 ** np.arange(-6, 5)
AVOIDING = -1.0  # the z-score below which the player is taken to have shunned the endings


def loiters(problem: Problem, policy: StorablePolicy) -> bool:
    """Whether the player always finished, and meant to, while `policy` does not."""
    shown = problem.play
    if not shown.terminated.all() or not _meant_to_finish(problem):
        return False
    played = play_like(shown, policy, problem.world, problem.seed)
    # To meet on the last step what the player never met is another ending, such as a fall.
    unmet = 1.0 * (abs(shown.features).sum(axis=0) == 0)
    strange = abs(played.features[played.lengths.cumsum() - 1]) @ unmet > 0
    return bool(np.mean(played.terminated & ~strange) < FINISHED)


def with_cost_of_delay(problem: Problem, weights: Floats) -> Floats | None:
    """`weights` with enough of ρ added to stop loitering; None if the features cannot do that."""
    model = problem.model
    delay = _weights_of_delay(model, _endings(problem))
    size = np.abs(problem.play.features @ weights).mean() or 1.0

    def enough(index: int) -> bool:
        return not loiters(problem, plan(model, weights + COSTS[index] * size * delay).policy)

    least = bisect_left(range(len(COSTS)), True, key=enough)
    return weights + COSTS[least] * size * delay if least < len(COSTS) else None


def _endings(problem: Problem) -> Ints:
    last = np.array([episode.observations[-1] for episode in problem.recording], np.int64)
    return np.unique(last[problem.counted])


def _meant_to_finish(problem: Problem) -> bool:
    """A player who tries to survive also ends every episode, but passes up most chances to."""
    model, shown = problem.model, problem.play
    pairs = shown.observations[:, None] * model.n_actions + np.arange(model.n_actions)
    ends = 1.0 * np.isin(np.arange(model.n_states), _endings(problem))
    chances = (model.transitions @ ends)[pairs]
    taken = chances[np.arange(len(pairs)), shown.actions]
    return bool(
        (taken - chances.mean(axis=1)).sum() >= AVOIDING * np.sqrt(chances.var(axis=1).sum())
    )


def _weights_of_delay(model: TabularMDP, endings: Ints) -> Floats:
    """(K,) the weights whose reward is nearest to ρ over the steps that can happen."""
    distances = csgraph.dijkstra(model.links.T, indices=endings, min_only=True, unweighted=True)
    distances = np.nan_to_num(distances, posinf=distances[np.isfinite(distances)].max() + 1)
    costs = 1 + np.where(model.terminal, 1, 1 - model.discount) * distances
    matrix = model.transitions
    possible = np.repeat(
        model.reachable & ~model.terminal, np.diff(matrix.indptr[:: model.n_actions])
    )
    design = model.features[model.feature_rows[possible]]
    norms = np.sqrt((design * design).sum(axis=0))
    units = sparse.diags_array(1 / np.where(norms > 0, norms, 1))
    return np.asarray(units @ lsmr(design @ units, -costs[matrix.indices[possible]])[0])
