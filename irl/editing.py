"""Editing feature expectations: "play like this, but never crash".

An edit is a constraint. Over all mixtures of policies, with μ their feature expectations:

    minimise ‖μ − μ_E‖ over the features that were not edited,   subject to the edits

The constraints' multipliers, and the gap that is left, form each round's reward.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from irl.convergence import ConvergenceWarning
from irl.counting import Counting, demonstrated
from irl.edits import Bounds, Edits, read_edits
from irl.evaluation import evaluate, world_of
from irl.expectations import Edited, Expectations
from irl.methods.apprenticeship.convex import Bound, Goal
from irl.methods.apprenticeship.loop import conclude, goal_for, search
from irl.methods.apprenticeship.pool import Pool, Settings
from irl.methods.finishing import COSTS, FINISHED, weights_of_delay
from irl.methods.problem import Solution
from irl.play import TABULAR_EPISODES
from irl.policies import MixturePolicy, RandomPolicy, StorablePolicy, as_policy
from irl.results import Agent, Fit, attainable
from irl.rewards import Reward, reward_for, rewarded
from irl.settings import as_json, settings_from
from irl.summaries import asked_text
from irl_demos.matching import check_world
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Floats
from irl_envs.featuring import featured
from irl_envs.spec import VIEWPOINT_OPTIONS
from irl_envs.world import World, WorldLike

# As shares of a feature's range, for an agent. Few learned policies have an expectation of exactly
# 0, and insisting on one would throw away all the rest.
SLACK, MET = 0.002, 0.01
MET_EXACTLY = 1e-4
EXACT_PENALTY = 10 / MET_EXACTLY  # no gain in the other features can then pay for an unmet edit


def edit(
    source: Fit | Mapping[str, float] | Floats,
    *edits: Edits,
    world: WorldLike | None = None,
    blend: Fit | Recording | None = None,
    share: float = 0.5,
    seed: int = 0,
    on_round: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Fit:
    """A fit that obeys the edits, and is otherwise as near to `source` as they allow.

    Args:
        source: a fit by any method, or a value for each of the features of `world`.
        edits: such as "crash=0", "yellow>=0.5", "crash*0.5" or {"crash": 0}. Edits that `source`
            already carries stay, unless their feature is named again.
        blend: a second demonstrator, who gets `share` of the starting point.
        settings: those of the projection method; by default the fit's.
    """
    if isinstance(source, Recording | Agent):
        kind = type(source).__name__.lower()
        raise ValueError(f"editing starts from a fit, not from this {kind}; run `irl fit` first")
    place, seed = world_of(source, world), checks.whole("seed", seed, 0)
    place = rewarded(place, source.reward)[0] if isinstance(source, Fit) else featured(place)
    start = _expectations_of(source, place)
    if blend is not None:
        start = _blended(start, blend, checks.number("share", share, 0, 1), place)
    asked = read_edits(edits, start.names, start.expert)
    if not asked and blend is None and isinstance(source, Fit):
        raise ValueError("there is nothing to change; give an edit, such as 'crash=0', or a blend")
    asked = {old.feature: (old.low, old.high) for old in start.edits} | asked
    if isinstance(source, Fit) and isinstance(source.policy, MixturePolicy):
        settings = source.settings | settings
    chosen = settings_from(Settings, settings)

    pool = Pool(place, start, chosen, seed)
    known = [policy for fit in (blend, source) for policy in _policies_of(fit, place)]
    for policy in known:
        pool.add(policy)
    pool.solver.adopt(known)
    for name in asked:
        if not pool.exact:
            on_round(f"Finding the range of {name}")
        for sign in (1.0, -1.0):
            pool.respond(sign * (np.array(start.names) == name))
    goal = replace(goal_for(pool, start), bounds=_bounds(pool, start.names, asked))
    goal = replace(goal, penalty=EXACT_PENALTY) if pool.exact else goal
    found = search(pool, goal, start, lambda mixture: mixture.pull, on_round)
    solution = conclude(pool, goal, start, found, on_round)
    if pool.exact and blend is None and isinstance(source, Fit) and source.demonstrations:
        solution = _without_loitering(solution, source, pool, goal, place)

    assert solution.expectations is not None
    outcome = _with_outcomes(solution.expectations, pool, asked)
    faults = [_fault(one, outcome) for one in outcome.edits if not one.met]
    converged, message = solution.converged, solution.message
    if asked:
        converged = found.settled and not faults
        ending = "the edits hold" + ("" if found.settled else ", but the rest had not settled")
        figures = message[message.index("after") :]
        message = "; ".join([*faults, f"stopped {figures}"]) if faults else f"{ending} {figures}"
    if not converged:
        warnings.warn(message, ConvergenceWarning, 2)
    return Fit(
        reward=Reward(solution.weights, start.names, start.counting.discount, place.features),
        policy=solution.policy,
        world=place.spec,
        history=solution.history,
        settings=as_json(chosen),
        seed=seed,
        attainable=attainable(place),
        method="edit",
        converged=converged,
        message=message,
        demonstrations=source.demonstrations if isinstance(source, Fit) else (),
        expectations=outcome,
    )


def _without_loitering(
    solution: Solution, source: Fit, pool: Pool, goal: Goal, world: World
) -> Solution:
    """A best response that keeps the edits and finishes, if the source does and the mixture not.

    Nobody asked for that loitering: it is how a mixture matches the pace of a sloppy player.
    """

    def finishes(policy: StorablePolicy) -> bool:
        played = evaluate(policy, world, episodes=TABULAR_EPISODES)
        return bool(played.terminated.mean() >= FINISHED)

    model = world.require_model("the planner").discounted(source.expectations.counting.discount)
    lasts = np.array([path[-1] for path in source.demonstrations], np.int64)
    if not model.terminal[lasts].all() or finishes(solution.policy) or not finishes(source.policy):
        return solution
    delay = weights_of_delay(model, np.unique(lasts))
    for cost in (0, *COSTS / (np.abs(delay).max() or 1)):
        direction = (solution.weights + cost * delay) * pool.scale
        point, lead = pool.respond(direction), len(pool.policies) - 1
        if goal.excess(point) <= MET_EXACTLY and finishes(pool.policies[lead]):
            assert solution.expectations is not None
            reached = point * pool.scale
            return solution._replace(
                weights=pool.weights(direction),
                policy=MixturePolicy(pool.policies, np.eye(lead + 1)[lead], lead),
                message=f"{solution.message}; the mixture loitered, so one policy plays alone",
                expectations=replace(solution.expectations, reached=reached, alone=reached),
            )
    return solution


def _expectations_of(source: Any, world: World) -> Expectations:
    names = world.feature_names
    if isinstance(source, Fit):
        if source.expectations.names != names:
            raise ValueError(
                f"the fit counts {checks.listing(source.expectations.names)}, "
                f"but this world's features are {checks.listing(names)}"
            )
        was, now = source.world, world.spec
        if was and now and was.id == now.id and (changed := was.difference(now, VIEWPOINT_OPTIONS)):
            raise ValueError(f"the fit was made in another world: {changed}")
        return source.expectations
    if isinstance(source, Mapping):
        values = reward_for(names, source, 1).weights
        if missing := [name for name in names if name not in source]:
            raise ValueError(f"the expectations lack a value for {checks.listing(missing)}")
    else:
        values = checks.finite("the expectations", source, (len(names),))
    counting = Counting.without_demonstrations(world, world.discount)
    return Expectations(names, counting, values, np.zeros(len(names)))


def _blended(own: Expectations, source: Any, share: float, world: World) -> Expectations:
    counting = own.counting
    if isinstance(source, Recording):
        if not source.episodes:
            raise ValueError("the recording to blend with has no episodes")
        check_world(source, world)
        theirs, count, *_ = demonstrated(source, world, np.ones(len(source)), counting.discount)
        other = Expectations(own.names, theirs, *count)
    elif isinstance(source, Fit):
        other = _expectations_of(source, world)
    else:
        raise ValueError(f"a blend takes a fit or a recording, not {type(source).__name__.lower()}")
    ways = [
        one.unit if one.per_step else f"{one.unit} by {one.discount}"
        for one in (counting, other.counting)
    ]
    if ways[0] != ways[1]:
        raise ValueError(f"these cannot be blended: one is counted {ways[0]}, the other {ways[1]}")
    # Where episodes end, a mean per step is per step of that demonstrator's own episodes.
    ends = counting.terminated.any() or other.counting.terminated.any()
    factor = share * (other.counting.divisor / counting.divisor if ends else 1)
    theirs_now = other.reached if other.edits and other.reached is not None else other.expert
    return replace(
        own,
        expert=(1 - share) * own.expert + factor * theirs_now,
        error=np.hypot((1 - share) * own.error, factor * other.error),
    )


def _policies_of(source: Any, world: World) -> list[StorablePolicy]:
    if not isinstance(source, Fit):
        return []
    policy = source.policy
    as_policy(policy, world)  # refuses one that was made for another world
    members = policy.members if isinstance(policy, MixturePolicy) else [policy]
    return [member for member in members if not isinstance(member, RandomPolicy)]


def _range(pool: Pool, feature: int) -> Floats:
    """The least and the most of a feature among the policies found, in the pool's units."""
    return np.array([pool.points[:, feature].min(), pool.points[:, feature].max()])


