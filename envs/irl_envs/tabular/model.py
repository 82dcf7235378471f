"""The tabular model that every planner and model-based method takes.

An *outcome* is one stored entry (s, a, s′) of the transition matrix. Each outcome points at a row
of the feature matrix, so features on arriving, on acting or on both share one storage form.
"""

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats, Ints, Sparse

MAX_OUTCOMES = 500_000_000  # keeps indices within 32 bits
SUM_TOLERANCE = 1e-5  # probabilities that sum this near to 1 are normalised
ROUNDING = 2e-7  # and this near, as from float32, they are used as they are


class TabularMDP:
    """A finite Markov decision process whose reward is linear in features.

    Args:
        transitions: dense (S, A, S), or SciPy sparse (S*A, S) with row `s*A + a`.
        features: (S, K), dense or sparse, counted on arriving; or (S, A, K), counted on acting.
        terminal: (S,) mask. Nothing is earned after arriving in a terminal state.
        start: (S,) probabilities; by default uniform. Episodes never start in a terminal state.
        discount: from 0 to 1.
        weights: (K,) the true reward, if it is known.
        feature_names, action_names: for messages, plots and the keyboard.
        shape: (H, W) with H*W = S, to draw the states as a map.
        feature_rows: for features that depend on all of (s, a, s′): the row of `features` for
            each stored entry of CSR `transitions`.
        rewards: the true reward per row of features, where no weights express it.
    """

    def __init__(
        self,
        transitions: Any,
        features: Any,
        *,
        terminal: Any = None,
        start: Any = None,
        discount: float = 0.95,
        weights: Any = None,
        feature_names: Iterable[str] | None = None,
        action_names: Iterable[str] | None = None,
        shape: tuple[int, int] | None = None,
        feature_rows: Any = None,
        rewards: Any = None,
    ) -> None:
        self.transitions = _transition_matrix(transitions)
        self.n_states: int = self.transitions.shape[1]
        self.n_actions: int = self.transitions.shape[0] // self.n_states
        self.discount = checks.number("discount", discount, 0, 1)
        self.terminal = _terminal_mask(terminal, self.n_states)
        self.start = _start_probabilities(start, self.terminal)
        self._normalise_transitions()
        self.features, self.feature_rows = self._feature_table(features, feature_rows)
        rows, self.n_features = self.features.shape
        self.feature_names = _names("feature", feature_names, self.n_features)
        self.action_names = _names("action", action_names, self.n_actions)
        self.shape = None if shape is None else tuple(checks.whole("shape", n) for n in shape)
        if self.shape and (len(self.shape) != 2 or np.prod(self.shape) != self.n_states):
            raise ValueError(f"shape {shape} does not lay out {self.n_states} states as a map")
        self.true_weights: Floats | None = None
        self.true_rewards: Floats | None = None
        if weights is not None:
            self.true_weights = checks.finite("weights", weights, (self.n_features,))
            self.true_rewards = self.features @ self.true_weights
        elif rewards is not None:
            self.true_rewards = checks.finite("rewards", rewards, (rows,))

    def __repr__(self) -> str:
        return (
            f"TabularMDP(states={self.n_states}, actions={self.n_actions}, "
            f"features={self.n_features}, discount={self.discount})"
        )

    def discounted(self, discount: float) -> "TabularMDP":
        """The same model, sharing its arrays, with another discount."""
        model = copy.copy(self)
        model.discount = checks.number("discount", discount, 0, 1)
        return model

    @cached_property
    def outcomes(self) -> Sparse:
        """(S*A, feature rows): the probability with which acting yields each row of features."""
        matrix = self.transitions
        if self._on_acting:
            return sparse.eye_array(matrix.shape[0], format="csr")
        shape = (matrix.shape[0], self.features.shape[0])
        return sparse.csr_array((matrix.data, self.feature_rows, matrix.indptr), shape=shape)

    @property
    def links(self) -> Sparse:
        """(S, S) the graph of the steps that can happen, by any action."""
        matrix = self.transitions
        per_state = matrix.indptr[:: self.n_actions]
        links = (matrix.data > 0) & np.repeat(~self.terminal, np.diff(per_state))
        graph = sparse.csr_array(
            (links, matrix.indices, per_state), (self.n_states,) * 2, copy=True
        )
        graph.eliminate_zeros()
        return graph

    @cached_property
    def reachable(self) -> Bools:
        """(S,) the states that an episode can be in."""
        from scipy.sparse import csgraph  # slow to import, and seldom needed

        distances = csgraph.dijkstra(self.links, indices=np.flatnonzero(self.start), min_only=True)
        return np.asarray(np.isfinite(distances))

    @cached_property
    def attainable(self) -> Bools:
        """(K,) the features that some episode can meet. That of a wall, say, is not one."""
        acting = np.repeat(self.reachable & ~self.terminal, self.n_actions)
        return np.asarray(abs(self.features).T @ (self.outcomes.T @ acting) > 0)

    def allows(self, states: Ints, actions: Ints, arrivals: Ints) -> Bools:
        """Which of these steps can happen."""
        return np.asarray(self.transitions[states * self.n_actions + actions, arrivals] > 0).ravel()

    def features_of(
        self, states: Ints, actions: Ints, arrivals: Ints, paid: Floats | None = None
    ) -> Sparse:
        """(N, K) of steps that can happen. What they `paid` tells two ways to one state apart."""
        matrix, pairs = self.transitions, states * self.n_actions + actions
        outcomes, waiting = matrix.indptr[pairs], np.arange(len(pairs))
        while len(waiting):
            tried = outcomes[waiting]
            if (tried == matrix.indptr[pairs[waiting] + 1]).any():
                raise ValueError("the env took a step that is not in its table")
            other = (matrix.indices[tried] != arrivals[waiting]) | (matrix.data[tried] == 0)
            if paid is not None:
                other |= self.row_rewards(None)[self.feature_rows[tried]] != paid[waiting]
            waiting = waiting[other]
            outcomes[waiting] += 1
        return self.features[self.feature_rows[outcomes]]

    def row_rewards(self, weights: Floats | None) -> Floats:
        """The reward of each row of features, under `weights` or else the true reward."""
        if weights is not None:
            return np.asarray(self.features @ checks.finite("weights", weights, (self.n_features,)))
        if self.true_rewards is None:
            raise ValueError(
                "this model has no reward of its own; give a reward, or TabularMDP(weights=...)"
            )
        return self.true_rewards

    def action_rewards(self, weights: Floats | None) -> Floats:
        """(S, A) the expected reward of each action."""
        return np.asarray(self.outcomes @ self.row_rewards(weights)).reshape(self.n_states, -1)

    def feature_totals(self, counts: Floats) -> Floats:
        """(K,) the expected sum of features if each action is taken `counts` (S, A) times."""
        outcomes, features = self._transposed
        return np.asarray(features @ (outcomes @ counts.ravel()))

    @cached_property
    def _transposed(self) -> tuple[Sparse, Sparse]:
        return self.outcomes.T, self.features.T  # views, but slow to make for a small model

    def state_rewards(self, weights: Floats | None) -> Floats:
        """(S,) for pictures: the reward on arriving, or else the mean over the state's actions."""
        rewards = self.row_rewards(weights)
        if len(rewards) == self.n_states:
            return rewards
        return np.asarray(self.action_rewards(weights).mean(axis=1))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON values and arrays, from which `from_saved` rebuilds the model."""
        plain = ("discount", "feature_names", "action_names", "shape")
        arrays = {"terminal": self.terminal, "start": self.start, "feature_rows": self.feature_rows}
        for name, truth in (("weights", self.true_weights), ("rewards", self.true_rewards)):
            if truth is not None:
                arrays[name] = truth
        for name in ("transitions", "features"):
            matrix = getattr(self, name)
            arrays[f"{name}.shape"] = np.array(matrix.shape, np.int64)
            arrays |= {f"{name}.{part}": getattr(matrix, part) for part in _CSR_PARTS}
        return {name: getattr(self, name) for name in plain}, arrays

    @classmethod
    def from_saved(cls, options: dict[str, Any], arrays: dict[str, Array]) -> "TabularMDP":
        matrices = (
            sparse.csr_array(
                tuple(arrays[f"{name}.{part}"] for part in _CSR_PARTS),
                shape=tuple(arrays[f"{name}.shape"]),
            )
            for name in ("transitions", "features")
        )
        vectors: dict[str, Any] = {name: array for name, array in arrays.items() if "." not in name}
        return cls(*matrices, **(vectors | options))

    def _normalise_transitions(self) -> None:
        matrix = self.transitions
        sums = matrix @ np.ones(self.n_states)
        unused = np.repeat(self.terminal, self.n_actions) & (sums == 0)
        for row in np.flatnonzero((np.abs(sums - 1) > SUM_TOLERANCE) & ~unused)[:1]:
            raise ValueError(
                f"the transition probabilities of state {row // self.n_actions}, "
                f"action {row % self.n_actions} sum to {sums[row]:.6g}, not 1"
            )
        inexact = (np.abs(sums - 1) > ROUNDING) & ~unused
        if inexact.any():
            matrix.data /= np.repeat(np.where(inexact, sums, 1), np.diff(matrix.indptr))

    def _feature_table(self, features: Any, rows: Any) -> tuple[Sparse, Ints]:
        states, actions = self.n_states, self.n_actions
        if not sparse.issparse(features):
            features = checks.finite("features", features)
        shape = features.shape
        self._on_acting = len(shape) == 3
        if rows is not None and len(shape) == 2:
            rows = np.array(rows, np.int32)
            if rows.shape != (self.transitions.nnz,) or rows.min() < 0 or rows.max() >= shape[0]:
                raise ValueError("feature_rows needs one row of features per stored transition")
        elif shape[:-1] == (states,):
            rows = self.transitions.indices
        elif shape[:-1] == (states, actions):
            features = features.reshape(states * actions, shape[-1])
            pairs = np.arange(states * actions, dtype=np.int32)
            rows = np.repeat(pairs, np.diff(self.transitions.indptr))
        if rows is None or shape[-1] == 0:
            raise ValueError(
                f"features has shape {shape}, but this model needs ({states}, K) for features on "
                f"arriving or ({states}, {actions}, K) for features on acting"
            )
        table = _csr("features", features)
        table.sum_duplicates()
        table.eliminate_zeros()
        return table, rows


_CSR_PARTS = ("data", "indices", "indptr")


def _csr(what: str, values: Any) -> Sparse:
    """A checked copy in the one form for which kernels are compiled."""
    entries = values.nnz if sparse.issparse(values) else np.count_nonzero(values)
    if max(entries, *values.shape) > MAX_OUTCOMES:
        raise ValueError(f"{what} has more than {MAX_OUTCOMES:,} rows or entries, the limit")
    matrix = sparse.csr_array(values, dtype=np.float64, copy=True)
    matrix.check_format(full_check=True)
    if not np.isfinite(matrix.data).all():
        raise ValueError(f"{what} holds NaN or infinity; all values must be finite")
    matrix.indices = matrix.indices.astype(np.int32, copy=False)
    matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
    return matrix


def _transition_matrix(transitions: Any) -> Sparse:
    if not sparse.issparse(transitions):
        transitions = checks.finite("transitions", transitions)
    shape = transitions.shape
    if len(shape) == 3 and shape[0] == shape[2] and all(shape):
        transitions = transitions.reshape(-1, shape[2])
    elif not (sparse.issparse(transitions) and all(shape) and shape[0] % shape[-1] == 0):
        raise ValueError(
            f"transitions has shape {shape}, but dense (S, A, S) or sparse (S*A, S) is needed"
        )
    matrix = _csr("transitions", transitions)
    for entry in np.flatnonzero(matrix.data < 0)[:1]:
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        state, action = divmod(row, matrix.shape[0] // matrix.shape[1])
        raise ValueError(f"state {state}, action {action} has a negative transition probability")
    return matrix


def _terminal_mask(terminal: Any, states: int) -> Bools:
    mask = np.zeros(states, bool) if terminal is None else np.asarray(terminal)
    if mask.shape != (states,) or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            f"terminal must be a mask of {states} booleans, one per state, "
            f"but it is {mask.dtype} of shape {mask.shape}"
        )
    return mask.astype(bool)


def _start_probabilities(start: Any, terminal: Bools) -> Floats:
    if start is None:
        start = np.full(len(terminal), 1 / len(terminal))
    chances = checks.finite("start", start, terminal.shape)
    if chances.min() < 0 or abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise ValueError(
            f"start must hold probabilities that sum to 1, but its least is {chances.min():.6g} "
            f"and its sum {chances.sum():.6g}"
        )
    chances[terminal] = 0
    total = chances.sum()
    if total == 0:
        raise ValueError("every start state is terminal, so no episode could take a step")
    # Leaving a sum that is 1 but for rounding alone lets a saved model reload bit for bit.
    return chances if abs(total - 1) < ROUNDING else chances / total


def _names(kind: str, names: Iterable[str] | None, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"{kind}{index}" for index in range(count))
    return checks.distinct_names(f"{kind}_names", names, count)
