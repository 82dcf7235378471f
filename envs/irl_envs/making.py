"""Worlds from names, files and stored specs."""

import inspect
import warnings
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from irl_envs import SHORT_NAMES, checks, user_code
from irl_envs.archives import read_npz
from irl_envs.hooks import Hooks
from irl_envs.likeness import survives_copying
from irl_envs.spec import TABULAR_ID, WorldSpec
from irl_envs.tabular.model import TabularMDP
from irl_envs.tabular.simulator import TabularEnv
from irl_envs.world import World, WorldLike

WORLD_OPTIONS = ("features", "resolution", "discount")


def make_world(source: WorldLike, **options: Any) -> World:
    """A World from a short name, a Gymnasium id or env, a TabularMDP, an .npz file or a spec.

    `options` go to the env's constructor. Envs that lack them also take the WORLD_OPTIONS.
    """
    if isinstance(source, World):
        if not options:
            return source
        asked: dict[str, Any] = {"features": source.asked_features} if source.asked_features else {}
        if source.spec is None:
            asked |= {"discount": source.discount, "resolution": source.resolution}
            return make_world(source.given_env, **(asked | options))
        return _from_spec(source.spec, asked | options)
    if isinstance(source, WorldSpec):
        kept = {name: value for name, value in source.arguments.items() if name not in options}
        if check := _hook(source, "check_stored"):
            check(kept)
        if ":" in str(named := kept.get("features")) and isinstance(named, str):
            options["features"] = {"function": named}  # in this form it is never imported
        return _from_spec(source, options)
    if isinstance(source, str) and source.lower().endswith(".npz"):
        source = _read_model(Path(source))
    if isinstance(source, TabularMDP):
        return (
            _from_spec(WorldSpec(TABULAR_ID, *source.to_saved()), options)
            if options
            else World(source)
        )
    if not isinstance(source, str):
        for name in options:
            checks.one_of("option for an env that is already made", name, WORLD_OPTIONS)
        return World(source, **options)
    return _from_id(_registered(source), options)


def in_place_of(stored: WorldSpec | None, name: str) -> WorldSpec | str:
    """MODULE:ID with the stored id only says where that is registered, so its options stay."""
    if stored and name.endswith(f":{stored.id}") and _registered(name) == stored.id:
        return stored
    return name


def is_known(spec: WorldSpec) -> bool:
    """Whether it can be rebuilt without importing the user's code."""
    return spec.id == TABULAR_ID or spec.id in gymnasium.registry


def _registered(text: str) -> str:
    module, _, name = text.rpartition(":")
    if module:
        try:
            user_code.imported(module)
        except ModuleNotFoundError as error:
            raise ValueError(f"the world {text!r} cannot be imported: {error}") from None
    checks.one_of("world", name, [*SHORT_NAMES, *gymnasium.registry])
    return SHORT_NAMES.get(name, name)


def drawable(world: World) -> World:
    """The same world, with `render` returning pictures."""
    if world.env.render_mode == "rgb_array":
        return world
    if "rgb_array" not in world.env.metadata.get("render_modes", ()):
        raise ValueError(f"{world.name} cannot be shown: it has no render mode 'rgb_array'")
    if world.spec is None:
        raise ValueError(f"to be shown, {world.name} must be made with render_mode='rgb_array'")
    return make_world(world, render_mode="rgb_array")


def unplayed(world: World) -> World:
    """The same world made anew, where it can be: play leaves handles that cannot be copied."""
    if world.spec is not None:
        asked = {"features": world.asked_features} if world.asked_features else {}
        return _from_spec(world.spec, asked)
    if not survives_copying(world.env.unwrapped):
        raise ValueError(
            f"a copy of {world.name} would lack the changes made to it since it was constructed, "
            "so it cannot be sent to workers; pass workers=0, or make the changes in a subclass"
        )
    return world


def standard(spec: WorldSpec) -> WorldSpec:
    """Where an agent that was trained in `spec` is evaluated by default. Mostly in `spec`."""
    choose = _hook(spec, "standard")
    return WorldSpec(spec.id, choose(spec.options), spec.arrays) if choose else spec


def _hook(spec: WorldSpec, name: str) -> Any:
    try:
        creator = _creator(spec.id) if spec.id in gymnasium.registry else None
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(f"{spec.id} could not be made: {error!r}") from error
    ours = isinstance(creator, type) and issubclass(creator, Hooks)
    return getattr(creator, name, None) if ours else None


def _creator(env_id: str) -> Any:
    entry = gymnasium.spec(env_id).entry_point
    return load_env_creator(entry) if isinstance(entry, str) else entry


def _from_spec(spec: WorldSpec, changes: dict[str, Any]) -> World:
    options = spec.arguments | changes
    if spec.id == TABULAR_ID:
        for name in changes:
            checks.one_of(
                "option", name, ("discount", "max_steps", "shape", "weights", "render_mode")
            )
        max_steps, render_mode = options.pop("max_steps", None), options.pop("render_mode", None)
        try:
            model = TabularMDP.from_saved(options, spec.arrays)
        except checks.MALFORMED as error:
            raise ValueError(f"the model cannot be rebuilt: {error}") from None
        return World(TabularEnv(model, max_steps, render_mode))
    # A file never gets to name a module to import: only ids that are already registered pass.
    if not is_known(spec):
        raise ValueError(
            f"the world {spec.id!r} is not registered with Gymnasium here; pass the env, "
            "or name it on the command line with --world MODULE:ID"
        )
    return _from_id(spec.id, options)


def _from_id(env_id: str, options: dict[str, Any]) -> World:
    if (limit := options.get("max_episode_steps")) is not None:
        options = options | {"max_episode_steps": checks.whole("max_episode_steps", limit)}
    try:
        parameters = inspect.signature(_creator(env_id)).parameters
        outer = [name for name in WORLD_OPTIONS if name not in parameters]
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
            for name in options:
                checks.one_of("option", name, [*parameters, *outer, "max_episode_steps"])
        own = {name: value for name, value in options.items() if name not in outer}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            env = gymnasium.make(env_id, disable_env_checker=True, **own)
    except (gymnasium.error.Error, ImportError, TypeError, KeyError, AssertionError) as error:
        raise ValueError(f"{env_id} could not be made with {options}: {error!r}") from error
    return World(env, as_made=True, **{name: options.get(name) for name in outer})


def _read_model(path: Path) -> TabularMDP:
    """An .npz file holds the arguments of TabularMDP by name."""
    arrays: dict[str, Any] = read_npz(path)
    known = inspect.signature(TabularMDP).parameters
    try:
        return TabularMDP(**{checks.one_of("array", n, known): a[()] for n, a in arrays.items()})
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a usable model: {error}") from None
