"""One view of any world: ours, a Gymnasium env, or a tabular model.

Of other people's envs, only what the manual names is read, and only if it has this form:

    feature_names   names of the entries of each step's info["features"]; a wrapper may bring them
    action_names    one name per action; a wrapper may bring them
    P               P[state][action] lists (probability, next state, reward, terminated)
    place           (observation) -> None; puts the env into that state, so imports can be checked

Our own envs say more, through `irl_envs.hooks.Hooks`.
"""

import copy
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Protocol, TypeAlias, cast

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.wrappers import TimeLimit

from irl_envs import checks, foreign, likeness
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Batch, Env, EnvBatch
from irl_envs.features import KINDS, FeatureMap, OwnFunction, from_recipe
from irl_envs.grid import Grid
from irl_envs.hooks import ABOUT_FEATURES, Hooks
from irl_envs.paths import portable
from irl_envs.rollout import Policy
from irl_envs.spec import TABULAR_ID, WorldSpec
from irl_envs.tabular import tables
from irl_envs.tabular.model import TabularMDP
from irl_envs.tabular.simulator import TabularBatch, TabularEnv, default_time_limit

DEFAULT_DISCOUNT = 0.99
DEFAULT_TIME_LIMIT, MAX_STEPS = 10_000, 1_000_000_000
_TABULAR_RULES = TabularEnv.step, TabularEnv.reset


class Scorer(Protocol):
    def note(self, episodes: Ints, ended: Bools) -> None:
        """Called after each step. The `ended` copies are not yet reset."""

    def measures(self) -> dict[str, Array]:
        """One value per episode noted, in the order of their numbers."""


