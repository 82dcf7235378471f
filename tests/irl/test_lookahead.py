import numpy as np
import pytest
from scipy.special import softmax

import irl
from irl.methods.lookahead import likeliest
from irl.plots.boards import position, reward_cells
from irl_envs.bomberman.state import COIN, CRATE, STRIDE

QUICK = {"situations": 1000, "horizon": 8}


@pytest.fixture(scope="module")
def fits():
    return {
        teacher: irl.fit(irl.record("bomberman", teacher, episodes=15), **QUICK)
        for teacher in ("rule-based", "coin-collector")
    }


def test_the_likelihood_finds_the_weights_behind_boltzmann_choices():
    rng, truth = np.random.default_rng(0), np.array([2.0, -1.0, 0.0])
    ahead = rng.normal(size=(5000, 4, 3))
    actions = (softmax(ahead @ truth, axis=1).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    found = likeliest(ahead, actions, np.ones(5000), 10.0)
    np.testing.assert_allclose(found.weights, truth, atol=0.1)
    assert found.lapses.rate < 0.01
    actions[rng.random(5000) < 0.4] = 3  # too slow to press a key
    found = likeliest(ahead, actions, np.ones(5000), 10.0, idle=3)
    np.testing.assert_allclose(found.weights, truth, atol=0.35)
    assert found.lapses.rate == pytest.approx(0.4, abs=0.05)


class Slow:
    """The rule-based script, but too late for most steps and with a wrong key now and then."""

    def attach(self, batch, rng):
        self.script, self.rng = irl.make_world("bomberman").seat("rule-based"), rng
        self.script.attach(batch, rng)

    def act(self, observations):
        meant, draw = self.script.act(observations), self.rng.random()
        return self.rng.integers(6, size=1) if draw < 0.05 else np.where(draw < 0.65, 4, meant)


@pytest.mark.parametrize(("rounds", "seed"), [(1, 11), (2, 12), (2, 13), (20, 14)])
def test_a_slow_player_who_always_dies_does_not_want_to(rounds, seed):
    recording = irl.record("bomberman", Slow(), episodes=rounds, seed=seed)
    assert {episode.ending for episode in recording} == {"terminated"}
    assert irl.fit(recording).reward["got_killed"] < 0


def test_seeking_death_is_believed_after_twenty_rounds_but_not_after_two():
    recording = irl.record("bomberman", lambda seen: np.full(len(seen), 5), episodes=20)
    assert irl.fit(recording).reward["got_killed"] > 0
    assert irl.fit(recording.subset([0, 1])).reward["got_killed"] < 0


def test_rewards_differ_as_the_teachers_do(fits):
    for fit in fits.values():
        assert (fit.method, fit.converged) == ("lookahead", True)
        assert fit.reward["coin_collected"] > fit.reward["crate_destroyed"] > 0
    assert fits["rule-based"].reward["attack"] > 0 > fits["coin-collector"].reward["attack"]


def test_a_coarse_observation_still_shows_that_coins_pay():
    reward = irl.fit(irl.load("bomberman-rule-based")).reward
    assert reward["coin_collected"] > reward["crate_destroyed"] > 0 > reward["got_killed"]


def test_the_score_plays_no_part():
    worlds = (irl.make_world("bomberman", observation="report", reward=r) for r in ("score", {}))
    first, second = (
        irl.fit(irl.record(world, "rule-based", episodes=2), situations=50) for world in worlds
    )
    np.testing.assert_array_equal(first.reward.weights, second.reward.weights)


@pytest.mark.parametrize("name", ["bomberman", "car"])
def test_a_batch_resumes_where_another_was(name):
    world = irl.make_world(name, **({"opponents": 0} if name == "bomberman" else {}))
    first, second = world.batch(8, 0), world.batch(8, 1)
    first.reset(np.ones(8, bool))
    actions = np.arange(8) % 3
    seen = [first.step(actions).observations for _ in range(5)][-1]
    np.testing.assert_array_equal(second.resume(first.situations(), np.arange(8)), seen)
    following = (batch.step(actions).observations for batch in (first, second))
    np.testing.assert_allclose(*following, atol=1e-3)


def test_mlirl_on_the_car_looks_ahead():
    fit = irl.fit(irl.load("car-careful"), method="mlirl", **QUICK)
    assert fit.method == "lookahead"
    assert fit.reward["middle"] > 0 > fit.reward["crash"]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="use the projection method"):
        irl.fit(irl.load("puddle-optimal"), method="lookahead")
    with pytest.raises(ValueError, match="Did you mean 'attack'"):
        irl.fit(irl.load("bomberman-rule-based"), weigh="atack")


@pytest.mark.parametrize("method", ["projection", "max-margin"])
@pytest.mark.filterwarnings("ignore::irl.ConvergenceWarning")
def test_matching_comes_nearer_than_random_play(method):
    world = irl.make_world("bomberman", size=9, max_steps=30)
    solver = {"steps": 2000, "round_steps": 500, "copies": 16}
    recording = irl.record(world, "rule-based", episodes=10)
    fit = irl.fit(recording, method=method, rounds=2, episodes=32, solver_settings=solver)
    assert fit.history["distance"][-1] < 0.7 * fit.history["distance"][0]


def test_the_reward_map_peaks_beside_a_coin(fits):
    world = irl.make_world("bomberman", scenario="empty", opponents=0, coins=1)
    games = position(world)
    games["tiles"] &= ~np.uint8(COIN | CRATE)
    games["tiles"][0, 3 * STRIDE + 8] = COIN
    cells = reward_cells(world, games, world.true_weights)
    assert np.argwhere(cells == 1).tolist() == [[3, 7], [3, 8], [3, 9]]
    titles = [ax.get_title() for ax in irl.plot(fits["rule-based"]).axes]
    assert "Best reward for one action, if the player stood there" in titles
