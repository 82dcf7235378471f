"""What fitting and training return, and how each is stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from irl.expectations import Expectations
from irl.policies import StorablePolicy
from irl.rewards import Reward
from irl_demos import store
from irl_demos.files import PathLike
from irl_demos.store import Stored
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.features import from_recipe
from irl_envs.spec import WorldSpec


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """What fits and agents have in common."""

    policy: StorablePolicy
    reward: Reward | None
    world: WorldSpec | None
    history: dict[str, Floats]  # curves of equal length; the first is what the rest run over
    settings: dict[str, Any]
    seed: int

    def act(self, observations: Any) -> Ints:
        return self.policy.act(observations)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one file, which `irl.load` opens."""
        info, arrays = self._own_parts()
        reward = self.reward
        info |= {
            "policy": self.policy.kind,
            "reward": None if reward is None else _described(reward),
            "history": list(self.history),
            "settings": self.settings,
            "seed": self.seed,
        }
        arrays |= store.prefixed("policy", self.policy.to_arrays())
        arrays |= store.prefixed("history", self.history)
        if reward is not None:
            arrays["weights"] = reward.weights
        stored = Stored(type(self).__name__.lower(), info, arrays)
        store.write(path, store.with_world(stored, self.world), force=force)

    @classmethod
    def from_stored(cls, stored: Stored, policy: type[StorablePolicy]) -> "Result":
        _, info, arrays = stored
        return cls(
            policy=policy.from_arrays(store.under("policy", arrays)),
            reward=_reward(arrays["weights"], **info["reward"]) if info["reward"] else None,
            world=store.world_of(stored),
            history={name: arrays[f"history/{name}"] for name in info["history"]},
            settings=info["settings"],
            seed=info["seed"],
            **cls._own_fields(info, arrays),
        )

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {}, {}

    @classmethod
    def _own_fields(cls, info: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
        return {}


def _described(reward: Reward) -> dict[str, Any]:
    features = {"features": reward.features.recipe} if reward.features else {}
    return {"names": reward.names, "discount": reward.discount} | features


def _reward(weights: Floats, names: Any, discount: float, features: Any = None) -> Reward:
    return Reward(weights, names, discount, features and from_recipe(features))


class Choices(NamedTuple):
    """With the demonstrated states, all that a likelihood was fitted to."""

    actions: Ints  # of all episodes, end to end
    episode_weights: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result):
    """A recovered reward, and a policy: the best for it, or a mixture that matches the play."""

    reward: Reward
    method: str
    converged: bool
    message: str  # why the method stopped
    demonstrations: tuple[Array, ...]  # each episode's states or positions, for pictures
    expectations: Expectations
    choices: Choices | None = None
    interrupted: bool = False

    def __repr__(self) -> str:
        return f"Fit(method={self.method!r}, converged={self.converged}, reward={self.reward})"

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        info: dict[str, Any] = {
            "method": self.method,
            "converged": self.converged,
            "message": self.message,
        }
        info["expectations"], arrays = self.expectations.to_saved()
        arrays = store.prefixed("expectations", arrays)
        arrays |= store.prefixed("choices", self.choices._asdict() if self.choices else {})
        return info, arrays | {
            "demonstrations": np.concatenate(self.demonstrations or [np.zeros(0)]),
            "demonstration_ends": np.cumsum([len(path) for path in self.demonstrations], dtype=int),
        }

    @classmethod
    def _own_fields(cls, info: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
        paths = np.split(arrays["demonstrations"], arrays["demonstration_ends"])[:-1]
        fields = {name: info[name] for name in ("method", "converged", "message")}
        expectations = Expectations.from_saved(
            info["reward"]["names"], info["expectations"], store.under("expectations", arrays)
        )
        choices = store.under("choices", arrays)
        fields["choices"] = Choices(**choices) if choices else None
        return fields | {"demonstrations": tuple(paths), "expectations": expectations}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Agent(Result):
    """A trained policy. Its `reward` is None if it was trained on the world's own."""

    algorithm: str
    discount: float

    def __repr__(self) -> str:
        return f"Agent(algorithm={self.algorithm!r}, policy={self.policy}, reward={self.reward})"

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"algorithm": self.algorithm, "discount": self.discount}, {}

    @classmethod
    def _own_fields(cls, info: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
        return {name: info[name] for name in ("algorithm", "discount")}
