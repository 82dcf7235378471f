"""Inverse reinforcement learning. Each method is a module with `Settings` and `recover`."""

import importlib
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from irl.catalogue import METHODS
from irl.convergence import ConvergenceWarning
from irl.counting import demonstrated
from irl.evaluation import world_of
from irl.expectations import Expectations
from irl.methods.checking import check
from irl.methods.problem import Problem, Solution, counted_episodes
from irl.results import Choices, Fit, attainable
from irl.rewards import Reward
from irl.settings import as_json, settings_from
from irl_demos.matching import check_world
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.featuring import featured
from irl_envs.world import World, WorldLike

LIKELIHOOD_METHODS = ("mlirl", "maxent")


def fit(
    recording: Recording,
    world: WorldLike | None = None,
    *,
    method: str | None = None,
    seed: int = 0,
    discount: float | None = None,
    episode_weights: Any = None,
    on_round: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Fit:
    """Recover the reward behind a recording, and check that its policy plays like the player.

    Args:
        world: a TabularMDP or a Gymnasium env; by default the recording's own.
        method: where the world has a table, by default "mlirl" or "maxent", whichever explains
            the play better; in Bomberman "lookahead"; and else "projection".
            In Bomberman and the car, "mlirl" means "lookahead".
        seed: for methods that draw random numbers.
        discount: by default the world's.
        episode_weights: how much each episode counts; 2 is the same as recording it twice.
        on_round: called now and then with a line about the progress of a long fit.
        settings: the fields of the method's `Settings`.

    Returns:
        A Fit, whose `method` is the one that was used and whose `verdict` describes its play.

    Raises:
        ValueError: if the recording is not from this world, or the method does not apply to it.
    """
    rewarding = method is None or METHODS[checks.one_of("method", method, METHODS)].rewarding
    world = world_to_fit(recording, world, rewarding)
    method, recover = _method(world, method, settings)
    counts = np.ones(len(recording)) if episode_weights is None else episode_weights
    counts = checks.finite("episode_weights", counts, (len(recording),))
    if counts.min() < 0 or counts.max() == 0:
        raise ValueError("episode_weights must not be negative, and at least one must be above 0")
    discount = world.discount if discount is None else checks.number("discount", discount, 0, 1)
    seed = checks.whole("seed", seed, 0)
    counting, expert, paths, play = demonstrated(recording, world, counts, discount, rewarding)
    names, features = (world.feature_names, world.features) if rewarding else ((), None)
    expectations = Expectations(names, counting, expert.mean, expert.error)
    counted = counted_episodes(counts)
    shown = play.of_episodes(counted)
    problem = Problem(
        recording, world, counts, discount, seed, expectations, on_round, counted, shown
    )
    found = recover(problem)
    method = found.method or method
    if not found.converged:
        warnings.warn(f"{method} did not converge: {found.message}", ConvergenceWarning, 2)
    return Fit(
        reward=Reward(found.weights, names, discount, features),
        policy=found.policy,
        world=world.spec,
        history=found.history,
        settings=as_json(found.settings),
        seed=problem.seed,
        attainable=attainable(world) if rewarding else None,
        method=method,
        converged=found.converged,
        message=found.message,
        verdict=found.verdict or check(problem, found.policy, found.weights, found.converged),
        interrupted=found.interrupted,
        demonstrations=paths,
        expectations=found.expectations or expectations,
        choices=None if found.mode is None else Choices(play.actions, counts, found.mode),
    )


def _method(
    world: World, name: str | None, settings: Mapping[str, Any]
) -> tuple[str, Callable[[Problem], Solution]]:
    """The method that `name` stands for in this world, with its settings checked."""
    if name is None and world.model is not None:
        from irl.methods.selection import select

        names = ["maxent"] if "horizon" in settings else LIKELIHOOD_METHODS
        rivals = {name: likelihood_settings(name, settings) for name in names}
        return names[0], partial(select, methods=rivals)
    name = name or default_method(world)
    if name == "mlirl" and world.model is None and world.batched:
        name = "lookahead"
    module = importlib.import_module(METHODS[name].module)
    chosen = settings_from(module.Settings, settings)

    def recover(problem: Problem) -> Solution:
        found: Solution = module.recover(problem, chosen)
        return found._replace(settings=found.settings or chosen)

    return name, recover


def default_method(world: World) -> str:
    """With a table, this is only the first of the two that `fit` chooses from."""
    if world.model is not None:
        return LIKELIHOOD_METHODS[0]
    own: str | None = world.hook("default_method")
    return own if own and world.batched else "projection"


def world_to_fit(recording: Recording, world: WorldLike | None, rewarding: bool = True) -> World:
    if not isinstance(recording, Recording):
        raise ValueError(f"fitting needs a recording, not {type(recording).__name__.lower()}")
    if not recording.episodes:
        raise ValueError("the recording has no episodes to learn from")
    world = world_of(recording, world)
    check_world(recording, world)
    seen = [episode.observations for episode in recording]
    return featured(world, seen=seen) if rewarding else world


def likelihood_settings(method: str, settings: Mapping[str, Any]) -> Any:
    """The checked `Settings` of a method that has a likelihood."""
    module = METHODS[checks.one_of("likelihood method", method, LIKELIHOOD_METHODS)].module
    return settings_from(importlib.import_module(module).Settings, settings)
