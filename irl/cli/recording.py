"""irl record, irl import and irl export."""

import itertools
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

import irl
from irl.cli import naming, options, output

commands = typer.Typer()


@commands.command()
def record(
    world: Annotated[
        str, typer.Argument(help="puddle, car, bomberman, a Gymnasium id, or a model's .npz file.")
    ],
    out: options.Output,
    by: Annotated[
        str, typer.Option(help="human, a demonstrator, a fit or agent, or a course agent's folder.")
    ] = "human",
    episodes: Annotated[int, typer.Option(help="How many to add.")] = 10,
    seed: options.Seed = 0,
    changes: options.Set = None,
    key: options.Keys = None,
    turn_based: Annotated[
        bool, typer.Option("--turn-based", help="Play a real-time world step by step.")
    ] = False,
    beta: Annotated[float, typer.Option(help="How carefully boltzmann plays.")] = 2.0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Record a person or a script playing a world."""
    place = naming.world_for(None, world, changes, out)
    player = naming.player_in(place, by)
    kept = itertools.count(1)
    with nullcontext(float) if player == "human" else output.progress("Recording") as advance:
        irl.record(
            place,
            player,
            episodes=episodes,
            seed=seed,
            path=out,
            force=force,
            beta=beta,
            keys=options.pairs(key),
            real_time=False if turn_based else None,
            on_kept=lambda _: advance(next(kept) / episodes),
        )
    output.report_file(out, as_json)


@commands.command("import")
def import_(
    file: Annotated[
        Path, typer.Argument(help="A CSV, NPZ or NPY file, or a Minari or imitation folder.")
    ],
    out: options.Output,
    world: Annotated[
        str | None, typer.Option(help="Where it was played; Minari datasets name their own.")
    ] = None,
    changes: options.Set = None,
    columns: Annotated[
        str, typer.Option(help="A CSV's columns that make the observation, such as x,y.")
    ] = "",
    shift: Annotated[int, typer.Option(help="1 if actions stand a row late, -1 if early.")] = 0,
    final_state: Annotated[
        bool, typer.Option(help="Without it, a last action that has no outcome is left out.")
    ] = True,
    check: Annotated[bool, typer.Option(help="Replay each step in the world.")] = True,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Make a recording from play that another program wrote."""
    from irl_demos import files
    from irl_demos.exchange import world_in
    from irl_demos.folder import RecordingFolder

    with files.claiming_folder(out):
        RecordingFolder(out).refuse_to_overwrite(force)
        stored = None
        with suppress(ValueError) if world else nullcontext():  # most files name no world
            stored = world_in(file)
        irl.import_recording(
            file,
            naming.world_for(stored, world or None, changes),
            columns=options.names(columns),
            shift=shift,
            final_state=final_state,
            check=check,
        ).save(out, force=force)
    output.report_file(out, as_json)


@commands.command()
def export(
    source: Annotated[str, typer.Argument(help="What to export, by path or shipped name.")],
    to: Annotated[
        str,
        typer.Option(help="csv, npz, npy, minari or imitation; for a Bomberman agent, course."),
    ],
    out: options.Output,
    world: options.OtherWorld = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write something stored in a form that other programs use."""
    stored = irl.load(source)
    place = naming.world_for(stored, world, None) if world else None
    irl.export(stored, out, to=to, world=place, force=force)
    output.report({"path": str(out), "to": to}, [f"Wrote {out}"], as_json)
