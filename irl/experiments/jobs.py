"""One job: fit a method to some episodes, and measure what comes of it."""

import importlib
import threading
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from irl import methods
from irl.agents import default_agent, learner, train
from irl.agents.task import Task
from irl.catalogue import METHODS
from irl.convergence import ConvergenceWarning
from irl.evaluation import evaluate
from irl.experiments.measures import Yardstick, agreement
from irl.experiments.splits import held_out_count, held_out_set
from irl.policies import RandomPolicy
from irl.results import Agent, Fit
from irl.rewards import Reward
from irl.settings import as_json, settings_from
from irl_demos.recording import Recording
from irl_envs.features import OwnFunction, TooManyFeatures
from irl_envs.world import World

CONTROL, DEMONSTRATOR = "constant", "demonstrator"  # these stand where a method's name does
MEASURES = ("return", "distance", "agreement", "seconds")
EVALUATED_EPISODES = 100
RETIMED_SECONDS = 2.0  # so quick a first run is mostly loading, and is timed again
_NONE = OwnFunction("none", lambda *_: [0.0], ("none",))

# The libraries keep thread counts and random states for the whole process.
_one_at_a_time = threading.Lock()
_warm: set[tuple[str | None, str]] = set()


@dataclass(frozen=True)
class Job:
    recording: Recording
    world: World
    method: str | None  # None leaves the choice to `irl.fit`
    seed: int
    episodes: int | None = None  # to fit; the rest are held out
    agent: str | None = None  # if given, it is trained on the reward and measured
    settings: Mapping[str, Any] = field(default_factory=dict)
    fold: int | None = None  # chooses the held-out episodes; by default the seed does


class Outcome(NamedTuple):
    measures: dict[str, float | None]  # None where one cannot be known
    result: Fit | Agent | None = None
    error: str = ""
    method: str | None = None  # that the fit used

    @classmethod
    def failure(cls, error: BaseException) -> "Outcome":
        text = str(error) if isinstance(error, ValueError | OSError) else repr(error)
        return cls(dict.fromkeys(MEASURES), None, " ".join(text.split()) or type(error).__name__)


def run(job: Job) -> Outcome:
    with _one_at_a_time, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the fit itself says so
        try:
            return _measured(job)
        except Exception as error:
            return Outcome.failure(error)


def split(job: Job) -> tuple[Recording, Recording]:
    """The episodes to fit, and those that are held out."""
    count = len(job.recording)
    fold = job.seed if job.fold is None else job.fold
    held = held_out_set(count, held_out_count(count, job.episodes), fold)
    return job.recording.subset(sorted({*range(count)} - held)), job.recording.subset(sorted(held))


def _measured(job: Job) -> Outcome:
    world = _with_features(job)
    fitted, held_out = split(job)
    unseen = int(np.random.default_rng([job.seed, 7]).integers(2**63))
    yardstick = Yardstick(job.recording, world, unseen) if world.features is not _NONE else None
    if job.method == DEMONSTRATOR:
        returns: list[Any] = [episode.true_return for episode in fitted]
        mean = None if None in returns else float(np.mean(returns))
        distance = yardstick.sampling_error if yardstick else None
        return Outcome(dict.fromkeys(MEASURES) | {"return": mean, "distance": distance})
    result, method, seconds = _timed(job, fitted, world)
    measures = {
        "return": evaluate(result, world, episodes=EVALUATED_EPISODES, seed=unseen).mean_return,
        "distance": yardstick.distance(result.policy) if yardstick else None,
        "agreement": agreement(result.policy, held_out) if held_out else None,
        "seconds": seconds,
    }
    return Outcome(measures, result, method=method)


def _with_features(job: Job) -> World:
    """Where built-in ones would be too many, cloning and the yardsticks can still be measured."""
    try:
        return methods.world_to_fit(job.recording, job.world)
    except TooManyFeatures:
        if job.world.asked_features:
            raise
        return job.world.with_features(_NONE)


def _timed(job: Job, fitted: Recording, world: World) -> tuple[Fit | Agent, str, float]:
    learner(job.agent or default_agent(world))  # imports are not the method's time
    if named := METHODS.get(job.method or methods.default_method(world)):
        importlib.import_module(named.module)
    while True:
        first, start = (job.method, world.name) not in _warm, time.perf_counter()
        result, method = _learned(job, fitted, world)
        seconds = time.perf_counter() - start
        _warm.add((job.method, world.name))
        if not first or seconds > RETIMED_SECONDS:
            return result, method, seconds


def _learned(job: Job, fitted: Recording, world: World) -> tuple[Fit | Agent, str]:
    if job.method == CONTROL:
        return _control(job, fitted, world), CONTROL
    # `world` has features that span the held-out episodes too, so the fit chooses its own.
    fit = methods.fit(fitted, job.world, method=job.method, seed=job.seed, **job.settings)
    if fit.interrupted:  # it would be measured, and kept, as if it had finished
        raise KeyboardInterrupt
    result = train(job.world, fit.reward, agent=job.agent, seed=job.seed) if job.agent else fit
    return result, fit.method


def _control(job: Job, fitted: Recording, world: World) -> Agent:
    """An agent that is paid the same for every step: +1 if the player outlasts random play."""
    wandering = evaluate(RandomPolicy(world.n_actions), world, episodes=32, seed=job.seed)
    constant = 1.0 if fitted.steps / len(fitted) >= wandering.lengths.mean() else -1.0
    name = job.agent or default_agent(world)
    settings = settings_from(learner(name).Settings, job.settings)
    nothing = np.zeros(len(world.feature_names))
    task = Task(world, nothing, world.discount, job.seed, lambda _: None, constant=constant)
    policy, history, *_ = learner(name).learn(task, settings)
    return Agent(
        policy=policy,
        reward=Reward(np.zeros(0), (), world.discount),
        world=world.spec,
        history=history,
        settings=as_json(settings) | {"constant": constant},
        seed=job.seed,
        algorithm=name,
        discount=world.discount,
    )
