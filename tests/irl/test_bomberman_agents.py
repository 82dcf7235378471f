"""Trained agents and course agents in Bomberman, from Python and from the command line."""

import dataclasses
import random
import sys

import numpy as np
import pytest
from PIL import Image

import irl
from irl import catalogue
from irl.exporting import export
from irl_demos.replay import replay
from irl_envs.bomberman import rich

CALLBACKS = """
import random
from pathlib import Path

import events as e
import numpy as np
import settings as s

from .habits import MOVES

Path(__file__).with_name("ran").touch()


def setup(self):
    np.random.seed()
    assert (self.train, e.WAITED, s.BOMB_POWER) == (False, "WAITED", 3)
    self.logger.debug(Path("habits.py").read_text())
    self.round = 0


def act(self, game_state):
    assert game_state["field"].shape == (s.COLS, s.ROWS)
    assert game_state["round"] == self.round + (game_state["step"] == 1)
    self.round = game_state["round"]
    return random.choice(MOVES) if np.random.rand() < 0.9 else None
"""


def course_folder(path, moves='["UP", "DOWN", "LEFT", "RIGHT"]', code=CALLBACKS):
    path.mkdir(parents=True)
    (path / "callbacks.py").write_text(code)
    (path / "habits.py").write_text(f"MOVES = {moves}")
    return path


