"""Models of Gymnasium envs that publish a transition table `P`, such as FrozenLake.

Features are `type`, the kind of thing that happened in a step (known for Gymnasium's own
three tables), `state`, one per state arrived in, or those of the user's function.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import toy_text
from scipy import sparse

from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.batch import Env
from irl_envs.features import FeatureMap
from irl_envs.grid import GOAL, GROUND, HAZARD, START, Grid
from irl_envs.tabular.model import TabularMDP

_OUTCOME = np.dtype(
    [
        ("state", "i8"),
        ("action", "i8"),
        ("chance", "f8"),
        ("next", "i8"),
        ("reward", "f8"),
        ("ends", "?"),
    ]
)


@dataclass(frozen=True)
class Legend:
    """What is known about one of Gymnasium's own tables."""

    actions: tuple[str, ...]
    types: tuple[str, ...]
    type_of: Callable[[Any, Array], Ints]  # (env, outcomes) -> index into types, per outcome
    grid: Callable[[Any, bool], Grid]  # (env, whether features are by type)


def _lake_types(env: Any) -> Ints:
    return np.asarray((env.desc == b"H") + 2 * (env.desc == b"G"))


def _lake_grid(env: Any, by_type: bool) -> Grid:
    types = _lake_types(env)
    cells = np.where(env.desc == b"S", START, np.array([GROUND, HAZARD, GOAL])[types])
    return Grid(cells, Grid.of_cells(cells).states, types if by_type else None, hazard="hole")


def _cliff_grid(env: Any, by_type: bool) -> Grid:
    types = np.zeros(env.shape, np.int64)
    types[-1, 1:-1], types[-1, -1] = 1, 2
    cells = np.array([GROUND, HAZARD, GOAL])[types]
    cells[-1, 0] = START
    return Grid(cells, Grid.of_cells(cells).states, types if by_type else None, hazard="cliff")


def _taxi_types(_: Any, outcomes: Array) -> Ints:
    refused = (outcomes["action"] >= 4) & (outcomes["next"] == outcomes["state"])
    return np.asarray(refused + 2 * outcomes["ends"])


def _taxi_grid(env: Any, by_type: bool) -> Grid:
    aboard, stand = 4, 3
    states = np.array([[env.encode(r, c, aboard, stand) for c in range(5)] for r in range(5)])
    cells = np.full((5, 5), GROUND)
    cells[env.locs[stand]] = GOAL
    fences = [(int(row), int(col)) for row, col in np.argwhere(env.desc[1:-1, 2:-1:2] == b"|")]
    types = 2 * (cells == GOAL) if by_type else None
    return Grid(cells, states, types, fences, note="a passenger aboard, bound for the blue stand")


LEGENDS: dict[type, Legend] = {
    toy_text.FrozenLakeEnv: Legend(
        ("left", "down", "right", "up"),
        ("ice", "hole", "goal"),
        lambda env, outcomes: _lake_types(env).ravel()[outcomes["next"]],
        _lake_grid,
    ),
    toy_text.CliffWalkingEnv: Legend(
        ("up", "right", "down", "left"),
        ("step", "cliff", "goal"),
        # On slippery ground, only its cost tells a fall from a bump into the edge at the start.
        lambda _, outcomes: (outcomes["reward"] < -1) + 2 * outcomes["ends"],
        _cliff_grid,
    ),
    toy_text.TaxiEnv: Legend(
        ("down", "up", "right", "left", "pickup", "dropoff"),
        ("step", "illegal", "delivery"),
        _taxi_types,
        _taxi_grid,
    ),
}


def has_table(env: Any) -> bool:
    """Whether `P` begins as a table does. `read_table` checks the rest."""
    spaces = env.observation_space, env.action_space
    if not all(isinstance(one, gymnasium.spaces.Discrete) and one.start == 0 for one in spaces):
        return False
    # A fickle passenger changes the destination outside the table.
    if isinstance(env, toy_text.TaxiEnv) and getattr(env, "fickle_passenger", False):
        return False
    with suppress(*checks.MALFORMED):
        return any(len(_outcomes(env, [state], [0])) for state in range(spaces[0].n))
    return False


