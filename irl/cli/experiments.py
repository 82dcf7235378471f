"""irl compare and irl sweep."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import irl
from irl.cli import naming, options, output

commands = typer.Typer()
_tell = logging.getLogger("irl").info

Address = Annotated[
    str | None, typer.Option(help="Of a Dask scheduler, such as tcp://127.0.0.1:8786.")
]


@commands.command()
def compare(
    recording: options.RecordingPath,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The HTML report; by default a new one in runs/."),
    ] = None,
    methods: Annotated[str, typer.Option(help="Such as mlirl,bc; by default all that apply.")] = "",
    seeds: Annotated[int, typer.Option(help="How many.")] = 3,
    episodes: Annotated[
        int | None, typer.Option(help="How many to fit; by default four fifths.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="METHOD.KEY=VALUE", help="Such as gail.steps=50000."),
    ] = None,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    workers: Annotated[int, typer.Option(help="Processes; by default only this one.")] = 0,
    address: Address = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Measure each method on a recording, and write a report."""
    from irl_demos import files

    out = out or files.unused(Path("runs", "comparison.html"))
    by_method: dict[str, dict[str, Any]] = {}
    for name, value in options.values(settings).items():
        method, dot, key = name.partition(".")
        if not dot:
            raise ValueError(f"say which method {name} is for, as in --with gail.{name}={value}")
        by_method.setdefault(method.replace("_", "-"), {})[key] = value
    with files.claiming(out, force):
        source = irl.load(recording)
        found = irl.compare(
            source,
            naming.world_for(source, world, changes),
            methods=options.names(methods) or None,
            seeds=seeds,
            episodes=episodes,
            settings=by_method,
            workers=workers,
            address=address,
            on_job=_tell,
        )
        rows = {
            name: output.estimates_json(row.estimates) | {"errors": row.errors}
            for name, row in found.rows.items()
        }
        wrote = False
        try:
            found.save(out, force=force)
            wrote = True
        finally:  # the figures took long, so they are shown even if the disk is full
            lines = found.lines() + [f"Wrote {out}"] * wrote
            output.report({"rows": rows, "report": str(out) if wrote else None}, lines, as_json)
    if any(row.errors for row in found.rows.values()):
        raise typer.Exit(1)


@commands.command()
def sweep(
    grid: Annotated[Path, typer.Argument(help="A TOML file.")],
    out: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="A folder; by default in runs/, named like the file."),
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Processes; by default one a core.")] = None,
    address: Address = None,
    force: Annotated[bool, typer.Option("--force", help="Take another grid's folder.")] = False,
    as_json: options.Json = False,
) -> None:
    """Run a grid of seeds and settings. Running it again does only what is missing."""
    from irl.experiments.sweeping import default_folder

    out = out or default_folder(grid, Path("runs"))
    rows = irl.sweep(grid, out, workers=workers, address=address, force=force, on_job=_tell)
    failed, table = sum(bool(row["error"]) for row in rows), out / "results.csv"
    lines = [f"Wrote {len(rows):,} rows to {table}"]
    lines += [f"{failed:,} of them failed; the column error says why."] * bool(failed)
    output.report({"path": str(table), "jobs": len(rows), "failed": failed}, lines, as_json)
    if failed:
        raise typer.Exit(1)
