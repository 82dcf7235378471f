"""irl record."""

import itertools
from contextlib import nullcontext
from typing import Annotated, Any

import typer

import irl
from irl.cli import options, output

commands = typer.Typer()


@commands.command()
def record(
    world: Annotated[str, typer.Argument(help="puddle, a Gymnasium id, or a model's .npz file.")],
    out: options.Output,
    by: Annotated[
        str, typer.Option(help="human, a demonstrator such as optimal, or a fit or agent.")
    ] = "human",
    episodes: Annotated[int, typer.Option(help="How many to add.")] = 10,
    seed: options.Seed = 0,
    changes: options.Set = None,
    key: Annotated[
        list[str] | None,
        typer.Option(metavar="CONTROL=INPUTS", help="Remap, such as up=i or redo=r,button2."),
    ] = None,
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
    named = by in players_of(place) or options.names_a_world(by)
    player: Any = by if named else options.load_policy(by)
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
