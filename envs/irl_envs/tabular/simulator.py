"""Play in a tabular model, as one Gymnasium env or as a batch. Both sample the table itself."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats, Ints, Sparse
from irl_envs.batch import Step
from irl_envs.grid import Grid
from irl_envs.hooks import Hooks
from irl_envs.jit import kernel
from irl_envs.tabular.model import TabularMDP

if TYPE_CHECKING:
    from irl_envs.tabular.drawing import GridPainter


@kernel
def _draw_outcome(indptr: Ints, chances: Floats, row: int, uniform: float) -> int:
    drawn = -1
    for outcome in range(indptr[row], indptr[row + 1]):
        if chances[outcome] > 0:
            drawn = outcome
            uniform -= chances[outcome]
            if uniform < 0:
                break
    return drawn


@kernel
def _draw_outcomes(indptr: Ints, chances: Floats, rows: Ints, uniforms: Floats) -> Ints:
    outcomes = np.empty(len(rows), np.int64)
    for copy in range(len(rows)):
        outcomes[copy] = _draw_outcome(indptr, chances, rows[copy], uniforms[copy])
    return outcomes


class _Starts:
    """Draws start states in time that does not grow with the size of the model."""

    def __init__(self, model: TabularMDP) -> None:
        self._states = np.flatnonzero(model.start)
        self._thresholds = np.cumsum(model.start[self._states])[:-1]

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        return self._states[self._thresholds.searchsorted(rng.random(count), side="right")]


def default_time_limit(model: TabularMDP) -> int:
    """Long enough to walk through every state twice."""
    return max(100, 2 * model.n_states)


class TabularBatch:
    """Copies of a tabular world, rewarded by `weights` or else by the model's own reward."""

    def __init__(
        self, model: TabularMDP, copies: int, seed: int, weights: Floats | None, max_steps: int
    ) -> None:
        self.steps: Ints = np.zeros(copies, np.int64)
        self._model = model
        self._rewards = _rewards_or_zeros(model, weights)
        self._max_steps = max_steps
        self._rng = np.random.default_rng(seed)
        self._starts = _Starts(model)
        self._states = np.zeros(copies, np.int64)
        self._feature_rows: Ints = np.zeros(copies, np.int32)

    def reset(self, which: Bools) -> Array:
        copies = which.nonzero()[0]
        self._states[copies] = self._starts.draw(self._rng, len(copies))
        self.steps[copies] = 0
        return self._states.copy()

    def step(self, actions: Ints) -> Step:
        model, matrix = self._model, self._model.transitions
        rows = self._states * model.n_actions + actions
        outcomes = _draw_outcomes(matrix.indptr, matrix.data, rows, self._rng.random(len(rows)))
        self._states = matrix.indices.take(outcomes).astype(np.int64)
        self._feature_rows = model.feature_rows.take(outcomes)
        self.steps += 1
        terminated = model.terminal.take(self._states)
        truncated = (self.steps >= self._max_steps) & ~terminated
        rewards = self._rewards.take(self._feature_rows)
        return Step(self._states.copy(), rewards, terminated, truncated)

    def features(self) -> Sparse:
        return self._model.features[self._feature_rows]


class TabularEnv(gymnasium.Env[int, int], Hooks):
    """A TabularMDP as a Gymnasium env. Without a true reward it pays 0."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(
        self, model: TabularMDP, max_steps: int | None = None, render_mode: str | None = None
    ) -> None:
        self.model = model
        self.feature_names = model.feature_names
        self.action_names = model.action_names
        self.discount = model.discount
        self.max_steps = checks.whole(
            "max_steps", default_time_limit(model) if max_steps is None else max_steps
        )
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Discrete(model.n_states)  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(model.n_actions)  # type: ignore[assignment]
        self.s = int(model.start.argmax())  # the state, named as in Gymnasium's tabular envs
        self.start_state: int | None = None  # set this to begin episodes elsewhere
        self._steps = 0
        self._starts = _Starts(model)
        self._rewards = _rewards_or_zeros(model, None)

    @cached_property
    def grid(self) -> Grid:
        return Grid.of_states(self.model.terminal, self.model.shape)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = int(self._starts.draw(self.np_random, 1)[0])
        self.s = drawn if self.start_state is None else self.start_state
        self._steps = 0
        return self.s, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        model, matrix, table = self.model, self.model.transitions, self.model.features
        if not 0 <= action < model.n_actions or action != int(action):
            raise ValueError(f"action {action} is not one of 0 to {model.n_actions - 1}")
        features = np.zeros(model.n_features)
        if model.terminal[self.s]:
            return self.s, 0.0, True, False, {"features": features}
        pair = self.s * model.n_actions + int(action)
        outcome = _draw_outcome(matrix.indptr, matrix.data, pair, self.np_random.random())
        self.s, row = matrix.indices.item(outcome), model.feature_rows.item(outcome)
        self._steps += 1
        entries = slice(table.indptr.item(row), table.indptr.item(row + 1))
        features.put(table.indices[entries], table.data[entries])
        terminated = model.terminal.item(self.s)
        truncated = self._steps >= self.max_steps and not terminated
        return self.s, self._rewards.item(row), terminated, truncated, {"features": features}

    def render(self) -> Any:
        return self._painter.frame(self.s) if self.render_mode == "rgb_array" else None

    @cached_property
    def _painter(self) -> "GridPainter":
        from irl_envs.tabular.drawing import GridPainter  # pygame is slow to import

        return GridPainter(self.grid.cells)


def _rewards_or_zeros(model: TabularMDP, weights: Floats | None) -> Floats:
    if weights is None and model.true_rewards is None:
        return np.zeros(model.features.shape[0])
    return model.row_rewards(weights)
