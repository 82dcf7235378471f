"""Tracks as text: a grid of characters that is stretched over the arena."""

import os
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path

import numpy as np

from irl_envs import checks, layouts
from irl_envs.arrays import Array, Floats

WIDTH, HEIGHT = 1000, 700  # x runs to the right and y down, as on a screen
RADIUS = 15
COLOURS = ("black", "yellow", "brown", "red")  # black is the ground
PAINTS = ("#000000", "#f2d231", "#96603a", "#e0352b")
CAR_PAINT = "#35c759"
SHIPPED = ("bays", "rooms")
MAX_COLUMNS, MAX_ROWS = 100, 70  # no wall is then thinner than a step is long
START_CLEARANCE = 3 * RADIUS
_MAX_CHARACTERS = 100_000
_CELLS, _START = ".YBR", "S"
_LEGEND = "use . ground, Y yellow, B brown, R red and S start"


@dataclass(frozen=True, eq=False)
class Track:
    rows: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n".join(self.rows)

    @cached_property
    def colours(self) -> Array:
        """(H, W) uint8, an index into COLOURS."""
        indices = [[max(_CELLS.find(cell), 0) for cell in row] for row in self.rows]
        return np.array(indices, np.uint8)

    @property
    def cell_size(self) -> tuple[float, float]:
        return WIDTH / len(self.rows[0]), HEIGHT / len(self.rows)

    @cached_property
    def boxes(self) -> Floats:
        """(N, 4) left, top, right and bottom of rectangles that cover the walls.

        Each is as large as it can be, so that a car sliding along a wall meets no seam.
        """
        solid, found = self.colours > 0, set()
        for row, cells in enumerate(solid):
            for left, right in np.flatnonzero(np.diff(np.r_[0, cells, 0])).reshape(-1, 2):
                gaps = np.r_[-1, np.flatnonzero(~solid[:, left:right].all(axis=1)), len(solid)]
                found.add((left, gaps[gaps < row].max() + 1, right, gaps[gaps > row].min()))
        return np.asarray(np.array(sorted(found)) * np.tile(self.cell_size, 2))

    def clearance(self, points: Floats) -> Floats:
        """(N,) the distance from each of `points` (N, 2) to the nearest wall."""
        nearest = np.full(len(points), np.inf)
        for box in self.boxes:
            nearest = np.minimum(nearest, np.hypot(*(points - points.clip(box[:2], box[2:])).T))
        return nearest

    @cached_property
    def starts(self) -> Floats:
        """(N, 2) the middle of each S, or else of every cell that is well clear of the walls."""
        marked = np.array([[cell == _START for cell in row] for row in self.rows])
        cells = np.argwhere(marked if marked.any() else self.colours == 0)
        points = (cells[:, ::-1] + 0.5) * self.cell_size
        roomy = self.clearance(points) >= (RADIUS if marked.any() else START_CLEARANCE)
        if marked.any() and not roomy.all():
            row, column = cells[~roomy][0] + 1
            raise ValueError(f"the start in row {row}, column {column} puts the car in a wall")
        if not roomy.any():
            raise ValueError("the track has no open ground to start on; mark a start with S")
        return np.asarray(points[roomy])


def read_track(source: str | os.PathLike[str]) -> Track:
    """From the name of a shipped track, a track's text, or the path of a file."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"track must be a name, text or a path, not {source!r}")
    if source in SHIPPED:
        shipped = resources.files(__package__) / "tracks" / f"{source}.txt"
        return _parse(shipped.read_text("utf-8"), str(source))
    if isinstance(source, str) and not os.path.isfile(source):  # noqa: PTH113 - takes long text
        text = source.replace("\\n", "\n")  # as shells pass a typed line break
        if "\n" in text:
            return _parse(text, "the track")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path.expanduser raises on "~S.G"
    if not os.path.isfile(path):  # noqa: PTH113
        raise ValueError(
            f"the track {str(source)[:60]!r} is neither a file nor one of {checks.listing(SHIPPED)}"
        )
    return _parse(layouts.read_text(path, _MAX_CHARACTERS), str(path))


def _parse(text: str, name: str) -> Track:
    too_large = f"{name} is too large; the limit is {MAX_ROWS} rows of {MAX_COLUMNS} cells"
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(too_large)
    rows = layouts.grid_rows(text, name, _CELLS + _START, _LEGEND)
    if not rows:
        raise ValueError(f"{name} is empty; {_LEGEND}")
    first, last = min(rows), max(rows)
    for number, row in rows.items():
        if set(row if number in (first, last) else row[0] + row[-1]) & {".", _START}:
            raise ValueError(
                f"{name}, line {number}: the car could leave here; the edge must be wall all round"
            )
    if len(rows) > MAX_ROWS or len(rows[first]) > MAX_COLUMNS:
        raise ValueError(too_large)
    return Track(tuple(rows.values()))
