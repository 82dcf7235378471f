"""What is in a stored recording, fit or agent: as JSON values, and in words."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from irl.loading import locate, read_result
from irl_demos.folder import RecordingFolder
from irl_demos.store import PathLike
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
        kind, info, arrays = read_result(path)
        reward = info.pop("reward")
        del info["history"]
        weights = reward and dict(zip(reward["names"], arrays["weights"].tolist(), strict=True))
        discount = {"discount": reward["discount"]} if reward else {}
        return {"kind": kind, "path": str(path), **discount, **info, "weights": weights}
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


def in_words(summary: Mapping[str, Any]) -> list[str]:
    rows = {"world": _world(summary["world"])}
    if summary["kind"] == "recording":
        players = (f"{_player(name)}: {n}" for name, n in summary["players"].items())
        mean = summary["mean_return"]
        rows |= {
            "episodes": f"{summary['episodes']:,}, with {summary['steps']:,} steps",
            "played by": "; ".join(players),
            "endings": "; ".join(f"{n} {_ENDINGS[name]}" for name, n in summary["endings"].items()),
            "true return": "unknown" if mean is None else f"{mean:.4g} on average",
        }
    else:
        rows["method"] = summary.get("method") or summary["algorithm"]
        if summary["kind"] == "fit":
            rows["converged"] = f"{'yes' if summary['converged'] else 'no'}: {summary['message']}"
        rows["discount"] = str(summary["discount"])
        rows["reward"] = _weights(summary["weights"]) if summary["weights"] else "the world's own"
    heading = f"{summary['kind'].capitalize()} {summary['path']}"
    return [heading, *(f"  {label:<12} {text}" for label, text in rows.items() if text)]


def _world(world: Mapping[str, Any] | None) -> str:
    if world is None:
        return "not stored"
    options = []
    for name, value in world["options"].items():
        if isinstance(value, str) and "\n" in value:
            rows = value.splitlines()
            value = f"{len(rows)}×{len(rows[0])}"
        if value is not None and not isinstance(value, list | dict):
            options.append(f"{name}={value}")
    return f"{world['id']} ({', '.join(options)})" if options else str(world["id"])


def _player(name: str) -> str:
    kind, _, script = name.partition(":")
    return f"a script ({script})" if script else {"human": "a person"}.get(kind, "someone unknown")


def _weights(weights: Mapping[str, float]) -> str:
    if len(weights) <= MOST_WEIGHTS:
        return ", ".join(f"{name} {weight:+.3g}" for name, weight in weights.items())
    ranked = sorted(weights, key=weights.__getitem__)
    highest, lowest = (
        checks.listing(f"{name} {weights[name]:+.3g}" for name in names)
        for names in (ranked[:-4:-1], ranked[:3])
    )
    return f"{len(weights):,} weights; highest {highest}; lowest {lowest}"
