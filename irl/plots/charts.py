"""Weight bars and curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from irl.plots import style
from irl.rewards import Reward
from irl_envs.arrays import Floats

MOST_BARS = 16


def weight_bars(reward: Reward, truth: Floats | None = None, *, ax: Axes | None = None) -> Axes:
    """The weights, beside the true ones if given; of many, the highest and the lowest."""
    shown, title = np.arange(len(reward.names)), "Weights"
    if len(shown) > MOST_BARS:
        ranked = np.argsort(-reward.weights, kind="stable")
        shown = np.r_[ranked[: MOST_BARS // 2], ranked[-MOST_BARS // 2 :]]
        title = f"Highest and lowest of {len(ranked):,} weights"
    ax = style.axes(ax, title)
    series = {"recovered": reward.weights}
    if truth is not None:
        # Behaviour does not fix a reward's scale, so a very different one is brought alongside.
        sizes = np.abs(reward.weights).max(), np.abs(truth).max()
        factor = float(f"{sizes[0] / sizes[1]:.1g}") if all(sizes) else 1
        alike = 1 / 4 < factor < 4
        series |= {"true": truth} if alike else {f"true × {factor:g}": factor * truth}
    thickness, places = 0.8 / len(series), np.arange(len(shown))
    for index, (label, weights) in enumerate(series.items()):
        offset = (index - (len(series) - 1) / 2) * thickness
        ax.barh(places + offset, weights[shown], thickness, label=label, color=style.SERIES[index])
    ax.set_yticks(places, [reward.names[index] for index in shown], parse_math=False)
    ax.axvline(0, color=style.INK, linewidth=0.8)
    extreme = 1.08 * np.abs(ax.get_xlim()).max()
    ax.set(xlim=(-extreme, extreme), ylim=(len(shown) - 0.5, -0.5), xlabel="weight")
    if truth is not None:
        ax.legend(frameon=False, fontsize=9)
    return ax


def curves(history: dict[str, Floats], title: str, *, ax: Axes | None = None) -> Axes:
    """The history's second curve over its first, and its gradient if it has one."""
    ax = style.axes(ax, title)
    (x_label, x), (label, y), *_ = history.items()
    known = np.isfinite(y)
    ax.plot(x[known], y[known], ".-", color=style.SERIES[0], markersize=4)
    ax.set_xlabel(x_label)
    ax.set_ylabel(label, color=style.SERIES[0])
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    if "gradient" in history:
        right = ax.twinx()
        right.semilogy(x, np.maximum(history["gradient"], 1e-16), "--", color=style.SERIES[1])
        right.set_ylabel("largest gradient (dashed)", color="#a06e00")
        right.tick_params(labelsize=9)
        right.spines["top"].set_visible(False)
    return ax
