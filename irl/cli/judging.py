"""irl trust and irl cluster."""

import logging
import re
from pathlib import Path
from typing import Annotated, Any

import typer

import irl
from irl.cli import naming, options, output

commands = typer.Typer()
MOST_ROWS = 12


@commands.command()
def trust(
    source: Annotated[str, typer.Argument(help="A fit by mlirl or maxent.")],
    level: Annotated[float, typer.Option(help="Of the intervals.")] = 0.9,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Say how far the data pin down a fit's reward."""
    fit = naming.load_policy(source)
    place = naming.world_for(fit, world, changes)
    found = irl.trust(fit, place, level=level, seed=seed)
    names, held_out = found.reward.names, found.held_out
    result: dict[str, Any] = {
        "level": level,
        "weights": found.reward.as_dict(),
        "intervals": dict(zip(names, found.intervals.tolist(), strict=True)),
        "identified_intervals": dict(zip(names, found.identified_intervals.tolist(), strict=True)),
        "unidentified": [
            {name: value for name, value in zip(names, row, strict=True) if abs(value) >= 0.005}
            for row in found.unidentified.tolist()
        ],
        "held_out": held_out and held_out.mean,
        "held_out_interval": held_out and held_out[1:],
    }
    lines = _trust_lines(result)
    if result["weights"] != fit.reward.as_dict():
        lines.append("These are the most probable weights. The fit adds a cost of delay to them.")
    lines.append(f"Held-out log-likelihood per step: {held_out or 'needs two episodes'}")
    if place.has_reward:
        result["regret"] = irl.regret(fit, place)
        result["distance"] = irl.reward_distance(fit.reward, None, place)
        lines.append(
            "Against the true reward: regret {regret:.3g}, distance {distance:.3f}".format(**result)
        )
    output.report(result, lines, as_json)


def _trust_lines(result: dict[str, Any]) -> list[str]:
    weights, blind = result["weights"], result["unidentified"]
    shown = list(weights)[:MOST_ROWS]
    few = 0 < len(blind) <= len(weights) / 3  # ruling out most changes would only fake certainty
    width = max(map(len, shown))
    heading = f"{'':<{width}}  {'weight':>9}  {result['level']:.0%} interval".ljust(width + 34)
    lines = [heading + "with the changes below ruled out" * few]
    for name in shown:
        whole, part = (
            "{:+.3g} to {:+.3g}".format(*result[key][name])
            for key in ("intervals", "identified_intervals")
        )
        lines.append(f"{name:<{width}}  {weights[name]:+9.3g}  {whole:<21}{part * few}")
    if len(weights) > len(shown):
        lines.append(f"... and {len(weights) - len(shown):,} more; see --json")
    if blind:
        lines.append(f"Changes that the demonstrations cannot see ({len(blind):,}):")
    for change in blind[:3]:
        largest = sorted(change, key=lambda name: -abs(change[name]))
        terms = [f"{name} {change[name]:+.2f}" for name in largest[:5]] + ["..."] * (
            len(change) > 5
        )
        lines.append(f"  {', '.join(terms)}")
    return lines


@commands.command()
def cluster(
    recording: options.RecordingPath,
    out: Annotated[Path, typer.Option("-o", "--output", help="A folder for the fits.")],
    intentions: Annotated[
        int | None, typer.Option(help="How many; by default chosen from the data.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="mlirl or maxent; by default chosen for each intention.")
    ] = None,
    settings: options.With = None,
    world: options.OtherWorld = None,
    changes: options.Set = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Sort episodes by intention, and fit a reward to each."""
    from irl_demos import files
    from irl_demos.store import kind_of

    with files.claiming_folder(out):
        named = [file for file in out.iterdir() if re.fullmatch(r"intention-[0-9]+", file.name)]
        for file in named:
            files.refuse_to_overwrite(file, force)
        earlier = [file for file in named if kind_of(file) == "fit"]
        source = irl.load(recording)
        chosen: dict[str, Any] = {"intentions": intentions, "method": method, "seed": seed}
        place, tell = naming.world_for(source, world, changes), logging.getLogger("irl").info
        found = irl.cluster(source, place, on_round=tell, **(chosen | options.settings(settings)))
        if any(fit.interrupted for fit in found.fits):
            raise KeyboardInterrupt
        paths = [out / f"intention-{number}" for number in range(len(found.fits))]
        with files.replacing(out, earlier.__contains__, earlier) as new:
            for file, fit in zip(paths, found.fits, strict=True):
                fit.save(new / file.name)
    lines = []
    for number, (file, fit) in enumerate(zip(paths, found.fits, strict=True)):
        members = (found.labels == number).nonzero()[0].tolist()
        lines += [
            f"{file}: {fit.reward}",
            f"  {len(members)} episodes: {' '.join(map(str, members))}",
        ]
    result = {
        "fits": list(map(str, paths)),
        "labels": found.labels.tolist(),
        "shares": found.shares.tolist(),
        "held_out": {count: estimate.mean for count, estimate in found.held_out.items()},
    }
    output.report(result, lines, as_json)
