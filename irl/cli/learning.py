"""irl fit, irl train and irl eval."""

from typing import Annotated, Any

import typer

import irl
from irl.cli import options, output

commands = typer.Typer()


@commands.command()
def fit(
    recording: Annotated[str, typer.Argument(help="A recording's folder, or a shipped name.")],
    out: options.Output,
    method: Annotated[str, typer.Option(help="The IRL method.")] = "mlirl",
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
    } | options.values(settings)
    irl.fit(source, place, **chosen).save(out, force=force)
    output.report_file(out, as_json)


@commands.command()
def train(
    source: Annotated[
        str, typer.Argument(help="A fit to train on, or a world for its own reward.")
    ],
    out: options.Output,
    agent: Annotated[str, typer.Option(help="The learner.")] = "q-learning",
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
    chosen: dict[str, Any] = {"agent": agent, "seed": seed, "discount": discount} | options.values(
        settings
    )
    with output.progress("Training") as advance:
        trained = irl.train(place, reward, on_progress=advance, **chosen)
    trained.save(out, force=force)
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
