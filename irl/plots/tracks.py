"""Rewards and paths over the car's track."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from irl.plots import style
from irl_envs.arrays import Floats
from irl_envs.car.rules import SPEED, sense, sensor_directions
from irl_envs.car.track import HEIGHT, PAINTS, RADIUS, WIDTH, Track

PIXEL, HEADINGS = 8, 48
MOST_PATHS = 6
_EXTENT = (0, WIDTH, HEIGHT, 0)
_PATH_COLOURS = ("#35c759", "#56b4e9", "#ffffff", "#cc79a7", "#9fe8d0", "#a79bff")


def reward_field(track: Track, sensors: int, weights: Floats) -> Floats:
    """(H, W) the reward at each place, averaged over headings; NaN where no car fits.

    A heading counts as a crash if one more step along it would touch a wall.
    """
    y, x = np.mgrid[PIXEL / 2 : HEIGHT : PIXEL, PIXEL / 2 : WIDTH : PIXEL]
    points = np.column_stack([x.ravel(), y.ravel()])
    fits = track.clearance(points) >= RADIUS
    points, field = points[fits], np.where(fits, 0.0, np.nan)
    for heading in np.linspace(0, 2 * np.pi, HEADINGS, endpoint=False):
        ahead = points + SPEED * np.array([np.cos(heading), np.sin(heading)])
        poses = points, np.full(len(points), heading), track.clearance(ahead) < RADIUS
        field[fits] += sense(track.colours, sensor_directions(sensors), *poses)[1] @ weights
    return np.asarray(field.reshape(x.shape) / HEADINGS)


def heatmap(track: Track, field: Floats, title: str, *, ax: Axes | None = None) -> Axes:
    ax = _track_axes(track, title, ax)
    # The thin band of crashes along the walls would otherwise take up the whole scale.
    low, high = np.nanpercentile(field, [5, 100])
    image = ax.imshow(field, cmap=style.LEVELS, vmin=low, vmax=high, extent=_EXTENT, zorder=1)
    label = "reward, averaged over headings"
    below = ax.inset_axes((0.05, -0.08, 0.9, 0.04))
    bar = ax.figure.colorbar(image, below, label=label, orientation="horizontal", extend="min")
    bar.ax.tick_params(labelsize=9)
    return ax


def paths(track: Track, driven: Sequence[Floats], title: str, *, ax: Axes | None = None) -> Axes:
    """The first few of `driven`, each (T + 1, 2), with a dot at the start."""
    ax = _track_axes(track, title, ax)
    driven = list(driven[:MOST_PATHS])
    colours = _PATH_COLOURS[: len(driven)]
    ax.add_collection(LineCollection(driven, colors=colours, linewidths=0.9), autolim=False)
    x, y = np.array([path[0] for path in driven]).T
    ax.scatter(x, y, c=colours, s=16, zorder=3)
    return ax


def _track_axes(track: Track, title: str, ax: Axes | None) -> Axes:
    ax = style.axes(ax, title)
    paints = ListedColormap(PAINTS)
    ax.imshow(track.colours, paints, vmin=0, vmax=3, extent=_EXTENT, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.set_anchor("N")
    ax.spines[:].set_visible(False)
    return ax
