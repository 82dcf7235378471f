import csv
import dataclasses
import json
import logging
import sys
import warnings
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import irl
from irl.counting import demonstrated
from irl_envs import archives

SHARED = Path(__file__).parents[3] / "shared" / "data"
CORRIDOR = irl.make_world("puddle", map="S..G\n....")
CLEAN = "episode,state,action\n0,0,right\n0,1,right\n0,2,right\n0,3,\n1,0,down\n1,4,\n"
WALKS = [([0, 1, 2, 3], [1, 1, 1], "terminated"), ([0, 4], [2], "truncated")]


def walks(recording):
    return [(e.observations.tolist(), e.actions.tolist(), e.ending) for e in recording]


def everything(recording):
    def whole(array):
        return None if array is None else (array.dtype, array.shape, array.tobytes())

    return [
        (*map(whole, (e.observations, e.actions, e.rewards)), e.ending, e.seed, e.player)
        for e in recording
    ]


@pytest.fixture
def read(tmp_path):
    def call(text, world=CORRIDOR, encoding="utf-8", **options):
        (tmp_path / "play.csv").write_bytes(text.encode(encoding))
        return irl.import_recording(tmp_path / "play.csv", world, **options)

    return call


def table(change, delimiter=","):
    rows = [change(number, line.split(",")) for number, line in enumerate(CLEAN.splitlines())]
    return "\n".join(map(delimiter.join, rows))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").upper(),
        CLEAN.replace(",", "\t").title(),
        CLEAN.replace(",", " , "),
        "sep=;\nMy action log;;\n;;\n" + CLEAN.replace(",", ";").replace("\n", "\n;;\n\n"),
        "Action, state and more\n\n" + CLEAN,
        CLEAN.replace(",\n", "\n"),
        CLEAN.replace(",\n", ",NA\n"),
        CLEAN.replace("0,0,", "\uff10,\uff10,"),
        CLEAN.replace("1,0,down", "episode,state,action\n1,0,down"),
        table(lambda _, cells: cells[::-1]),
        table(lambda n, cells: [*cells, "mood" if n == 0 else '"fine, really"']),
        table(lambda n, cells: [*cells[:1], cells[1] + ".0" * bool(n), cells[2]]),
        table(lambda n, cells: [cell + ",0" * cell.isdigit() for cell in cells], ";"),
        table(lambda _, cells: [f'"{cell}"' for cell in cells]),
        table(lambda n, cells: [cells[0] * (n in (0, 1, 5)), *cells[1:]]),
        table(lambda _, cells: cells[1:]),
        CLEAN.replace("right", "1").replace("down", "2.0"),
        CLEAN.replace("0,3,\n", "").replace("1,4,\n", ""),
        "step,episode,state,action\n1,a,1,1\n0,b,0,2\n0,a,0,1\n3,a,3,\n2,a,2,1\n1,b,4,\n",
        "state,action,next_state,done\n0,1,1,False\n1,1,2,False\n2,1,3,True\n0,2,4,True\n",
    ],
)
def test_a_csv_as_people_save_it_reads_as_the_clean_one(read, text):
    assert walks(read(text)) == WALKS


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Søren “€”"), ("utf-16", "李雷"), ("utf-8", "Иван"), ("utf-8", "€5")],
)
def test_a_csv_in_each_of_excel_s_encodings(read, encoding, name):
    text = f"{name}\n" + table(lambda n, cells: [*cells, name if n else "player"], "\t")
    recording = read(text, encoding=encoding)
    assert walks(recording) == WALKS
    assert {episode.player for episode in recording} == {name}


def test_another_encoding_is_named(read):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read("走行、\n" + CLEAN, encoding="shift-jis")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0,1,right", "0,1,rihgt", r"row 3, column action: 'rihgt' is not a number, or one of up"),
        ("0,1,right", "0,1,4", r"row 3, column action: 4 is not one of 0 to 3"),
        ("0,1,right", "0,1,", r"row 3, column action: there is none"),
        ("0,1,right", "0,1.5,right", r"row 3, column state: 1.5 is not in Discrete\(8\)"),
        ("0,1,right", "0,,right", r"row 3, column state: a number is needed"),
        ("0,1,right", "0,inf,right", r"row 3, column state"),
        ("0,1,right", '0,"1,000",right', r"row 3, column state: 1,000 could be"),
        ("0,1,right", "0,1,0,right", r"row 3 has 4 cells, but the header has 3"),
        ("0,1,right", "0,1,left", r"row 3 cannot happen.*left never leads from state 1 to 2"),
        ("0,1,right", "#N/A,1,right", r"row 3, column episode: '#N/A' is not an episode's"),
        ("0,0,right", ",0,right", r"row 2, column episode: '' is not"),
        ("episode,state,action", "0,0,up", r"no row names the columns"),
        ("episode,", "action,", r"two columns hold the action"),
    ],
)
def test_a_mistake_is_named_by_row_and_column(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN.replace(old, new))


