"""What an argument names: something built in, or something stored.

A word that could be either is refused. ./NAME is always the file, and irl:NAME never is.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import irl
from irl.cli.options import values

if TYPE_CHECKING:
    from irl_envs.world import World


def world_for(
    source: Any, name: str | None, changes: list[str] | None, out: Path | None = None
) -> "World":
    """The named world, or else that of `source` (or the spec itself), with --set.

    `out` is the recording that is being made, which may be named after its world.
    """
    from irl_envs.making import in_place_of
    from irl_envs.spec import WorldSpec

    stored = source if isinstance(source, WorldSpec) else getattr(source, "world", None)
    if not name:
        if stored is None:
            raise ValueError(f"this {type(source).__name__.lower()} names no world; give --world")
        return irl.make_world(stored, **values(changes))
    if not _is_world(name):
        return world_for(irl.load(name), None, changes)
    world = irl.make_world(in_place_of(stored, _bare(name)), **values(changes))
    if (kind := _kind(name)) and Path(name).resolve() != (out and out.resolve()):
        with suppress(ValueError):
            other = world_for(irl.load(name), None, changes).spec
            if other and world.spec and not other.difference(world.spec):
                return world
        raise _ambiguous(name, "world", kind)
    return world


def world_and_reward(text: str, name: str | None, changes: list[str] | None) -> tuple["World", Any]:
    """What to train on: a stored reward, or None for the own reward of the world `text`."""
    if not _is_world(text):
        stored = load_policy(text)
        return world_for(stored, name, changes), stored.reward
    if (kind := _kind(text)) in ("fit", "agent"):
        raise _ambiguous(text, "world", kind)
    if name is not None:
        raise ValueError(f"{text} is not a fit, so --world does not apply")
    return irl.make_world(_bare(text), **values(changes)), None


def load_policy(path: str) -> Any:
    source = irl.load(path)
    if isinstance(source, irl.Recording):
        raise ValueError(f"{path} is a recording, not a fit or an agent; run `irl fit` on it first")
    return source


def player_in(world: "World", text: str) -> Any:
    """A fit or an agent; or a demonstrator's name or a course agent's folder, as text."""
    from irl.demonstrators import players_of

    return _built_in_player(text, players_of(world)) or _player(text)


def player_and_world(text: str, name: str | None, changes: list[str] | None) -> tuple[Any, "World"]:
    """What to evaluate, and where."""
    from irl.evaluation import proving_ground

    if name is not None:
        player = None if Path(text).is_dir() else _player(text)
        world = world_for(player, name, changes)
        return _built_in_player(text, world.demonstrators) or player or _player(text), world
    if _is_course_agent(text):
        return text, irl.make_world("bomberman", **values(changes))
    player = load_policy(text)
    if (spec := proving_ground(player)) is None:
        return player, world_for(player, None, changes)
    return player, irl.make_world(spec, **values(changes))


def _built_in_player(text: str, names: Iterable[str]) -> str | None:
    if _bare(text) not in names:
        return None
    kind = "course agent" if _is_course_agent(text) else _kind(text)
    if kind and kind != "recording":
        raise _ambiguous(text, "player", kind)
    return _bare(text)


def _player(text: str) -> Any:
    return load_policy(text) if _is_stored(text) and not _is_course_agent(text) else _bare(text)


def _is_world(text: str) -> bool:
    """Also for a word that names nothing, so that the error can suggest the nearest world."""
    import gymnasium

    from irl_envs import SHORT_NAMES

    if _bare(text) in SHORT_NAMES or _bare(text) in gymnasium.registry:
        return True
    return not (_kind(text) if text.lower().endswith(".npz") else _is_stored(text))


def _is_stored(text: str) -> bool:
    """Whether it is the name of something that is shipped or on disk, or can only be a path."""
    from irl.loading import shipped

    path = Path(text)
    return bool(_kind(text)) or path.exists() or _bare(text) in shipped() or len(path.parts) > 1


def _is_course_agent(text: str) -> bool:
    return Path(text, "callbacks.py").exists()


def _kind(text: str) -> str | None:
    """Of the recording, fit or agent at this path, if there is one."""
    from irl.loading import locate
    from irl_demos.folder import HEADER
    from irl_demos.store import kind_of

    with suppress(FileNotFoundError):
        if (path := locate(text)) == Path(text):
            return kind_of(path / HEADER if path.is_dir() else path)
    return None


def _bare(text: str) -> str:
    from irl.loading import BUILT_IN

    return text.removeprefix(BUILT_IN)


def _ambiguous(text: str, built_in: str, stored: str) -> ValueError:
    return ValueError(
        f"{text} is both a {built_in} and the {stored} in this folder; "
        f"write ./{text} for the {stored}, or irl:{text} for the {built_in}"
    )
