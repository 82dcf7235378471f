"""Options that commands share, and what turns them into objects."""

import ast
import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer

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
