import os
import subprocess
import sys
import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import irl
from irl_envs.bomberman import Game
from irl_envs.bomberman.drawing import COLOURS
from irl_envs.bomberman.env import make_vector_env
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.opponents import RULE_BASED
from irl_envs.bomberman.players import ScriptPlayer, seat_of
from irl_envs.bomberman.report import FEATURES

WAIT, BOMB = 4, 5
OPEN = ["#######", "#.....#", "#.#.#.#", "#.....#", "#.#.#.#", "#.....#", "#######"]


def waits(observations):
    return np.full(len(observations), WAIT)


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_gymnasium_accepts_the_env(observation):
    env = gymnasium.make("irl_envs:Bomberman-v0", observation=observation, size=9)
    check_env(env.unwrapped)


def test_a_seed_gives_the_round_that_it_gave_in_version_0():
    [episode] = irl.record(irl.make_world("bomberman"), "rule-based", episodes=1, seed=0)
    coarse = (episode.observations * 100).round().astype(np.uint8)
    assert (len(episode), episode.true_return, zlib.crc32(coarse.tobytes())) == (77, 3, 1242626462)


def test_the_vector_env_does_not_depend_on_threads_and_resets_in_the_same_step():
    runs = []
    for threads in (1, 2):
        envs = make_vector_env(256, observation="report", threads=threads)
        envs.reset(seed=0)
        runs.append([envs.step(np.full(256, BOMB if t == 0 else WAIT)) for t in range(6)])
    for one, two in zip(*runs, strict=True):
        assert all((a == b).all() for a, b in zip(one[:4], two[:4], strict=True))
        assert (one[4]["features"] == two[4]["features"]).all()
    observations, _, terminated, truncated, info = runs[0][4]
    assert terminated.all()
    assert not truncated.any()
    assert not info["final_obs"].any()
    assert observations.any(axis=1).all()
    assert info["features"][:, FEATURES.index("killed_self")].all()
    assert not runs[0][5][4]["features"][:, FEATURES.index("killed_self")].any()


def test_the_step_limit_truncates_and_a_cleared_board_terminates():
    env = gymnasium.make("Bomberman-v0", opponents="peaceful", max_steps=2)
    env.reset(seed=0)
    assert [env.step(WAIT)[2:4] for _ in range(2)] == [(False, False), (False, True)]
    env = gymnasium.make("Bomberman-v0", scenario="empty", opponents=None)
    env.reset(seed=0)
    assert env.step(WAIT)[2:4] == (True, False)


def test_the_fatal_step_counts_what_the_bomb_earns_later():
    env = gymnasium.make("Bomberman-v0", opponents=[waits, waits], size=7).unwrapped
    env.reset(seed=0)
    game = Game(OPEN, [], [(1, 1), (3, 1), (1, 3)])
    for actions in ("WAIT BOMB WAIT", "WAIT WAIT WAIT", "WAIT WAIT WAIT", "BOMB WAIT WAIT"):
        game.step(actions.split())
    env.batch.games[:] = game.games
    _, reward, terminated, _, info = env.step(WAIT)
    assert (reward, terminated) == (5, True)
    assert info["features"][FEATURES.index("got_killed")] == 1


@pytest.mark.parametrize("opponents", [3, ["rule-based", waits, "random"]])
def test_the_return_is_the_score_of_the_whole_round(opponents):
    world = irl.make_world("bomberman", opponents=opponents, observation="report", size=9)
    played = irl.evaluate("rule-based", world, episodes=200)
    measures = played.measures
    assert (played.returns == measures["score"]).all()
    assert (measures["score"] == measures["coins"] + 5 * measures["kills"]).all()
    assert measures["kills"][measures["survival"] == 0].any()


def test_one_of_four_equal_players_wins_a_quarter_of_the_rounds():
    world = irl.make_world("bomberman", observation="report", size=9, max_steps=100)
    estimate = irl.evaluate("rule-based", world, episodes=3000).estimates()["win_rate"]
    assert estimate.mean == pytest.approx(0.25, abs=0.025)


def test_named_rewards_are_weights_over_the_features():
    table_2 = irl.make_world("bomberman", observation="report", reward="report")
    by_name = irl.evaluate("rule-based", "bomberman", episodes=5, reward="report")
    assert (irl.evaluate("rule-based", table_2, episodes=5).returns == by_name.returns).all()
    assert (np.count_nonzero(table_2.true_weights), table_2.true_weights.sum()) == (14, 22)
    with pytest.raises(ValueError, match="Did you mean 'score'"):
        irl.evaluate("rule-based", "bomberman", reward="scores")


