import logging
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import irl
from irl.cli import run
from irl.loading import shipped


def test_quickstart_runs_the_whole_loop_and_never_overwrites(cli, capsys):
    result = cli("quickstart")
    assert result["weights"]["puddle"] < result["weights"]["ground"] < result["weights"]["goal"]
    assert result["return"] == pytest.approx(9.5)
    with Image.open(result["heatmap"]) as picture:
        assert picture.format == "PNG"
    assert "already exists" in cli("quickstart", "-o", "runs/quickstart", fails=True)
    assert run(["quickstart"]) == 0
    assert "likes the goal best and the puddle least" in capsys.readouterr().out
    assert Path("runs/quickstart-2/agent").exists()


def test_the_loop_by_hand(cli):
    Path("map.txt").write_text("S.~G\n....\n")
    for total in (4, 8):  # a recording may be named like its world
        info = cli(
            "record",
            "puddle",
            "--set",
            "map=map.txt",
            "--by",
            "optimal",
            "--episodes",
            4,
            "-o",
            "puddle",
        )
        assert (info["episodes"], info["steps"]) == (total, 5 * total)
    Path("map.txt").unlink()
    assert cli("fit", "puddle", "-o", "fit", "--with", "beta=2")["settings"]["beta"] == 2
    assert cli("train", "fit", "-o", "agent")["weights"] == cli("info", "fit")["weights"]
    for path in ("fit", "agent"):
        assert cli("eval", path)["return"] == pytest.approx(9.6)
    for path in ("puddle", "fit", "agent"):
        assert Path(cli("plot", path, "-o", f"{path}.png")["path"]).exists()
        assert cli("watch", path, "--episodes", 1, "-o", f"{path}.gif")["frames"] == 6
    assert cli("record", "./fit", "--by", "agent", "-o", "more")["players"] == {"script:agent": 10}
    assert cli("train", "fit", "--set", r"map=S~G\n...", "-o", "moved")["evaluation"]["steps"] == 4


def test_the_same_commands_run_on_arrays(cli):
    line = np.eye(4)
    transitions = np.stack([line[[0, 0, 1, 2]], line[[1, 2, 3, 3]]], axis=1)
    np.savez(
        "chain.npz",
        transitions=transitions,
        features=line,
        terminal=line[3],
        start=line[0],
        discount=0.9,
        weights=line[3],
    )
    cli("record", "chain.npz", "--by", "optimal", "-o", "rec")
    Path("chain.npz").unlink()
    assert cli("fit", "rec", "-o", "fit")["discount"] == 0.9
    assert cli("train", "fit", "-o", "agent")["evaluation"]["return"] == 1
    cli("plot", "fit", "-o", "fit.svg")
    assert cli("watch", "rec", "-o", "rec.gif")["frames"] == 40


def test_the_same_commands_run_on_a_gymnasium_table(cli):
    cli("record", "FrozenLake-v1", "--set", "is_slippery=false", "--by", "optimal", "-o", "rec")
    assert len(cli("fit", "rec", "--set", "features=state", "-o", "fit")["weights"]) == 16
    assert cli("train", "fit", "-o", "agent")["evaluation"]["steps"] == 6
    cli("plot", "fit", "-o", "fit.png")
    assert cli("watch", "agent", "-o", "agent.gif")["frames"] == 21


def test_an_unknown_return_is_not_zero(cli, capsys):
    irl.Recording.from_arrays([[20, 15]], [[0]]).save("rec")
    assert cli("info", "rec")["mean_return"] is None
    run(["info", "rec"])
    assert "true return  unknown" in capsys.readouterr().out
    assert "give --world" in cli("fit", "rec", "-o", "fit", fails=True)
    irl.fit(irl.record(irl.TabularMDP([[[1.0]]], [[1.0]]), "random")).save("fit")
    assert cli("eval", "fit")["return"] is None


