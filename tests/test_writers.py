"""What each command leaves when it is broken, or when another writes beside it."""

import errno
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import irl
from irl.agents import checkpoints
from irl.cli import run
from irl.policies import RandomPolicy
from irl_demos import files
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
    given = {"agent": agent, "steps": 6000, "path": tmp_path / "agent"}
    unsaved, shares = [], []

    def refuse(self, *_, **__):
        unsaved.append(self)
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(irl.Agent, "save", refuse)
        with pytest.raises(OSError, match="No space"):
            irl.train("car", **given)
    resumed = irl.train("car", on_progress=shares.append, **given)
    assert set(shares) <= {1}
    seen = irl.load("car-red").episodes[0].observations
    assert resumed.policy.q(seen).tolist() == unsaved[0].policy.q(seen).tolist()
    assert [path.name for path in tmp_path.iterdir()] == ["agent"]


def test_ppo_goes_on_from_where_it_was_interrupted(tmp_path):
    def interrupt(share):
        if share >= 0.5:
            raise KeyboardInterrupt

    given, shares = {"agent": "ppo", "steps": 8 * 3072, "path": tmp_path / "agent"}, []
    with pytest.raises(KeyboardInterrupt):
        irl.train("car", on_progress=interrupt, **given)
    agent = irl.train("car", on_progress=shares.append, **given)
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


