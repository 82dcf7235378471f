"""A reward: named weights over a world's features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from irl_envs import checks
from irl_envs.arrays import Floats
from irl_envs.features import FeatureMap
from irl_envs.featuring import featured
from irl_envs.world import World

NO_REWARD = "this fit has a policy but no reward; for a reward, fit by the default method"


@dataclass(frozen=True, eq=False, repr=False)
class Reward:
    """r(s, a, s′) = weights · φ(s, a, s′)."""

    weights: Floats  # (K,)
    names: tuple[str, ...]
    # Weights explain behaviour only at the discount they were fitted with, so it travels with them.
    discount: float | None = None
    features: FeatureMap | None = None  # how φ is computed, unless it is the world's own

    def __post_init__(self) -> None:
        names = checks.distinct_names("names", self.names, len(self.names))
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "weights", checks.finite("weights", self.weights, (len(names),)))

    def __len__(self) -> int:
        """0 for the reward of a method that learns only a policy."""
        return len(self.names)

    def __getitem__(self, name: str) -> float:
        return float(self.weights[self.names.index(checks.one_of("feature", name, self.names))])

    def __repr__(self) -> str:
        pairs = (f"{name}={weight:.3g}" for name, weight in self.as_dict().items())
        return f"Reward({checks.listing(pairs)})"

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.names, self.weights.tolist(), strict=True))


RewardLike: TypeAlias = Reward | str | Mapping[str, float] | Sequence[float] | Floats


def rewarded(world: World, reward: Any) -> tuple[World, Reward]:
    """`world` with the features that `reward` weighs, and `reward` in their order."""
    world = featured(world, getattr(reward, "features", None))
    named = reward_for(world.feature_names, reward, world.discount)
    return world, replace(named, features=world.features)


def reward_for(names: tuple[str, ...], reward: Any, discount: float) -> Reward:
    """`reward` over a world's features, in their order, with `discount` unless it has its own.

    A mapping may leave features out, which weighs them 0; a Reward must name them all. Text
    names a reward that comes with a world: Bomberman's "score" or "report".
    """
    if isinstance(reward, Reward) and not reward:
        raise ValueError(NO_REWARD)
    if isinstance(reward, str):
        from irl_envs.bomberman.report import FEATURES, REWARDS

        if names != FEATURES:
            raise ValueError(f"a reward here is weights or a Reward (fit.reward), not {reward!r}")
        reward = REWARDS[checks.one_of("reward", reward, REWARDS)]
    if isinstance(reward, Reward):
        discount = discount if reward.discount is None else reward.discount
        if reward.names == names:
            return Reward(reward.weights, names, discount)
        if set(reward.names) != set(names):
            raise ValueError(
                f"the reward weighs {checks.listing(reward.names)}, "
                f"but this world's features are {checks.listing(names)}"
            )
        reward = reward.as_dict()
    if isinstance(reward, Mapping):
        for name in reward.keys() - set(names):
            checks.one_of("feature", name, names)
        reward = [reward.get(name, 0.0) for name in names]
    if np.ndim(reward) == 0:
        raise ValueError(
            f"a reward is weights or a Reward (fit.reward), not {type(reward).__name__}"
        )
    return Reward(reward, names, discount)
