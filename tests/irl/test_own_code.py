"""The user's own modules, files and wrappers, as commands and long jobs meet them."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import irl
from irl.experiments.grids import points_of

LAKE = """
import gymnasium
from gymnasium.envs.toy_text import FrozenLakeEnv
gymnasium.register("OwnLake-v0", lambda **options: FrozenLakeEnv(**options))
"""
FEATURES = """
from __future__ import annotations
import dataclasses, functools
from own_neighbour import GOAL
@dataclasses.dataclass
class Cell:
    number: int
def _at(cell, state, action, arrival):
    return {"there": arrival == cell.number}
features = functools.partial(_at, Cell(GOAL))
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    forget()


def forget():
    gymnasium.registry.pop("OwnLake-v0", None)
    for name in ("own_lake", "own_neighbour"):
        sys.modules.pop(name, None)


def test_a_module_beside_the_user_registers_the_world_and_stored_options_stay(cli):
    Path("own_lake.py").write_text(LAKE)
    options = "--set", "map_name=8x8", "--set", "is_slippery=false"
    cli("record", "own_lake:OwnLake-v0", *options, "--by", "optimal", "-o", "play")
    forget()
    cli("export", "play", "--to", "csv", "-o", "play.csv")
    assert "--world MODULE:ID" in cli("fit", "play", "-o", "fit", fails=True)
    named = "--world", "own_lake:OwnLake-v0"
    cli("fit", "play", *named, "-o", "fit")
    assert irl.load("fit").world.options["map_name"] == "8x8"
    assert irl.evaluate(irl.load("fit")).mean_return == 1
    cli("export", "play", *named, "--to", "minari", "-o", "play-v0")
    cli("import", "play-v0", *named, "-o", "back")
    assert irl.load("back").steps == irl.load("play").steps == 140
    [row] = irl.sweep({"recording": "play", "world": named[1]}, "sweep", workers=0)
    assert row["return"] == 1


def test_a_sweep_runs_a_file_of_features_in_a_worker_and_notices_its_edits():
    Path("code").mkdir()
    Path("code/own_neighbour.py").write_text("GOAL = 15")
    irl.record(irl.make_world("FrozenLake-v1", is_slippery=False), "optimal", path="play")
    grid = {"recording": "play", "set": {"features": "code/mine.py:features"}}
    rows = []
    for workers, cell in ((1, "GOAL"), (0, "GOAL - 10")):
        Path("code/mine.py").write_text(FEATURES.replace("Cell(GOAL)", f"Cell({cell})"))
        rows += irl.sweep(grid, "sweep", workers=workers)
    goal, hole = (irl.load(Path("sweep", row["result"])).reward["there"] for row in rows)
    assert goal > 0 > hole


def test_a_wrapper_can_bring_the_features():
    class Speed(gymnasium.Wrapper):
        feature_names = ("speed",)

        def step(self, action):
            seen, *rest, _ = self.env.step(action)
            return seen, *rest, {"features": [abs(seen[1])]}

    env = irl.RewardWrapper(Speed(gymnasium.make("MountainCar-v0")), {"speed": 2})
    env.reset(seed=0)
    seen, reward, *_ = env.step(2)
    assert reward == pytest.approx(2 * abs(seen[1]))


def test_a_checkpoint_is_not_resumed_with_another_feature_function():
    def train(entry):
        def interrupt(_):
            raise KeyboardInterrupt

        world = irl.make_world("CartPole-v1", features=lambda s, a, after: [after[entry]])
        irl.train(world, [1.0], path="agent", on_progress=interrupt)

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(0)
    with pytest.raises(ValueError, match="feature function differs"):
        train(2)


def test_settings_that_no_method_would_use_are_refused():
    with pytest.raises(ValueError, match="settings for maxent"):
        irl.compare(irl.load("puddle-meadow"), methods=["mlirl"], settings={"maxent": {"beta": 2}})
    with pytest.raises(ValueError, match=r"with\.mlirl"):
        points_of({"recording": "puddle-meadow", "with": {"mlirl": {"prior": 1}}})


def test_a_comparison_goes_on_without_distances_where_there_are_no_features():
    class Screen(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 255, (70, 70), np.uint8)
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return np.zeros((70, 70), np.uint8), {}

        def step(self, action):
            return np.zeros((70, 70), np.uint8), 1.0, True, False, {}

    recording = irl.record(Screen(), "random", episodes=3)
    quick = {"constant": {"steps": 64, "evaluation_episodes": 1}}
    rows = irl.compare(recording, Screen(), methods=["projection"], seeds=1, settings=quick).rows
    assert "give a function" in rows["projection"].errors[0]
    assert rows["constant"].estimates["return"].mean == 1
    assert rows["constant"].estimates["distance"] is None


def test_trust_takes_the_function_again(cli):
    Path("mine.py").write_text("def goal(state, action, arrival): return {'goal': arrival == 15}")
    named = "--set", "features=mine.py:goal"
    cli("record", "FrozenLake-v1", "--by", "optimal", "-o", "play")
    cli("fit", "play", *named, "-o", "fit")
    assert cli("trust", "fit", *named)["intervals"]["goal"][0] > 0
