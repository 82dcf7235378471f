"""A whole run of the DQN: schedules, evaluation, the best policy so far, and resuming."""

import json
import logging
import math
import time
from typing import Any, NamedTuple

import numpy as np

from irl.agents.dqn.learner import UPDATES_PER_CYCLE, Learner
from irl.agents.dqn.perceptron import computing
from irl.agents.dqn.settings import Settings
from irl.agents.task import Learned, Task
from irl.counting import outlasts
from irl.networks import NetworkPolicy
from irl.settings import as_json
from irl_demos import store
from irl_envs.copies import own_batch
from irl_envs.rollout import Policy

SECONDS_BETWEEN_CHECKPOINTS = 10.0
CONFIRMING = 4  # a score that meets the target is checked on this many times the episodes
_tell = logging.getLogger("irl").info


class Score(NamedTuple):
    total: float  # the mean return
    discounted: float
    long: bool  # whether the episodes outlast the discount


def learn(task: Task, settings: Settings) -> Learned:
    with computing(settings.threads):
        run = _Run(task, settings)
        try:
            run.train()
        except KeyboardInterrupt:
            run.save()
            if task.checkpoint is not None:
                _tell("Interrupted. Repeat the run to go on from %s.", task.checkpoint)
            raise
    if task.checkpoint is not None:
        task.checkpoint.unlink(missing_ok=True)
    return run.result()


def score(task: Task, policy: Policy, episodes: int, seed: int) -> Score:
    batch = own_batch(task.world, episodes, seed, task.weights)
    # Idle copies have the episode number -1, and so write to one spare entry at the end.
    totals, discounted, lengths = np.zeros((3, episodes + 1))
    terminated = np.zeros(episodes + 1, bool)
    for tick in task.play(batch, policy, seed, episodes):
        totals[tick.episodes] += tick.rewards
        discounted[tick.episodes] += tick.rewards * task.discount ** lengths[tick.episodes]
        lengths[tick.episodes] += 1
        terminated[tick.episodes] = tick.terminated
    long = outlasts(lengths[:-1], terminated[:-1], task.discount)
    return Score(totals[:-1].mean(), discounted[:-1].mean(), long)


def judge(task: Task, policy: Policy, episodes: int, seed: int, target: float) -> Score:
    """Many evaluations make a lucky one likely, so the target must be met in a longer one too."""
    found = score(task, policy, episodes, seed)
    return score(task, policy, CONFIRMING * episodes, seed + 1) if found.total >= target else found


class _Run:
    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings = task, settings
        self._learner = Learner(task, settings)
        self._target = _target(task, settings)
        self._curve: list[tuple[int, Score]] = []  # by cycle
        self._best: dict[str, NetworkPolicy] = {}  # by total and by discounted return
        self._saved_at = time.monotonic()
        if task.checkpoint is not None and task.checkpoint.exists():
            self._restore(store.read(task.checkpoint))
        else:
            self._learner.warm_up()

    @property
    def _cycles(self) -> int:
        return self._learner.online.updates // UPDATES_PER_CYCLE

    def train(self) -> None:
        task, settings, learner = self._task, self._settings, self._learner
        steps = settings.steps or (400_000 if task.world.batched else 200_000)
        cycles = math.ceil(steps / learner.steps_per_cycle)
        period = math.ceil(settings.evaluate_every / UPDATES_PER_CYCLE)
        while self._cycles < cycles and not self._reached():
            done = self._cycles / cycles
            epsilon = max(settings.epsilon, 1 - 10 * done)
            learner.cycle(epsilon, settings.learning_rate * (1 - 0.9 * done))
            if self._cycles % period == 0:
                self._evaluate()
                task.on_progress(self._cycles / cycles)
            if time.monotonic() - self._saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                self.save()
        if not self._curve or self._curve[-1][0] != self._cycles:
            self._evaluate()
        task.on_progress(1.0)

    def result(self) -> Learned:
        cycles, scores = zip(*self._curve, strict=True)
        history = {
            "step": np.array(cycles, float) * self._learner.steps_per_cycle,
            "return": np.array([found.total for found in scores]),
        }
        # Where the discount sees whole episodes, it decides which of two policies is the better.
        by = "total" if self._reached() or scores[-1].long else "discounted"
        return Learned(self._best[by], history)

    def save(self) -> None:
        if self._task.checkpoint is not None:
            arrays = self._learner.to_arrays()
            for name, policy in self._best.items():
                arrays |= store.prefixed(name, policy.to_arrays())
            info = {"run": self._description(), "curve": self._curve, "best": list(self._best)}
            store.write(self._task.checkpoint, store.Stored("checkpoint", info, arrays), force=True)
        self._saved_at = time.monotonic()

    def _reached(self) -> bool:
        return bool(self._curve) and self._curve[-1][1].total >= self._target

    def _evaluate(self) -> None:
        learner, episodes = self._learner, self._settings.evaluation_episodes
        policy = learner.policy()
        found = judge(self._task, policy, episodes, learner.draw_seed(), self._target)
        learner.interrupted()
        for name in ("total", "discounted"):
            if all(getattr(found, name) >= getattr(past, name) for _, past in self._curve):
                self._best[name] = policy
        self._curve.append((self._cycles, found))

    def _description(self) -> dict[str, Any]:
        task, spec = self._task, self._task.world.spec
        described = {
            "world": [spec.id, spec.options, store.checksum(spec.arrays)]
            if spec
            else [task.world.name, str(task.world.env.observation_space)],
            "reward": None if task.weights is None else task.weights.tolist(),
            "discount": task.discount,
            "seed": task.seed,
            **as_json(self._settings),
        }
        del described["device"], described["threads"]  # a run may go on elsewhere
        return dict(json.loads(json.dumps(described)))

    def _restore(self, stored: store.Stored) -> None:
        path = self._task.checkpoint
        if stored.kind != "checkpoint":
            raise ValueError(f"{path} is not a checkpoint, and would be lost; choose another path")
        for name, value in self._description().items():
            if stored.info["run"].get(name) != value:
                raise ValueError(
                    f"{path} is from an interrupted run whose {name} differs; "
                    "repeat that run to finish it, or delete the file"
                )
        self._learner.restore(stored.arrays)
        self._curve = [(cycle, Score(*found)) for cycle, found in stored.info["curve"]]
        for name in stored.info["best"]:
            self._best[name] = NetworkPolicy.from_arrays(store.under(name, stored.arrays))
        steps = self._cycles * self._learner.steps_per_cycle
        _tell("Resuming from %s, after %s steps.", path, f"{steps:,}")


def _target(task: Task, settings: Settings) -> float:
    target = settings.target
    if target == "threshold":
        spec = task.world.env.spec if task.weights is None else None
        target = spec.reward_threshold if spec else None
    return math.inf if target is None else float(target)
