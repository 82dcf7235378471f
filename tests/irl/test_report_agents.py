from dataclasses import replace

import numpy as np
import pytest

import irl
from irl.bomberman import report_agent, switched, with_search
from irl.bomberman.report import COIN_REWARD, TABLE_1, coin_world
from irl.policies import TablePolicy
from irl_envs.bomberman import Game
from irl_envs.bomberman.boards import imagine
from irl_envs.bomberman.search import search
from irl_envs.bomberman.state import RIGHT, SCRATCH, WAIT


@pytest.fixture(scope="module")
def collector():
    return irl.train(coin_world("coin-table"), COIN_REWARD, steps=20_000)


def test_the_final_agent_clears_crates_and_collects_coins(tmp_path):
    report_agent(steps=500_000).save(tmp_path / "agent")
    alone = irl.make_world("bomberman", observation="report", opponents=0)
    assert irl.evaluate(irl.load(tmp_path / "agent"), alone).measures["coins"].mean() > 1


def test_a_learned_switch_passes_over_a_model_that_only_waits(collector):
    idle = replace(collector, policy=TablePolicy(np.full(80, WAIT), np.zeros(80)))
    heaven = irl.make_world("bomberman", observation="report", scenario="coin-heaven")
    scores = [
        irl.evaluate(
            switched(idle, collector, learn=learn, steps=60_000, world=heaven), heaven, episodes=20
        )
        .measures["coins"]
        .mean()
        for learn in (False, True)
    ]
    assert scores[0] < 2 < 5 < scores[1]


def test_table_1_gives_the_reports_network():
    agent = irl.train(coin_world("report"), "report", agent="dqn", steps=64, **TABLE_1)
    assert repr(agent.policy) == "NetworkPolicy(sizes=[21, 64, 64, 6])"


def tried(games, priors=None):
    return search(
        games, 0, np.zeros((1, 6)) if priors is None else priors, np.ones(1, int), 200, 12
    )


def test_search_takes_the_only_way_out():
    field = ["#######", "#.....#", "#.#x#x#", "#xxxxx#", "#x#x#x#", "#xxxxx#", "#######"]
    game = Game(field, [], [(1, 1)])
    game.step(["BOMB"])
    assert tried(game.games).argmax() == RIGHT
    assert tried(game.games, np.eye(6)[[WAIT]]).argmax() == WAIT  # a guide can forbid the rest


def test_search_knows_neither_hidden_coins_nor_dice():
    games = Game.random(seed=0, scenario="loot-crate").games
    other, before = games.copy(), games.copy()
    imagine(other[0], np.zeros(1, SCRATCH)[0], 5)
    assert (other["tiles"] != games["tiles"]).any()
    np.testing.assert_array_equal(tried(games), tried(other))
    assert (games == before).all()


def test_a_search_is_stored_with_its_guide(tmp_path, collector):
    world = irl.make_world("bomberman", scenario="coin-heaven", max_steps=20)
    for guide in (None, irl.load("bomberman-champion")):
        agent = with_search(guide, simulations=24)
        agent.save(tmp_path / "agent", force=True)
        first, second = (
            irl.evaluate(one, world, episodes=4).returns
            for one in (agent, irl.load(tmp_path / "agent"))
        )
        np.testing.assert_array_equal(first, second)
        assert first.mean() > 3
    with pytest.raises(ValueError, match="a guide is"):
        with_search(collector)
