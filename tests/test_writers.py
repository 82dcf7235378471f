"""What each command leaves when the disk fills, or when another writes beside it."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import irl
from irl.agents import checkpoints
from irl.policies import RandomPolicy
from irl_demos.recorder import QUIT, REDO, Interruption, Supervisor, record_episodes

RECORDER = """
import irl, sys
irl.record("puddle", "random", episodes=1)
print(flush=True), input()
for n in range(20):
    irl.record("puddle", "random", episodes=5, seed=int(sys.argv[1]), path=str(n))
"""


@contextmanager
def room_for(size):
    """The system then refuses to let any file grow past this, as a full disk does."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "fit puddle-optimal -o out",
        "train puddle -o out",
        "export car-red --to csv -o out",
        "export car-red --to npz -o out",
        "export car-red --to minari -o out",
        "import red.npz --world car -o out",
        "plot puddle-optimal -o out.png",
        "watch puddle-optimal --episodes 1 -o out.gif",
    ],
)
def test_a_full_disk_leaves_the_earlier_result(command, cli):
    irl.export(irl.load("car-red").subset([0]), "red.npz", to="npz")
    cli(*command.split())
    before = everything()
    with room_for(1000):
        error = cli(*command.split(), "--force", fails=True)
    assert "File too large" in error
    assert everything() == before


@pytest.mark.parametrize("agent", ["dqn", "ppo"])
def test_a_training_that_could_not_be_saved_is_not_lost(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    run = {"agent": agent, "steps": 6000, "path": tmp_path / "agent"}
    unsaved, shares = [], []

    def refuse(self, *_, **__):
        unsaved.append(self)
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(irl.Agent, "save", refuse)
        with pytest.raises(OSError, match="No space"):
            irl.train("car", **run)
    resumed = irl.train("car", on_progress=shares.append, **run)
    assert set(shares) <= {1}
    seen = irl.load("car-red").episodes[0].observations
    assert resumed.policy.q(seen).tolist() == unsaved[0].policy.q(seen).tolist()
    assert [path.name for path in tmp_path.iterdir()] == ["agent"]


def test_ppo_goes_on_from_where_it_was_interrupted(tmp_path):
    def interrupt(share):
        if share >= 0.5:
            raise KeyboardInterrupt

    run, shares = {"agent": "ppo", "steps": 8 * 3072, "path": tmp_path / "agent"}, []
    with pytest.raises(KeyboardInterrupt):
        irl.train("car", on_progress=interrupt, **run)
    agent = irl.train("car", on_progress=shares.append, **run)
    assert shares == [0.625, 0.75, 0.875, 1]
    assert agent.history["step"].tolist() == [3072 * n for n in range(1, 9)]


def test_two_recorders_share_a_folder(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path, "bufsize": 0}
    recorders = [subprocess.Popen([sys.executable, "-c", RECORDER, seed], **pipes) for seed in "12"]
    for recorder in recorders:
        recorder.stdout.readline()
    for recorder in recorders:  # so that both begin the same new folders at once
        recorder.stdin.write(b"\n")
    for recorder in recorders:
        recorder.communicate()
        assert recorder.returncode == 0
    assert [len(irl.load(tmp_path / str(n))) for n in range(20)] == [10] * 20


def test_force_keeps_the_old_recording_until_there_is_a_new_episode(tmp_path):
    class Broken:
        def act(self, observations):
            raise KeyboardInterrupt

    irl.record("puddle", "optimal", episodes=3, path=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        irl.record("puddle", Broken(), path=tmp_path, force=True)
    assert len(irl.load(tmp_path)) == 3
    other = irl.make_world("puddle", map="SG")
    irl.record(other, "optimal", episodes=2, path=tmp_path, force=True)
    assert [episode.observations.tolist() for episode in irl.load(tmp_path)] == [[0, 1]] * 2


def test_a_first_episode_that_is_redone_replaces_nothing(tmp_path):
    class Undecided(Supervisor):
        def review(self, episode):
            player.act = give_up
            return REDO

    def give_up(observations):
        raise Interruption(QUIT)

    irl.record("puddle", "optimal", episodes=3, path=tmp_path)
    world, player = irl.make_world("puddle"), RandomPolicy(4)
    options = {"path": tmp_path, "force": True, "supervisor": Undecided()}
    record_episodes(world, player, "script:random", 1, 0, **options)
    assert len(irl.load(tmp_path)) == 3
