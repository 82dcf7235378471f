"""Policies over numbered states, the random policy, and mixtures of policies."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from irl.catalogue import policy_class
from irl_demos import store
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.batch import Batch
from irl_envs.rollout import Policy
from irl_envs.world import World


class StorablePolicy(Policy, Protocol):
    """A policy that fits and agents can save. `irl.catalogue.POLICIES` lists the kinds.

    One that suits only some worlds also defines `check(world)`, which raises for the others.
    """

    kind: ClassVar[str]

    def to_arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self: ...


def stored_part(name: str, policy: StorablePolicy) -> dict[str, Array]:
    """For a policy that holds others."""
    return store.prefixed(f"{name}/{policy.kind}", policy.to_arrays())


def restored_part(name: str, arrays: dict[str, Array]) -> Any:
    kind = min(store.under(name, arrays)).partition("/")[0]
    return policy_class(kind).from_arrays(store.under(f"{name}/{kind}", arrays))


class TablePolicy:
    """One action for each state, and what the state is thought to be worth."""

    kind: ClassVar[str] = "table"

    def __init__(self, actions: Ints, values: Floats) -> None:
        self.actions, self.values = actions, values  # each (S,)

    def __repr__(self) -> str:
        return f"TablePolicy(states={len(self.actions)})"

    def act(self, observations: Any) -> Ints:
        return self.actions[state_numbers(observations, len(self.actions))]

    def check(self, world: World) -> None:
        space = world.env.observation_space
        if len(self.actions) != getattr(space, "n", None):
            raise ValueError(
                f"this policy was made for {len(self.actions)} states, but {world.name} has "
                f"{space}; to carry a reward to another world, train on it there"
            )

    def to_arrays(self) -> dict[str, Array]:
        return {"actions": self.actions, "values": self.values}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        actions, values = arrays["actions"], arrays["values"]
        if actions.ndim != 1 or actions.dtype.kind not in "iu" or values.shape != actions.shape:
            raise ValueError("its table does not have one action and one value for each state")
        return cls(actions, values)


class Randomised:
    """A policy's source of random numbers, which each rollout seeds."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def attach(self, batch: Batch, rng: np.random.Generator) -> None:
        self.rng = rng


class RandomPolicy(Randomised):
    kind: ClassVar[str] = "random"

    def __init__(self, actions: int) -> None:
        super().__init__()
        self._actions = actions

    def act(self, observations: Any) -> Ints:
        return self.rng.integers(self._actions, size=len(observations))

    def to_arrays(self) -> dict[str, Array]:
        return {"actions": np.array([self._actions])}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(checks.whole("the number of actions", arrays["actions"].item()))


class MixturePolicy:
    """Draws one of its members at the start of each episode, and follows it to the end.

    That is how evaluating, recording and watching play it. A bare `act` cannot know where episodes
    begin, so it follows the `lead`, the member that was trained on the returned reward.
    """

    kind: ClassVar[str] = "mixture"

    def __init__(self, members: Sequence[StorablePolicy], shares: Floats, lead: int) -> None:
        self.members, self.shares, self._lead = tuple(members), shares, lead
        self.lead = self.members[lead]

    def __repr__(self) -> str:
        return f"MixturePolicy(members={len(self.members)}, in use={np.count_nonzero(self.shares)})"

    def act(self, observations: Any) -> Ints:
        return self.lead.act(observations)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"shares": self.shares, "lead": np.array([self._lead])}
        for index, member in enumerate(self.members):
            arrays |= stored_part(str(index), member)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        members = [restored_part(str(index), arrays) for index in range(len(arrays["shares"]))]
        shares = checks.finite("its shares", arrays["shares"], (len(members),))
        if shares.min() < 0 or abs(shares.sum() - 1) > 1e-9:
            raise ValueError("the shares of its mixture are no probabilities")
        return cls(members, shares, int(arrays["lead"][0]))


class _MixturePlayer:
    """A mixture in play, which remembers the member that each copy follows."""

    def __init__(self, members: Sequence[Policy], shares: Floats) -> None:
        self._members, self._shares = members, shares

    def attach(self, batch: Batch, rng: np.random.Generator) -> None:
        self._batch, self._rng = batch, rng
        # Drawn now too, for play that is joined after its first step.
        self._followed = self._draw(len(batch.steps))
        for member in self._members:
            if hasattr(member, "attach"):
                member.attach(batch, rng)

    def act(self, observations: Array) -> Ints:
        if count := np.count_nonzero(starting := self._batch.steps == 0):
            self._followed[starting] = self._draw(int(count))
        actions = np.empty(len(observations), np.int64)
        for member in set(self._followed.tolist()):
            copies = self._followed == member
            actions[copies] = self._members[member].act(observations[copies])
        return actions

    def _draw(self, count: int) -> Ints:
        return self._rng.choice(len(self._shares), count, p=self._shares)


class SampledPolicy(Randomised):
    """Draws actions in proportion to `odds`: (S, A), not negative."""

    def __init__(self, odds: Array) -> None:
        super().__init__()
        totals = odds.cumsum(axis=1)
        self._thresholds = totals / totals[:, -1:]

    def act(self, observations: Any) -> Ints:
        thresholds = self._thresholds[state_numbers(observations, len(self._thresholds))]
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
    if isinstance(source, MixturePolicy):
        return _MixturePlayer([as_policy(one, world) for one in source.members], source.shares)
    if hasattr(source, "to_arrays") and hasattr(source, "check"):
        source.check(world)
    if hasattr(source, "act"):
        policy: Policy = source
        return policy
    if callable(source):
        return FunctionPolicy(source)
    raise ValueError(
        f"a policy needs a method act(observations), which {type(source).__name__} lacks"
    )


def state_numbers(observations: Any, count: int) -> Ints:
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
