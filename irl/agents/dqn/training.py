"""A whole run of the DQN: schedules, evaluation, the best policy so far, and resuming."""

import math
from typing import Any, NamedTuple

import numpy as np

from irl.agents.budget import Budget
from irl.agents.checkpoints import Checkpoint, State
from irl.agents.dqn.learner import UPDATES_PER_CYCLE, Learner
from irl.agents.dqn.perceptron import computing
from irl.agents.dqn.settings import Settings
from irl.agents.task import Learned, Task
from irl.counting import outlasts
from irl.networks import NetworkPolicy
from irl_demos import store
from irl_envs.arrays import Array
from irl_envs.copies import own_batch
from irl_envs.rollout import Policy

CONFIRMING = 4  # a score that meets the target is checked on this many times the episodes


class Score(NamedTuple):
    total: float  # the mean return
    discounted: float
    long: bool  # whether the episodes outlast the discount


def learn(task: Task, settings: Settings) -> Learned:
    with computing(settings.threads):
        run = _Run(task, settings)
        with run.checkpoint.saving_if_interrupted():
            run.train()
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
        self._budget = Budget(settings.steps, 400_000 if task.world.batched else 200_000)
        self._curve: list[tuple[int, Score]] = []  # by cycle
        self._best: dict[str, NetworkPolicy] = {}  # by total and by discounted return
        self.checkpoint = Checkpoint(task, settings, self._state)
        if earlier := self.checkpoint.earlier():
            self._restore(*earlier)
        else:
            self._learner.warm_up()

    @property
    def _cycles(self) -> int:
        return self._learner.online.updates // UPDATES_PER_CYCLE

    @property
    def _played(self) -> int:
        return self._cycles * self._learner.steps_per_cycle

    def train(self) -> None:
        task, settings, learner = self._task, self._settings, self._learner
        period = math.ceil(settings.evaluate_every / UPDATES_PER_CYCLE)
        while self._played < self._budget.planned and not self._reached():
            done = self._cycles / math.ceil(self._budget.planned / learner.steps_per_cycle)
            epsilon = max(settings.epsilon, 1 - 10 * done)
            learner.cycle(epsilon, settings.learning_rate * (1 - 0.9 * done))
            if self._cycles % period == 0:
                self._evaluate()
                task.on_progress(self._budget.share(self._played))
            self.checkpoint.save_if_due()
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
        if self._reached():
            message = f"it reached the target of {self._target:g} after {self._played:,} steps"
            return Learned(self._best[by], history, True, message)
        return Learned(self._best[by], history, *self._budget.outcome(self._played))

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
        self._budget.follow([(self._played, found.total)])

    def _state(self) -> State:
        arrays = self._learner.to_arrays()
        for name, policy in self._best.items():
            arrays |= store.prefixed(name, policy.to_arrays())
        return {"steps": self._played, "curve": self._curve, "best": list(self._best)}, arrays

    def _restore(self, info: dict[str, Any], arrays: dict[str, Array]) -> None:
        self._learner.restore(arrays)
        self._curve = [(cycle, Score(*found)) for cycle, found in info["curve"]]
        per_cycle = self._learner.steps_per_cycle
        self._budget.follow((cycle * per_cycle, found.total) for cycle, found in self._curve)
        for name in info["best"]:
            self._best[name] = NetworkPolicy.from_arrays(store.under(name, arrays))


def _target(task: Task, settings: Settings) -> float:
    target = settings.target
    if target == "threshold":
        spec = task.world.env.spec if task.weights is None else None
        target = spec.reward_threshold if spec else None
    return math.inf if target is None else float(target)
