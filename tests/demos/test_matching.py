import numpy as np
import pytest

import irl

STATES, ACTIONS = [20, 15, 16, 17, 22, 23, 24], [0, 1, 1, 2, 1, 1]  # across the classic map
from_arrays = irl.Recording.from_arrays


def test_a_changed_map_is_named_but_other_features_are_welcome():
    recording = irl.record("puddle", "optimal", episodes=1)
    with pytest.raises(ValueError, match="the map differs"):
        irl.fit(recording, irl.make_world("puddle", map="#...#\n...~.\n.~...\n...~.\nS~..G"))
    assert len(irl.fit(recording, irl.make_world("puddle", features="cell")).reward.names) == 25


def test_reordered_features_are_named():
    def model(names):
        return irl.TabularMDP(np.ones((2, 2, 2)) / 2, np.eye(2), feature_names=names)

    with pytest.raises(ValueError, match="order of the features has changed"):
        irl.fit(irl.record(model("ab"), "random", episodes=1), model("ba"))


@pytest.mark.parametrize(("shift", "actions"), [(1, [3, *ACTIONS[:-1]]), (-1, [*ACTIONS[1:], 3])])
def test_shifted_actions_are_found_and_the_option_mends_them(shift, actions):
    with pytest.raises(ValueError, match=f"off by one row: pass shift={shift} "):
        irl.fit(from_arrays([STATES], [actions]), "puddle")
    mended = from_arrays([STATES], [actions], shift=shift)
    assert mended.episodes[0].actions.tolist() == (ACTIONS[:-1] if shift == 1 else ACTIONS[1:])
    assert irl.fit(mended, "puddle").converged


def test_a_missing_final_state_is_named_and_the_option_mends_it():
    with pytest.raises(ValueError, match=r"episode 0: .* pass final_state=False"):
        from_arrays([STATES[:-1]], [ACTIONS])
    [episode] = from_arrays([STATES[:-1]], [ACTIONS], final_state=False)
    assert (episode.actions.tolist(), episode.ending) == (ACTIONS[:-1], "truncated")
    with pytest.raises(ValueError, match="the step that ends it lacks"):
        from_arrays([STATES[:-1]], [ACTIONS], terminated=[True], final_state=False)


def test_whole_floats_count_as_numbers_of_states_and_actions():
    floats = from_arrays([np.array(STATES, float)], [np.array(ACTIONS, float)])
    exact = from_arrays([STATES], [ACTIONS])
    assert irl.fit(floats, "puddle").reward.as_dict() == irl.fit(exact, "puddle").reward.as_dict()


@pytest.mark.parametrize(
    ("states", "actions", "message"),
    [
        ([20, 25], [0], "episode 1, step 0 has state 25"),
        ([20, 15.5], [0], "has state 15.5"),
        ([20, 15], [4], "has action 4"),
        (
            [20, 15, 3],
            [0, 0],
            "step 1 cannot happen in this world: up never leads from state 15 to 3",
        ),
        ([23, 24, 24], [1, 1], "step 1 acts in state 24, where this world has already ended"),
        ([[4, 0], [3, 0]], [0], "one state number per step"),
        ([20, np.nan], [0], "NaN"),
        ([20], [], "at least one step"),
    ],
)
def test_impossible_episodes_are_named(states, actions, message):
    with pytest.raises(ValueError, match=message):
        irl.fit(from_arrays([STATES, states], [ACTIONS, actions]), "puddle")
