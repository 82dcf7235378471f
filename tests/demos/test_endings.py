"""Where imported episodes end: flags, padding, missing final states and missing boundaries."""

import gymnasium
import numpy as np
import pytest

import irl

CORRIDOR = irl.make_world("puddle", map="S..G\n....")
UNCHECKED = irl.make_world(gymnasium.Wrapper(gymnasium.make("FrozenLake-v1")))  # has no table


@pytest.fixture
def walks(tmp_path):
    def call(source, world=UNCHECKED, **options):
        path = tmp_path / ("play.csv" if isinstance(source, str) else "play.npz")
        if isinstance(source, str):
            path.write_text(source.replace(" ", "\n"))
        else:
            np.savez(path, **source)
        recording = irl.import_recording(path, world, **options)
        return [(e.observations.tolist(), e.actions.tolist(), e.ending) for e in recording]

    return call


def test_a_flag_settles_the_final_state_where_only_one_ends_the_episode(walks):
    found = walks("state,action,done 14,2,1", "FrozenLake-v1", final_state=False)
    assert found == [([14, 15], [2], "terminated")]


@pytest.mark.parametrize(
    ("world", "ending", "told"),
    [("FrozenLake-v1", "truncated", "cut short"), (UNCHECKED, "terminated", "a step early")],
)
def test_an_ending_that_cannot_be_seen_is_counted(walks, caplog, world, ending, told):
    text = "state,action,done 2,1,0 6,1,1"  # there are holes on both sides of state 6
    with pytest.raises(ValueError, match="row 3 has an action"):
        walks(text, world)
    with caplog.at_level("INFO", "irl"):
        assert walks(text, world, final_state=False) == [([2, 6], [1], ending)]
    assert told in caplog.text


@pytest.mark.parametrize(
    ("padding", "flags"),
    [([0, 0], [0, 1, 0, 0]), ([3, 3], [0, 1, 1, 1]), ([0, 0], [0, 0, 1, 0, 0])],
)
def test_stacked_episodes_are_cut_at_their_flags(walks, padding, flags):
    arrays = {
        "observations": [[1, 2, 3, *padding], [4, 5, 6, 7, 8]],
        "actions": [[1, 1, 0, 0], [2, 2, 2, 2]],
        "terminals": [flags, np.zeros_like(flags)],
    }
    assert walks(arrays) == [
        ([1, 2, 3], [1, 1], "terminated"),
        ([4, 5, 6, 7, 8], [2, 2, 2, 2], "truncated"),
    ]


def test_padding_is_not_taken_for_a_final_state(walks):
    arrays = {"obs": [[1, 2, 0, 0]], "acts": [[1, 1, 0, 0]], "dones": [[0, 1, 0, 0]]}
    assert walks(arrays, CORRIDOR) == [([1, 2, 3], [1, 1], "terminated")]
    with pytest.raises(ValueError, match="the state that it led to is missing"):
        walks(arrays)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, float])
def test_flags_part_a_stream_with_one_more_observation_than_actions(walks, dtype):
    actions = np.array([1, 1, 1, 2], dtype)
    arrays = {"obs": [0, 1, 2, 0, 4], "acts": actions, "dones": [0, 0, 1, 0]}
    assert walks(arrays, CORRIDOR) == [
        ([0, 1, 2, 3], [1, 1, 1], "terminated"),
        ([0, 4], [2], "truncated"),
    ]


@pytest.mark.parametrize(
    "source",
    [
        {"obs": [1, 2, 3], "acts": [1, 1], "terminated": [True]},
        {"obs": [1, 2, 3], "acts": [1, 1], "terminated": [0, 1], "rewards": [0, 1], "step": [0, 1]},
        "episode,state,action,terminated 0,1,1,1 0,2,1,1 0,3,,1",
        "episode,state,action,terminated 0,1,1,0 0,2,1,1 0,3,0,1",
        "state,action,next_state,terminated 1,1,2,0 2,1,3,1",
    ],
)
def test_a_flag_may_stand_once_or_on_every_row(walks, source):
    assert walks(source) == [([1, 2, 3], [1, 1], "terminated")]


