"""The puddle world's rules, as the table that both planners and `step` read."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from irl_envs.arrays import Array, Ints, Sparse
from irl_envs.grid import GOAL, HAZARD, MOVES, START, WALL
from irl_envs.tabular.model import TabularMDP

REWARDS = {"ground": -0.1, "puddle": -10.0, "goal": 10.0}


def puddle_model(
    cells: Array, slip: float, per_cell: bool, rewards: Mapping[str, float], discount: float
) -> TabularMDP:
    """Features count the cell that a step ends in, even if a wall kept the player there."""
    height, width = cells.shape
    flat = cells.ravel()
    types = (flat == HAZARD) + 2 * (flat == GOAL)
    names = list(REWARDS)
    weights = np.array([rewards[name] for name in names])
    features = sparse.eye_array(flat.size if per_cell else len(names), format="csr")
    if per_cell:
        names = [f"r{row}c{col}" for row in range(height) for col in range(width)]
        weights = np.where(flat == WALL, 0, weights[types])
    return TabularMDP(
        _transitions(cells, slip),
        features if per_cell else features[types],
        # Nobody ever stands in a wall; as terminal states, walls cost planners nothing.
        terminal=(flat == GOAL) | (flat == WALL),
        start=(flat == START) / np.count_nonzero(flat == START),
        discount=discount,
        weights=weights,
        feature_names=names,
        action_names=MOVES,
        shape=(height, width),
    )


def _destinations(cells: Array) -> Ints:
    """(S, A) where each move leads. Walls and the edge of the map leave the player in place."""
    here = np.arange(cells.size, dtype=np.int32).reshape(cells.shape)
    open_cells = np.pad(np.where(cells == WALL, -1, here), 1, constant_values=-1)
    beside = [
        np.roll(open_cells, (-down, -right), (0, 1))[1:-1, 1:-1] for down, right in MOVES.values()
    ]
    return np.stack([np.where(there < 0, here, there).ravel() for there in beside], axis=1)


def _transitions(cells: Array, slip: float) -> Sparse:
    """With probability `slip`, a move veers a quarter turn, as often left as right."""
    turns, chances = np.array([0, 1, -1]), np.array([1 - slip, slip / 2, slip / 2])
    turns, chances = turns[chances > 0], chances[chances > 0]
    headings = (np.arange(len(MOVES))[:, None] + turns) % len(MOVES)
    arrivals = _destinations(cells)[:, headings].ravel()
    pairs = cells.size * len(MOVES)
    indptr = np.arange(pairs + 1, dtype=np.int32) * len(turns)
    return sparse.csr_array((np.tile(chances, pairs), arrivals, indptr), shape=(pairs, cells.size))