def _span(pool: Pool, feature: int) -> float:
    return max(float(np.ptp(_range(pool, feature))), 1e-6)


def _bounds(pool: Pool, names: tuple[str, ...], asked: Bounds) -> list[Bound]:
    bounds = []
    for name, (low, high) in asked.items():
        feature = names.index(name)
        span, scale = _span(pool, feature), pool.scale[feature]
        slack = 0 if pool.exact else SLACK * span
        # A bound far out of reach is brought nearer, to keep the problem well scaled.
        least, most = _range(pool, feature) + np.array([-span, span])
        low = least if low is None else float(np.clip(low / scale, least, most))
        high = most if high is None else float(np.clip(high / scale, least, most))
        bounds.append(Bound(feature, low - slack, high + slack, span))
    return bounds


def _with_outcomes(expectations: Expectations, pool: Pool, asked: Bounds) -> Expectations:
    assert expectations.reached is not None
    edits = []
    for name, (low, high) in asked.items():
        feature = expectations.names.index(name)
        reached, scale = expectations.reached[feature], pool.scale[feature]
        allowed = (MET_EXACTLY if pool.exact else MET) * _span(pool, feature) * scale
        met = bool(abs(reached - np.clip(reached, low, high)) <= allowed)
        least, most = (scale * _range(pool, feature)).tolist()
        edits.append(Edited(name, low, high, least, most, met))
    return replace(expectations, edits=tuple(edits))


def _fault(edit: Edited, expectations: Expectations) -> str:
    assert expectations.reached is not None
    reached = expectations.reached[expectations.names.index(edit.feature)]
    nearest = np.clip(reached, edit.low, edit.high)
    why = (
        "conflicts with the other edits" if edit.least <= nearest <= edit.most else "is impossible"
    )
    return (
        f"{edit.feature} {asked_text(edit.low, edit.high)} {why}: its reachable range is "
        f"{edit.least:.3g} to {edit.most:.3g}, and it reached {reached:.3g}"
    )
