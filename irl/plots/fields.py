"""Pictures of any env, over the numbers of its observation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from irl.plots import style
from irl.rewards import Reward
from irl_envs.arrays import Array
from irl_envs.features import BuiltIn
from irl_envs.world import World

POINTS, MOST_PATHS, MOST_CURVES = 160, 20, 8


def reward_field(reward: Reward, paths: Sequence[Array], *, ax: Axes | None = None) -> Axes:
    """A heatmap where the observation has two numbers, and otherwise a curve for each."""
    features = reward.features
    assert isinstance(features, BuiltIn)
    sweeps = np.linspace(features.low, features.high, POINTS)  # (POINTS, entries)
    weights = reward.weights[:-2]
    if len(features.entries) == 2:
        points = np.stack(np.meshgrid(*sweeps.T), axis=-1).reshape(-1, 2)
        cells = (features.of(points) @ weights + reward["step"]).reshape(POINTS, POINTS)
        ax = demonstrations(paths, features.entries, "Reward", ax=ax)
        (left, bottom), (right, top) = features.low, features.high
        extent = left, right, bottom, top
        image = ax.imshow(cells, style.LEVELS, origin="lower", extent=extent, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label="reward of a step").ax.tick_params(labelsize=9)
        return ax
    ax, middle = style.axes(ax, "What each number adds to the reward"), sweeps.mean(axis=0)
    for index, name in enumerate(features.entries[:MOST_CURVES]):
        points = np.where(np.arange(len(middle)) == index, sweeps, middle)
        added = features.of(points) @ weights - features.of(middle[None]) @ weights
        label = f"{name} ({features.low[index]:.2g} to {features.high[index]:.2g})"
        dashes, colour = divmod(index, len(style.SERIES))
        ax.plot(added, ["-", "--"][dashes], color=style.SERIES[colour], label=label)
    ax.set_xticks([0, POINTS / 2, POINTS - 1], ["lowest", "middle", "highest"])
    legend = ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.1))
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def traceable(paths: Sequence[Array], world: World) -> bool:
    """Whether `demonstrations` would show anything: pixels and flags make no path."""
    if len(world.observation_names) == 1:
        return True
    if paths[0].ndim != 2:
        return False
    return all(len(np.unique(column)) > 2 for column in np.concatenate([p[:, :2] for p in paths]).T)


def demonstrations(
    paths: Sequence[Array], names: Sequence[str], title: str, *, ax: Axes | None = None
) -> Axes:
    """The first two numbers of the observation against each other; a single one, over time."""
    ax = style.axes(ax, title)
    lines = [path.reshape(len(path), -1)[:, :2].astype(float) for path in paths[:MOST_PATHS]]
    if len(names) == 1:
        lines, names = [np.c_[: len(line), line] for line in lines], ["step", *names]
    ax.add_collection(LineCollection(lines, colors=style.INK, linewidths=0.6, alpha=0.5))
    ax.autoscale()
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return ax
