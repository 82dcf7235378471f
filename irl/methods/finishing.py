"""Making the optimal policy of a fitted reward end its episodes if, and only if, the player did.

A likelihood explains dithering by making the place of it pleasant. A noisy player still moves on,
but the optimal policy stays for ever. So the fit adds the least multiple of a cost of delay,

    ρ(s′) = −1 − (1 − γ) d(s′),    d(s′) the fewest steps from s′ to a demonstrated ending,

under which the optimal policy finishes too. Discounted by γ, the sum of ρ along a shortest path is
its negated length, so ρ is a cost of 1 a step that no discount hides, however far the ending is.

The multiple is negative in the opposite case. maxent's entropy keeps its player alive under a reward
for which the optimal policy would end the episode.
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

FINISHED = 0.99  # of a policy's episodes, where most of the player's finished
NEEDLESS = 0.25  # how much oftener than the player a policy may end, where few of those did
# Costs of delay that are tried, as shares of the mean size of the demonstrated rewards.
COSTS = 2.0 ** np.arange(-6, 5)
AVOIDING = -1.0  # the z-score below which the player is taken to have shunned something


def ends_wrongly(problem: Problem, policy: StorablePolicy) -> bool:
    """Whether `policy` loiters where the player meant to finish, or ends where they meant not to."""
    shown, haste = problem.play, _haste(problem)
    if not haste:
        return False
    if haste < 0:
        played = play_like(shown, policy, problem.world, problem.seed)
        return bool(played.terminated.mean() > shown.terminated.mean() + NEEDLESS)
    played = play_like(shown.of_episodes(shown.terminated), policy, problem.world, problem.seed)
    # To meet on the last step what the player never met is another ending, such as a fall.
    strange = abs(played.features[played.lasts]) @ shown.unmet > 0
    return bool(np.mean(played.terminated & ~strange) < FINISHED)


def with_cost_of_delay(problem: Problem, weights: Floats) -> Floats | None:
    """`weights` with enough of ρ added to end rightly; None if the features cannot do that."""
    model, size = problem.model, np.abs(problem.play.features @ weights).mean() or 1.0
    delay = _haste(problem) * size * _weights_of_delay(model, _endings(problem))

    def enough(cost: float) -> bool:
        return not ends_wrongly(problem, plan(model, weights + cost * delay).policy)

    least = bisect_left(COSTS, True, key=enough)
    return weights + COSTS[least] * delay if least < len(COSTS) else None


def shunned(chances: Floats, actions: Ints) -> bool:
    """Whether `actions` (N,) led to something less than random ones would, by `chances` (N, A)."""
    lean = (chances[np.arange(len(actions)), actions] - chances.mean(axis=1)).sum()
    return bool(lean < AVOIDING * np.sqrt(chances.var(axis=1).sum()))


def _haste(problem: Problem) -> int:
    """1 if the player meant to end episodes, −1 if they meant not to, and 0 if that is unclear.

    Endings alone do not tell. A player who tries to survive may fail every time, but passes up
    most chances to; one who heads for a goal may always be cut short.
    """
    model, shown = problem.model, problem.play
    if not model.terminal.any():
        return 0
    pairs = shown.observations[:, None] * model.n_actions + np.arange(model.n_actions)
    ends = 1.0 * np.isin(np.arange(model.n_states), _endings(problem))
    avoided = shunned((model.transitions @ ends)[pairs], shown.actions)
    return int(not avoided) if shown.terminated.mean() > 0.5 else -int(avoided)


def _endings(problem: Problem) -> Ints:
    """The terminal states that the player reached, or all of them if there are none."""
    last = np.array([episode.observations[-1] for episode in problem.recording], np.int64)
    reached = np.unique(last[problem.counted][problem.play.terminated])
    return reached if len(reached) else np.flatnonzero(problem.model.terminal)


def _weights_of_delay(model: TabularMDP, endings: Ints) -> Floats:
    """(K,) the weights whose reward is nearest to ρ over the steps that can happen."""
    distances = csgraph.dijkstra(model.links.T, indices=endings, min_only=True, unweighted=True)
    distances = np.nan_to_num(distances, posinf=distances[np.isfinite(distances)].max() + 1)
    costs = 1 + np.where(model.terminal, 1, 1 - model.discount) * distances
    matrix, acting = model.transitions, model.reachable & ~model.terminal
    possible = np.repeat(acting, np.diff(matrix.indptr[:: model.n_actions]))
    design = model.features[model.feature_rows[possible]]
    norms = np.sqrt((design * design).sum(axis=0))
    units = sparse.diags_array(1 / np.where(norms > 0, norms, 1))
    return np.asarray(units @ lsmr(design @ units, -costs[matrix.indices[possible]])[0])