def test_no_reward_column_leaves_the_return_unknown(read):
    assert [episode.true_return for episode in read(CLEAN)] == [None, None]
    paid = "state;action;reward\n0;1;-0,5\n1;1;1,250\n2;;\n"
    assert read(paid).episodes[0].true_return == 0.75


def test_a_missing_final_state_is_named_where_chance_decides_it(read):
    slippery = irl.make_world("puddle", map="S..G\n....", slip=0.2)
    text = "episode,state,action\n0,0,right\n0,1,right\n"
    with pytest.raises(ValueError, match=r"row 3 has an action.*--no-final-state"):
        read(text, slippery)
    assert walks(read(text, slippery, final_state=False)) == [([0, 1], [1], "truncated")]


@pytest.mark.parametrize("shift", [1, -1])
@pytest.mark.parametrize("world", ["puddle", "MountainCar-v0", "CartPole-v1", "Acrobot-v1"])
def test_shifted_actions_are_found_by_replay(world, shift, tmp_path):
    if world == "Acrobot-v1" and gymnasium.__version__ < "1":
        pytest.skip("this Gymnasium's Acrobot does not run on NumPy 2")
    [played] = irl.record(world, "random", episodes=1, seed=1)
    states, actions = played.observations[:8].reshape(8, -1), played.actions[:8]
    np.save(tmp_path / "rows.npy", np.c_[states, np.roll(actions, shift)])
    with pytest.raises(ValueError, match=f"off by one row: with --shift {shift} "):
        irl.import_recording(tmp_path / "rows.npy", world)
    [mended] = irl.import_recording(tmp_path / "rows.npy", world, shift=shift)
    first = int(shift == -1)
    assert mended.actions.tolist() == actions[first:7].tolist()
    assert mended.observations.tolist() == played.observations[first:8].tolist()


def test_columns_are_found_by_name_and_unknown_ones_are_checked(read, caplog):
    rows = "0,-0.5,2\n0.00082316,-0.49917684,\n"
    expected = walks(read("velocity,Position (m),action\n" + rows, "MountainCar-v0"))
    assert expected[0][0][0] == [-0.5, 0]
    assert walks(read("v,x,action\n" + rows, "MountainCar-v0", columns=["x", "v"])) == expected
    with (
        pytest.raises(ValueError, match=r"row 2, column x: -0.5 is not in Box"),
        caplog.at_level(logging.INFO),
    ):
        read("v,x,action\n" + rows, "MountainCar-v0")
    assert "read from: v, x" in caplog.text


def test_a_car_without_seeds_has_the_same_features(tmp_path):
    seeded = irl.load("car-red").subset([0, 1])
    bare = dataclasses.replace(
        seeded, episodes=tuple(dataclasses.replace(e, seed=None) for e in seeded)
    )
    irl.export(bare, tmp_path / "car.csv", to="csv")
    world = irl.make_world(seeded.world)
    imported = irl.import_recording(tmp_path / "car.csv", world)
    counts = [demonstrated(r, world, np.ones(2), 0.98).expert for r in (seeded, imported)]
    assert counts[1].mean == pytest.approx(counts[0].mean)


def mixed_play(world):
    """With all three endings, an episode that has no seed or rewards, and a hostile name."""
    first, second, third = irl.record(world, "random", episodes=3)

    def cut(episode, **changes):
        parts = episode.observations[:2], episode.actions[:1]
        return irl.Episode(
            *parts, **({"rewards": episode.rewards[:1], "seed": episode.seed} | changes)
        )

    episodes = (
        first,
        cut(second, ending="quit", player='=HYPERLINK("x"), é'),
        cut(third, ending="truncated", rewards=None, seed=None),
    )
    return irl.Recording(episodes, world.spec, world.feature_names)


WORLDS = {
    "puddle": {"slip": 0.1},
    "car": {"max_steps": 20},
    "bomberman": {"observation": "planes", "size": 7},
    "CartPole-v1": {},
}


