"""The one look of all plots. Every colour here stays distinct under colour blindness."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

Panels: TypeAlias = dict[str, Callable[[Axes], object]]  # each draws on the axes that it is given

WALL_COLOUR, INK = "#555b66", "#1c1f26"
# Red costs, blue pays and white is zero. The darkest ends are left off, to keep arrows visible.
SIGNED = ListedColormap(colormaps["RdBu"](np.linspace(0.1, 0.9, 255))).with_extremes(
    bad=WALL_COLOUR
)
COUNTS = colormaps["Purples"].with_extremes(bad=WALL_COLOUR)
LEVELS = colormaps["GnBu_r"]  # brighter is higher; it has none of the colours of a track's walls
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")  # from Okabe and Ito's palette
PATH_COLOUR = "#f0e442"
PANEL_INCHES = (4.6, 3.9)


def axes(ax: Axes | None, title: str) -> Axes:
    """`ax`, or new axes that pyplot does not know about."""
    ax = ax or Figure(PANEL_INCHES, layout="constrained").add_subplot()
    ax.set_title(title, fontsize=11, parse_math=False)
    ax.tick_params(labelsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
