"""irl quickstart: the whole loop on a shipped recording, told in plain words."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

import irl
from irl.cli import options, output

commands = typer.Typer()

RECORDING = "irl:puddle-optimal"


@commands.command()
def quickstart(
    out: Annotated[
        Path | None, typer.Option("-o", "--output", help="A folder; by default a new one in runs/.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run the whole loop on a shipped recording."""
    from irl_demos.files import claiming_folder, refuse_to_overwrite, replacing, unused
    from irl_demos.store import kind_of

    folder = out or unused(Path("runs", "quickstart"))
    files = {"fit": folder / "fit", "agent": folder / "agent", "heatmap": folder / "heatmap.png"}
    with claiming_folder(folder):
        for file in files.values():
            refuse_to_overwrite(file, force)
        recording = irl.load(RECORDING)
        fit = irl.fit(recording)
        if fit.interrupted:
            raise KeyboardInterrupt
        agent = irl.train(recording.world, fit.reward)
        played = irl.evaluate(agent)
        # A picture does not say who drew it, but the files beside it do.
        earlier = all(kind_of(files[kind]) == kind for kind in ("fit", "agent"))
        with replacing(folder, lambda file: earlier or bool(kind_of(file))) as new:
            fit.save(new / "fit")
            agent.save(new / "agent")
            irl.plot(fit, new / "heatmap.png", show=["reward", "true"])

    weights, demonstrated = (
        fit.reward.as_dict(),
        fmean(episode.true_return for episode in recording),
    )
    lines = [
        f"A script crossed the puddle world {len(recording)} times ({recording.steps} steps).",
        f"From its moves alone, the method {fit.method} recovered this reward:",
        *(f"  {name:<8}{weight:+7.2f}" for name, weight in weights.items()),
        f"The player likes the {max(weights, key=weights.__getitem__)} best and the "
        f"{min(weights, key=weights.__getitem__)} least: one puddle costs as much as "
        f"{weights['puddle'] / weights['ground']:.1f} steps on dry ground.",
        "(Play cannot tell a prize at the goal from a cost on every step. Both say: hurry.)",
        f"The fit checked its own play against the script's: {fit.verdict}",
        "",
        f"A Q-learning agent trained on that reward reached the goal in {played.terminated.sum()} "
        f"of {len(played.lengths)} episodes.",
        f"By the true reward, which it never saw, it earns {played.mean_return:.2f}; "
        f"the script earned {demonstrated:.2f}.",
        "",
        f"See the reward:   {files['heatmap']}",
        f"Watch the agent:  irl watch {files['agent']}",
        "Play it yourself: irl record puddle -o runs/mine",
    ]
    result = {
        "method": fit.method,
        "weights": weights,
        "converged": fit.converged,
        "return": played.mean_return,
        "demonstrated_return": demonstrated,
    }
    output.report(result | {name: str(file) for name, file in files.items()}, lines, as_json)
