"""irl fit, irl edit, irl train and irl eval."""

import logging
from typing import Annotated, Any

import typer

import irl
from irl.catalogue import AGENTS, METHODS
from irl.cli import options, output

commands = typer.Typer()
_tell = logging.getLogger("irl").info


@commands.command()
def fit(
    recording: options.RecordingPath,
    out: options.Output,
    method: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(METHODS)}; by default, per world."),
    ] = None,
    settings: options.With = None,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    discount: options.Discount = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recover the reward behind a recording."""
    options.check_output(out, force)
    source = irl.load(recording)
    place = options.world_for(source, world, changes)
    chosen: dict[str, Any] = {
        "method": method,
        "seed": seed,
        "discount": discount,
    } | options.settings(settings)
    irl.fit(source, place, on_round=_tell, **chosen).save(out, force=force)
    output.report_file(out, as_json)


@commands.command()
def edit(
    source: Annotated[str, typer.Argument(help="A fit, by any method.")],
    out: options.Output,
    edits: Annotated[
        list[str] | None, typer.Argument(help='Such as "crash=0", "yellow>=0.5" or "crash*0.5".')
    ] = None,
    blend: Annotated[
        str | None, typer.Option(help="A second fit or recording to start partly from.")
    ] = None,
    share: Annotated[float | None, typer.Option(help="Of the blend; by default 0.5.")] = None,
    settings: options.With = None,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Change what a fit does, and keep the rest of its behaviour."""
    options.check_output(out, force)
    if share is not None and blend is None:
        raise ValueError("--share is the share of a second demonstrator; name one with --blend")
    original = options.load_policy(source)
    chosen: dict[str, Any] = {
        "world": options.world_for(original, world, changes),
        "blend": blend and irl.load(blend),
        "share": 0.5 if share is None else share,
        "seed": seed,
    } | options.settings(settings)
    irl.edit(original, *edits or (), on_round=_tell, **chosen).save(out, force=force)
    output.report_file(out, as_json)


@commands.command()
def train(
    source: Annotated[
        str, typer.Argument(help="A fit to train on, or a world for its own reward.")
    ],
    out: options.Output,
    agent: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(AGENTS)}; by default, per world."),
    ] = None,
    settings: options.With = None,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    discount: options.Discount = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train an agent on a recovered reward, or on a world's own."""
    options.check_output(out, force)
    if options.names_a_world(source):
        if world is not None:
            raise ValueError(f"{source} is not a fit, so --world does not apply")
        place, reward = options.world_for(None, source, changes), None
    else:
        stored = options.load_policy(source)
        place, reward = options.world_for(stored, world, changes), stored.reward
    if discount is None and "discount" in options.values(changes):
        discount = place.discount
    chosen: dict[str, Any] = {
        "agent": agent,
        "seed": seed,
        "discount": discount,
    } | options.settings(settings)
    with output.progress("Training") as advance:
        trained = irl.train(place, reward, on_progress=advance, path=out, force=force, **chosen)
    output.report_file(out, as_json, irl.evaluate(trained, place, seed=seed + 1))


@commands.command("eval")
def evaluate(
    source: Annotated[
        str, typer.Argument(help="A fit, an agent, a demonstrator or a course agent's folder.")
    ],
    episodes: Annotated[int, typer.Option(help="How many to play.")] = 100,
    seed: options.Seed = 0,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Measure how a fit's policy or an agent plays."""
    policy, place = options.player_and_world(source, world, changes)
    played = irl.evaluate(policy, place, episodes=episodes, seed=seed)
    output.report(output.evaluation_json(played), output.evaluation_lines(played), as_json)