def test_force_keeps_the_old_recording_until_the_new_one_is_complete(tmp_path):
    def interrupt(episode):
        raise KeyboardInterrupt

    irl.record("puddle", "optimal", episodes=3, path=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        irl.record("puddle", "random", path=tmp_path, force=True, on_kept=interrupt)
    assert [episode.player for episode in irl.load(tmp_path)] == ["script:optimal"] * 3
    other = irl.make_world("puddle", map="SG")
    irl.record(other, "optimal", episodes=2, path=tmp_path, force=True)
    assert [episode.observations.tolist() for episode in irl.load(tmp_path)] == [[0, 1]] * 2
    [draft] = (one for one in tmp_path.iterdir() if one.is_dir())
    assert [episode.player for episode in irl.load(draft)] == ["script:random"]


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


@pytest.mark.skipif(os.name != "posix", reason="the script needs fork")
@pytest.mark.parametrize(
    ("name", "fault"),
    [("fit", "Ctrl-C"), ("import", "fails from then on"), ("cluster", "kill -9")],
)
def test_no_broken_call_loses_a_result(name, fault, tmp_path, monkeypatch):
    import break_writers

    monkeypatch.chdir(tmp_path)
    break_writers.make_inputs()
    left = {outcome for _, outcome in break_writers.break_calls(name, True, [fault])}
    assert left == ({"old", "new"} if name == "fit" else {"old", "undone", "new"})


def replace_with(folder, **texts):
    with files.replacing(folder, lambda _: True, mark="mark") as new:
        for name, text in texts.items():
            (new / name).write_text(text)


def test_another_program_never_finds_the_mark_beside_a_mixture(tmp_path, monkeypatch):
    def looking(source, target):
        rename(source, target)
        seen.add(tuple(file.read_text() for file in sorted(tmp_path.glob("[!.]*"))))
        assert not (tmp_path / "mark").exists() or len([*tmp_path.glob("[!.]*")]) == 3

    replace_with(tmp_path, a="old", mark="old", z="old")
    seen, rename = set(), os.replace
    monkeypatch.setattr(os, "replace", looking)
    replace_with(tmp_path, a="new", mark="new", z="new")
    assert {texts for texts in seen if len(texts) == 3} == {("old",) * 3, ("new",) * 3}


def test_a_file_that_cannot_be_moved_undoes_the_rest_at_once(tmp_path, monkeypatch):
    def refusing(source, target):
        if Path(target) == tmp_path / "z" and Path(source).parent.name == "new":
            raise PermissionError(errno.EACCES, "Access is denied")
        rename(source, target)

    replace_with(tmp_path, a="old", z="old")
    rename = os.replace
    monkeypatch.setattr(os, "replace", refusing)
    with pytest.raises(PermissionError):
        replace_with(tmp_path, a="new", z="new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "old", "z": "old"}


@pytest.mark.parametrize("world", [None, "puddle"])
def test_importing_mends_an_export_whose_replacement_was_killed(world, tmp_path):
    pytest.importorskip("minari")
    recording = irl.load("puddle-optimal")
    irl.export(recording, folder := tmp_path / "walks-v0", to="minari")
    (folder / files.JOURNAL).mkdir()
    renames = [[name, f"{files.JOURNAL}/{name}"] for name in ("data", files.SIGNATURE)]
    (folder / files.JOURNAL / "renames.json").write_text(json.dumps(renames))
    for source, target in renames:
        (folder / source).rename(folder / target)
    assert irl.import_recording(folder, world).steps == recording.steps


def test_a_journal_moves_nothing_outside_its_folder(tmp_path):
    (journal := tmp_path / "rec" / files.JOURNAL).mkdir(parents=True)
    (journal / "renames.json").write_text(json.dumps([["taken", "../mine"]]))
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(ValueError, match="leads out of"):
        irl.load(tmp_path / "rec")
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize(
    ("command", "stranger", "kept"),
    [
        ("import play.npz --world puddle", "episode-1-notes.safetensors", ".bak"),
        ("record puddle --by random --episodes 1", "recording.safetensors", ".bak"),
        ("record puddle --by random --episodes 1", "fit", ""),
        ("cluster puddle-optimal --intentions 1", "intention-0", ".bak"),
        ("cluster puddle-optimal --intentions 1", "intention-7", ""),
        ("export bomberman-apprentice --to course", "callbacks.py", ".bak"),
        ("export puddle-optimal --to minari", "data/metadata.json", ".bak"),
        ("quickstart", "heatmap.png", ".bak"),
    ],
)
def test_force_deletes_no_file_of_a_stranger(command, stranger, kept, cli):
    irl.export(irl.load("puddle-optimal"), "play.npz", to="npz")
    Path("out", stranger).parent.mkdir(parents=True)
    Path("out", stranger).write_text("mine")
    cli(*command.split(), "-o", "out", "--force")
    assert Path("out", stranger + kept).read_text() == "mine"


def elsewhere(function, *arguments, **options):
    """On another thread, which locks treat as they do another process."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments, **options).result()


@pytest.mark.parametrize(
    "command",
    [
        "fit missing",
        "edit missing",
        "train missing",
        "plot missing",
        "compare missing",
        "cluster missing",
        "import missing",
        "quickstart",
        "sweep grid.toml",
        "record puddle --by random",
        "export puddle-optimal --to csv",
    ],
)
def test_a_second_writer_is_refused_before_it_reads_its_input(command, cli):
    Path("grid.toml").write_text('recording = "missing"')
    folder = command.split()[0] in ("cluster", "import", "quickstart", "sweep", "record")
    with files.claiming_folder(Path("out")) if folder else files.claiming("out", False):
        error = elsewhere(cli, *command.split(), "-o", "out", "--force", fails=True)
    assert "another command is writing out" in error
    assert list(Path().iterdir()) == [Path("grid.toml")]


def test_a_recorder_admits_only_a_recorder_with_another_seed(tmp_path):
    def meanwhile(episode):
        adding = {"episodes": 1, "path": tmp_path}
        with pytest.raises(BlockingIOError, match="another --seed"):
            elsewhere(irl.record, "puddle", "random", **adding)
        with pytest.raises(BlockingIOError, match="another command"):
            elsewhere(irl.load("puddle-optimal").save, tmp_path, force=True)
        elsewhere(irl.record, "puddle", "random", seed=1, **adding)

    irl.record("puddle", "random", episodes=1, path=tmp_path, on_kept=meanwhile)
    assert len(irl.load(tmp_path)) == 2


@pytest.mark.filterwarnings("ignore:.*flock")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP])
def test_a_mount_without_locks_links_or_flushed_folders(code, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    def flush(handle):
        if stat.S_ISDIR(os.fstat(handle).st_mode):
            raise OSError(errno.EBADF, "Bad file descriptor")
        refuse()

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(os, "fsync", flush)
    for episodes in (3, 2):
        irl.record("puddle", "random", episodes=episodes, path=tmp_path, force=True)
        assert len(irl.load(tmp_path)) == len([*tmp_path.iterdir()]) - 1 == episodes


def test_an_interrupted_fit_is_kept_and_replaces_nothing(cli, capsys, monkeypatch):
    cli("fit", "puddle-optimal", "-o", "done")
    cut_short = replace(irl.load("done"), converged=False, interrupted=True)
    monkeypatch.setattr(irl, "fit", lambda *_, **__: cut_short)
    monkeypatch.setattr(irl.methods, "fit", irl.fit)
    for out, spare in (("done", "done.interrupted"), ("fresh", "fresh")):
        assert run(["fit", "puddle-optimal", "-o", out, "--force"]) == 130
        assert f"so far are in {spare}." in capsys.readouterr().err
        assert not irl.load(spare).converged
    assert irl.load("done").converged

    Path("grid.toml").write_text('recording = "puddle-optimal"')
    others = ("compare puddle-optimal", "cluster puddle-optimal --intentions 1", "quickstart")
    for command in ("sweep grid.toml --workers 0", *others):
        out = Path(command.split()[0])
        assert run([*command.split(), "-o", str(out)]) == 130
        assert not out.is_file()
        assert not list(out.glob("[!.]*"))