class Weighing:
    """A kind of stored policy that is no table: it weighs each action's `rich` inputs."""

    kind = "weighing"

    def __init__(self, weights):
        self.weights = weights

    def act(self, observations):
        blocks = observations[:, : 6 * len(self.weights)].reshape(len(observations), 6, -1)
        values = blocks @ self.weights
        values[:, -1] += blocks[:, -1, rich.PER_ACTION.index("crates_hit")]
        return values.argmax(axis=1)

    def to_arrays(self):
        return {"weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays):
        return cls(arrays["weights"])


@pytest.fixture(scope="module")
def collector():
    world = irl.make_world(
        "bomberman", scenario="empty", rules=2021, opponents=0, observation="coin-table"
    )
    return irl.train(world, {"closer_coin": 1, "further_coin": -2, "got_killed": -9}, steps=200_000)


@pytest.fixture
def weighing(collector, monkeypatch):
    monkeypatch.setitem(catalogue.POLICIES, "weighing", "weighing_kind:Weighing")
    monkeypatch.setitem(sys.modules, "weighing_kind", sys.modules[__name__])
    weights = {"survives": 50, "surely_survives": 5, "bombing_spot": 4, "coin": 6, "visits": -0.2}
    policy = Weighing(np.array([weights.get(name, 0) for name in rich.PER_ACTION]))
    return dataclasses.replace(collector, policy=policy, world=irl.make_world("bomberman").spec)


def test_q_learning_collects_the_coins_of_an_open_board(collector):
    played = irl.evaluate(collector, collector.world)
    assert (played.measures["coins"] == 9).all()
    assert played.lengths.mean() < 60
    assert "win_rate" not in played.measures


def test_eval_plays_the_tournament_unless_told_otherwise(cli, collector):
    collector.save("agent")
    result = cli("eval", "agent", "--episodes", 20)
    assert result["setting"] == "classic against 3 rule-based"
    for name in ("score", "coins", "kills", "suicides", "win_rate"):
        low, high = result[f"{name}_interval"]
        assert low <= result[name] <= high
    assert cli("eval", "agent", "--world", "agent")["score"] == 9
    assert cli("eval", "rule-based", "--world", "bomberman")["score"] > 2.5
    assert "Did you mean 'peaceful'" in cli("eval", "peacefull", "--world", "bomberman", fails=True)


def test_a_stored_agent_takes_any_seat_and_sees_its_own_observation(cli, collector, monkeypatch):
    collector.save("agent")
    board = ["--set", "scenario=coin-heaven", "--set", "max_steps=60", "--episodes", 2]
    alone = cli("record", "bomberman", "--by", "agent", "-o", "a", *board, "--set", "opponents=0")
    shared = cli(
        "record",
        "bomberman",
        "--by",
        "agent",
        "-o",
        "b",
        *board,
        "--set",
        "opponents=agent,agent,agent",
    )
    assert alone["mean_return"] > shared["mean_return"] + 4 > 10
    monkeypatch.chdir("b")
    assert cli("watch", ".", "--episodes", 1, "-o", "../clip.gif")["frames"] == 61
    assert Image.open("../clip.gif").size == (544, 600)


def test_an_agent_of_another_world_cannot_play(tmp_path):
    walker = irl.train("puddle", steps=1000)
    with pytest.raises(ValueError, match="plays Puddle-v0"):
        irl.make_world("bomberman", opponents=[walker])
    with pytest.raises(ValueError, match="plays Puddle-v0"):
        export(walker, tmp_path, to="course")


def test_course_agents_play_replay_and_leave_no_trace(tmp_path):
    folders = [
        course_folder(tmp_path / "one" / "agent"),
        course_folder(tmp_path / "two" / "agent", '["WAIT"]'),
    ]
    world = irl.make_world("bomberman", opponents=folders, observation="planes", max_steps=20)
    generator = random.getstate()
    recording = irl.record(world, folders[0], episodes=3)
    assert random.getstate() == generator
    assert not {"settings", "events", "agent_code"} & sys.modules.keys()
    assert recording.episodes[0].player == "script:agent"
    assert set(np.concatenate([episode.actions for episode in recording])) == {0, 1, 2, 3, 4}
    assert list(replay(world, recording.episodes[1])) == list(range(21))
    trails = world.env.unwrapped.batch.games["trail"][0]
    assert (len(set(trails[1])) > 1, len(set(trails[2]))) == (True, 1)
    assert irl.evaluate(folders[0], world, episodes=3).lengths.tolist() == [20] * 3


def test_a_stored_world_never_runs_a_folder_that_is_not_named_again(cli, tmp_path):
    folder = course_folder(tmp_path / "rival")
    world = ["--set", "opponents=rival", "--set", "max_steps=5", "--set", "observation=coin-table"]
    cli("record", "bomberman", "--by", "random", "-o", "rec", "--episodes", 1, *world)
    cli("train", "bomberman", "-o", "agent", "--with", "steps=50", *world)
    (folder / "ran").unlink()

    for command in (
        "watch rec -o clip.gif",
        "watch agent -o clip.gif",
        "eval agent --world agent",
        "eval agent --world rec --set max_steps=9",
        "fit rec -o fit",
        "train agent -o again",
    ):
        assert "name the opponents again" in cli(*command.split(), fails=True)
    with pytest.raises(ValueError, match="name the opponents again"):
        irl.watch(irl.load("rec"), "clip.gif")
    cli("info", "rec")
    cli("eval", "agent", "--episodes", 2)
    cli("eval", "agent", "--episodes", 2, "--set", "opponents=agent")
    cli("export", "agent", "--to", "course", "-o", "exported")
    cli("eval", "exported", "--episodes", 1)
    assert not (folder / "ran").exists()
    assert cli("watch", "rec", "-o", "clip.gif", "--set", "opponents=rival")["frames"] == 6
    assert (folder / "ran").exists()


def test_a_failing_course_agent_is_one_line(cli, tmp_path):
    course_folder(tmp_path / "broken", "[]")
    assert "broken failed: IndexError" in cli("eval", "broken", fails=True)


@pytest.mark.parametrize("kind", ["collector", "weighing"])
def test_an_export_plays_move_for_move_like_its_agent(kind, request, tmp_path):
    agent = request.getfixturevalue(kind)
    export(agent, tmp_path / "my_agent", to="course")
    world = irl.make_world("bomberman", observation="report")
    direct, exported = (irl.record(world, by, episodes=2) for by in (agent, tmp_path / "my_agent"))
    for first, second in zip(direct, exported, strict=True):
        assert first.actions.tolist() == second.actions.tolist()
    assert kind == "collector" or sum(episode.true_return for episode in direct) > 0


def test_export_overwrites_only_its_own_files_and_only_when_forced(cli, collector, tmp_path):
    collector.save("agent")
    folder = course_folder(tmp_path / "mine")
    command = ["export", "agent", "--to", "course", "-o", "mine"]
    assert "not empty" in cli(*command, fails=True)
    assert (folder / "callbacks.py").read_text() == CALLBACKS
    cli(*command, "--force")
    assert (folder / "habits.py").exists()
    assert "cannot play" in cli("export", "puddle-optimal", "--to", "course", "-o", "x", fails=True)
    assert "dot" in cli("export", "agent", "--to", "course", "-o", "v1.2", fails=True)
