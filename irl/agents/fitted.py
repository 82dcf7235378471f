"""Fitted Q iteration (Ernst et al., 2005), which the linear and the boosted learner share.

Each stage plays a little, gives all recent steps λ-returns by the last model, pools the steps that
have the same observation and action, and fits a new model to their means.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from irl.agents.budget import Budget
from irl.agents.exploration import EXPLORATIONS, Explorer
from irl.agents.replay import Replay
from irl.agents.returns import Curve, flat, lambda_returns
from irl.agents.task import Learned, Task
from irl.agents.visits import fingerprints
from irl.networks import Encoder, NetworkPolicy, count_inputs
from irl.policies import StorablePolicy
from irl.settings import make_whole
from irl.trees import BoostedPolicy
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.copies import own_batch
from irl_envs.rollout import Tick

MOST_INPUT_VALUES = 250_000_000  # in the steps that are kept, or in the states of a table
TICKS = 48  # per stage, where the world allows enough copies


@dataclass(frozen=True)
class FittedSettings:
    steps: int | None = None  # by default until it stops improving
    stages: int = 40  # in `steps`, or in the usual budget; each ends with a new model
    replay: int = 100_000  # steps that are kept
    trace: float = 0.8  # λ; a return is cut where a later action was not the best
    exploration: str = "epsilon-greedy"
    epsilon: float = 0.1  # the chance of exploring falls from 1 to this over the first half
    temperature: float = 1.0  # of max-boltzmann and ucb, in units of the reward

    def __post_init__(self) -> None:
        make_whole(self, "stages", "replay", optional=["steps"])
        checks.number("trace", self.trace, 0, 1)
        checks.one_of("exploration", self.exploration, EXPLORATIONS)
        checks.number("epsilon", self.epsilon, 0, 1)
        checks.positive("temperature", self.temperature)


class Samples(NamedTuple):
    """What is known of one action, with a row for each distinct observation."""

    inputs: Floats  # (N, inputs)
    means: Floats
    counts: Floats
    certainty: Floats  # one over the variance of the mean


Model: TypeAlias = NetworkPolicy | BoostedPolicy
Regression: TypeAlias = Callable[[Encoder, Sequence[Samples]], Model]


def iterate(task: Task, settings: FittedSettings, regress: Regression) -> Learned:
    world, curve, space = task.world, Curve(), task.world.env.observation_space
    budget = Budget(settings.steps, 200_000 if world.batched else 50_000)
    steps = budget.first
    rows = min(budget.longest, settings.replay) if space.shape else count_inputs(space)
    if rows * count_inputs(space) > MOST_INPUT_VALUES:
        raise ValueError(f"{rows:,} observations of {space} are too many to fit; lower replay")
    wanted = min(steps // (settings.stages * TICKS), steps // (4 * world.max_steps))
    batch = own_batch(world, int(np.clip(wanted, 1, 256)), task.seed, task.weights)
    length = math.ceil(steps / (settings.stages * len(batch.steps)))
    explorer = Explorer(
        lambda seen: np.zeros((len(seen), world.n_actions)),
        settings.exploration,
        settings.temperature,
    )
    ticks = task.ticks(batch, explorer, task.seed)
    width = len(batch.steps) * (task.aids.images if task.aids else 1)
    stage_steps, played = length * len(batch.steps), 0
    most_ticks = length * math.ceil(budget.longest / stage_steps)
    replay = Replay(min(math.ceil(settings.replay / width), most_ticks))
    with threadpool_limits(1, "blas"):
        while played < budget.planned:
            explorer.epsilon = max(float(settings.epsilon), 1 - 2 * budget.share(played))
            for tick in islice(ticks, length):
                replay.add(tick)
                curve.note(tick)
            kept = replay.in_order()
            if not played:
                encoder = Encoder.of(space, flat(kept.observations))
            model = regress(encoder, _samples(kept, explorer.values, encoder, task, settings.trace))
            explorer.values = model.q
            played += stage_steps
            curve.mark(played)
            budget.follow(curve.points[-1:])
            task.on_progress(budget.share(played))
    return Learned(model, curve.history(), *budget.outcome(played))


class FittedResponder:
    """Begins anew for each reward."""

    def __init__(self, task: Task, learn: Callable[[Task], Learned]) -> None:
        self._task, self._learn = task, learn

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Their actions say nothing about the values of another reward."""

    def respond(self, weights: Floats) -> StorablePolicy:
        self._task = self._task._replace(weights=weights, seed=self._task.seed + 1)
        return self._learn(self._task).policy


def pooled(inputs: Floats, groups: Ints, targets: Floats) -> Samples:
    """`groups` gives each target's row of `inputs`.

    Each variance is shrunk towards that of all targets, or a lone target would seem certain.
    """
    counts = np.bincount(groups, minlength=len(inputs)).astype(np.float64)
    means = np.bincount(groups, targets, len(inputs)) / counts
    scatter = np.bincount(groups, (targets - means[groups]) ** 2, len(inputs))
    variances = (scatter + (targets.var() or 1)) / counts
    return Samples(inputs, means, counts, counts / variances)


def _samples(
    play: Tick, q: Callable[[Array], Floats], encoder: Encoder, task: Task, trace: float
) -> list[Samples]:
    arrivals, places = _distinct(flat(play.next_observations))
    ahead = q(arrivals)[places].reshape(*play.actions.shape, -1)
    best = ahead.max(axis=2)
    following = np.take_along_axis(ahead, np.roll(play.actions, -1, axis=0)[..., None], 2)[..., 0]
    targets = flat(lambda_returns(play, best, task.discount, trace * (following == best)))
    if not np.isfinite(targets).all():
        raise ValueError("the values are no longer finite; check observations and rewards")
    samples = []
    for action in range(task.world.n_actions):
        rows = np.flatnonzero(play.actions == action)
        rows = rows if len(rows) else np.array([targets.argmin()])  # shunned, so thought poor
        seen, groups = _distinct(flat(play.observations)[rows])
        samples.append(pooled(encoder(seen), groups, targets[rows]))
    return samples


def _distinct(observations: Array) -> tuple[Array, Ints]:
    """The different ones, and the place of each observation among them."""
    floats = observations.dtype.kind == "f"
    keys = fingerprints(observations.astype(np.float32).view(np.int32) if floats else observations)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return observations[firsts], places
