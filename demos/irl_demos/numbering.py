"""Evidence that play numbers its states or actions from 1, as R and MATLAB would.

Such play can be possible as it stands: one cell to the right, most of a map looks the same. So the
two readings are compared by their likelihood, which includes where episodes begin and end.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irl_envs.arrays import Array
from irl_envs.tabular.model import TabularMDP

# By how much to lower the states and the actions.
RENUMBERINGS = {"states": (1, 0), "actions": (0, 1), "states and actions": (1, 1)}
# Log-likelihood ratios in favour of a renumbering.
DECISIVE, CONCEIVABLE = math.log(1000), -math.log(50)
UNEXPLAINED = math.log(0.01)  # the log-likelihood of an episode that is unfinished or unchecked
_STRAY = 1e-6  # the chance that one begins or ends against the world's rules


class Walk(NamedTuple):
    states: Array  # (T + 1,)
    actions: Array  # (T,)
    disputed: bool = False  # the source has it end where the world goes on, or the reverse


def log_likelihood(model: TabularMDP, walks: Sequence[Walk]) -> float:
    """Of the walks' starts, transitions and endings, given their actions; -inf if impossible."""
    steps = np.hstack([(walk.states[:-1], walk.actions, walk.states[1:]) for walk in walks])
    counts = model.n_states, model.n_actions, model.n_states
    if not steps.size or steps.min() < 0 or (steps.max(axis=1) >= counts).any():
        return -math.inf
    states, actions, arrivals = steps.astype(np.int64)
    chances = np.ravel(model.transitions[states * model.n_actions + actions, arrivals])
    if not chances.all() or model.terminal[states].any():
        return -math.inf
    starts = model.start[[int(walk.states[0]) for walk in walks]] + _STRAY / model.n_states
    unfinished = sum(not model.terminal[int(walk.states[-1])] for walk in walks)
    endings = UNEXPLAINED * unfinished + math.log(_STRAY) * sum(walk.disputed for walk in walks)
    return float(np.log(chances).sum() + np.log(starts).sum() + endings)


def from_one(what: str) -> str:
    return (
        f"The {what} seem to be numbered from 1, but the world's begin at 0: subtract 1 from each"
    )
