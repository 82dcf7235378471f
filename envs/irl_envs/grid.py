"""Where the states of a tabular world lie on a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from irl_envs.arrays import Array, Bools, Ints

GROUND, HAZARD, WALL, START, GOAL = ".", "~", "#", "S", "G"
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}  # (row, col)


@dataclass(frozen=True, eq=False)
class Grid:
    cells: Array  # (H, W) of the five characters above; row 0 is on top
    states: Ints  # (H, W) the state that each cell shows
    # (H, W) the feature whose weight is a cell's reward, where that is not the reward on arrival
    features: Ints | None = None
    fences: Sequence[tuple[int, int]] = field(default=())  # cells with a wall on their right side
    hazard: str = "puddle"  # what "~" is called in this world
    note: str = ""  # which states are shown, if not all

    @classmethod
    def of_cells(cls, cells: Array) -> "Grid":
        return cls(cells, np.arange(cells.size).reshape(cells.shape))

    @classmethod
    def of_states(cls, terminal: Bools, shape: tuple[int, ...] | None) -> "Grid":
        """States in reading order, in the given shape or in rows that make a near square."""
        count = len(terminal)
        width = shape[1] if shape else count if count <= 12 else math.ceil(math.sqrt(count))
        cells = np.full((math.ceil(count / width), width), WALL)
        cells.flat[:count] = np.where(terminal, GOAL, GROUND)
        states = np.arange(cells.size).reshape(cells.shape).clip(max=count - 1)
        return cls(cells, states, note="" if shape else "states in reading order")
