"""Policies over numbered states, and the random policy."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from irl_envs.arrays import Array, Floats, Ints
from irl_envs.batch import Batch
from irl_envs.rollout import Policy
from irl_envs.world import World


class StorablePolicy(Policy, Protocol):
    """A policy that fits and agents can save. `irl.loading.POLICIES` lists the kinds."""

    kind: ClassVar[str]

    def to_arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self: ...


class TablePolicy:
    """One action for each state, and what the state is thought to be worth."""

    kind: ClassVar[str] = "table"

    def __init__(self, actions: Ints, values: Floats) -> None:
        self.actions, self.values = actions, values  # each (S,)

    def __repr__(self) -> str:
        return f"TablePolicy(states={len(self.actions)})"

    def act(self, observations: Any) -> Ints:
        return self.actions[_states(observations, len(self.actions))]

    def to_arrays(self) -> dict[str, Array]:
        return {"actions": self.actions, "values": self.values}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(arrays["actions"], arrays["values"])


class Randomised:
    """A policy's source of random numbers, which each rollout seeds."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def attach(self, batch: Batch, rng: np.random.Generator) -> None:
        self.rng = rng


class RandomPolicy(Randomised):
    def __init__(self, actions: int) -> None:
        super().__init__()
        self._actions = actions

    def act(self, observations: Any) -> Ints:
        return self.rng.integers(self._actions, size=len(observations))


class SampledPolicy(Randomised):
    """Draws actions in proportion to `odds`: (S, A), not negative."""

    def __init__(self, odds: Array) -> None:
        super().__init__()
        totals = odds.cumsum(axis=1)
        self._thresholds = totals / totals[:, -1:]

    def act(self, observations: Any) -> Ints:
        thresholds = self._thresholds[_states(observations, len(self._thresholds))]
        return np.asarray((self.rng.random((len(thresholds), 1)) < thresholds).argmax(axis=1))


class FunctionPolicy:
    def __init__(self, function: Callable[[Array], Ints]) -> None:
        self._function = function

    def act(self, observations: Array) -> Ints:
        return self._function(observations)


def as_policy(source: Any, world: World) -> Policy:
    """A policy from a fit, an agent, a policy, or a function of a batch of observations."""
    if hasattr(getattr(source, "policy", None), "to_arrays"):
        source = source.policy
    space = world.env.observation_space
    if isinstance(source, TablePolicy) and len(source.actions) != getattr(space, "n", None):
        raise ValueError(
            f"this policy was made for {len(source.actions)} states, but {world.name} has {space}; "
            "to carry a reward to another world, train on it there"
        )
    if hasattr(source, "act"):
        policy: Policy = source
        return policy
    if callable(source):
        return FunctionPolicy(source)
    raise ValueError(
        f"a policy needs a method act(observations), which {type(source).__name__} lacks"
    )


def _states(observations: Any, count: int) -> Ints:
    states = np.asarray(observations)
    if states.dtype.kind not in "iu" or states.ndim != 1:
        raise ValueError(
            "this policy takes a batch of state numbers, such as [3] or [3, 7], "
            f"not {states.dtype} of shape {states.shape}"
        )
    if len(states) and not 0 <= states[states.argmin()] <= states[states.argmax()] < count:
        stray = states[(states < 0) | (states >= count)][0]
        raise ValueError(f"this policy knows the states 0 to {count - 1}, but was given {stray}")
    return states
