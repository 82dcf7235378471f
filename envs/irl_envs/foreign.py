"""Other people's Gymnasium envs: which are supported, and what is known of the classic ones."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import FlattenObservation, TimeLimit

from irl_envs.arrays import Array
from irl_envs.batch import Env

SUPPORTED = "irlkit supports Gymnasium envs with Discrete actions"
# Gymnasium's wrappers that leave observations, actions and rewards as they are.
_HARMLESS_WRAPPERS = frozenset(
    {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}
    | {"HumanRendering", "RenderCollection", "RecordVideo"}
)


class Classic(NamedTuple):
    action_names: tuple[str, ...]
    idle_action: str | None
    observation_names: tuple[str, ...]
    state_of: Callable[[Array], Array]  # the env's `state`, from an observation


def _acrobot_state(seen: Array) -> Array:
    return np.array([np.arctan2(seen[1], seen[0]), np.arctan2(seen[3], seen[2]), *seen[4:]])


# By name, so that none of them is imported before it is used.
_CLASSICS = {
    "CartPoleEnv": Classic(
        ("left", "right"), None, ("position", "velocity", "angle", "angular_velocity"), np.array
    ),
    "MountainCarEnv": Classic(
        ("left", "coast", "right"), "coast", ("position", "velocity"), np.array
    ),
    "AcrobotEnv": Classic(
        ("left", "coast", "right"),
        "coast",
        ("cos1", "sin1", "cos2", "sin2", "velocity1", "velocity2"),
        _acrobot_state,
    ),
}


def classic(core: Any) -> Classic | None:
    own = type(core).__module__.startswith("gymnasium.envs.classic_control")
    return _CLASSICS.get(type(core).__name__) if own else None


def check_supported(env: Any) -> None:
    from_gym = any(kind.__module__.partition(".")[0] == "gym" for kind in type(env).__mro__)
    if not from_gym and not isinstance(env, gymnasium.Env):
        raise ValueError(f"a world is one Gymnasium env or a TabularMDP, not {type(env).__name__}")
    if from_gym or not _takes_seed(env.unwrapped):
        raise ValueError(
            f"{SUPPORTED}, and this env is written for the old gym: reset(seed=...) must give an "
            "observation and an info, and step five values. The shimmy package converts such envs"
        )
    if not isinstance(env.action_space, spaces.Discrete):
        raise ValueError(
            f"{SUPPORTED}, but this env has {env.action_space}; "
            "wrap it so that it offers a few fixed actions"
        )


def _takes_seed(core: Any) -> bool:
    parameters = inspect.signature(core.reset).parameters.values()
    return any(one.name == "seed" or one.kind == one.VAR_KEYWORD for one in parameters)


def read_wrappers(env: Env) -> tuple[str | None, int | None]:
    """The name of a wrapper that may change the rules, and the tightest time limit."""
    altered_by, limits = None, []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        elif type(env).__name__ not in _HARMLESS_WRAPPERS:
            altered_by = type(env).__name__
        env = env.env
    return altered_by, min(limits, default=None)


def own_attribute(layer: Any, name: str, default: Any = None) -> Any:
    """Before Gymnasium 1.0, a wrapper would also answer with the attributes of what it wraps."""
    return default if inspect.getattr_static(layer, name, None) is None else getattr(layer, name)


def layer_with(env: Env, name: str) -> Any:
    """The outermost wrapper that itself has this attribute, or else the unwrapped env."""
    while isinstance(env, gymnasium.Wrapper) and own_attribute(env, name) is None:
        env = env.env
    return env


def is_structured(space: Any) -> bool:
    """Whether its observations are anything but arrays, or states that are numbered from 0."""
    return bool(space.start != 0) if isinstance(space, spaces.Discrete) else space.shape is None


def plain(env: Env) -> Env:
    """`env` with actions numbered from 0, and with dicts and tuples flattened into arrays."""
    if is_structured(env.observation_space):
        if not env.observation_space.is_np_flattenable:
            raise ValueError(
                f"observations must have a fixed size, and {env.observation_space} has none"
            )
        env = FlattenObservation(env)
    return _FromZero(env) if getattr(env.action_space, "start", 0) else env


class _FromZero(gymnasium.ActionWrapper):  # type: ignore[type-arg,unused-ignore]
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._start = int(env.action_space.start)
        self.action_space = spaces.Discrete(env.action_space.n)

    def action(self, action: Any) -> Any:
        return action + self._start
