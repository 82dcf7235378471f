"""One view of any world: ours, a Gymnasium env, or a tabular model.

An env may describe itself through these attributes, all optional:

    feature_names   names of the entries of each step's info["features"]
    action_names    one name per action
    discount        what methods and agents use by default
    id, options     a registered id and JSON arguments that rebuild it
    demonstrators   {name: () -> Policy}, scripted players
    make_batch      (copies, seed, weights, max_steps) -> Batch, to step many copies at once
    max_copies      the most that a rollout should ask of make_batch
    seat            (policy, agent or path) -> the same, or a policy that plays it here
    make_scorer     (batch) -> Scorer, for measures beside the return
    setting         a few words on the options, for the heading of an evaluation

Two static methods of its class are given the options that a file has stored:

    check_stored    (options) -> None; raises if they would run code that the user has not named
    standard        (options) -> the options under which agents are compared
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import gymnasium
from gymnasium.wrappers import TimeLimit

from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Batch, Env, EnvBatch
from irl_envs.grid import Grid
from irl_envs.rollout import Policy
from irl_envs.spec import TABULAR_ID, WorldSpec
from irl_envs.tabular import tables
from irl_envs.tabular.model import TabularMDP
from irl_envs.tabular.simulator import TabularBatch, TabularEnv, default_time_limit

DEFAULT_DISCOUNT = 0.99
DEFAULT_TIME_LIMIT = 10_000
# Gymnasium's wrappers that leave observations, actions and rewards as they are.
_HARMLESS_WRAPPERS = frozenset(
    {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}
    | {"HumanRendering", "RenderCollection", "RecordVideo"}
)


class Scorer(Protocol):
    def note(self, episodes: Ints, ended: Bools) -> None:
        """Called after each step. The `ended` copies are not yet reset."""

    def measures(self) -> dict[str, Array]:
        """One value per episode noted, in the order of their numbers."""


class World:
    """A Gymnasium env with discrete actions, and all that the toolkit can find out about it.

    `features` and `discount` are for envs that do not state their own.
    """

    def __init__(
        self, env: Env | TabularMDP, *, features: str | None = None, discount: float | None = None
    ) -> None:
        if isinstance(env, TabularMDP):
            env = TabularEnv(env)
        if not isinstance(env, gymnasium.Env):
            raise ValueError(
                f"a world is a Gymnasium env or a TabularMDP, not {type(env).__name__}"
            )
        space = env.action_space
        if not isinstance(space, gymnasium.spaces.Discrete) or space.start != 0:
            raise ValueError(f"actions must be Discrete and start at 0, but this env has {space}")
        self._core: Any = env.unwrapped
        self._given = {"features": features, "discount": discount}
        self._altered_by, self._time_limit = _read_wrappers(env)
        self.n_actions = int(space.n)
        own_discount = getattr(self._core, "discount", DEFAULT_DISCOUNT)
        self.discount = checks.number(
            "discount", own_discount if discount is None else discount, 0, 1
        )
        self.model, self.grid = self._tabulate(features)
        described = self.model or self._core
        self.feature_names = tuple(getattr(described, "feature_names", ()))
        self.action_names = tuple(getattr(described, "action_names", ()))
        if len(self.action_names) != self.n_actions:
            self.action_names = tuple(f"action{index}" for index in range(self.n_actions))
        self.demonstrators: Mapping[str, Callable[[], Policy]] = getattr(
            self._core, "demonstrators", {}
        )
        self.setting: str = getattr(self._core, "setting", "")
        self.true_weights: Floats | None = getattr(described, "true_weights", None)
        self.has_reward = not (
            isinstance(self._core, TabularEnv) and self._core.model.true_rewards is None
        )

        # Every episode must end, or an agent that walks in circles would never be evaluated.
        limits = [n for n in (self._time_limit, getattr(self._core, "max_steps", None)) if n]
        fallback = default_time_limit(self.model) if self.model else DEFAULT_TIME_LIMIT
        self.max_steps: int = min(limits, default=fallback)
        self.env: Env = env if limits else TimeLimit(env, self.max_steps)

    def __repr__(self) -> str:
        return f"World({self.name}, actions={self.n_actions}, features={len(self.feature_names)})"

    @property
    def name(self) -> str:
        return self.spec.id if self.spec else type(self._core).__name__

    @cached_property
    def spec(self) -> WorldSpec | None:
        """How to rebuild this world; None if that would take the user's own code."""
        core = self._core
        extra = {**self._given, "max_episode_steps": self._time_limit}
        extra = {name: value for name, value in extra.items() if value is not None}
        if self._altered_by:
            return None
        if type(core) is TabularEnv:
            options, arrays = core.model.to_saved()
            limit = {"max_steps": self.max_steps, "discount": self.discount}
            return WorldSpec(TABULAR_ID, options | limit, arrays)
        if "id" in vars(type(core)):  # a subclass has other rules than the id that it inherits
            return None if core.options is None else WorldSpec(core.id, core.options | extra)
        if core.spec is None:
            return None
        options = {name: value for name, value in core.spec.kwargs.items() if name != "render_mode"}
        if options.get("map_name", "") is None:  # FrozenLake drew a map at random
            options["desc"] = [row.tobytes() for row in core.desc]
        try:
            return WorldSpec(core.spec.id, options | extra)
        except TypeError:
            return None

    def require_model(self, purpose: str) -> TabularMDP:
        if self.model is not None:
            return self.model
        if self._altered_by:
            raise ValueError(
                f"{purpose} needs a transition table, but the wrapper {self._altered_by} may "
                "change the rules; pass the env without it, or an irl.TabularMDP"
            )
        raise ValueError(f"{purpose} needs a transition table, and {self.name} has none")

    @property
    def batched(self) -> bool:
        """Whether many copies can step at once, under the same rules as the env's own `step`."""
        if self.model is not None:
            core = type(self._core)
            return core in tables.LEGENDS or core.step is TabularEnv.step
        return not self._altered_by and "make_batch" in vars(type(self._core))

    def batch(self, copies: int, seed: int, weights: Floats | None = None) -> Batch:
        """Up to `copies` copies, rewarded by `weights` or else by the world itself."""
        if self.batched and self.model is not None:
            return TabularBatch(self.model, copies, seed, weights, self.max_steps)
        if self.batched:
            copies = min(copies, getattr(self._core, "max_copies", copies))
            batch: Batch = self._core.make_batch(copies, seed, weights, self.max_steps)
            return batch
        if self.model is not None and not isinstance(self._core, TabularEnv):
            return EnvBatch(tables.StateFeatures(self.env, self.model.n_states), seed, weights)
        return EnvBatch(self.env, seed, weights)

    def seat(self, player: Any) -> Any:
        """The demonstrator of this name, or `player` as this world needs it to be able to play."""
        if isinstance(player, str) and player in self.demonstrators:
            return self.demonstrators[player]()
        return self._core.seat(player) if hasattr(self._core, "seat") else player

    def scorer(self, batch: Batch) -> Scorer | None:
        return self._core.make_scorer(batch) if hasattr(self._core, "make_scorer") else None

    def _tabulate(self, features: str | None) -> tuple[TabularMDP | None, Grid | None]:
        if not self._altered_by and tables.has_table(self._core):
            return tables.read_table(self._core, features, self.discount)
        if features is not None:
            raise ValueError(f"features={features!r} applies only to envs with a table named P")
        if not self._altered_by and isinstance(self._core, TabularEnv):
            return self._core.model.discounted(self.discount), self._core.grid
        return None, None


WorldLike: TypeAlias = World | Env | TabularMDP | WorldSpec | str


def _read_wrappers(env: Env) -> tuple[str | None, int | None]:
    """The name of a wrapper that may change the rules, and the tightest time limit."""
    altered_by, limits = None, []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        elif type(env).__name__ not in _HARMLESS_WRAPPERS:
            altered_by = type(env).__name__
        env = env.env
    return altered_by, min(limits, default=None)
