import numpy as np
import pytest
from scipy import sparse

import irl

CHAIN = np.array([[[0, 1, 0], [1, 0, 0]], [[0, 0, 1], [0.5, 0.5, 0]], [[0, 0, 1], [0, 0, 1]]])
ENDS = [False, False, True]


def test_dense_and_sparse_forms_agree():
    weights = np.array([1.0, 2, 4])
    dense = irl.TabularMDP(CHAIN, np.eye(3))
    compact = irl.TabularMDP(sparse.coo_matrix(CHAIN.reshape(6, 3)), sparse.identity(3))
    acting = irl.TabularMDP(CHAIN, CHAIN)  # the expected arrival, counted on acting
    for model in (dense, compact, acting):
        assert model.action_rewards(weights).tolist() == [[2, 1], [4, 1.5], [4, 4]]


def test_the_callers_arrays_are_neither_changed_nor_kept():
    transitions = sparse.csr_array(CHAIN.reshape(6, 3) * (1 + 1e-6))
    before = transitions.data.copy()
    model = irl.TabularMDP(transitions, np.eye(3))
    assert (transitions.data == before).all()
    transitions.data[:] = 0
    assert model.transitions.sum(axis=1) == pytest.approx(1, abs=1e-14)


def test_a_bad_row_is_refused_by_state_and_action():
    transitions = CHAIN.copy()
    transitions[1, 1, 0] = 0.575
    with pytest.raises(ValueError, match=r"state 1, action 1 sum to 1\.075"):
        irl.TabularMDP(transitions, np.eye(3))


def test_terminal_states_need_no_transitions_and_are_no_starts():
    transitions = CHAIN.copy()
    transitions[2] = 0
    assert irl.TabularMDP(transitions, np.eye(3), terminal=ENDS).start.tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transitions": CHAIN.transpose(1, 0, 2)}, r"shape \(2, 3, 3\)"),
        (
            {"transitions": np.where(CHAIN == 0.5, [1.5, -0.5, 0], CHAIN)},
            "state 1, action 1 has a neg",
        ),
        ({"features": np.eye(4)}, r"shape \(4, 4\), but this model needs \(3, K\)"),
        ({"features": [[1], [np.nan], [0]]}, r"features\[1, 0\] is nan"),
        ({"features": sparse.csr_array([[1], [np.inf], [0]])}, "NaN or infinity"),
        ({"terminal": [2]}, "mask of 3 booleans"),
        ({"start": [0.5, 0.2, 0]}, "its sum 0.7"),
        ({"start": [0, 0, 1], "terminal": ENDS}, "every start state is terminal"),
        ({"discount": 1.1}, "discount must be from 0 to 1"),
        ({"weights": [1, 2]}, r"shape \(2,\), but shape \(3,\)"),
        ({"feature_names": ["a", "a", "b"]}, "3 different names"),
    ],
)
def test_bad_models_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        irl.TabularMDP(**{"transitions": CHAIN, "features": np.eye(3)} | changes)


@pytest.mark.parametrize("seed", range(5))
def test_a_model_rebuilds_from_its_spec_unchanged(seed):
    rng = np.random.default_rng(seed)
    model = irl.TabularMDP(
        rng.dirichlet(np.ones(7), (7, 3)).astype(np.float32),
        rng.normal(size=(7, 3, 2)),
        terminal=np.arange(7) == seed,
        start=rng.dirichlet(np.ones(7)),
        weights=[1, -1],
    )
    spec = irl.make_world(model).spec
    assert irl.make_world(spec).spec.difference(spec) is None
