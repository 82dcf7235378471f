"""irl info, irl plot and irl watch."""

from pathlib import Path
from typing import Annotated

import typer

import irl
from irl.cli import naming, options, output

commands = typer.Typer()

Stored = Annotated[str, typer.Argument(help="A recording, fit or agent, by path or shipped name.")]


@commands.command()
def info(path: Stored, as_json: options.Json = False) -> None:
    """Summarise a recording, a fit or an agent."""
    output.report_file(path, as_json)


@commands.command()
def plot(
    path: Stored,
    out: options.Output,
    show: Annotated[
        str, typer.Option(help="Some of the panels, such as reward,weights; all by default.")
    ] = "",
    world: options.OtherWorld = None,
    changes: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Draw heatmaps, weights and curves, as PNG, SVG or PDF, or with a clip as HTML."""
    from irl_demos import files

    with files.claiming(out, force):
        source = irl.load(path)
        place = naming.world_for(source, world, changes) if world or changes else None
        irl.plot(source, out, world=place, show=show.replace(",", " ").split(), force=force)
    output.report({"path": str(out)}, [f"Wrote {out}"], as_json)


@commands.command()
def watch(
    path: Stored,
    out: Annotated[
        Path | None, typer.Option("-o", "--output", help="A GIF to write, in place of a window.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(help="By default all of a recording, or 3 of a policy.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Steps a second.")] = None,
    seed: options.Seed = 0,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Replay a recording, or watch a fit's policy or an agent play."""
    source = irl.load(path)
    place = naming.world_for(source, world, changes)
    frames = irl.watch(source, out, world=place, episodes=episodes, seed=seed, fps=fps, force=force)
    lines = [f"Wrote {frames} frames to {out}"] if out else []
    output.report({"path": out and str(out), "frames": frames}, lines, as_json)
