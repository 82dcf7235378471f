"""Heatmaps over a grid, with a policy's arrows and demonstrated paths."""

from collections.abc import Sequence

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, TwoSlopeNorm
from matplotlib.ticker import MaxNLocator

from irl.plots import style
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.grid import GOAL, HAZARD, MOVES, START, WALL, Grid
from irl_envs.world import World

MOST_CELLS_ACROSS = 40  # on larger maps, arrows and marks would only blur the colours
LEAST_SIDE = 0.15  # of a signed scale, as a share of the other side, so that noise stays pale
_PATH_COLOUR = "#e6c200"  # a yellow that shows on white, the colour of an ordinary step
_HALO = [patheffects.withStroke(linewidth=2, foreground="white")]


def reward_cells(world: World, weights: Floats | None) -> Floats:
    """(H, W) the reward of each cell, under `weights` or else the world's own reward."""
    model, grid = world.require_model("a heatmap"), grid_of(world)
    weights = world.true_weights if weights is None else weights
    if grid.features is not None and weights is not None:
        return weights[grid.features]
    return model.state_rewards(weights)[grid.states]


def visit_cells(world: World, paths: Sequence[Array]) -> Ints:
    """(H, W) how often the paths were in each cell."""
    states = world.require_model("a heatmap").n_states
    visits = np.bincount(np.concatenate(paths).astype(np.int64), minlength=states)
    return visits[grid_of(world).states]


def grid_of(world: World) -> Grid:
    if world.grid is None:
        raise ValueError(f"{world.name} has no map to draw on")
    return world.grid


def heatmap(
    grid: Grid, cells: Array, title: str, label: str, *, signed: bool = True, ax: Axes | None = None
) -> Axes:
    """Colour `cells` (H, W), with row 0 on top.

    Signed colours are white at zero. Each side has its own range, or large costs would hide a goal.
    """
    ax = style.axes(ax, title)
    shown = np.ma.masked_where(grid.cells == WALL, cells)
    extreme = float(np.abs(shown).max()) or 1.0
    low, high = np.maximum([-shown.min(), shown.max()], LEAST_SIDE * extreme)
    image = ax.imshow(
        shown,
        cmap=style.SIGNED if signed else style.COUNTS,
        norm=TwoSlopeNorm(0, -low, high) if signed else Normalize(0, extreme),
        origin="upper",
        interpolation="nearest",
    )
    height, width = cells.shape
    side = "bottom" if width > 1.5 * height else "right"
    bar = ax.figure.colorbar(image, ax=ax, label=label, location=side, shrink=0.85, pad=0.03)
    (bar.ax.set_xscale if side == "bottom" else bar.ax.set_yscale)("linear")
    bar.ax.tick_params(labelsize=9)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if _detailed(grid):
        _draw_marks(ax, grid)
    return ax


def draw_policy(ax: Axes, world: World, actions: Ints) -> None:
    """An arrow in each cell for actions that move, and the action's name for others."""
    grid, model = grid_of(world), world.require_model("a policy's arrows")
    if not _detailed(grid):
        return
    acting = (grid.cells != WALL) & ~model.terminal[grid.states] & model.reachable[grid.states]
    arrows = []
    for row, col in np.argwhere(acting):
        action = actions[grid.states[row, col]]
        name = world.action_names[action]
        if name in MOVES:
            arrows.append((col, row, *MOVES[name][::-1]))
        else:
            _text(ax, col, row + 0.1, name.removeprefix("action"), 0.2 * _cell_points(grid))
    if arrows:
        x, y, right, down = np.array(arrows).T
        ax.quiver(
            *(x, y, right, down),
            angles="xy", scale_units="xy", scale=2.1, units="xy", width=0.06, pivot="middle",
            headwidth=3.6, headlength=3.6, headaxislength=3.2,
            color=style.INK, edgecolor="white", linewidth=min(_cell_points(grid) / 80, 0.5),
            zorder=4, gid="policy",
        )  # fmt: skip


