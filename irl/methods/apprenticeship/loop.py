"""Round by round: choose a reward, find the best response to it, and mix all policies anew."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from irl.expectations import Expectations
from irl.methods.apprenticeship.convex import PRECISION, Goal, Mixture
from irl.methods.apprenticeship.pool import Pool, Settings
from irl.methods.apprenticeship.reward import Trial, choose_reward
from irl.methods.checking import check
from irl.methods.finishing import Finishing
from irl.methods.problem import Problem, Solution
from irl.policies import MixturePolicy
from irl.verdicts import Likeness
from irl_envs.arrays import Floats

PATIENCE, PROGRESS = 7, 0.03  # an agent has stalled if this many rounds gain less than this share


class Round(NamedTuple):
    distance: float
    error: float  # the distance that sampling alone would give, as a root mean square
    cost: float


class Search(NamedTuple):
    rounds: list[Round]  # the first is from before any response
    iterates: list[Trial]
    settled: bool  # further rounds would not help


def imitate(
    problem: Problem, settings: Settings, next_weights: Callable[[Floats], Floats]
) -> Solution:
    """`next_weights` takes μ_E − μ_j of all policies so far, (J, K)."""
    expectations = problem.expectations
    pool = Pool(problem.world, expectations, settings, problem.seed)
    goal = goal_for(pool, expectations)
    found = search(
        pool, goal, expectations, lambda _: next_weights(goal.gaps(pool.points)), problem.on_round
    )
    solution = conclude(pool, goal, expectations, found, problem.on_round)
    return solution if problem.world.model is None else _without_mistakes(problem, pool, solution)


def _without_mistakes(problem: Problem, pool: Pool, solution: Solution) -> Solution:
    """Favour the best response, if the mixture matches by means that the player never used.

    Best responses make no mistakes. So a mixture can be as slow as a sloppy player only by
    spending whole episodes at random, or standing still.
    """
    mixture, weights = solution.policy, solution.weights
    assert isinstance(mixture, MixturePolicy)
    finishing, lead = Finishing(problem), pool.policies.index(mixture.lead)
    if (
        finishing.ends_wrongly(mixture.lead)
        and (better := finishing.corrected(weights)) is not None
    ):
        pool.respond(better * pool.scale)
        weights, lead = pool.weights(better * pool.scale), len(pool.policies) - 1
    shares, message = np.append(mixture.shares, 0)[: len(pool.policies)], solution.message

    def misbehaves(shares: Floats) -> bool:
        policy = MixturePolicy(pool.policies, shares, lead)
        unlike = check(problem, policy, weights).likeness is Likeness.UNLIKE
        # If the player never failed, even a rare member must not.
        judged = compress(policy.members, shares) if problem.play.terminated.all() else [policy]
        return unlike or any(map(finishing.ends_wrongly, judged))

    if misbehaves(shares) and not finishing.ends_wrongly(pool.policies[lead]):
        best = np.eye(len(shares))[lead]
        shares = best if misbehaves((shares + best) / 2) else (shares + best) / 2
        message += f"; to play alike, the best response has a share of {shares[lead]:.0%}"
    reached, alone = shares @ pool.points * pool.scale, pool.points[lead] * pool.scale
    return solution._replace(
        weights=weights,
        policy=MixturePolicy(pool.policies, shares, lead),
        message=message,
        expectations=replace(problem.expectations, reached=reached, alone=alone),
    )


def goal_for(pool: Pool, expectations: Expectations) -> Goal:
    anchor = expectations.expert / pool.scale
    # An expert may play just as the random policy does.
    least = 1e-3 * float(np.linalg.norm(anchor)) or 1.0
    return Goal(anchor, max(float(np.linalg.norm(anchor - pool.points[0])), least))


def search(
    pool: Pool,
    goal: Goal,
    expectations: Expectations,
    direction: Callable[[Mixture], Floats],
    on_round: Callable[[str], None],
) -> Search:
    rounds: list[Round] = []
    iterates: list[Trial] = []
    floor = 0.0  # no mixture costs less; only the planner can prove more than 0
    while True:
        mixture = goal.nearest(pool.points)
        rounds.append(now := _assess(pool, goal, expectations, mixture))
        if not pool.exact:
            on_round(f"Round {len(rounds) - 1}: distance {now.distance:.3f} ± {now.error:.3f}")
        settled = now.cost - floor <= max(pool.tolerance, PRECISION)
        # Well within sampling error, more rounds would only fit the noise.
        settled |= now.cost * goal.size <= now.error / (10 if pool.exact else 4)
        if not pool.exact:
            patience = 3 if now.cost * goal.size <= now.error else PATIENCE
            earlier = rounds[-1 - patience].cost if len(rounds) > patience else np.inf
            settled |= now.cost > (1 - PROGRESS) * earlier
        if settled or len(rounds) > pool.rounds:
            return Search(rounds, iterates, settled)
        weights = direction(mixture)
        if not weights.any():
            return Search(rounds, iterates, True)
        best = pool.respond(weights)
        length = min(now.cost, 1) ** 2 / np.linalg.norm(weights)
        iterates.append(Trial(length * weights, len(pool.policies) - 1))
        if pool.exact:
            floor = max(floor, goal.least_cost(weights, best))


def conclude(
    pool: Pool,
    goal: Goal,
    expectations: Expectations,
    found: Search,
    on_round: Callable[[str], None],
) -> Solution:
    if not pool.exact:
        on_round("Trying rewards for the one that is best to train on")
    direction, lead = choose_reward(pool, goal, found.iterates)
    mixture = goal.nearest(pool.points)  # the trials have added policies
    room = max(_assess(pool, goal, expectations, mixture).error, pool.tolerance * goal.size)
    # An agent's policies are measured with noise, which will use up some of the room.
    mixture = goal.steadiest(pool.points, mixture, room / (2 if pool.exact else 4))
    last, count = _assess(pool, goal, expectations, mixture), len(found.rounds) - 1
    matched = last.distance <= max(max(pool.tolerance, PRECISION) * goal.size, last.error)
    ending = "matched" if matched else "no policy came nearer" if found.settled else "stopped"
    message = (
        f"{ending} after {count} round{'s' * (count != 1)}; distance {last.distance:.2g}, "
        f"{last.distance / goal.size:.1%} of a random policy's; sampling error {last.error:.2g}"
    )
    distances, errors, _ = np.array(found.rounds).T
    return Solution(
        pool.weights(direction),
        MixturePolicy(pool.policies, mixture.shares, lead),
        {"round": np.arange(count + 1.0), "distance": distances, "sampling error": errors},
        matched,
        message,
        replace(
            expectations, reached=mixture.point * pool.scale, alone=pool.points[lead] * pool.scale
        ),
    )


def _assess(pool: Pool, goal: Goal, expectations: Expectations, mixture: Mixture) -> Round:
    variances = (expectations.error / pool.scale) ** 2 + mixture.shares**2 @ pool.errors**2
    error = goal.distance(goal.anchor - np.sqrt(variances))  # of the features that are not edited
    return Round(goal.distance(mixture.point), error, goal.cost(mixture.point))
