"""irl record and irl export."""

import itertools
from contextlib import nullcontext
from typing import Annotated, Any

import typer

import irl
from irl.cli import options, output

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
    from irl.demonstrators import players_of

    place = options.world_for(None, world, changes)
    player: Any = by if by in players_of(place) else options.load_player(by)
    kept = itertools.count(1)
    with nullcontext(float) if by == "human" else output.progress("Recording") as advance:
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


@commands.command()
def export(
    source: Annotated[str, typer.Argument(help="What to export, by path or shipped name.")],
    to: Annotated[str, typer.Option(help="course: a Bomberman agent, for the course's engine.")],
    out: options.Output,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write something stored in a form that other programs use."""
    from irl import exporting

    exporting.export(irl.load(source), out, to=to, force=force)
    output.report({"path": str(out), "to": to}, [f"Wrote {out}"], as_json)