class World:
    """A Gymnasium env with discrete actions, and all that the toolkit can find out about it.

    `features`, `resolution` and `discount` are for envs that do not take such options themselves.
    `as_made` says that nobody has had the env since its constructor, which saves checking that.
    """

    def __init__(
        self,
        env: Env | TabularMDP,
        *,
        features: Any = None,
        resolution: int | None = None,
        discount: float | None = None,
        as_made: bool = False,
    ) -> None:
        if isinstance(env, TabularMDP):
            env = TabularEnv(env)
        foreign.check_supported(env)
        self.given_env, self._core = env, cast(Any, env.unwrapped)
        self._altered_by, self._time_limit = foreign.read_wrappers(env)
        if isinstance(self._core, TabularEnv) and self._core.start_state is not None:
            self._altered_by = "its start_state"
        self._reporter = foreign.layer_naming(env, "feature_names")
        self._given_discount, self._as_made = discount, as_made
        own_discount = self.hook("discount", DEFAULT_DISCOUNT)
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
        self.demonstrators: Mapping[str, Callable[[], Policy]] = self.hook("demonstrators", {})
        self.setting: str = self.hook("setting", "")
        self.has_reward = not (
            isinstance(self._core, TabularEnv) and self._core.model.true_rewards is None
        )

        # Every episode must end, or an agent that walks in circles would never be evaluated.
        limits = [n for n in (self._time_limit, self.hook("max_steps")) if n]
        fallback = default_time_limit(self.model) if self.model else DEFAULT_TIME_LIMIT
        self.max_steps = checks.whole("the time limit", min(limits, default=fallback), 1, MAX_STEPS)
        self.env = foreign.plain(env if limits else TimeLimit(env, self.max_steps))

    def __repr__(self) -> str:
        return f"World({self.name}, actions={self.n_actions}, features={len(self.feature_names)})"

    @property
    def name(self) -> str:
        return self.claimed_spec.id if self.claimed_spec else type(self._core).__name__

    @cached_property
    def spec(self) -> WorldSpec | None:
        """How to rebuild this world; None if that takes the user's code, or later changes to it."""
        spec = self.claimed_spec
        if spec is None or self._as_made or spec.id == TABULAR_ID:
            return spec
        arguments = dict(self._arguments())
        if self._core.render_mode and "rgb_array" in self._core.metadata.get("render_modes", ()):
            arguments["render_mode"] = "rgb_array"  # drawing leaves traces too
        unchanged = likeness.is_like(
            self._core, lambda: gymnasium.make(spec.id, disable_env_checker=True, **arguments)
        )
        return spec if unchanged else None

    @cached_property
    def claimed_spec(self) -> WorldSpec | None:
        """How the env was made, whatever has been done to it since."""
        core = self._core
        if self._altered_by:
            return None
        if type(core) is TabularEnv:
            options, arrays = core.model.to_saved()
            limit = {"max_steps": self.max_steps, "discount": self.discount}
            return WorldSpec(TABULAR_ID, options | limit, arrays)
        if self._defines("id"):
            env_id = None if core.options is None else core.id
        else:
            env_id = core.spec and core.spec.id
        if env_id not in gymnasium.registry:
            return None
        # An env that was taken out of its TimeLimit must not be put back into it.
        lifted = gymnasium.registry[env_id].max_episode_steps and self.max_steps
        extra = {
            "features": getattr(self.asked_features, "recipe", self.asked_features),
            "resolution": self.resolution,
            "discount": self._given_discount,
            "max_episode_steps": self._time_limit or lifted,
        }
        options = self._arguments() | {n: value for n, value in extra.items() if value is not None}
        try:
            options = WorldSpec(env_id, options).options
        except TypeError:
            return None
        stored = portable(options)
        return WorldSpec(env_id, stored, local={n: v for n, v in options.items() if v != stored[n]})

    def _arguments(self) -> dict[str, Any]:
        core = self._core
        if self._defines("id"):
            return dict(core.options)
        options = {name: value for name, value in core.spec.kwargs.items() if name != "render_mode"}
        if isinstance(core, FrozenLakeEnv) and options.get("map_name", "") is None:
            options["desc"] = [
                bytes(row).decode() for row in np.array(core.desc)
            ]  # drawn at random
        return options

    @cached_property
    def observation_names(self) -> tuple[str, ...]:
        """One for each number of an observation."""
        shape, known = self.env.observation_space.shape or (), foreign.classic(self._core)
        if known and len(known.observation_names) == math.prod(shape):
            return known.observation_names
        return tuple(f"state{n}" for n in range(math.prod(shape))) if shape else ("state",)

    def with_features(self, features: FeatureMap) -> "World":
        world = copy.copy(self)
        world.features = features
        world._describe()
        return world

    def hook(self, name: str, default: Any = None) -> Any:
        """What one of our own envs declares under this name of `Hooks`, or else `default`."""
        replaced = name in ABOUT_FEATURES and (self.features or self._reporter is not self._core)
        if replaced or not isinstance(self._core, Hooks):
            return default
        return getattr(self._core, name, default)

    def _defines(self, name: str) -> bool:
        """Whether a hook is its class's own: a subclass may have other rules than it inherits."""
        return isinstance(self._core, Hooks) and name in vars(type(self._core))

    @cached_property
    def reports_features(self) -> bool:
        """Whether steps come with features: `feature_names` alone may mean something else."""
        if self.model or self.features or not self.feature_names:
            return bool(self.feature_names)
        if isinstance(self._reporter, Hooks):
            return True
        self.env.reset(seed=0)
        info = self.env.step(0)[-1]
        if "features" in info:
            checks.finite("info['features']", info["features"], (len(self.feature_names),))
        return "features" in info

    @property
    def placeable(self) -> bool:
        """Whether an observation is all that it takes to put the env into a state."""
        own = foreign.has_place(self._core) or foreign.classic(self._core) is not None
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
                f"{purpose} needs a transition table, but {self._altered_by} may "
                "change the rules; pass the env without it, or an irl.TabularMDP"
            )
        raise ValueError(f"{purpose} needs a transition table, and {self.name} has none")

    @property
    def batched(self) -> bool:
        """Whether many copies can step at once, under the same rules as the env's own `step`."""
        if self.model is not None:
            core = type(self._core)
            return core in tables.LEGENDS or (core.step, core.reset) == _TABULAR_RULES
        return not (self._altered_by or self.features) and self._defines("make_batch")

    @property
    def resumable(self) -> bool:
        """Whether its batch can go on from any step that a replay has reached."""
        return self.batched and hasattr(self.batch(1, 0), "resume")

    def batch(self, copies: int, seed: int, weights: Floats | None = None) -> Batch:
        """Up to `copies` copies, rewarded by `weights` or else by the world itself."""
        if self.batched and self.model is not None:
            return TabularBatch(self.model, copies, seed, weights, self.max_steps)
        if self.batched:
            copies = min(copies, self.hook("max_copies", copies))
            batch: Batch = self._core.make_batch(copies, seed, weights, self.max_steps)
            return batch
        if self.model and not self.features and not isinstance(self._core, TabularEnv):
            return EnvBatch(tables.StateFeatures(self.env, self.model.n_states), seed, weights)
        return EnvBatch(self.env, seed, weights, self.features)

    def seat(self, player: Any) -> Any:
        """The demonstrator of this name, or `player` as this world needs it to be able to play."""
        if isinstance(player, str) and player in self.demonstrators:
            return self.demonstrators[player]()
        return seat(player) if (seat := self.hook("seat")) else player

    def scorer(self, batch: Batch) -> Scorer | None:
        return make(batch) if (make := self.hook("make_scorer")) else None

    def _describe(self) -> None:
        self.model, self.grid = self._tabulate()
        reported = foreign.names_in(self._reporter, "feature_names")
        names = self.model.feature_names if self.model else reported
        self.feature_names: tuple[str, ...] = self.features.names if self.features else names
        self.true_weights: Floats | None = (
            self.model.true_weights if self.model else self.hook("true_weights")
        )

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
        names, idle = foreign.action_names(self.given_env)
        names = self.model.action_names if self.model else names
        if len(set(names)) != self.n_actions:
            names = tuple(f"action{index}" for index in range(self.n_actions))
        return names, idle if idle in names else None


WorldLike: TypeAlias = World | Env | TabularMDP | WorldSpec | str


def _read_features(features: Any) -> str | FeatureMap | None:
    if features is None or isinstance(features, FeatureMap):
        return features
    if isinstance(features, Mapping):
        return from_recipe(features)
    if callable(features) or (isinstance(features, str) and ":" in features):
        return OwnFunction.of(features)
    return str(features)
