"""Rewards and paths over the car's track."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from irl.counting import replayed
from irl.demonstrators import record
from irl.plots import style
from irl.results import Agent, Fit
from irl.rewards import reward_for
from irl_demos.recording import Recording
from irl_envs.arrays import Floats
from irl_envs.car.rules import SPEED, sense, sensor_directions
from irl_envs.car.track import HEIGHT, PAINTS, RADIUS, WIDTH, Track
from irl_envs.world import World

PIXEL, HEADINGS = 8, 48
MOST_PATHS = 6
_EXTENT = (0, WIDTH, HEIGHT, 0)
_PATH_COLOURS = ("#35c759", "#56b4e9", "#ffffff", "#cc79a7", "#9fe8d0", "#a79bff")


def panels(source: Recording | Fit | Agent, world: World) -> style.Panels:
    car: Any = world.env.unwrapped

    def driven(recording: Recording) -> Sequence[Floats]:
        return replayed(recording.subset(range(len(recording))[:MOST_PATHS]), world)[1]

    def demonstrator(ax: Axes) -> None:
        shown = source.demonstrations if isinstance(source, Fit) else driven(cast(Any, source))
        paths(car.track, shown, "Demonstrator", ax=ax)

    if isinstance(source, Recording):  # only a seed tells where the car was
        return {} if any(e.seed is None for e in source) else {"demonstrator": demonstrator}
    found: style.Panels = {}
    # Paths belong to the track on which they were driven.
    at_home = source.world and source.world.options.get("track") == car.track.text
    seen = source.demonstrations if isinstance(source, Fit) else ()
    if at_home and seen and seen[0].shape[1] == 2:
        found["demonstrator"] = demonstrator
    found["apprentice"] = lambda ax: paths(
        car.track,
        driven(record(world, source, episodes=MOST_PATHS)),
        "Agent" if source.reward is None else "Apprentice",
        ax=ax,
    )
    if source.reward is None or source.reward:
        weights = reward_for(world.feature_names, source.reward or car.true_weights, 1).weights
        title = "Recovered reward" if isinstance(source, Fit) else "Reward trained on"
        found["reward"] = lambda ax: heatmap(
            car.track, reward_field(car.track, car.sensors, weights), title, ax=ax
        )
    return found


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
