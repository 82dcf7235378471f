import subprocess
import sys

import cvxpy
import gymnasium
import numpy as np
import pytest

import irl
from irl.methods import max_margin, projection
from irl.methods.apprenticeship.convex import Goal
from irl.policies import MixturePolicy, TablePolicy

METHODS = ["projection", "max-margin"]


class Corridor(gymnasium.Env):
    """Five cells without a table. Features mark the two ends."""

    action_space = gymnasium.spaces.Discrete(2)
    feature_names = ("west", "east")
    discount, max_steps = 0.8, None

    def __init__(self, binary):
        self.seen = np.eye(5, dtype=np.int8) if binary else range(5)
        spaces = gymnasium.spaces
        self.observation_space = spaces.MultiBinary(5) if binary else spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        self.cell = 2
        return self.seen[2], {}

    def step(self, action):
        self.cell = min(max(self.cell + 2 * action - 1, 0), 4)
        features = np.array([self.cell == 0, self.cell == 4], float)
        return self.seen[self.cell], 0.0, False, False, {"features": features}


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_solvers_give_the_same_answer_at_any_scale(scale):
    gaps = scale * np.array([[2.0, 0], [0, 1], [3, 3]])
    np.testing.assert_allclose(max_margin.next_weights(gaps), np.array([1, 2]) / 5**0.5, atol=1e-4)
    np.testing.assert_allclose(projection.next_weights(gaps), scale * np.array([0.4, 0.8]))
    mixture = Goal(np.zeros(2), 2 * scale).nearest(-gaps)
    np.testing.assert_allclose(mixture.shares, [0.2, 0.8, 0], atol=1e-4)


@pytest.mark.parametrize("gaps", [[[1, 0], [1, 0], [-1, 0]], [[0, 0]], [[1, 1], [-1, 1], [0, -1]]])
def test_an_expert_among_the_policies_leaves_no_margin(gaps):
    gaps = np.array(gaps, float)
    assert not max_margin.next_weights(gaps).any()
    assert np.isfinite(projection.next_weights(gaps)).all()
    np.testing.assert_allclose(Goal(np.zeros(2), 1).nearest(-gaps).point, 0, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_feature_is_matched_at_once(method):
    model = irl.TabularMDP(np.full((2, 2, 2), 0.5), np.ones((2, 1)))
    fit = irl.fit(irl.record(model, "random", episodes=2), method=method)
    assert fit.converged
    assert fit.message.startswith("matched after 0 rounds")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("features", ["type", "cell"])
@pytest.mark.parametrize("seed", range(3))
def test_the_reward_and_the_mixture_both_play_as_well_as_the_expert(method, features, seed):
    world = irl.make_world("puddle", map=irl.random_map(7, seed=seed), features=features)
    recording = irl.record(world, "optimal", episodes=3, seed=seed)
    fit = irl.fit(recording, method=method)
    assert fit.converged
    assert (np.diff(fit.history["distance"]) < 1e-6).all()
    for player in (fit, irl.solve(world, fit.reward)):
        played = irl.evaluate(player, world).mean_return
        assert played == pytest.approx(recording.episodes[0].true_return, abs=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_a_sloppy_demonstrator_gives_a_reward_that_reaches_the_goal(method):
    fit = irl.fit(irl.load("puddle-meadow"), method=method)
    earned = np.mean([episode.true_return for episode in irl.load("puddle-meadow")])
    for player in (fit, irl.train(fit.world, fit.reward)):
        played = irl.evaluate(player, episodes=500)
        assert played.terminated.mean() >= 0.99
        assert played.mean_return > earned - 1


def test_a_solver_that_gives_up_is_a_clear_error(monkeypatch):
    def fail(*_):
        raise cvxpy.SolverError

    monkeypatch.setattr(cvxpy.Problem, "solve", fail)
    with pytest.raises(ValueError, match="cvxpy could not solve"):
        irl.fit(irl.load("puddle-optimal"), method="projection")


@pytest.mark.parametrize("method", METHODS)
def test_units_of_features_do_not_matter(method):
    rng = np.random.default_rng(0)
    transitions, features = rng.dirichlet(np.full(8, 0.1), (8, 3)), rng.random((8, 3))
    recording = irl.record(irl.TabularMDP(transitions, features, weights=[1, -1, 0]), "optimal")
    recording = irl.Recording(recording.episodes)
    plain, stretched = (
        irl.fit(recording, irl.TabularMDP(transitions, features * units), method=method)
        for units in (1, np.array([1e-4, 1, 1e4]))
    )
    restored = stretched.reward.weights * [1e-4, 1, 1e4]
    np.testing.assert_allclose(restored / np.linalg.norm(restored), plain.reward.weights, atol=1e-3)


def test_a_mixture_follows_one_member_for_a_whole_episode():
    world = irl.make_world("puddle", map="G.S...G")
    left, right = (TablePolicy(np.full(7, action), np.zeros(7)) for action in (3, 1))
    mixture = MixturePolicy([left, right], np.array([0.25, 0.75]), 1)
    lengths = irl.evaluate(mixture, world, episodes=3000).lengths
    assert set(lengths) == {2, 4}
    assert np.mean(lengths == 2) == pytest.approx(0.25, abs=0.03)
    assert mixture.act([2, 3]).tolist() == [1, 1]


@pytest.mark.parametrize("binary", [False, True])
def test_an_agent_solves_the_rounds_where_there_is_no_table(binary):
    env = gymnasium.wrappers.TimeLimit(Corridor(binary), 10)
    recording = irl.record(env, lambda seen: np.ones(len(seen), int), episodes=2)
    fit = irl.fit(recording, env, solver_settings={"steps": 2000})
    assert (fit.method, fit.converged) == ("projection", True)
    assert fit.policy.lead.kind == ("network" if binary else "table")
    assert fit.reward["east"] > 0 >= fit.reward["west"]
    np.testing.assert_allclose(fit.expectations.alone, [0, 0.9])


def test_running_out_of_rounds_warns():
    recording = irl.record(irl.make_world("puddle", map="random:12x12", features="cell"), "optimal")
    with pytest.warns(irl.ConvergenceWarning, match="stopped after 1 round"):
        fit = irl.fit(recording, method="projection", rounds=1)
    assert not fit.converged


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discount": 1}, "discount below 1"),
        ({"solver": "dq"}, "Did you mean 'dqn'"),
        ({"solver_settings": {"steps": 5}}, "planner takes no"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        irl.fit(irl.load("puddle-optimal"), method="projection", **settings)


def test_the_puddle_world_never_loads_torch():
    code = (
        "import sys, irl; irl.edit(irl.fit(irl.load('puddle-optimal'), method='max-margin'),"
        "'puddle=1'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", code]) == 0


@pytest.mark.filterwarnings("ignore:projection did not converge")
def test_the_loop_runs_on_bomberman_and_its_mixture_takes_any_seat():
    brief = {
        "method": "projection",
        "solver": "dqn",
        "rounds": 1,
        "episodes": 8,
        "solver_settings": {"steps": 4000, "evaluation_episodes": 2},
    }
    fit = irl.fit(irl.load("bomberman-rule-based").subset([0, 1]), **brief)
    assert fit.expectations.counting.per_step
    assert fit.history["distance"][1] <= fit.history["distance"][0] + 1e-6
    played = irl.evaluate("rule-based", irl.make_world("bomberman", opponents=[fit]), episodes=2)
    assert played.measures["score"].mean() > 0
