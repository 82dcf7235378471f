"""One reward that is worth training on.

The loop's last reward is not that: it points along whatever gap is left, and so turns into noise
as the gap closes. Here a few candidates are each given to the solver, and the one whose own best
response comes nearest to the goal is kept.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from irl.methods.apprenticeship.convex import Goal, likeliest
from irl.methods.apprenticeship.pool import Pool
from irl_envs.arrays import Floats

AGENT_TRIALS, NUDGE = 3, 0.5
CAUTIONS = np.repeat([1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5], 3)  # each response refines the next
PENALTY = 10.0  # one policy cannot always keep a bound that a mixture keeps, so this one is milder
# A policy is almost as good if it loses this share of what the best gains over the random one.
ALMOST_PLANNED, ALMOST_LEARNED = 0.02, 0.2
EMPHASIS = 3.0  # of an edited feature's range, against the typical distance in the others

Candidates: TypeAlias = Iterator[Floats]  # each is answered, in the pool, before the next is drawn


class Trial(NamedTuple):
    direction: Floats
    policy: int  # the place in the pool of the response to it


def choose_reward(pool: Pool, goal: Goal, iterates: Sequence[Trial]) -> Trial:
    """`iterates` are the loop's rewards, each as long as the square of the gap that it met."""

    def cost(trial: Trial) -> float:
        return goal.cost(pool.points[trial.policy], PENALTY)

    def worst_cost(trial: Trial) -> float:
        """Of the policies that are almost as good: a learner may end at any of them."""
        almost = ALMOST_PLANNED if pool.exact else ALMOST_LEARNED
        values = pool.points @ trial.direction
        best, random = values[trial.policy], values[0]
        rivals = pool.points[values >= best - almost * abs(best - random)]
        return max(goal.cost(point, PENALTY) for point in rivals)

    aim = goal.nearest(pool.points).point
    enough = goal.cost(aim, PENALTY) + pool.tolerance
    trials = []
    stretch = np.full(len(aim), 1 / goal.size)
    for bound in goal.bounds:
        stretch[bound.feature] = EMPHASIS / bound.span
    candidates = (
        _margins(pool, aim, stretch) if pool.exact else _averages(pool, aim, stretch, iterates)
    )
    for direction in candidates:
        pool.respond(direction)
        trials.append(Trial(direction, len(pool.policies) - 1))
        if cost(trials[-1]) <= enough:
            return trials[-1]
    if matching := [trial for trial in iterates if pool.exact and cost(trial) <= enough]:
        return matching[0]
    if pool.exact:
        return min([*trials, *iterates], key=lambda trial: (worst_cost(trial), cost(trial)))
    return min(trials, key=lambda trial: worst_cost(trial) + cost(trial))


def _averages(pool: Pool, aim: Floats, stretch: Floats, iterates: Sequence[Trial]) -> Candidates:
    """The mean of the iterates; then, each time, nudged towards what its response lacked."""
    direction = np.sum([trial.direction for trial in iterates] or [aim - pool.points[0]], axis=0)
    for _ in range(AGENT_TRIALS):
        direction = direction / (np.linalg.norm(direction) or 1)
        yield direction
        lack = stretch * (aim - pool.points[-1])
        direction = direction + NUDGE * lack / max(1.0, float(np.linalg.norm(lack)))


def _margins(pool: Pool, aim: Floats, stretch: Floats) -> Candidates:
    """Rewards that prefer the aim to every known policy, by ever finer margins."""
    for caution in CAUTIONS:
        yield stretch * likeliest(stretch * (aim - pool.points), caution)
