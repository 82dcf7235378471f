"""Inverse reinforcement learning. Each method is a module with `Settings` and `recover`."""

import importlib
import warnings
from typing import Any

import numpy as np

from irl.evaluation import world_of
from irl.methods.problem import Problem
from irl.results import Fit
from irl.rewards import Reward
from irl.settings import as_json, settings_from
from irl_demos.matching import check_world
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.world import WorldLike

METHODS = {"mlirl": "irl.methods.mlirl"}


class ConvergenceWarning(UserWarning):
    """A method stopped before it had found its answer."""


def fit(
    recording: Recording,
    world: WorldLike | None = None,
    *,
    method: str = "mlirl",
    seed: int = 0,
    discount: float | None = None,
    episode_weights: Any = None,
    **settings: Any,
) -> Fit:
    """Recover the reward behind a recording.

    Args:
        world: a TabularMDP or a Gymnasium env; by default the recording's own.
        seed: for methods that draw random numbers.
        discount: by default the world's.
        episode_weights: how much each episode counts; 2 is the same as recording it twice.
        settings: the fields of the method's `Settings`.
    """
    module = importlib.import_module(METHODS[checks.one_of("method", method, METHODS)])
    chosen = settings_from(module.Settings, settings)
    if not isinstance(recording, Recording):
        raise ValueError(f"fitting needs a recording, not {type(recording).__name__.lower()}")
    if not recording.episodes:
        raise ValueError("the recording has no episodes to learn from")
    world = world_of(recording, world)
    check_world(recording, world)
    counts = np.ones(len(recording)) if episode_weights is None else episode_weights
    counts = checks.finite("episode_weights", counts, (len(recording),))
    if counts.min() < 0 or counts.max() == 0:
        raise ValueError("episode_weights must not be negative, and at least one must be above 0")
    discount = world.discount if discount is None else checks.number("discount", discount, 0, 1)
    problem = Problem(recording, world, counts, discount, checks.whole("seed", seed, 0))
    found = module.recover(problem, chosen)
    if not found.converged:
        warnings.warn(f"{method} did not converge: {found.message}", ConvergenceWarning, 2)
    return Fit(
        reward=Reward(found.weights, world.feature_names, discount),
        policy=found.policy,
        world=world.spec,
        history=found.history,
        settings=as_json(chosen),
        seed=problem.seed,
        method=method,
        converged=found.converged,
        message=found.message,
        demonstrations=tuple(episode.observations for episode in recording),
    )
