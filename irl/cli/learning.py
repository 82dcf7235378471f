"""irl fit, irl edit, irl train and irl eval."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import irl
from irl.catalogue import AGENTS, METHODS
from irl.cli import naming, options, output

commands = typer.Typer()
_tell = logging.getLogger("irl").info


@commands.command()
def fit(
    recording: options.RecordingPath,
    out: options.Output,
    method: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(METHODS)}; by default, chosen for the world and the play."),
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
    from irl_demos import files

    with files.claiming(out, force):
        source = irl.load(recording)
        place = naming.world_for(source, world, changes)
        chosen: dict[str, Any] = {
            "method": method,
            "seed": seed,
            "discount": discount,
        } | options.settings(settings)
        _save(irl.fit(source, place, on_round=_tell, **chosen), out, force)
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
    from irl_demos import files

    if share is not None and blend is None:
        raise ValueError("--share is the share of a second demonstrator; name one with --blend")
    with files.claiming(out, force):
        original = naming.load_policy(source)
        chosen: dict[str, Any] = {
            "world": naming.world_for(original, world, changes),
            "blend": blend and irl.load(blend),
            "share": 0.5 if share is None else share,
            "seed": seed,
        } | options.settings(settings)
        _save(irl.edit(original, *edits or (), on_round=_tell, **chosen), out, force)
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
    from irl_demos import files

    with files.claiming(out, force):
        place, reward = naming.world_and_reward(source, world, changes)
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
    policy, place = naming.player_and_world(source, world, changes)
    played = irl.evaluate(policy, place, episodes=episodes, seed=seed)
    output.report(output.evaluation_json(played), output.evaluation_lines(played), as_json)


def _save(found: "irl.Fit", out: Path, force: bool) -> None:
    """A fit that Ctrl-C cut short is kept, but replaces nothing."""
    from irl_demos import files

    if not found.interrupted:
        found.save(out, force=force)
        return
    spare = files.unused(Path(f"{out}.interrupted")) if out.exists() else out
    found.save(spare)
    _tell("Interrupted. The best weights so far are in %s.", spare)
    raise KeyboardInterrupt
