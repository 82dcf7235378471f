"""Fitting a likelihood method, and choosing among the models of the player that it allows.

Each method is fitted without lapses, and then with them; a later model must be clearly more
probable than an earlier one. Of the fits that converge, the most probable is taken whose optimal
policy plays like the demonstrator.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from irl.methods.checking import check
from irl.methods.finishing import Finishing
from irl.methods.likelihood import PRIOR, Likelihood, LikelihoodSettings
from irl.methods.optimiser import NoLikelihood, Optimum
from irl.methods.problem import Problem, Solution
from irl.verdicts import Likeness
from irl_envs.arrays import Floats

CLEARLY = 3.0  # nats of log posterior: odds of 20 to 1
NARROWER_PRIORS = (3.0, 1.0, 0.3)  # under which MLIRL's likelihood has fewer discontinuities
REPORT_SECONDS = 2.0


class Candidate(NamedTuple):
    method: str
    settings: LikelihoodSettings  # with the prior and the lapse rate filled in
    optimum: Optimum
    handicap: float = 0.0

    @property
    def horizon(self) -> int | None:
        return getattr(self.settings, "horizon", None)

    @property
    def merit(self) -> tuple[bool, float]:
        return self.optimum.converged, self.optimum.log_posterior - self.handicap


def recover(problem: Problem, settings: LikelihoodSettings) -> Solution:
    """By the one method whose `settings` these are."""
    return select(problem, {settings.method: settings})


def select(problem: Problem, methods: Mapping[str, LikelihoodSettings]) -> Solution:
    """By the best of these methods. Ctrl-C returns the best fit so far."""
    candidates: list[Candidate] = []
    for rank, settings in enumerate(methods.values()):
        try:
            # The methods' optima lie close together, but only a discount keeps all values finite.
            near = [
                one.optimum.parameters
                for one in candidates[:1]
                if one.optimum.converged and problem.discount < 1
            ]
            for found in _candidates(problem, settings, len(methods) == 1, *near):
                candidates.append(found._replace(handicap=found.handicap + rank * CLEARLY))
                if found.optimum.interrupted:
                    best = max(candidates, key=lambda one: one.merit)
                    return _solution(problem, best._replace(optimum=best.optimum.as_interrupted()))
        except NoLikelihood:
            if not candidates and rank == len(methods) - 1:
                raise
    candidates.sort(key=lambda one: one.merit, reverse=True)
    eligible = [one for one in candidates if one.optimum.converged] or candidates[:1]
    chosen, solution = _best_behaved(problem, eligible)
    if len(methods) > 1:
        solution = solution._replace(message=f"{solution.message}; {_why(chosen, candidates)}")
    return solution


def _candidates(
    problem: Problem, settings: LikelihoodSettings, alone: bool, start: Floats | None = None
) -> Iterator[Candidate]:
    weights, report = problem.episode_weights, _seldom(problem.on_round, settings.method)
    tried: list[tuple[Likelihood, Optimum]] = []
    # Where another method can take over, a search that is stuck is not worth rescuing.
    for prior in [settings.prior or PRIOR, *NARROWER_PRIORS * (alone and not settings.prior)]:
        likelihood = Likelihood(problem.recording, problem.model, replace(settings, prior=prior))
        if alone:
            optimum = likelihood.maximum(weights, start, None, report)
        else:
            optimum = likelihood.search(start, weights, None, report)
        tried.append((likelihood, optimum))
        if not optimum.stuck:
            break
        start = optimum.parameters  # past the jumps that were met
    likelihood, optimum = tried[0] if optimum.stuck else tried[-1]
    filled = replace(likelihood.settings, tolerance=likelihood.tolerance(weights))
    yield Candidate(settings.method, replace(filled, lapse=likelihood.lapses.rate), optimum)

    if settings.lapse is None and optimum.converged:
        # From the prior's mode, a search with lapses would write off whatever surprised it there.
        lapsing = likelihood.estimating_lapses()
        if lapsing.lapse_of(optimum.weights, weights):
            optimum = lapsing.search(optimum.parameters, weights, None, report)
            filled = replace(filled, lapse=lapsing.lapse_of(optimum.weights, weights))
            yield Candidate(settings.method, filled, optimum, CLEARLY)


def _best_behaved(problem: Problem, candidates: list[Candidate]) -> tuple[Candidate, Solution]:
    """The first that plays like the demonstrator, if need be with a cost of delay."""
    finishing, misending, unlike = Finishing(problem), [], []
    for candidate in candidates:
        solution = _solution(problem, candidate)
        # The policy for the first step of a horizon is not meant to be followed to the end.
        if candidate.horizon is None and finishing.ends_wrongly(solution.policy):
            misending.append((candidate, solution))
            continue
        verdict = check(problem, solution.policy, solution.weights, solution.converged)
        solution = solution._replace(verdict=verdict)
        if verdict.likeness is not Likeness.UNLIKE:
            return candidate, solution
        unlike.append((candidate, solution))
    if unlike:
        return unlike[0]
    candidate, solution = misending[0]
    if (weights := finishing.corrected(solution.weights)) is None:
        return candidate, solution
    message = f"{solution.message}; a cost of delay makes the policy end as the player did"
    policy = problem.optimal_policy(weights)
    return candidate, solution._replace(weights=weights, policy=policy, message=message)


def _solution(problem: Problem, candidate: Candidate) -> Solution:
    optimum, settings = candidate.optimum, candidate.settings
    slips = f"; {settings.lapse:.1%} of the actions count as lapses" if settings.lapse else ""
    return Solution(
        optimum.weights,
        problem.optimal_policy(optimum.weights, candidate.horizon),
        optimum.history,
        optimum.converged,
        optimum.message + slips,
        settings=settings,
        method=candidate.method,
        mode=optimum.weights,
        interrupted=optimum.interrupted,
    )


def _why(chosen: Candidate, ranked: list[Candidate]) -> str:
    rival = next((one for one in ranked if one.method != chosen.method), None)
    if rival is None:
        return f"{chosen.method} is the only method with a likelihood here"
    opening = f"{chosen.method} was chosen over {rival.method}, which"
    lead = chosen.optimum.log_posterior - rival.optimum.log_posterior
    if not rival.optimum.converged:
        return f"{opening} did not converge"
    if rival.merit > chosen.merit:
        return f"{opening} played less like the demonstrator"
    how = f"worse by {lead:.0f} nats" if lead > CLEARLY else "about as well"
    return f"{opening} explains the play {how}"


def _seldom(report: Callable[[str], None], method: str) -> Callable[[str], None]:
    """Passes on a line every few seconds, so that quick fits say nothing."""
    last = time.monotonic()

    def sometimes(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= REPORT_SECONDS:
            last = time.monotonic()
            report(f"{line} ({method})")

    return sometimes