@pytest.mark.parametrize("name", [name for name, path in shipped().items() if path.is_dir()])
def test_shipped_recordings_say_that_a_script_played_them(name, capsys):
    assert all(episode.player.startswith("script:") for episode in irl.load(name))
    run(["info", name])
    assert "played by    a script" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info nothing", "nothing does not exist"),
        ("info .", "not a recording"),
        ("record pudle -o r", "Did you mean 'puddle'"),
        ("record puddle -o r --by optimul", "Did you mean 'optimal'"),
        ("record puddle -o r --by random --episodes 0", "episodes must be at least 1"),
        ("record puddle -o r --by random --seed -1", "seed must be at least 0"),
        ("record puddle -o r --set slip", "expected KEY=VALUE"),
        ("record puddle -o r --set slip=0,1", "slip must be a finite number"),
        ("record CartPole-v1 -o r --by optimal", "needs a transition table"),
        ("record missing.npz -o r", "missing.npz"),
        ("fit puddle-optimal", "Missing option"),
        ("fit puddle-optimal -o .", "is a folder"),
        ("fit puddle-optimal -o f --method mlrl", "Did you mean 'mlirl'"),
        ("fit puddle-optimal -o f --with bta=2", "Did you mean 'beta'"),
        ("fit puddle-optimal -o f --set slip=0.2", "slip was 0.0 and is now 0.2"),
        ("train puddle -o a --with reward=score", "options of the world go after --set"),
        ("train puddle-optimal -o a", "run `irl fit` on it first"),
        ("plot puddle-optimal -o p.bmp", "picture format"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing_behind(cli, command, message):
    assert message in cli(*command.split(), fails=True)
    assert not list(Path().iterdir())


def test_fits_and_agents_open_as_they_were_saved(tmp_path):
    fit = irl.fit(irl.load("puddle-meadow"))
    for result in (
        fit,
        irl.train(fit.world, fit.reward, steps=1000),
        irl.train("puddle", steps=1000),
    ):
        result.save(tmp_path / "result", force=True)
        opened = irl.load(tmp_path / "result")
        assert repr(opened) == repr(result)
        assert opened.world.difference(result.world) is None
        np.testing.assert_equal(opened.history, result.history)
        np.testing.assert_equal(opened.policy.to_arrays(), result.policy.to_arrays())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import irl", ["numpy"]),
        ("from irl.cli import run; run(['--help'])", ["numpy"]),
        ("from irl.cli import run; run(['info', 'puddle-optimal'])", ["numba", "scipy", "pygame"]),
        ("from irl.cli import run; run(['quickstart'])", ["torch", "matplotlib.pyplot"]),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent, tmp_path):
    check = f"{code}\nimport sys; assert not set({absent}) & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=tmp_path).returncode == 0


def test_every_public_name_resolves():
    assert sorted(irl._HOMES) == sorted(irl.__all__)
    assert all(getattr(irl, name).__name__ == name for name in irl.__all__)


@pytest.fixture(scope="module")
def short_fit():
    return irl.fit(irl.record(irl.make_world("puddle", map="S.G"), "optimal", episodes=1))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("puddle", "train puddle -o out"),
        ("puddle", "record puddle --by optimal -o out"),
        ("puddle", "fit puddle-optimal --world puddle -o out"),
        ("CartPole-v1", "train CartPole-v1 -o out"),
        ("optimal", "record puddle --by optimal -o out"),
        ("careful", "eval careful --world car"),
    ],
)
def test_a_word_that_names_two_things_is_refused(name, command, cli, short_fit):
    short_fit.save(name)
    assert f"write ./{name} for the fit, or irl:{name} for" in cli(*command.split(), fails=True)


def test_either_of_two_things_of_one_name_can_be_chosen(cli, short_fit):
    for name in ("puddle", "random", "puddle-optimal", "fit.npz"):
        short_fit.save(name)
    for name, weights in (("./puddle", short_fit.reward.as_dict()), ("irl:puddle", None)):
        assert cli("train", name, "-o", "agent", "--force")["weights"] == weights
    for by, player in (("./random", "fit"), ("irl:random", "random"), ("puddle", "fit")):
        found = cli("record", "fit.npz", "--by", by, "-o", "rec", "--force")
        assert found["players"] == {f"script:{player}": 10}
    assert cli("eval", "puddle", "--world", "./puddle")["steps"] == 2
    assert cli("eval", "puddle", "--world", "puddle", "--set", "map=S.G")["steps"] == 2  # the same
    kinds = [cli("info", name)["kind"] for name in ("puddle-optimal", "irl:puddle-optimal")]
    assert kinds == ["fit", "recording"]


HOSTILE = "a\x1b]0;title\x07\x9b2J\r\u202eb"


def test_no_control_character_reaches_the_terminal(cli, capsys, monkeypatch):
    def noisy(path):
        print(path)
        print(path, file=sys.stderr)
        warnings.warn(path, stacklevel=1)
        logging.getLogger("irl").info("Read %s\nerror: forged", path)
        raise ValueError(path)

    irl.load("puddle-optimal").save(HOSTILE)
    assert (run(["info", HOSTILE]), run([HOSTILE]), run(["info", f"--{HOSTILE}"])) == (0, 2, 2)
    monkeypatch.setattr(irl, "load", noisy)
    assert run(["watch", HOSTILE]) == 1
    said = "".join(capsys.readouterr())
    assert said.count("a?]0;title??2J") >= 6
    assert said.replace("\n", "").isprintable()
    assert "\nerror: forged" not in said


def test_nor_does_one_in_a_traceback():
    code = f"import irl.cli\ndef run(_): raise RuntimeError({HOSTILE!r})\n"
    code += "irl.cli.run = run\nirl.cli.main()"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True).stderr
    assert b"RuntimeError: a?]0;title??2J??b" in said


def test_a_file_that_ends_early_is_not_taken_for_ctrl_c(capsys, monkeypatch):
    def cut_short(path):
        raise EOFError("Ran out of input")

    monkeypatch.setattr(irl, "load", cut_short)
    assert run(["watch", "anything"]) == 1
    assert "Ran out of input" in capsys.readouterr().err


def test_trust_gives_the_weights_that_its_intervals_surround(cli, short_fit):
    delayed = replace(short_fit.reward, weights=short_fit.reward.weights - 5)
    replace(short_fit, reward=delayed).save("fit")
    found = cli("trust", "fit")
    centres = {name: np.mean(ends) for name, ends in found["intervals"].items()}
    assert found["weights"] == pytest.approx(centres)
