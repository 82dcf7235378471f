"""A sweep's TOML file, in which each list is an axis of the grid."""

import itertools
import json
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from irl.catalogue import AGENTS, METHODS
from irl.experiments.jobs import CONTROL, DEMONSTRATOR
from irl_envs import checks
from irl_envs.layouts import read_text

MAX_JOBS, MAX_CHARACTERS = 100_000, 1_000_000
AXES = ("recording", "world", "method", "agent", "episodes", "seed")
_PLURALS = {"recordings": "recording", "worlds": "world", "methods": "method", "agents": "agent"}


def read_grid(path: Path) -> list[dict[str, Any]]:
    """A point for each job. Its keys are AXES, "set.OPTION" and "with.SETTING"."""
    text = read_text(path, MAX_CHARACTERS)
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"it is longer than {MAX_CHARACTERS:,} characters, the limit")
        return points_of(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def points_of(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    try:
        grid = json.loads(json.dumps(grid, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("values must be text, finite numbers, true, false or lists") from None
    axes = _axes(grid)
    settings = _table(grid, "with")
    own = {name: _table(settings, name) for name in settings.keys() & {*METHODS, CONTROL}}
    for name in own.keys() - set(axes["method"]):
        raise ValueError(f"[with.{name}] would go unused; list {name} among the methods")
    shared = {name: values for name, values in settings.items() if name not in own}
    for name in shared.keys() & {*AXES, *_PLURALS, "seeds"}:
        raise ValueError(f"{name} is not a setting of a method; move it above [with]")
    options = _prefixed("set", _table(grid, "set"))
    grids = [
        axes | {"method": [method]} | options | _prefixed("with", shared | own.get(method, {}))
        for method in axes["method"]
    ]
    count = sum(math.prod(map(len, one.values())) for one in grids)
    checks.whole("the number of jobs", count, 1, MAX_JOBS)
    return [point for one in grids for point in _product(one)]


def _axes(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for key, value in grid.items():
        if checks.one_of("key", key, [*AXES, *_PLURALS, "seeds", "set", "with"]) in ("set", "with"):
            continue
        name = "seed" if key == "seeds" else _PLURALS.get(key, key)
        if name in axes:
            raise ValueError(f"{name} is given twice")
        counted = key == "seeds" and not isinstance(value, list)
        axes[name] = [*range(checks.whole(key, value, 1, MAX_JOBS))] if counted else _listed(value)
    if "recording" not in axes:
        raise ValueError('a sweep needs a recording, such as recording = "runs/mine"')
    for name in ("recording", "world"):
        for value in axes.get(name, ()):
            if not isinstance(value, str):
                raise ValueError(f"{name} must be text in quotes, not {value!r}")
    for name, known in (("method", [*METHODS, CONTROL, DEMONSTRATOR]), ("agent", AGENTS)):
        for value in axes.get(name, ()):
            checks.one_of(name, value, known)
    for name, least in (("episodes", 1), ("seed", 0)):
        if name in axes:
            axes[name] = [checks.whole(name, value, least) for value in axes[name]]
    axes.setdefault("method", [None])
    axes.setdefault("seed", [0])
    return {name: axes[name] for name in AXES if name in axes}


def _table(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := parent.get(name, {}), dict):
        raise ValueError(f"{name} must be a table, with its keys under a heading in brackets")
    return table


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _prefixed(prefix: str, table: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {f"{prefix}.{key.replace('-', '_')}": _listed(value) for key, value in table.items()}


def _product(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
