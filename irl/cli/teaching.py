"""irl teach."""

from pathlib import Path
from typing import Annotated, Any

import typer

import irl
from irl.cli import naming, options, output

commands = typer.Typer()


@commands.command()
def teach(
    world: Annotated[str, typer.Argument(help="puddle, or a model's .npz file.")],
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The recording; by default a new one in runs/."),
    ] = None,
    episodes: Annotated[int, typer.Option(help="How many to add.")] = 10,
    suggest: Annotated[bool, typer.Option(help="Start where it would teach most.")] = True,
    method: options.LikelihoodMethod = "mlirl",
    settings: options.With = None,
    changes: options.Set = None,
    key: options.Keys = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Play, and watch the reward being learned as you go."""
    from irl_demos import files

    out = out or files.unused(Path("runs", "teach"))
    chosen: dict[str, Any] = {
        "episodes": episodes,
        "suggest": suggest,
        "method": method,
        "seed": seed,
    }
    place, keys = naming.world_for(None, world, changes, out), options.pairs(key)
    fit = irl.teach(place, out, keys=keys, force=force, **(chosen | options.settings(settings)))
    file = files.unused(out / "fit")
    if fit is not None:
        fit.save(file)
    output.report_file(out if fit is None else file, as_json)
