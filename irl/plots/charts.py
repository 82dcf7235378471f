"""Bars of weights and of feature expectations, and curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from irl.expectations import Expectations
from irl.plots import style
from irl.rewards import Reward
from irl_envs.arrays import Bools, Floats, Ints

MOST_BARS = 16


def weight_bars(
    reward: Reward,
    truth: Floats | None = None,
    *,
    among: Bools | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The weights, beside the true ones if given; of many, the highest and the lowest.

    `among` (K,) marks the only features to be shown.
    """
    listed = np.arange(len(reward)) if among is None else np.flatnonzero(among)
    shown, title = listed, "Weights"
    if len(shown) > MOST_BARS:
        ranked = shown[np.argsort(-reward.weights[shown], kind="stable")]
        shown = np.r_[ranked[: MOST_BARS // 2], ranked[-MOST_BARS // 2 :]]
        title = f"Highest and lowest of {len(ranked):,} weights"
    ax = style.axes(ax, title)
    series = {"recovered": reward.weights}
    if truth is not None:
        # Behaviour does not fix a reward's scale, so a very different one is brought alongside.
        sizes = np.abs(reward.weights[listed]).max(), np.abs(truth[listed]).max()
        factor = float(f"{sizes[0] / sizes[1]:.1g}") if all(sizes) else 1
        alike = 1 / 4 < factor < 4
        series |= {"true": truth} if alike else {f"true × {factor:g}": factor * truth}
    _bars(ax, series, reward.names, shown)
    extreme = 1.08 * np.abs(ax.get_xlim()).max()
    ax.set(xlim=(-extreme, extreme), xlabel="weight")
    if truth is not None:
        ax.legend(frameon=False, fontsize=9)
    return ax


def expectation_bars(expectations: Expectations, *, ax: Axes | None = None) -> Axes:
    """Expert, target and reached; of many features, the edited and the furthest off."""
    expert, names = expectations.expert, expectations.names
    series = {"expert": expert}
    if expectations.reached is not None:
        series["reached"] = expectations.reached
    if expectations.edits:
        series["target"] = expectations.target
    interest = np.ptp([*series.values()], axis=0) + 1e-3 * np.abs(expert)
    interest[[names.index(edit.feature) for edit in expectations.edits]] = np.inf
    shown = np.sort(np.argsort(-interest)[:MOST_BARS])
    ax = style.axes(ax, "Feature expectations")
    _bars(ax, series, names, shown)
    ax.set_xlabel(expectations.counting.unit)
    ax.legend(frameon=False, fontsize=9)
    return ax


def action_bars(actions: Ints, names: tuple[str, ...], *, ax: Axes | None = None) -> Axes:
    """How often each action was taken; of many, the commonest."""
    shares = np.bincount(actions, minlength=len(names)) / len(actions)
    ax = style.axes(ax, "Actions taken")
    _bars(ax, {"share": shares}, names, np.sort(np.argsort(-shares, kind="stable")[:MOST_BARS]))
    ax.set_xlabel(f"share of {len(actions):,} steps")
    return ax


def _bars(ax: Axes, series: dict[str, Floats], names: tuple[str, ...], shown: Ints) -> None:
    thickness, places = 0.8 / len(series), np.arange(len(shown))
    for index, (label, values) in enumerate(series.items()):
        offset = (index - (len(series) - 1) / 2) * thickness
        ax.barh(places + offset, values[shown], thickness, label=label, color=style.SERIES[index])
    ax.set_yticks(places, [names[index] for index in shown], parse_math=False)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.axvline(0, color=style.INK, linewidth=0.8)


def curves(history: dict[str, Floats], title: str, *, ax: Axes | None = None) -> Axes:
    """The history's second curve over its first, with its gradient or error if it has one."""
    ax = style.axes(ax, title)
    (x_label, x), (label, y), *_ = history.items()
    known = np.isfinite(y)
    ax.plot(x[known], y[known], ".-", color=style.SERIES[0], markersize=4)
    ax.set_xlabel(x_label)
    ax.set_ylabel(label, color=style.SERIES[0])
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    if "sampling error" in history:
        errors = history["sampling error"]
        ax.fill_between(x, 0, errors, color=style.SERIES[1], alpha=0.3, label="sampling error")
        ax.legend(frameon=False, fontsize=9)
    if "gradient" in history:
        right = ax.twinx()
        right.semilogy(x, np.maximum(history["gradient"], 1e-16), "--", color=style.SERIES[1])
        right.set_ylabel("largest gradient (dashed)", color="#a06e00")
        right.tick_params(labelsize=9)
        right.spines["top"].set_visible(False)
    return ax