@pytest.mark.parametrize("to", ["csv", "npz", "npy", "minari", "imitation"])
@pytest.mark.parametrize("name", WORLDS)
def test_a_round_trip_loses_nothing(name, to, tmp_path):
    folder = to in ("minari", "imitation")
    if folder:
        pytest.importorskip(to)
    world = irl.make_world(name, **WORLDS[name])
    recording, path = mixed_play(world), tmp_path / ("play-v0" if folder else f"play.{to}")
    irl.export(recording, path, to=to)
    back = irl.import_recording(path, None if folder else world)
    assert everything(back) == everything(recording)
    assert back.world.difference(recording.world) is None
    with pytest.raises(FileExistsError, match="force"):
        irl.export(recording, path, to=to)
    irl.export(recording.subset([0]), path, to=to, force=True)
    assert len(irl.import_recording(path, world)) == 1


@pytest.mark.parametrize("to", ["npz", "npy", "minari", "imitation"])
def test_unusual_dtypes_survive(to, tmp_path):
    if len(to) > 3:
        pytest.importorskip(to)
    episode = irl.Episode(np.uint8([0, 1]), np.uint8([1]), "quit", np.float32([0.1]))
    recording = irl.Recording((episode,), CORRIDOR.spec)
    irl.export(recording, tmp_path / f"play.{to}", to=to)
    back = irl.import_recording(tmp_path / f"play.{to}", CORRIDOR)
    assert everything(back) == everything(recording)


def test_exported_text_stays_text(tmp_path):
    mdp = irl.TabularMDP(np.ones((1, 2, 1)), [[1]], action_names=["=1+1", "@home"])
    episode = irl.Episode(np.zeros(3, int), np.arange(2), "quit", player="-2+3")
    irl.export(irl.Recording((episode,)), tmp_path / "a.csv", to="csv", world=mdp)
    cells = [
        cell for row in csv.reader((tmp_path / "a.csv").read_text().splitlines()) for cell in row
    ]
    assert {"'=1+1", "'@home", "'-2+3"} <= set(cells)
    assert everything(irl.import_recording(tmp_path / "a.csv", mdp)) == everything([episode])


@pytest.mark.parametrize(
    "arrays",
    [
        {"obs": [[0, 1, 2], [0, 4, 5]], "acts": [[1, 1], [2, 1]]},
        {"observations": [0, 1, 0, 4], "actions": [1, 1, 2, 1], "timeouts": [0, 1, 0, 1]},
        {
            "obs": [[0], [1], [0], [4]],
            "actions": [[1], [1], [2], [1]],
            "episode_starts": [1, 0] * 2,
        },
    ],
)
def test_common_layouts_of_arrays(arrays, tmp_path):
    np.savez(tmp_path / "play.npz", **arrays)
    expected = [([0, 1, 2], [1, 1], "truncated"), ([0, 4, 5], [2, 1], "truncated")]
    assert walks(irl.import_recording(tmp_path / "play.npz", CORRIDOR)) == expected


def test_pickles_and_bombs_are_refused(tmp_path, monkeypatch):
    np.savez(tmp_path / "a.npz", obs=np.array([{}, {}]), acts=[1])
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    (tmp_path / "a.pkl").touch()
    for name in ("a.npz", "a.npy", "a.pkl"):
        with pytest.raises(ValueError, match="pickle"):
            irl.import_recording(tmp_path / name, CORRIDOR)
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "b.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("obs.npy", bytes(2000))
    with pytest.raises(ValueError, match="2,000 bytes, and the limit"):
        irl.import_recording(tmp_path / "b.npz", CORRIDOR)


