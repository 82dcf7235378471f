"""No stored file tells where it was made."""

import shutil
from pathlib import Path

import pytest

import irl
from irl.loading import locate
from irl_envs.paths import portable, same_but_for_folders
from irl_envs.spec import WorldSpec


def assert_no_paths(folder):
    for file in folder.rglob("*"):
        assert file.is_dir() or folder.name.encode() not in file.read_bytes(), file


def test_features_maps_and_tracks(cli, tmp_path):
    Path("mine.py").write_text("def goal(state, action, arrival): return {'goal': arrival == 15}")
    named = "--set", f"features={tmp_path}/mine.py:goal"
    cli("record", "FrozenLake-v1", *named, "--by", "optimal", "-o", "play")
    cli("fit", "play", *named, "-o", "fit")
    cli("train", "fit", *named, "--with", "steps=500", "-o", "agent")
    assert cli("info", "agent")["features"] == "./mine.py:goal"
    for world, name, text in (("puddle", "map", "S.G"), ("car", "track", "YYY\nYSY\nYYY")):
        Path("layout.txt").write_text(text)
        option = f"{name}={tmp_path}/layout.txt"
        cli("record", world, "--set", option, "--by", "random", "--episodes", 1, "-o", world + "s")
    assert_no_paths(tmp_path)


def test_opponents_are_found_again_or_asked_for(cli, tmp_path, monkeypatch):
    for folder in ("project", "elsewhere"):
        Path(folder).mkdir()
    monkeypatch.chdir("project")
    agent = tmp_path / "project/random"
    shutil.copy(locate("bomberman-apprentice"), "random")  # not the script of that name
    world = irl.make_world("bomberman", opponents=[agent], max_steps=5)
    recording = irl.record(world, "random", episodes=1, path="play")
    assert_no_paths(tmp_path)
    assert irl.load("play").world.options["opponents"] == ["./random"]
    monkeypatch.chdir("play")
    cli("watch", ".", "-o", "../here.gif")

    monkeypatch.chdir(tmp_path / "elsewhere")
    assert irl.make_world(recording.world).setting.endswith("1 random")  # this process remembers
    assert "--set opponents=" in cli("watch", "../project/play", "-o", "there.gif", fails=True)
    cli("watch", "../project/play", "--set", "opponents=../project/random", "-o", "there.gif")

    absolute = world.spec.options | {"opponents": [str(agent)]}  # as once stored
    earlier = irl.Recording(recording.episodes, WorldSpec(world.spec.id, absolute))
    assert irl.watch(earlier, "earlier.gif") == 6


def test_a_path_never_spells_out_the_home_folder(tmp_path, monkeypatch):
    for folder in ("home/ada/work", "home/ada/agents", "opt"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home/ada")
    agent = str(tmp_path / "home/ada/agents/one")
    monkeypatch.chdir(tmp_path / "home/ada/work")
    assert portable({"a": [agent, "/\\/", 3]}) == {"a": ["../agents/one", "/\\/", 3]}
    monkeypatch.chdir(tmp_path / "opt")
    assert portable(agent) == "./one"


@pytest.mark.parametrize(
    ("other", "same"), [("../a/one", True), ("./one", True), ("./b/one", False), ("one", False)]
)
def test_paths_match_by_their_ends(other, same):
    assert same_but_for_folders(["./a/one"], [other]) == same
