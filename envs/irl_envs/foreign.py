"""Other people's Gymnasium envs: which are supported, and what is known of the classic ones."""

import inspect
from collections.abc import Callable, Collection, KeysView, Set
from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import FlattenObservation, TimeLimit

from irl_envs.arrays import Array
from irl_envs.batch import Env

SUPPORTED = "irlkit supports Gymnasium envs with Discrete actions"
# Gymnasium's wrappers that leave observations, actions and rewards as they are.
HARMLESS_WRAPPERS = frozenset(
    {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}
    | {"HumanRendering", "RenderCollection", "RecordVideo"}
)


class Classic(NamedTuple):
    action_names: tuple[str, ...]
    idle_action: str | None
    observation_names: tuple[str, ...]
    state_of: Callable[[Array], Array]  # the env's `state`, from an observation
    plane: tuple[str, str] = ("position", "velocity")  # the first two numbers of that state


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
        ("angle1", "angle2"),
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
    """What may change the rules, in words, and the tightest time limit."""
    altered_by, limits = None, []
    for layer in _layers(env):
        kind = type(layer)
        harmless = kind.__module__.startswith("gymnasium.") and kind.__name__ in HARMLESS_WRAPPERS
        if isinstance(layer, TimeLimit):
            limits.append(layer._max_episode_steps)
        if isinstance(layer, gymnasium.Wrapper) and not harmless:
            altered_by = f"the wrapper {kind.__name__}"
        for method in sorted({"step", "reset"} & vars(layer).keys()):
            altered_by = f"its replaced {method}"
    return altered_by, min(limits, default=None)


def _layers(env: Env) -> list[Any]:
    """From the outermost wrapper to the unwrapped env."""
    return [env, *_layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def names_in(layer: Any, attribute: str) -> tuple[str, ...]:
    """The names that this layer itself lists in `attribute`; none if that is anything else."""
    # Before Gymnasium 1.0, a wrapper would also answer with the attributes of what it wraps.
    if inspect.getattr_static(layer, attribute, None) is None:
        return ()
    return _names(getattr(layer, attribute, None))


def _names(value: Any) -> tuple[str, ...]:
    listed = isinstance(value, Collection) and not isinstance(value, str | Set)
    listed = listed or isinstance(value, KeysView)
    return tuple(map(str, value)) if listed and all(isinstance(n, str) for n in value) else ()


def layer_naming(env: Env, attribute: str) -> Any:
    """The outermost wrapper that lists names in `attribute`, or else the unwrapped env."""
    return next((one for one in _layers(env) if names_in(one, attribute)), env.unwrapped)


def action_names(env: Env) -> tuple[tuple[str, ...], str | None]:
    """The names that are stated or known, if any, and that of the action for doing nothing."""
    names = names_in(layer_naming(env, "action_names"), "action_names")
    core, idle = env.unwrapped, env.metadata.get("idle_action")
    if known := classic(core):
        return names or known.action_names, idle or known.idle_action
    if not names and any(kind.__module__.startswith("ale_py.") for kind in type(core).__mro__):
        return tuple(name.lower() for name in core.get_action_meanings()), idle or "noop"  # type: ignore[attr-defined]
    return names, idle


def has_place(core: Any) -> bool:
    """Whether it has a method `place(observation)`."""
    try:
        inspect.signature(core.place).bind(None)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def is_structured(space: Any) -> bool:
    """Whether its observations are anything but arrays, or states that are numbered from 0."""
    return bool(space.start != 0) if isinstance(space, spaces.Discrete) else space.shape is None


def plain(env: Env) -> Env:
    """`env` with actions numbered from 0, and with dicts and tuples flattened into arrays."""
    if is_structured(env.observation_space):
        flattenable = False
        with suppress(NotImplementedError):  # a space of the env's own kind
            flattenable = env.observation_space.is_np_flattenable
        if not flattenable:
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