def test_an_export_never_replaces_a_folder_of_something_else(tmp_path):
    pytest.importorskip("minari")
    recording = irl.load("puddle-optimal")
    recording.save(tmp_path / "rec")
    with pytest.raises(FileExistsError, match="something else"):
        irl.export(recording, tmp_path / "rec", to="minari", force=True)
    irl.export(recording, tmp_path / "set-v0", to="minari")
    (tmp_path / "set-v0" / "notes.txt").write_text("mine")
    irl.export(recording, tmp_path / "set-v0", to="minari", force=True)
    assert (tmp_path / "set-v0" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1"])
def test_minari_and_irlkit_read_each_other(name, tmp_path, monkeypatch, cli):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    recording = irl.record(name, "random", episodes=3)
    irl.export(recording, tmp_path / "ours-v0", to="minari")
    ours = minari.load_dataset("ours-v0")
    assert (ours.total_episodes, ours.total_steps) == (3, recording.steps)
    assert ours[1].observations.tolist() == recording.episodes[1].observations.tolist()
    again = ours.recover_environment().reset(seed=recording.episodes[0].seed)[0]
    assert again.tolist() == recording.episodes[0].observations[0].tolist()

    buffers, env = irl.to_minari(recording), gymnasium.make(name)
    if name == "Blackjack-v1":  # its own observations are tuples
        for index, buffer in enumerate(buffers):
            steps = [
                gymnasium.spaces.unflatten(env.observation_space, o) for o in buffer.observations
            ]
            buffers[index] = dataclasses.replace(buffer, observations=tuple(np.transpose(steps)))
    with warnings.catch_warnings(action="ignore"):  # it asks for an author
        theirs = minari.create_dataset_from_buffers("theirs-v0", buffers, env)
    for source in (tmp_path / "theirs-v0", theirs):
        assert walks(irl.import_recording(source)) == walks(recording)
    assert walks(irl.import_recording(buffers, env)) == walks(recording)
    assert cli("import", "theirs-v0", "-o", "rec")["steps"] == recording.steps


def test_a_minari_dataset_does_not_get_to_run_code(tmp_path):
    pytest.importorskip("minari")
    irl.export(irl.record("CartPole-v1", "random", episodes=1), tmp_path / "a-v0", to="minari")
    (tmp_path / "a-v0" / "irlkit.safetensors").unlink()
    file = tmp_path / "a-v0" / "data" / "metadata.json"
    metadata = json.loads(file.read_text())
    spec = json.loads(metadata["env_spec"]) | {"id": "this:Zen-v0", "entry_point": "this:s"}
    del metadata["action_space"]
    file.write_text(json.dumps(metadata | {"env_spec": json.dumps(spec)}))
    with pytest.raises(ValueError, match="not registered"):
        irl.import_recording(tmp_path / "a-v0")
    with pytest.raises(ValueError, match="would run the code"):
        irl.import_recording(tmp_path / "a-v0", "CartPole-v1")


def test_imitation_and_irlkit_read_each_other(tmp_path):
    pytest.importorskip("imitation")
    from imitation.data import rollout, serialize
    from stable_baselines3.common.env_util import make_vec_env

    recording = mixed_play(irl.make_world("CartPole-v1"))
    irl.export(recording, tmp_path / "ours", to="imitation")
    for source in (serialize.load(tmp_path / "ours"), irl.to_trajectories(recording)):
        assert [one.terminal for one in source] == [True, False, True]
        assert everything(irl.import_recording(source, "CartPole-v1")) == everything(recording)

    copies = make_vec_env("CartPole-v1", seed=0, env_kwargs={"max_episode_steps": 20})
    copies.action_space.seed(0)
    theirs = rollout.generate_trajectories(
        None, copies, rollout.make_min_episodes(12), np.random.default_rng(0)
    )
    serialize.save(tmp_path / "theirs", theirs)
    expected = [
        (
            one.obs.tolist(),
            one.acts.tolist(),
            "truncated" if one.infos[-1]["TimeLimit.truncated"] else "terminated",
        )
        for one in theirs
    ]
    assert {ending for *_, ending in expected} == {"terminated", "truncated"}
    for source in (theirs, tmp_path / "theirs"):
        assert walks(irl.import_recording(source, "CartPole-v1")) == expected


def test_a_missing_extra_gets_the_install_command(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "minari", None)
    error = cli("export", "puddle-optimal", "--to", "minari", "-o", "a-v0", fails=True)
    assert 'pip install ".[minari]"' in error


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
def test_the_shared_pair_is_one_recording(cli):
    for name in ("clean", "spreadsheet"):
        summary = cli("import", SHARED / "csv" / f"{name}.csv", "--world", "puddle", "-o", name)
        assert (summary["episodes"], summary["steps"]) == (2, 14)
    assert everything(irl.load("clean")) == everything(irl.load("spreadsheet"))


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
def test_an_agent_learns_mountain_car_from_people(cli):
    file = SHARED / "mountaincar" / "maxent_expert_demo.npy"
    arguments = "import", file, "--world", "MountainCar-v0", "-o", "rec"
    assert "--shift 1" in cli(*arguments, fails=True)
    assert cli(*arguments, "--shift", 1)["endings"] == {"terminated": 20}
    assert {104, 121} <= {len(episode) for episode in irl.load("rec")}
    cli("fit", "rec", "-o", "fit")
    played = cli("train", "fit", "-o", "agent")["evaluation"]
    assert played["terminated"] >= 95
    assert played["steps"] <= 130


def test_a_tuple_is_read_as_the_env_gives_it(read):
    [episode] = read("sum,dealer,ace,action\n14,10,0,1\n20,10,0,\n", "Blackjack-v1")
    assert episode.observations.nonzero()[1].tolist() == [14, 42, 43, 20, 42, 43]
    with pytest.raises(ValueError, match="row 2, column dealer: 12 is not in"):
        read("sum,dealer,ace,action\n14,12,0,1\n20,10,0,\n", "Blackjack-v1")
