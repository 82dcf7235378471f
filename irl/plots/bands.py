"""Learning curves, with bands over seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from irl.evaluation import Estimate
from irl.plots import style
from irl_envs.arrays import Floats


def bands(
    runs: Mapping[str, Sequence[dict[str, Floats]]], title: str, *, ax: Axes | None = None
) -> Axes:
    """For each name, the mean of its agents' `history` and the 95% interval of that mean."""
    ax = style.axes(ax, title)
    for index, (name, histories) in enumerate(runs.items()):
        if len(histories) < 2:
            raise ValueError(f"a band needs at least two runs, but {name!r} has {len(histories)}")
        x_label, y_label, *_ = histories[0]
        x = min((history[x_label] for history in histories), key=np.max)  # as far as all got
        ys = np.array([np.interp(x, one[x_label], one[y_label]) for one in histories])
        mean, low, high = np.array([Estimate.of(column) for column in ys.T], float).T
        colour = style.SERIES[index % len(style.SERIES)]
        ax.plot(x, mean, color=colour, label=name)
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        ax.set(xlabel=x_label, ylabel=y_label)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(frameon=False, fontsize=9)
    return ax
