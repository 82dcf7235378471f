"""How a policy does in a world."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from irl.policies import as_policy
from irl.rewards import RewardLike, rewarded
from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.making import make_world, standard
from irl_envs.rollout import Policy, rollout
from irl_envs.spec import WorldSpec
from irl_envs.world import World, WorldLike

MAX_COPIES = 1024
MAX_EPISODES = 10_000_000


class Estimate(NamedTuple):
    """A mean with its 95% confidence interval (Student's t); one sample gives no interval."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, samples: Array) -> "Estimate":
        mean, count = float(np.mean(samples)), len(samples)
        if count < 2:
            return cls(mean, None, None)
        half = float(stdtrit(count - 1, 0.975) * np.std(samples, ddof=1) / np.sqrt(count))
        return cls(mean, mean - half, mean + half)

    def __str__(self) -> str:
        if self.high is None:
            return f"{self.mean:.4g}"
        half = float(f"{round(self.high - self.mean, 12):.2g}")  # prints as 400, not 4e+02
        return f"{self.mean:.4g} ± {half:g}"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """One entry per episode."""

    returns: Floats | None  # undiscounted; None where the world has no reward of its own
    lengths: Ints
    terminated: Bools  # False where the time limit ended the episode
    measures: dict[str, Array] = field(default_factory=dict)  # the world's own, such as "score"
    setting: str = ""  # the world's options, in a few words

    @property
    def mean_return(self) -> float | None:
        return None if self.returns is None else float(self.returns.mean())

    def estimates(self) -> dict[str, Estimate | None]:
        return {
            **{name: Estimate.of(values) for name, values in self.measures.items()},
            "return": None if self.returns is None else Estimate.of(self.returns),
            "steps": Estimate.of(self.lengths),
        }

    def __repr__(self) -> str:
        parts = (f"{name}={value or 'unknown'}" for name, value in self.estimates().items())
        return f"Evaluation(episodes={len(self.lengths)}, {', '.join(parts)})"


def world_of(source: Any, world: WorldLike | None) -> World:
    """`world` if it is given, else the one that a recording, fit or agent carries."""
    world = getattr(source, "world", None) if world is None else world
    if world is None:
        raise ValueError(
            f"this {type(source).__name__.lower()} does not carry its world; pass an env or a "
            "TabularMDP as the second argument, or --world on the command line"
        )
    return make_world(world)


def proving_ground(source: Any) -> Any:
    """Where a fit or agent is evaluated by default: its own world, in the standard setting."""
    world = getattr(source, "world", None)
    return standard(world) if isinstance(world, WorldSpec) else world


def player_in(world: World, player: Any, names: Iterable[str]) -> Policy:
    """A policy from anything that can play in `world`. `names` are offered in place of a typo."""
    player = world.seat(player)
    if isinstance(player, str | Path):
        checks.one_of("player", str(player), names)
    return as_policy(player, world)


def evaluate(
    policy: Any,
    world: WorldLike | None = None,
    *,
    episodes: int = 100,
    seed: int = 0,
    reward: RewardLike | None = None,
) -> Evaluation:
    """Play a policy, a fit, an agent or one of the world's own demonstrators.

    Returns count `reward`, or else the world's own reward. Without a `world`, a Bomberman agent
    plays classic against three rule-based opponents, wherever it was trained.
    """
    episodes = checks.whole("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.whole("seed", seed, 0)
    world = world_of(policy, proving_ground(policy) if world is None else world)
    actor, weights = player_in(world, policy, world.demonstrators), None
    if reward is not None:
        world, named = rewarded(world, reward)
        weights = named.weights
    batch = world.batch(min(episodes, getattr(actor, "max_copies", MAX_COPIES)), seed, weights)
    scorer = world.scorer(batch)
    # Idle copies have the episode number -1, and so write to one spare entry at the end.
    returns, lengths = np.zeros(episodes + 1), np.zeros(episodes + 1, np.int64)
    terminated = np.zeros(episodes + 1, bool)
    for tick in rollout(batch, actor, world.n_actions, seed, episodes):
        returns[tick.episodes] += tick.rewards
        lengths[tick.episodes] += 1
        terminated[tick.episodes] = tick.terminated
        if scorer:
            scorer.note(tick.episodes, (tick.terminated | tick.truncated) & (tick.episodes >= 0))
    known = world.has_reward or reward is not None
    measures = scorer.measures() if scorer else {}
    return Evaluation(
        returns[:-1] if known else None, lengths[:-1], terminated[:-1], measures, world.setting
    )