def draw_paths(ax: Axes, grid: Grid, paths: Sequence[Array]) -> None:
    """A line for each move between neighbouring cells, thicker where it was made more often."""
    states = np.concatenate([np.append(path, -1) for path in paths]).astype(np.int64)
    cell_of = np.full(max(states.max(), grid.states.max()) + 2, -1)  # the spare entry serves -1
    open_cells = np.flatnonzero(grid.cells != WALL)
    cell_of[grid.states.flat[open_cells]] = open_cells
    low, high = np.sort([cell_of[states[:-1]], cell_of[states[1:]]], axis=0)
    moves, counts = np.unique((low * grid.cells.size + high)[low >= 0], return_counts=True)
    rows, cols = np.unravel_index(np.divmod(moves, grid.cells.size), grid.cells.shape)
    beside = np.abs(rows[0] - rows[1]) + np.abs(cols[0] - cols[1]) == 1
    if not beside.any():
        return
    segments = np.stack([cols.T, rows.T], axis=-1)[beside]
    widths = max(0.2 * _cell_points(grid), 1.2) * (
        0.3 + 0.7 * counts[beside] / counts[beside].max()
    )
    lines = LineCollection(
        list(segments), linewidths=widths, colors=_PATH_COLOUR, zorder=3, gid="paths"
    )
    lines.set_capstyle("round")
    ax.add_collection(lines, autolim=False)


def draw_doubt(ax: Axes, world: World, paths: Sequence[Array]) -> None:
    """Veil the cells whose features no action from a demonstrated state could have met."""
    grid, model = grid_of(world), world.require_model("a heatmap")
    tried = np.zeros((model.n_states, model.n_actions))
    tried[np.concatenate([path[:-1] for path in paths]).astype(np.int64)] = 1
    unmet = reward_cells(world, 1.0 * (model.feature_totals(tried) == 0)) != 0
    # One strip for each run of cells in a row keeps this quick on large maps.
    changes = np.diff(np.pad(unmet & (grid.cells != WALL), ((0, 0), (1, 1))), axis=1)
    rows, cols = (index.reshape(-1, 2) - 0.5 for index in changes.nonzero())
    if len(rows):
        corners = np.stack([cols[:, [0, 1, 1, 0]], rows[:, :1] + [0, 0, 1, 1]], axis=-1)
        style_of = {"facecolor": "#e3e5e9d0", "edgecolor": "white", "linewidth": 0, "hatch": "///"}
        ax.add_collection(PolyCollection(corners, gid="doubt", **style_of), autolim=False)  # type: ignore[arg-type]


def _draw_marks(ax: Axes, grid: Grid) -> None:
    height, width = grid.cells.shape
    ax.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, colors="#d9dce1", linewidth=0.6)
    ax.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, colors="#d9dce1", linewidth=0.6)
    for row, col in grid.fences:
        ax.vlines(col + 0.5, row - 0.5, row + 0.5, colors=style.INK, linewidth=3)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    for row, col in np.argwhere(np.isin(grid.cells, (START, GOAL, HAZARD))):
        _text(ax, col - 0.29, row - 0.27, grid.cells[row, col], 0.28 * _cell_points(grid))


def _text(ax: Axes, x: float, y: float, text: str, size: float) -> None:
    ax.text(
        x, y, text, size=float(np.clip(size, 4, 13)), ha="center", va="center", weight="bold",
        color=style.INK, path_effects=_HALO, parse_math=False, zorder=5, in_layout=False,
        gid=text if text in (START, GOAL, HAZARD) else None,
    )  # fmt: skip


def _detailed(grid: Grid) -> bool:
    return bool(max(grid.cells.shape) <= MOST_CELLS_ACROSS)


def _cell_points(grid: Grid) -> float:
    height, width = grid.cells.shape
    return float(min(220 / height, 290 / width))
