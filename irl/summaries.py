"""What is in a stored recording, fit or agent: as JSON values, and in words."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Set
from itertools import compress
from statistics import fmean
from typing import Any

from irl.loading import locate, read_result
from irl_demos import store
from irl_demos.files import PathLike
from irl_demos.folder import RecordingFolder
from irl_envs import checks

MOST_WEIGHTS = 12
_ENDINGS = {
    "terminated": "ended by the world",
    "truncated": "cut short",
    "quit": "stopped by the player",
}


def summarise(path: PathLike) -> dict[str, Any]:
    """For a recording, this reads the files' headers and none of the episodes' steps."""
    path = locate(path)
    if not path.is_dir():
        stored = read_result(path)
        with store.naming_damage(path):
            summary = {"kind": stored.kind, "path": str(path), **_result(stored)}
            in_words(summary)  # here, where a field of the wrong form can be blamed on the file
        return summary
    folder = RecordingFolder(path)
    episodes, world = folder.summaries(), folder.world
    returns = [episode["return"] for episode in episodes]
    return {
        "kind": "recording",
        "path": str(path),
        "world": world and {"id": world.id, "options": world.options},
        "episodes": len(episodes),
        "steps": sum(episode["steps"] for episode in episodes),
        "players": Counter(episode["player"] for episode in episodes),
        "endings": Counter(episode["ending"] for episode in episodes),
        "mean_return": fmean(returns) if returns and None not in returns else None,
    }


def _result(stored: store.Stored) -> dict[str, Any]:
    _, info, arrays = stored
    reward = info.pop("reward")
    del info["history"]
    weights = reward and dict(zip(reward["names"], arrays["weights"].tolist(), strict=True))
    discount = {"discount": reward["discount"]} if reward else {}
    if recipe := reward and reward.get("features"):
        info["features"] = recipe.get("kind") or recipe["function"]
    if "attainable" in arrays:
        info["unattainable"] = list(compress(weights, ~arrays["attainable"]))
    for name in ("expert", "error", "reached", "alone"):
        if (values := arrays.get(f"expectations/{name}")) is not None:
            info["expectations"][name] = dict(zip(weights, values.tolist(), strict=True))
    return discount | info | {"weights": weights}


def in_words(summary: Mapping[str, Any]) -> list[str]:
    rows = {"world": _world(summary["world"])}
    if summary["kind"] == "recording":
        players = (f"{_player(name)}: {n}" for name, n in summary["players"].items())
        mean = summary["mean_return"]
        rows |= {
            "episodes": f"{summary['episodes']:,}, with {summary['steps']:,} steps",
            "played by": "; ".join(players),
            "endings": "; ".join(
                f"{n} {_ENDINGS.get(name)}" for name, n in summary["endings"].items()
            ),
            "true return": "unknown" if mean is None else f"{mean:.4g} on average",
        }
    else:
        rows["method"] = summary.get("method") or summary["algorithm"]
        if summary["kind"] == "fit" and not summary["weights"]:
            rows["outcome"] = summary["message"]  # these methods have no test of convergence
        elif summary.get("message"):
            rows["converged"] = f"{'yes' if summary['converged'] else 'no'}: {summary['message']}"
        rows["discount"] = str(summary["discount"])
        rows["reward"] = weights_text(summary["weights"], set(summary.get("unattainable", ())))
        rows["features"] = summary.get("features", "")
    heading = f"{summary['kind'].capitalize()} {summary['path']}"
    lines = [heading, *(f"  {label:<12} {text}" for label, text in rows.items() if text)]
    if "reached" in summary.get("expectations", {}):
        lines += _expectations(summary["expectations"])
    if verdict := summary.get("verdict"):
        lines += textwrap.wrap(verdict["text"], 100)
    return lines


def asked_text(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"<= {high:.5g}" if low is None else f">= {low:.5g}"
    return f"= {low:.5g}" if low == high else f"from {low:.5g} to {high:.5g}"


def _expectations(expectations: Mapping[str, Any]) -> list[str]:
    """A table of the edited features, and of the others or those of them that moved most."""
    expert, reached = expectations["expert"], expectations["reached"]
    edits = {edit["feature"]: edit for edit in expectations["edits"]}
    moved = {name: reached[name] - expert[name] for name in expert if name not in edits}
    most = sorted(moved, key=lambda name: -abs(moved[name]))[:MOST_WEIGHTS]
    shown = [name for name in expert if name in edits or name in most]
    width = max(12, *map(len, shown))
    lines = [
        f"Feature expectations, {expectations['unit']}",
        f"  {'':<{width}} {'expert':>9} {'reached':>9} {'by reward':>10}",
    ]
    for name in shown:
        note = ""
        if edit := edits.get(name):
            outcome = "met" if edit["met"] else "NOT met"
            note = (
                f"asked {asked_text(edit['low'], edit['high'])}: {outcome}"
                f" (reachable: {edit['least']:.3g} to {edit['most']:.3g})"
            )
        elif edits and abs(moved[name]) > max(2 * expectations["error"][name], 5e-4):
            note = f"gave {moved[name]:+.3f}"
        values = f"{expert[name]:9.4f} {reached[name]:9.4f} {expectations['alone'][name]:10.4f}"
        lines.append(f"  {name:<{width}} {values}  {note}".rstrip())
    return lines


def _world(world: Mapping[str, Any] | None) -> str:
    if world is None:
        return "not stored"
    options = []
    for name, value in world["options"].items():
        if isinstance(value, str) and "\n" in value:
            rows = value.splitlines()
            value = f"{len(rows)}×{len(rows[0])}"
        if (
            isinstance(value, list)
            and 0 < len(value) < 4
            and all(isinstance(one, str) for one in value)
        ):
            value = ",".join(value)
        if value is not None and not isinstance(value, list | dict):
            options.append(f"{name}={value}")
    return f"{world['id']} ({', '.join(options)})" if options else str(world["id"])


def _player(name: str) -> str:
    kind, _, script = name.partition(":")
    return f"a script ({script})" if script else {"human": "a person"}.get(kind, "someone unknown")


def weights_text(weights: Mapping[str, float] | None, unattainable: Set[str] = frozenset()) -> str:
    """All of a few weights. Of many, the extremes among features that can occur."""
    if not weights:
        return "the world's own" if weights is None else "none"
    if len(weights) <= MOST_WEIGHTS:
        return ", ".join(f"{name} {weight:+.3g}" for name, weight in weights.items())
    ranked = sorted((name for name in weights if name not in unattainable), key=weights.__getitem__)
    highest, lowest = (
        checks.listing(f"{name} {weights[name]:+.3g}" for name in names)
        for names in (ranked[:-4:-1], ranked[:3])
    )
    return f"{len(weights):,} weights; highest {highest}; lowest {lowest}"