def _outcomes(env: Any, states: Sequence[int], actions: Sequence[int]) -> Array:
    return np.array(
        [(s, a, *row) for s in states for a in actions for row in env.P[s][a]], _OUTCOME
    )


def read_table(
    env: Any, features: str | FeatureMap | None, discount: float
) -> tuple[TabularMDP, Grid]:
    """The model of an unwrapped env with a table, and its layout."""
    legend = LEGENDS.get(type(env))
    kinds = ("type", "state") if legend else ("state",)
    own = features if isinstance(features, FeatureMap) else None
    by_type = not own and checks.one_of("features", features or kinds[0], kinds) == "type"
    states, actions = int(env.observation_space.n), int(env.action_space.n)
    try:
        outcomes = _outcomes(env, range(states), range(actions))
    except checks.MALFORMED as error:
        raise ValueError(
            f"P[state][action] must list (probability, next state, reward, terminated) for all "
            f"{states} states and {actions} actions ({error!r})"
        ) from None
    pairs = outcomes["state"] * actions + outcomes["action"]
    indptr = pairs.searchsorted(np.arange(states * actions + 1))
    transitions = sparse.csr_array(
        (outcomes["chance"], outcomes["next"], indptr), shape=(states * actions, states)
    )
    columns: Ints
    if own:
        values = own(*(outcomes[name] for name in ("state", "action", "next", "ends")))
        table, columns = np.unique(values, axis=0, return_inverse=True)
        names, columns = own.names, columns.ravel()
    elif legend and by_type:
        names, columns = legend.types, legend.type_of(env, outcomes)
    else:
        names, columns = tuple(f"state{s}" for s in range(states)), outcomes["next"]
    terminal = np.zeros(states, bool)  # tables flag steps as final, and not states
    terminal[outcomes["next"][outcomes["ends"] & (outcomes["chance"] > 0)]] = True
    # Rows of features are the distinct pairs of a feature and a true reward.
    rows, feature_rows = np.unique(np.c_[columns, outcomes["reward"]], axis=0, return_inverse=True)
    model = TabularMDP(
        transitions,
        sparse.csr_array(table if own else sparse.eye_array(len(names)))[rows[:, 0].astype(int)],
        feature_rows=feature_rows.ravel(),
        rewards=rows[:, 1],
        terminal=terminal,
        start=getattr(env, "initial_state_distrib", None),
        discount=discount,
        feature_names=names,
        action_names=legend.actions if legend else None,
    )
    possible = (model.reachable & ~terminal)[outcomes["state"]] & (outcomes["chance"] > 0)
    for state in outcomes["next"][possible & ~outcomes["ends"] & terminal[outcomes["next"]]][:1]:
        raise ValueError(
            f"this table ends the episode on some arrivals in state {state} but not on others; "
            "give the ending a state of its own"
        )
    if not own:
        rewards = outcomes["reward"][possible]
        model.true_weights = _weights_if_linear(columns[possible], rewards, names)
    return model, legend.grid(env, by_type) if legend else Grid.of_states(terminal, None)


def _weights_if_linear(columns: Ints, rewards: Floats, names: tuple[str, ...]) -> Floats | None:
    weights = np.zeros(len(names))
    weights[columns] = rewards
    return weights if np.array_equal(weights[columns], rewards) else None


class StateFeatures(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Reports one feature per state in `info["features"]`, as the model of any table does."""

    def __init__(self, env: Env, states: int) -> None:
        super().__init__(env)
        self._states = states

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        state, reward, terminated, truncated, info = self.env.step(action)
        features = np.eye(1, self._states, int(state))[0]
        return state, reward, terminated, truncated, info | {"features": features}
