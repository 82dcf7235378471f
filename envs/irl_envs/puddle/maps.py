"""Puddle maps as text: reading them, and making random ones."""

import os
import re
from pathlib import Path

import numpy as np

from irl_envs import checks, layouts
from irl_envs.arrays import Array
from irl_envs.grid import GOAL, GROUND, HAZARD, START, WALL

CLASSIC = "#~..#\n...~.\n.~...\n...~.\nS~..G"
MAX_CELLS = 4_000_000
_MAX_CHARACTERS = 4 * MAX_CELLS  # room for spaces between cells and for line ends
_LEGEND = "use . ground, ~ puddle, # wall, S start and G goal"


def read_map(source: str | os.PathLike[str]) -> Array:
    """(H, W) characters, from a map's text, the path of a file, or "random:HxW[:SEED]"."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"map must be text or a path, not {source!r}")
    if isinstance(source, str):
        if request := re.fullmatch(r"random:(\d+)x(\d+)(?::(\d+))?", source):
            height, width, seed = map(int, request.groups(default="0"))
            return _parse(random_map(height, width, seed=seed), "the map")
        text = source.replace("\\n", "\n")  # as shells pass a typed line break
        if "\n" in source or re.fullmatch(r"[.~#SGsg\s]*", text):
            return _parse(text, "the map")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path.expanduser raises on "~S.G"
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on text too long for a name
        raise ValueError(
            f"the map {str(source)[:60]!r} is neither a file nor a map's text ({_LEGEND})"
        )
    return _parse(layouts.read_text(path, _MAX_CHARACTERS), str(path))


def map_text(cells: Array) -> str:
    return "\n".join(np.ascontiguousarray(cells).view(f"U{cells.shape[1]}").ravel())


def random_map(
    height: int,
    width: int | None = None,
    *,
    puddles: float = 0.2,
    walls: float = 0.1,
    starts: int = 1,
    goals: int = 1,
    dry_route: bool = True,
    seed: int = 0,
) -> str:
    """A map on which every start can reach a goal; with `dry_route`, without a puddle.

    `puddles` and `walls` are the chance of each for a cell.
    """
    from scipy import ndimage  # slow to import, and only needed here

    shape = (
        checks.whole("height", height),
        checks.whole("width", height if width is None else width),
    )
    _check_size(shape[0] * shape[1], "the random map")
    chances = [checks.number("puddles", puddles, 0, 1), checks.number("walls", walls, 0, 1)]
    chances.append(1 - checks.number("puddles + walls", sum(chances), 0, 1))
    marks = [START] * checks.whole("starts", starts) + [GOAL] * checks.whole("goals", goals)
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    for _ in range(20):
        cells = rng.choice([HAZARD, WALL, GROUND], size=shape, p=chances)
        regions, _ = ndimage.label(cells == GROUND if dry_route else cells != WALL)
        largest = np.bincount(regions.ravel(), minlength=2)[1:].argmax() + 1
        places = np.flatnonzero(regions == largest)
        if len(places) >= len(marks):
            cells.flat[rng.choice(places, len(marks), replace=False)] = marks
            return map_text(cells)
    raise ValueError(
        f"a {shape[0]}×{shape[1]} map with these puddles and walls has no room "
        f"for {starts} starts and {goals} goals"
    )


def _parse(text: str, name: str) -> Array:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"{name} is too large; the limit is {MAX_CELLS:,} cells")
    rows = list(
        layouts.grid_rows(text, name, GROUND + HAZARD + WALL + START + GOAL, _LEGEND).values()
    )
    if not any(START in row for row in rows):
        raise ValueError(f"{name} has no start; mark at least one cell with S")
    _check_size(len(rows) * len(rows[0]), name)
    return np.array(rows).view("U1").reshape(len(rows), -1)


def _check_size(cells: int, name: str) -> None:
    if cells > MAX_CELLS:
        raise ValueError(f"{name} has {cells:,} cells; the limit is {MAX_CELLS:,}")
