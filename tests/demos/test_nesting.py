"""Observations that are dicts and tuples, in every format."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple, flatten

import irl

ROOM = Dict({"key": Discrete(2), "cell": MultiDiscrete([10, 3])})
SPACES = {
    "room": ROOM,
    "deep": Tuple(
        [
            Dict({"a": MultiDiscrete([[2, 3], [4, 2]], start=[[1, -1], [0, 5]]), "b": ROOM}),
            Box(-1, 1, (2, 2)),
            Tuple([MultiBinary(2), Discrete(3, start=-1), Box(0, 9, (), np.int32)]),
        ]
    ),
    "text": Dict({"order": Text(3), "at": Discrete(3)}),
    "bare": MultiDiscrete([4, 3]),
    "offset": Discrete(4, start=1),
}


class Sampler(gymnasium.Env):
    action_space = Discrete(2)

    def __init__(self, space):
        self.observation_space = space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed or 0)
        self.seen = [self.observation_space.sample()]
        return self.seen[-1], {}

    def step(self, action):
        self.seen.append(self.observation_space.sample())
        return self.seen[-1], 0.0, len(self.seen) == 4, False, {}


def stacked(steps):
    if isinstance(steps[0], dict):
        return {key: stacked([step[key] for step in steps]) for key in steps[0]}
    if isinstance(steps[0], tuple):
        return tuple(map(stacked, zip(*steps, strict=True)))
    return list(steps) if isinstance(steps[0], str) else np.array(steps)


@pytest.mark.parametrize("to", ["csv", "npz", "npy", "minari", "imitation"])
@pytest.mark.parametrize("name", SPACES)
def test_a_round_trip(name, to, tmp_path):
    if len(to) > 3:
        pytest.importorskip(to)
    env = Sampler(SPACES[name])
    [played] = recording = irl.record(env, "random", episodes=1)
    irl.export(recording, tmp_path / f"play.{to}", to=to, world=env)
    [back] = irl.import_recording(tmp_path / f"play.{to}", env)
    assert (back.observations.tolist(), back.seed) == (played.observations.tolist(), played.seed)


@pytest.mark.parametrize("name", SPACES)
def test_minari_s_own_nesting(name, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = Sampler(SPACES[name])
    [played] = irl.record(env, "random", episodes=1)
    flags = [False, False, True], [False] * 3
    buffer = minari.data_collector.EpisodeBuffer(
        0, None, None, stacked(env.seen), played.actions, played.rewards, *flags
    )
    with warnings.catch_warnings(action="ignore"):  # it asks for an author
        minari.create_dataset_from_buffers(
            "a-v0", [buffer], observation_space=SPACES[name], action_space=env.action_space
        )
    [back] = irl.import_recording(tmp_path / "a-v0", env, check=False)
    assert back.observations.tolist() == played.observations.tolist()


CELLS, KEYS = [[7, 0], [1, 2]], [1, 0]
EXPECTED = [flatten(ROOM, {"cell": np.array(CELLS[n]), "key": KEYS[n]}).tolist() for n in (0, 1)]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x,y,has,action 7,0,1,1 1,2,0,", ()),
        ("key,x,y,action 1,7,0,1 0,1,2,", ()),
        ("has,cell_x,cell_y,action 1,7,0,1 0,1,2,", ()),
        ("obs.key,obs.cell[1],obs.cell[0],mood,action 1,0,7,5,1 0,2,1,5,", ()),
        ("c,b,a,action 1,0,7,1 0,2,1,", ("a", "b", "c")),
        ("state0,state1,state2,action" + ",note" * 20 + " 7,0,1,1 1,2,0,", ()),
    ],
)
def test_a_csv_has_one_number_for_each_choice(text, columns, tmp_path):
    (tmp_path / "a.csv").write_text(text.replace(" ", "\n"))
    [episode] = irl.import_recording(
        tmp_path / "a.csv", Sampler(ROOM), columns=columns, check=False
    )
    assert episode.observations.tolist() == EXPECTED


@pytest.mark.parametrize(
    "arrays",
    [
        {"obs": np.c_[CELLS, KEYS], "acts": [1]},
        {"key": KEYS, "cell": CELLS, "acts": [1]},
        {"observations/key": KEYS, "observations/cell": CELLS, "acts": [1]},
        {"key": KEYS[:1], "cell": CELLS[:1], "next_key": [0], "next_cell": [[1, 2]], "acts": [1]},
    ],
)
def test_an_npz_may_have_an_array_for_each_part(arrays, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    [episode] = irl.import_recording(tmp_path / "a.npz", Sampler(ROOM), check=False)
    assert episode.observations.tolist() == EXPECTED


def test_a_choice_out_of_range_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,key,action\n7,0,1,1\n1,3,0,\n")
    with pytest.raises(ValueError, match="row 3, column y: 3 is not in MultiDiscrete"):
        irl.import_recording(tmp_path / "a.csv", Sampler(ROOM))