class Peeking:
    """Plays like the script by looking at the games, as a search would."""

    def attach(self, batch, rng):
        self.batch = batch

    def act(self, observations):
        view = seat_of(self.batch)
        actions = ScriptPlayer(RULE_BASED).choose(view.games, view.seat, view.copies)
        return np.where(actions > BOMB, WAIT, actions)


class Counting:
    """Keeps something about each copy, as a mixture of policies does."""

    def attach(self, batch, rng):
        self.batch, self.calls = batch, np.zeros(len(batch.steps), int)

    def act(self, observations):
        self.calls[self.batch.steps == 0] = 0
        playing = observations.any(axis=1) & ~self.batch.games["done"]
        assert (self.calls == self.batch.steps)[playing].all()
        self.calls += playing
        return waits(observations)


def test_an_opponent_that_remembers_finds_each_round_in_its_own_row():
    world = irl.make_world(
        "bomberman",
        opponents=[Counting(), "rule-based"],
        observation="report",
        size=7,
        max_steps=40,
    )
    assert 0 < irl.evaluate("rule-based", world, episodes=40).measures["survival"].mean() < 1


def test_one_policy_can_take_all_four_seats():
    policy = Peeking()
    options = {"observation": "report", "max_steps": 80}
    ours = irl.evaluate(policy, irl.make_world("bomberman", opponents=[policy] * 3, **options))
    scripts = irl.evaluate("rule-based", irl.make_world("bomberman", **options))
    assert (ours.returns == scripts.returns).all()
    assert ours.mean_return > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "clasic"}, "Did you mean 'classic'"),
        ({"opponents": "rule_based"}, "Did you mean 'rule-based'"),
        ({"opponents": "no/such/agent"}, "neither an agent nor a folder"),
        ({"opponents": ["random"] * 4}, "room for 3"),
        ({"opponents": "puddle-optimal"}, "needs a method act"),
        ({"size": 16}, "odd"),
        ({"size": 33}, "from 7 to 31"),
        ({"coins": 177}, "room for 176"),
        ({"coins": 5, "rules": 2021}, "9 coins"),
        ({"crate_density": 75}, "from 0 to 1"),
        ({"reward": {"coin": 1}}, "unknown feature"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        irl.make_world("bomberman", **options)


@pytest.mark.filterwarnings("ignore:.*No agents present")
def test_pettingzoo_accepts_the_parallel_env():
    checker = pytest.importorskip("pettingzoo.test")
    from irl_envs.bomberman.parallel import parallel_env

    checker.parallel_api_test(parallel_env(observation="report"), num_cycles=100)
    checker.parallel_seed_test(lambda: parallel_env(opponents=2, observation="crate-table"))


def test_the_parallel_env_pays_each_player_its_score():
    pytest.importorskip("pettingzoo")
    from irl_envs.bomberman.parallel import parallel_env

    env = parallel_env(size=7, observation="report")
    for seed in range(20):
        env.reset(seed=seed)
        games, totals = env.arena.games, dict.fromkeys(env.agents, 0)
        while env.agents:
            chosen = [ScriptPlayer(RULE_BASED).choose(games, seat, None)[0] for seat in range(4)]
            actions = {name: min(action, BOMB) for name, action in zip(totals, chosen, strict=True)}
            for name, reward in env.step(actions)[1].items():
                totals[name] += reward
        assert list(totals.values()) == games["score"][0].tolist()


def test_the_picture_shows_each_player_where_it_stands():
    env = gymnasium.make("Bomberman-v0", render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    for colour, cell in zip(COLOURS, env.unwrapped.batch.games["cell"][0], strict=True):
        pixel = frame[56 + cell // 32 * 32 + 23, cell % 32 * 32 + 16]
        assert pixel.tolist() == pytest.approx(list(bytes.fromhex(colour[1:])), abs=3)


def test_a_second_start_does_not_compile():
    code = (
        "import logging, irl; logging.basicConfig(level='INFO'); "
        "irl.evaluate('rule-based', 'bomberman', episodes=2)"
    )
    irl.evaluate("rule-based", "bomberman", episodes=2)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Compiling" not in done.stderr


def test_a_kernel_compiles_again_when_a_file_that_it_calls_changes(tmp_path):
    header = "from irl_envs.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import value\n@kernel\ndef call(): return value()\nprint(call())"
    )
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef value(): return {value}")
        command = [sys.executable, "-c", "import outer"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        assert int(subprocess.check_output(command, env=environment)) == value
