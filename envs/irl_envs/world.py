"""One view of any world: ours, a Gymnasium env, or a tabular model.

An env may describe itself through these attributes, all optional. A wrapper may bring the names.

    feature_names   names of the entries of each step's info["features"]
    features_of     (observations) -> the features of arriving at each, for play without a seed
    action_names    one name per action; observation_names likewise
    place           (observation) -> None; puts the env into that state, so imports can be checked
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

import copy
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Protocol, TypeAlias, cast

from gymnasium.wrappers import TimeLimit

from irl_envs import checks, foreign
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Batch, Env, EnvBatch
from irl_envs.features import KINDS, FeatureMap, OwnFunction, from_recipe
from irl_envs.grid import Grid
from irl_envs.rollout import Policy
from irl_envs.spec import TABULAR_ID, WorldSpec
from irl_envs.tabular import tables
from irl_envs.tabular.model import TabularMDP
from irl_envs.tabular.simulator import TabularBatch, TabularEnv, default_time_limit

DEFAULT_DISCOUNT = 0.99
DEFAULT_TIME_LIMIT, MAX_STEPS = 10_000, 1_000_000_000


class Scorer(Protocol):
    def note(self, episodes: Ints, ended: Bools) -> None:
        """Called after each step. The `ended` copies are not yet reset."""

    def measures(self) -> dict[str, Array]:
        """One value per episode noted, in the order of their numbers."""


class World:
    """A Gymnasium env with discrete actions, and all that the toolkit can find out about it.

    `features`, `resolution` and `discount` are for envs that do not take such options themselves.
    """

    def __init__(
        self,
        env: Env | TabularMDP,
        *,
        features: Any = None,
        resolution: int | None = None,
        discount: float | None = None,
    ) -> None:
        if isinstance(env, TabularMDP):
            env = TabularEnv(env)
        foreign.check_supported(env)
        self.given_env, self._core = env, cast(Any, env.unwrapped)
        self._altered_by, self._time_limit = foreign.read_wrappers(env)
        self._reporter = foreign.layer_with(env, "feature_names")
        self._given_discount = discount
        own_discount = getattr(self._core, "discount", DEFAULT_DISCOUNT)
        self.discount = checks.number(
            "discount", own_discount if discount is None else discount, 0, 1
        )
        self.n_actions = int(cast(Any, env.action_space).n)

        self.asked_features = _read_features(features)
        self.resolution = None if resolution is None else checks.whole("resolution", resolution, 2)
        # Set by `featuring.featured`, where features are computed from observations.
        self.features: FeatureMap | None = None
        self._describe()
        self.action_names, self.idle_action = self._name_actions()
        self.demonstrators: Mapping[str, Callable[[], Policy]] = getattr(
            self._core, "demonstrators", {}
        )
        self.setting: str = getattr(self._core, "setting", "")
        self.has_reward = not (
            isinstance(self._core, TabularEnv) and self._core.model.true_rewards is None
        )

        # Every episode must end, or an agent that walks in circles would never be evaluated.
        limits = [n for n in (self._time_limit, getattr(self._core, "max_steps", None)) if n]
        fallback = default_time_limit(self.model) if self.model else DEFAULT_TIME_LIMIT
        self.max_steps = checks.whole("the time limit", min(limits, default=fallback), 1, MAX_STEPS)
        self.env = foreign.plain(env if limits else TimeLimit(env, self.max_steps))

    def __repr__(self) -> str:
        return f"World({self.name}, actions={self.n_actions}, features={len(self.feature_names)})"

    @property
    def name(self) -> str:
        return self.spec.id if self.spec else type(self._core).__name__

    @cached_property
    def spec(self) -> WorldSpec | None:
        """How to rebuild this world; None if that would take the user's own code."""
        core = self._core
        extra = {
            "features": getattr(self.asked_features, "recipe", self.asked_features),
            "resolution": self.resolution,
            "discount": self._given_discount,
            "max_episode_steps": self._time_limit,
        }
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

    @cached_property
    def observation_names(self) -> tuple[str, ...]:
        """One for each number of an observation."""
        shape = self.env.observation_space.shape or ()
        names = tuple(self._stated("observation_names", ()))
        if len(names) == math.prod(shape):
            return names
        return tuple(f"state{n}" for n in range(math.prod(shape))) if shape else ("state",)

    def with_features(self, features: FeatureMap) -> "World":
        world = copy.copy(self)
        world.features = features
        world._describe()
        return world

    def hook(self, name: str, default: Any = None) -> Any:
        """What the env says of its own features, unless others have taken their place."""
        return default if self.features else foreign.own_attribute(self._reporter, name, default)

    @property
    def placeable(self) -> bool:
        """Whether an observation is all that it takes to put the env into a state."""
        own = hasattr(self._core, "place") or foreign.classic(self._core) is not None
        return self.model is not None or (own and not self._altered_by)

    def place(self, observation: Any) -> None:
        if not self.placeable:
            raise ValueError(f"an episode without a seed cannot be replayed in {self.name}")
        if self.model is not None:
            self._core.s = int(observation)  # tabular envs keep their state here
        elif known := foreign.classic(self._core):
            self._core.state = known.state_of(observation.astype(float))
        else:
            self._core.place(observation)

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
        return not (self._altered_by or self.features) and "make_batch" in vars(type(self._core))

    @property
    def resumable(self) -> bool:
        """Whether its batch can go on from any step that a replay has reached."""
        return self.batched and hasattr(self.batch(1, 0), "resume")

    def batch(self, copies: int, seed: int, weights: Floats | None = None) -> Batch:
        """Up to `copies` copies, rewarded by `weights` or else by the world itself."""
        if self.batched and self.model is not None:
            return TabularBatch(self.model, copies, seed, weights, self.max_steps)
        if self.batched:
            copies = min(copies, getattr(self._core, "max_copies", copies))
            batch: Batch = self._core.make_batch(copies, seed, weights, self.max_steps)
            return batch
        if self.model and not self.features and not isinstance(self._core, TabularEnv):
            return EnvBatch(tables.StateFeatures(self.env, self.model.n_states), seed, weights)
        return EnvBatch(self.env, seed, weights, self.features)

    def seat(self, player: Any) -> Any:
        """The demonstrator of this name, or `player` as this world needs it to be able to play."""
        if isinstance(player, str) and player in self.demonstrators:
            return self.demonstrators[player]()
        return self._core.seat(player) if hasattr(self._core, "seat") else player

    def scorer(self, batch: Batch) -> Scorer | None:
        return self._core.make_scorer(batch) if hasattr(self._core, "make_scorer") else None

    def _describe(self) -> None:
        self.model, self.grid = self._tabulate()
        described = self.model or self.features or self._reporter
        names = self.features.names if self.features else getattr(described, "feature_names", ())
        self.feature_names: tuple[str, ...] = tuple(names)
        self.true_weights: Floats | None = foreign.own_attribute(described, "true_weights")

    def _tabulate(self) -> tuple[TabularMDP | None, Grid | None]:
        asked = self.asked_features
        if self._altered_by:
            return None, None
        if tables.has_table(self._core):
            kind = asked if isinstance(asked, str) else None
            return tables.read_table(self._core, self.features or kind, self.discount)
        if not isinstance(self._core, TabularEnv):
            if isinstance(asked, str):
                checks.one_of("features", asked, KINDS)
            return None, None
        if asked or self.features:
            raise ValueError("this world has its features in its table; make an irl.TabularMDP")
        return self._core.model.discounted(self.discount), self._core.grid

    def _name_actions(self) -> tuple[tuple[str, ...], str | None]:
        """Their names, and the one that happens in real time when nothing is pressed."""
        names = self.model.action_names if self.model else self._stated("action_names", ())
        idle = self.given_env.metadata.get("idle_action") or self._stated("idle_action", None)
        if not names and hasattr(self._core, "get_action_meanings"):  # as Atari games have
            names, idle = [name.lower() for name in self._core.get_action_meanings()], "noop"
        if len(set(names)) != self.n_actions:
            names = [f"action{index}" for index in range(self.n_actions)]
        return tuple(names), idle if idle in names else None

    def _stated(self, name: str, default: Any) -> Any:
        known = getattr(foreign.classic(self._core), name, default)
        return getattr(foreign.layer_with(self.given_env, name), name, known)


WorldLike: TypeAlias = World | Env | TabularMDP | WorldSpec | str


def _read_features(features: Any) -> str | FeatureMap | None:
    if features is None or isinstance(features, FeatureMap):
        return features
    if isinstance(features, Mapping):
        return from_recipe(features)
    if callable(features) or (isinstance(features, str) and ":" in features):
        return OwnFunction.of(features)
    return str(features)