@pytest.mark.parametrize(
    ("text", "world", "message"),
    [
        ("state,action,next_state 1,1,2 7,1,8", UNCHECKED, "row 2, column next_state"),
        ("episode,obs,act,done 0,1,1,1 0,7,1,0 0,8,1,0 0,9,,0", UNCHECKED, "row 2 is flagged"),
        ("episode,obs,act 0,1,1 1,5,1 1,6, 0,7,1 0,8,", UNCHECKED, "row 5.* began in row 2"),
        ("state,action 0,1 1,1 2,1 3,0 0,2 4,1 5,1", CORRIDOR, "at row 5, but play goes on"),
    ],
)
def test_episodes_that_run_into_each_other_are_refused(walks, text, world, message):
    with pytest.raises(ValueError, match=message):
        walks(text, world)


@pytest.mark.parametrize("action", [0, -1])
@pytest.mark.parametrize("filler", [0, -1, 2])
def test_a_stack_without_final_states_takes_them_from_the_next_states(walks, action, filler):
    arrays = {"obs": [[1, 2, filler]], "acts": [[1, 1, action]], "dones": [[0, 1, 0]]}
    with pytest.raises(ValueError, match="the state that it led to is missing"):
        walks(arrays)
    assert walks(arrays | {"next_obs": [[2, 0, filler]]}) == [([1, 2, 0], [1, 1], "terminated")]


@pytest.mark.parametrize(
    "source",
    [
        {"obs": [[2, 1, 0, 0]], "acts": [[0, 0, 0]], "terminated": [[0, 1, 0]]},
        {"obs": [2, 1, 0], "acts": [0, 0], "terminated": [1, 1]},
        "episode,state,action,terminated 0,2,0,0 0,1,0,0 0,0,,1 0,,, 0,,,",
    ],
)
def test_a_final_state_may_look_like_padding(walks, source):
    assert walks(source) == [([2, 1, 0], [0, 0], "terminated")]


def test_a_single_episode_keeps_its_seed(tmp_path):
    [episode] = irl.record("CartPole-v1", "random", episodes=1)
    arrays = {"obs": episode.observations, "acts": episode.actions, "seed": [episode.seed]}
    np.savez(tmp_path / "play.npz", **arrays)
    assert (
        irl.import_recording(tmp_path / "play.npz", "CartPole-v1").episodes[0].seed == episode.seed
    )


def test_an_action_in_the_row_of_a_time_out_is_no_step(walks):
    short = irl.make_world("puddle", map="S..G", max_steps=2)
    assert walks("state,action 0,1 1,1 2,1", short) == [([0, 1, 2], [1, 1], "truncated")]


def test_late_actions_begin_each_episode_with_a_blank(walks):
    found = walks({"obs": [0, 1, 2, 0, 4], "acts": [-1, 1, 1, -1, 2]}, CORRIDOR, shift=1)
    assert found == [([0, 1, 2], [1, 1], "truncated"), ([0, 4], [2], "truncated")]


def test_an_ending_that_the_world_denies_is_refused_unless_it_is_a_time_out(walks):
    text = "episode,state,action,terminated 0,0,1,0 0,1,1,1 0,2,,0"
    assert walks(text, CORRIDOR) == [([0, 1, 2], [1, 1], "truncated")]
    with pytest.raises(ValueError, match="row 6 is flagged as terminated"):
        walks(text + " 1,0,2,1 1,4,,0", CORRIDOR)


def test_unflagged_zeros_are_not_taken_for_play(walks):
    world = irl.make_world(gymnasium.Wrapper(gymnasium.make("MountainCar-v0")))
    with pytest.raises(ValueError, match="rows of zeros"):
        walks({"obs": [[[-0.5, 0], [-0.5, 0], [0, 0], [0, 0]]], "acts": [[1, 0, 0]]}, world)


def test_a_reward_for_each_observation_is_refused(walks):
    with pytest.raises(ValueError, match="the reward array has shape"):
        walks({"obs": [[1, 2, 3]], "acts": [[1, 1]], "rewards": [[0, 0, 1]]})
