"""Options that commands share, and what turns them into objects."""

import ast
import contextlib
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import irl

if TYPE_CHECKING:
    from irl_envs.world import World

RecordingPath = Annotated[str, typer.Argument(help="A recording's folder, or a shipped name.")]
Output = Annotated[Path, typer.Option("-o", "--output", help="Where to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Discount = Annotated[float | None, typer.Option(help="In place of the stored discount.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="An option of the world, such as slip=0.1."),
]
With = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="KEY=VALUE", help="A setting of the method or agent."),
]
LikelihoodMethod = Annotated[str, typer.Option(help="mlirl or maxent.")]
Keys = Annotated[
    list[str] | None,
    typer.Option(metavar="CONTROL=INPUTS", help="Remap, such as up=i or redo=r,button2."),
]
OtherWorld = Annotated[
    str | None, typer.Option("--world", metavar="WORLD", help="In place of the stored world.")
]


def pairs(texts: list[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise ValueError(f"expected KEY=VALUE, such as slip=0.1, but got {text!r}")
        found[key.strip()] = value.strip()
    return found


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def values(texts: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs whose values are Python or JSON literals, or else text."""
    return {key.replace("-", "_"): _literal(text) for key, text in pairs(texts).items()}


def settings(texts: list[str] | None) -> dict[str, Any]:
    """The values of --with, which must not stand in for what a command passes itself."""
    found = values(texts)
    own = {
        "world",
        "reward",
        "recording",
        "source",
        "path",
        "keys",
        "force",
        "on_round",
        "on_progress",
    }
    for name in own & found.keys():
        raise ValueError(f"{name} is not a setting for --with; options of the world go after --set")
    return found


def _literal(text: str) -> Any:
    # As text, "false" and "no" would count as true.
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
        value = ast.literal_eval(text)
        if isinstance(value, bool | int | float | str | list | tuple | dict):
            return value
    return (words | {"none": None, "null": None}).get(text.lower(), text)


def names_a_world(text: str) -> bool:
    """A world's name wins over a file of that name, which can still be written ./NAME."""
    import gymnasium

    from irl.loading import shipped
    from irl_envs import SHORT_NAMES

    if text in SHORT_NAMES or text in gymnasium.registry or text.lower().endswith(".npz"):
        return True
    return not (Path(text).exists() or text in shipped() or len(Path(text).parts) > 1)


def world_for(source: Any, name: str | None, changes: list[str] | None) -> "World":
    """The named world, or else that of `source` (or the spec itself), with --set."""
    from irl_envs.making import in_place_of
    from irl_envs.spec import WorldSpec

    if name is not None and not names_a_world(name):
        source, name = irl.load(name), None
    stored = source if isinstance(source, WorldSpec) else getattr(source, "world", None)
    stored = in_place_of(stored, name) if name else stored
    if stored is None:
        raise ValueError(f"this {type(source).__name__.lower()} names no world; give --world")
    return irl.make_world(stored, **values(changes))


def load_policy(path: str) -> Any:
    source = irl.load(path)
    if isinstance(source, irl.Recording):
        raise ValueError(f"{path} is a recording, not a fit or an agent; run `irl fit` on it first")
    return source


def load_player(text: str) -> Any:
    """A fit or an agent; or `text` itself, if it is a demonstrator's name or an agent's folder."""
    return text if names_a_world(text) or Path(text, "callbacks.py").exists() else load_policy(text)


def player_and_world(text: str, name: str | None, changes: list[str] | None) -> tuple[Any, "World"]:
    """What to evaluate, and where."""
    from irl.evaluation import proving_ground

    if name is not None:
        player = load_player(text)
        return player, world_for(player, name, changes)
    if Path(text, "callbacks.py").exists():
        return text, world_for(None, "bomberman", changes)
    player = load_policy(text)
    if (spec := proving_ground(player)) is None:
        return player, world_for(player, None, changes)
    return player, irl.make_world(spec, **values(changes))


def check_output(path: Path, force: bool) -> None:
    """Refuse before the work, and not after it."""
    from irl_demos.files import refuse_to_overwrite

    refuse_to_overwrite(path, force)


def unused(path: Path) -> Path:
    """`path`, or if that is taken, the first free one of path-2, path-3 and so on."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], numbered) if not one.exists())
