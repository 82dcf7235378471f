"""Making the optimal policy of a fitted reward end its episodes if, and only if, the player did.

A likelihood explains dithering by making the place of it pleasant. A noisy player still moves on,
but the optimal policy stays for ever. So the fit adds the least multiple of a cost of delay,

    c(s′) = 1 + (1 − γ) d(s′),    d(s′) the fewest steps from s′ to one of the player's goals,

under which the optimal policy finishes too. Discounted by γ, the sum of c along a shortest path is
its length, so c is a cost of 1 a step that no discount hides, however far the goal is.

The multiple is negative in the opposite case: maxent's entropy can keep its player going under a
reward for which the optimal policy ends the episode.
"""

from bisect import bisect_left

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import lsmr

from irl.methods.problem import Problem
from irl.play import play_like
from irl.policies import StorablePolicy, as_policy
from irl_envs.arrays import Floats, Ints
from irl_envs.tabular.model import TabularMDP

FINISHED = 0.99  # of a policy's episodes, where all of the player's reached a goal
NEEDLESS = 2  # times as many endings per step as a player had who tried to avoid them
# Costs of delay that are tried, as shares of the mean size of the demonstrated rewards.
COSTS = 2.0 ** np.arange(-6, 5)
AVOIDING = -1.0  # the z-score below which the player is taken to have shunned something


class Finishing:
    """What the player meant to do about the endings of a tabular world.

    Endings alone do not tell. One who tries to survive may fail every time, but passes up most
    chances to; one who heads for a goal may be cut short. So a *goal* is a terminal state that the
    player reached and did not shun.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._model, shown = problem, problem.model, problem.play
        reached = np.unique(shown.finals[shown.terminated])
        self._goals = reached[[not self._shuns(one) for one in reached[:, None]]]
        self._arrived = np.isin(shown.finals, self._goals)
        endings = np.array([one.ending for one in problem.recording])[problem.counted]
        self._tries = int(np.count_nonzero((endings != "quit") | shown.terminated))
        self._terminals = np.flatnonzero(self._model.terminal)
        self._haste = 0  # 1 if the player meant to end episodes, and −1 if they meant not to
        if len(self._goals):
            self._haste = 1
        elif len(self._terminals):
            self._haste = -int(self._shuns(self._terminals))

    def ends_wrongly(self, policy: StorablePolicy) -> bool:
        """Whether it loiters where the player meant to finish, or ends where they meant not to."""
        if not self._haste:
            return False
        world, shown = self._problem.world, self._problem.play
        compared = shown.of_episodes(self._arrived) if self._haste > 0 else shown
        played = play_like(compared, as_policy(policy, world), world, self._problem.seed)
        if self._haste < 0:
            own = (shown.terminated.sum() + 1) / shown.lengths.sum()
            return bool(played.terminated.sum() / played.lengths.sum() > NEEDLESS * own)
        share = self._arrived.sum() / self._tries
        needed = max(FINISHED * share - 2 * np.sqrt(share * (1 - share) / self._tries), share / 2)
        return bool(np.isin(played.finals, self._goals).mean() < needed)

    def corrected(self, weights: Floats) -> Floats | None:
        """`weights` with enough cost of delay to end rightly; None if the features allow none."""
        size = np.abs(self._problem.play.features @ weights).mean() or 1.0
        endings = self._goals if self._haste > 0 else self._terminals
        delay = self._haste * size * weights_of_delay(self._model, endings)

        def enough(cost: float) -> bool:
            return not self.ends_wrongly(self._problem.optimal_policy(weights + cost * delay))

        least = bisect_left(COSTS, True, key=enough)
        return weights + COSTS[least] * delay if least < len(COSTS) else None

    def _shuns(self, states: Ints) -> bool:
        model, shown = self._model, self._problem.play
        pairs = shown.observations[:, None] * model.n_actions + np.arange(model.n_actions)
        marked = np.bincount(states, minlength=model.n_states)
        return shunned((model.transitions @ marked)[pairs], shown.actions)


def shunned(chances: Floats, actions: Ints) -> bool:
    """Whether `actions` (N,) led to something less than random ones would, by `chances` (N, A)."""
    lean = (chances[np.arange(len(actions)), actions] - chances.mean(axis=1)).sum()
    return bool(lean < AVOIDING * np.sqrt(chances.var(axis=1).sum()))


def weights_of_delay(model: TabularMDP, endings: Ints) -> Floats:
    """(K,) the weights whose reward is nearest to −c over the steps that can happen."""
    distances = csgraph.dijkstra(model.links.T, indices=endings, min_only=True, unweighted=True)
    distances = np.nan_to_num(distances, posinf=distances[np.isfinite(distances)].max() + 1)
    costs = 1 + np.where(model.terminal, 1, 1 - model.discount) * distances
    matrix, acting = model.transitions, model.reachable & ~model.terminal
    possible = np.repeat(acting, np.diff(matrix.indptr[:: model.n_actions]))
    design = model.features[model.feature_rows[possible]]
    norms = np.sqrt((design * design).sum(axis=0))
    units = sparse.diags_array(1 / np.where(norms > 0, norms, 1))
    return np.asarray(units @ lsmr(design @ units, -costs[matrix.indices[possible]])[0])
