"""Tabular Q-learning (Watkins, 1989), over many copies of a world at once.

    Q(s, a) += α (r + γ max_b Q(s′, b) − Q(s, a))

Only a true ending drops the max; a step cut off by the time limit keeps it.

A transition table gives the expectation of that update for every (s, a), with nothing to explore
and no noise to average out (Sutton and Barto, 2018, section 8.5). So where there is one, expected
updates run until they converge, unless a setting asks for play.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import gymnasium
import numpy as np

from irl.agents.budget import Budget
from irl.agents.exploration import EXPLORATIONS, Explorer
from irl.agents.task import Learned, Task
from irl.planning import finite_discount, plan
from irl.policies import StorablePolicy, TablePolicy
from irl.settings import make_whole
from irl_envs import checks
from irl_envs.arrays import Bools, Floats, Ints
from irl_envs.jit import kernel
from irl_envs.tabular.model import TabularMDP

FIRST_RATE, LAST_RATE = 0.5, 0.001
EPSILON = 0.1
MAX_COPIES = 1024
STAGES = 50  # times in the usual budget that the schedules move on and the history gains a point


@dataclass(frozen=True)
class Settings:
    """Each of these describes play, so giving any of them asks for it."""

    steps: int | None = None  # by default until it stops improving
    exploration: str | None = None  # by default "epsilon-greedy"
    epsilon: float | None = None  # the chance of exploring falls from 1 to this, or else to 0.1
    temperature: float | None = None  # of max-boltzmann, in units of the reward; by default 1
    learning_rate: float | None = None  # by default falls, unless the world is deterministic

    def __post_init__(self) -> None:
        if self.exploration is not None:
            checks.one_of("exploration", self.exploration, EXPLORATIONS)
        if self.epsilon is not None:
            checks.number("epsilon", self.epsilon, 0, 1)
        if self.temperature is not None:
            checks.positive("temperature", self.temperature)
        make_whole(self, optional=["steps"])
        if self.learning_rate is not None:
            checks.number(
                "learning_rate", checks.positive("learning_rate", self.learning_rate), 0, 1
            )


def learn(task: Task, settings: Settings) -> Learned:
    model = task.world.model
    if model is not None and settings == Settings() and not (task.aids or task.constant):
        return _expected_updates(model, task)
    return _improve(_new_table(task), task, settings)


class Responder:
    """Keeps its table from one reward to the next."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings, self._q = task, settings, _new_table(task)

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Their actions say nothing about the values of another reward."""

    def respond(self, weights: Floats) -> StorablePolicy:
        self._task = self._task._replace(weights=weights, seed=self._task.seed + 1)
        return _improve(self._q, self._task, self._settings).policy


def _expected_updates(model: TabularMDP, task: Task) -> Learned:
    curve: list[float] = []
    found = plan(
        finite_discount(model, task.discount),
        task.weights,
        on_round=lambda values: curve.append(float(model.start @ values)),
    )
    task.on_progress(1.0)
    history = {"sweep": np.arange(1.0, len(curve) + 1), "value of the start": np.array(curve)}
    message = f"expected updates from the transition table converged in {len(curve):,} sweeps"
    return Learned(found.policy, history, True, message, planned=True)


def _new_table(task: Task) -> Floats:
    world = task.world
    space = world.env.observation_space
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise ValueError(f"q-learning needs states numbered from 0, but {world.name} has {space}")
    return np.full((int(space.n), world.n_actions), _optimistic_value(task))


def _improve(q: Floats, task: Task, settings: Settings) -> Learned:
    world = task.world
    budget = Budget(settings.steps, _usual_steps(task, q.size))
    steps = budget.first
    # Each copy must outlive several time limits, or states late in an episode go unseen.
    wanted = int(np.clip(steps // (4 * world.max_steps), 1, MAX_COPIES))
    batch = world.batch(wanted, task.seed, task.weights)
    copies = len(batch.steps)
    ticks_per_stage = -(-steps // (STAGES * copies))
    explorer = Explorer(
        lambda states: q.take(states, 0),
        settings.exploration or "epsilon-greedy",
        settings.temperature or 1.0,
    )
    ticks = task.ticks(batch, explorer, task.seed)
    deterministic = world.model is not None and (np.diff(world.model.transitions.indptr) <= 1).all()

    curve, played = [], 0
    epsilon = EPSILON if settings.epsilon is None else float(settings.epsilon)
    while played < budget.planned:
        done = budget.share(played)
        explorer.epsilon = max(epsilon, 1 - 2 * done)
        falling = FIRST_RATE * (LAST_RATE / FIRST_RATE) ** done
        rate = float(settings.learning_rate or (1 if deterministic else falling))
        totals = np.zeros(2)
        for tick in islice(ticks, ticks_per_stage):
            _update(q, *tick[:-1], task.discount, rate, totals)
        # Averaging only the episodes that have ended would flatter the start: short ones end first.
        mean_return = totals[0] / totals[1] if totals[1] else np.nan
        played += ticks_per_stage * copies
        curve.append((played, mean_return))
        budget.follow(curve[-1:])
        task.on_progress(budget.share(played))

    values = q.max(axis=1)
    if world.model is not None:
        values[world.model.terminal] = 0
    history = dict(zip(("step", "return while exploring"), np.array(curve).T, strict=True))
    return Learned(TablePolicy(q.argmax(axis=1), values), history, *budget.outcome(played))


def _usual_steps(task: Task, pairs: int) -> int:
    horizon = 1 / max(1 - task.discount, 0.01)
    most = max(10_000_000, 1000 * pairs) if task.world.batched else max(300_000, 100 * pairs)
    return int(np.clip(200 * pairs * horizon, 200_000, most))


def _optimistic_value(task: Task) -> float:
    """The best step repeated for ever, and the best ending too: untried actions look better."""
    model = task.world.model
    if model is None or task.discount == 1:
        return 0.0
    rewards = model.row_rewards(task.weights)[model.feature_rows] + task.constant
    goes_on = ~model.terminal[model.transitions.indices]
    onward, ending = rewards[goes_on].max(initial=0), rewards[~goes_on].max(initial=0)
    return float(onward / (1 - task.discount) + ending)


@kernel
def _update(
    q: Floats,
    states: Ints,
    actions: Ints,
    rewards: Floats,
    next_states: Ints,
    terminated: Bools,
    truncated: Bools,
    discount: float,
    rate: float,
    totals: Floats,
) -> None:
    """Updates `q`, and adds the rewards and the number of endings to `totals`."""
    for copy in range(len(states)):
        target = rewards[copy]
        if not terminated[copy]:
            best = q[next_states[copy], 0]
            for action in range(1, q.shape[1]):
                best = max(best, q[next_states[copy], action])
            target += discount * best
        q[states[copy], actions[copy]] += rate * (target - q[states[copy], actions[copy]])
        totals[0] += rewards[copy]
        totals[1] += terminated[copy] or truncated[copy]
