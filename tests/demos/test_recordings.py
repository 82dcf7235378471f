import errno
import os
import shutil
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest

import irl
from irl_demos import store
from irl_demos.replay import replay


def contents(recording):
    return [
        (e.observations.tolist(), e.actions.tolist(), e.true_return, e.ending, e.seed, e.player)
        for e in recording
    ]


@pytest.fixture
def folder(tmp_path):
    irl.record("puddle", "boltzmann", episodes=3, path=tmp_path / "rec")
    return tmp_path / "rec"


def test_a_recording_opens_as_it_was_played_and_replays_from_its_seeds(tmp_path):
    env = gymnasium.make("irl_envs:Puddle-v0", map="S..S\n.~.G", slip=0.4)
    played = irl.record(env, "random", episodes=5, seed=3, path=tmp_path / "rec")
    opened = irl.load(tmp_path / "rec")
    assert contents(opened) == contents(played)
    assert {episode.player for episode in opened} == {"script:random"}
    rebuilt = gymnasium.make(opened.world.id, **opened.world.options)
    for episode in opened:
        states = [rebuilt.reset(seed=episode.seed)[0]]
        states += [rebuilt.step(action)[0] for action in episode.actions]
        assert states == episode.observations.tolist()


def test_uneven_episodes_keep_their_endings_and_dtypes(tmp_path):
    episodes = tuple(
        irl.Episode(np.ones((steps + 1, 2), np.float32), np.zeros(steps, np.uint8), ending)
        for steps, ending in [(1, "terminated"), (7, "truncated"), (200, "quit")]
    )
    irl.Recording(episodes).save(tmp_path / "rec")
    opened = irl.load(tmp_path / "rec")
    assert [(len(e), e.ending) for e in opened] == [
        (1, "terminated"),
        (7, "truncated"),
        (200, "quit"),
    ]
    assert {(e.observations.dtype.name, e.actions.dtype.name) for e in opened} == {
        ("float32", "uint8")
    }


def test_adding_in_two_goes_equals_recording_in_one(folder):
    irl.record("puddle", "boltzmann", episodes=2, path=folder)
    assert contents(irl.load(folder)) == contents(irl.record("puddle", "boltzmann", episodes=5))


def test_another_world_is_not_mixed_in_and_force_spares_other_files(folder):
    slippery = irl.make_world("puddle", slip=0.1)
    with pytest.raises(ValueError, match=r"slip was 0\.0 and is now 0\.1"):
        irl.record(slippery, "random", path=folder)
    assert len(irl.load(folder)) == 3
    (folder / "notes.txt").write_text("mine")
    irl.record(slippery, "random", episodes=1, path=folder, force=True)
    assert len(irl.load(folder)) == 1
    assert (folder / "notes.txt").read_text() == "mine"


def test_saving_does_not_overwrite(folder):
    with pytest.raises(FileExistsError, match="force"):
        irl.record("puddle", "random", episodes=1).save(folder)
    assert len(irl.load(folder)) == 3


def test_each_episode_is_on_disk_before_the_next_begins(tmp_path):
    plan, on_disk = irl.solve("puddle"), []

    def policy(states):
        if states[0] == 20:
            on_disk.append(len(irl.load(tmp_path / "rec")))
        return plan.act(states)

    irl.record("puddle", policy, episodes=3, path=tmp_path / "rec")
    assert on_disk == [0, 1, 2]


def test_a_killed_recorder_leaves_every_finished_episode(tmp_path):
    script = "import irl; irl.record('puddle', 'random', episodes=10**6, path='rec', on_kept=print)"
    command = [sys.executable, "-u", "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        time.sleep(0.1)
        recorder.kill()
        finished = 1 + recorder.stdout.read().count(b"\n")
    survivors = len(irl.load(tmp_path / "rec"))
    assert survivors in (finished, finished + 1)
    irl.record("puddle", "random", episodes=2, path=tmp_path / "rec")
    assert len(irl.load(tmp_path / "rec")) == survivors + 2


def test_a_full_disk_loses_no_finished_episode(folder, monkeypatch):
    before = contents(irl.load(folder))

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match=r"No space left on device.*episode-000003"):
            irl.record("puddle", "random", path=folder)
    assert contents(irl.load(folder)) == before
    assert len(list(folder.iterdir())) == 4
    irl.record("puddle", "random", episodes=1, path=folder)
    assert len(irl.load(folder)) == 4


def test_any_damage_is_named_or_harmless(folder):
    before, rng = contents(irl.load(folder)), np.random.default_rng(0)
    for file in folder.iterdir():
        whole = file.read_bytes()
        for place in rng.integers(len(whole), size=40):
            flipped = bytearray(whole)
            flipped[place] ^= 1 << rng.integers(8)
            for damaged in (whole[:place], flipped):
                file.write_bytes(damaged)
                try:
                    outcome = contents(irl.load(folder))
                except ValueError as error:
                    outcome = str(error)
                assert outcome == before or f"{file} is damaged" in outcome
        file.write_bytes(whole)


def test_an_episode_from_another_world_is_named(folder, tmp_path):
    irl.record(irl.make_world("puddle", map="S.G"), "optimal", episodes=1, path=tmp_path / "other")
    stray = shutil.copy(next((tmp_path / "other").glob("episode-*")), folder)
    with pytest.raises(ValueError, match="another world") as caught:
        irl.load(folder)
    assert stray in str(caught.value)


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 99)
        irl.record("puddle", "random", episodes=1, path=tmp_path / "rec")
    with pytest.raises(ValueError, match=r"format version 99.*upgrade irlkit"):
        irl.load(tmp_path / "rec")


def test_a_replay_names_the_step_that_differs():
    [episode] = irl.record("puddle", "optimal", episodes=1)
    with pytest.raises(ValueError, match="at step 2"):
        list(replay(irl.make_world("puddle", map="#~..#\n...~.\n.~...\n.#.~.\nS~..G"), episode))


@pytest.mark.parametrize("dtype", [">f2", ">f4", ">f8", ">i2", ">u8", "<f4", np.longdouble])
def test_arrays_of_any_layout_keep_their_values(dtype, tmp_path):
    grid = np.arange(24).reshape(4, 6).astype(dtype)
    layouts = {"c": grid, "f": grid.T, "strided": grid[::-1, ::2], "empty": grid[:0]}
    store.write(tmp_path / "file", store.Stored("job", {}, layouts))
    np.testing.assert_equal(store.read(tmp_path / "file").arrays, layouts)

    episode = irl.Episode(grid[::-1, ::2], np.array([1, 0, 258], ">i4"), "quit", grid[1:, 0])
    assert episode.observations.dtype.isnative  # as numba and torch need
    irl.Recording((episode,)).save(tmp_path / "rec")
    [opened] = irl.load(tmp_path / "rec")
    assert opened.observations[0].tolist() == [18, 20, 22]
    assert (opened.actions.tolist(), opened.true_return) == ([1, 0, 258], 36)
