import numpy as np
import pytest

import irl
from irl.methods import mlirl
from irl.methods.likelihood import Likelihood

pytestmark = pytest.mark.filterwarnings("error::irl.ConvergenceWarning")


def random_model(seed, terminals=1, acting=False, scales=1.0):
    rng = np.random.default_rng(seed)
    return irl.TabularMDP(
        rng.dirichlet(np.ones(8) / 4, (8, 3)),
        rng.normal(size=(8, 3, 4) if acting else (8, 4)) * scales,
        terminal=np.arange(8) < terminals,
        discount=0.9,
        weights=rng.normal(size=4) / scales,
    )


def likelihood(model, recording, beta):
    """From weights to the log-likelihood and its gradient."""
    function = Likelihood(recording, model, mlirl.Settings(beta=beta))
    return lambda weights: function.with_gradient(weights, function.counts(np.ones(len(recording))))


def plain_policy(model, weights, beta, start=0.0):
    """The oracle: the paper's backup, in dense arrays."""
    transitions, values = model.transitions.toarray(), np.full(model.n_states, start)
    for _ in range(3000):
        onward = transitions @ np.where(model.terminal, 0, values)
        q = model.action_rewards(weights) + model.discount * onward.reshape(model.n_states, -1)
        policy = np.exp(beta * (q - q.max(axis=1, keepdims=True)))
        policy /= policy.sum(axis=1, keepdims=True)
        values = (policy * q).sum(axis=1)
    return policy, q


@pytest.mark.parametrize("seed", range(6))
def test_the_likelihood_is_the_papers_and_its_gradient_matches_finite_differences(seed):
    model, rng = random_model(seed, seed % 3, acting=seed > 2), np.random.default_rng(seed)
    recording, weights = irl.record(model, "random", episodes=2), rng.normal(size=4)
    function, policy = likelihood(model, recording, 0.7), plain_policy(model, weights, 0.7)[0]
    log, gradient = function(weights)
    assert log == pytest.approx(
        sum(np.log(policy[e.observations[:-1], e.actions]).sum() for e in recording)
    )
    differences = [
        (function(weights + h)[0] - function(weights - h)[0]) / 2e-4 for h in 1e-4 * np.eye(4)
    ]
    assert gradient == pytest.approx(differences, rel=1e-5, abs=1e-4)


def test_huge_weights_do_not_overflow():
    transitions = np.stack([np.eye(4), np.eye(4)[[1, 2, 3, 3]]], axis=1)  # stay, move on
    model = irl.TabularMDP(transitions, np.eye(4))
    recording = irl.Recording.from_arrays([[0, 1, 2] + [3] * 48], [[1] * 3 + [0] * 47])
    for weights in ([1000, 0, -1000, 1000], [1000, 1000, 1000, -1000]):
        log, gradient = likelihood(model, recording, 100)(np.array(weights, float))
        assert np.isfinite([log, *gradient]).all()
    fit = irl.fit(recording, model, beta=100)
    assert fit.reward.weights.argmax() == 3
    assert fit.policy.act([0, 1, 2]).tolist() == [1, 1, 1]


def test_with_two_fixed_points_the_likelihood_depends_on_the_weights_alone():
    transitions = [[[0.66, 0.34], [0.99, 0.01]], [[0, 1], [0, 1]]]
    model = irl.TabularMDP(
        transitions, [np.eye(2), np.zeros((2, 2))], terminal=[0, 1], discount=0.98
    )
    weights = np.array([0.122, 0.033])
    policy, q = plain_policy(model, weights, 17)
    assert q[0] == pytest.approx([0.515, 0.623], abs=1e-3)
    assert plain_policy(model, weights, 17, start=5)[1][0] == pytest.approx(
        [0.689, 0.884], abs=1e-3
    )
    function = likelihood(model, irl.Recording.from_arrays([[0, 1]], [[0]]), 17)
    first = function(weights)[0]
    function(40 * weights)
    assert function(weights)[0] == first == pytest.approx(np.log(policy[0, 0]))


@pytest.mark.parametrize("text", ["S.~\n...", "S~G\n...", "G.S~G\n##..#\nG#..#"])
def test_worlds_with_no_one_or_three_terminal_states_fit(text):
    world = irl.make_world("puddle", map=text)
    fit = irl.fit(irl.record(world, "optimal"))
    assert irl.evaluate(fit).mean_return == pytest.approx(
        irl.evaluate(irl.solve(world), world).mean_return
    )


def test_an_undiscounted_world_fits_only_if_it_can_end():
    fit = irl.fit(irl.record("puddle", "optimal"), discount=1)
    assert irl.evaluate(fit).mean_return == pytest.approx(9.5)
    endless = irl.record(irl.make_world("puddle", map="S.~"), "optimal", episodes=1)
    with pytest.raises(ValueError, match="give a lower discount"):
        irl.fit(endless, discount=1)


@pytest.mark.parametrize("seed", range(4))
def test_rescaling_features_changes_neither_reward_nor_policy(seed):
    scales = np.array([1e-6, -3, 1e6, 1])
    episodes = irl.record(random_model(seed), "boltzmann", episodes=20).episodes
    plain, scaled = (
        irl.fit(irl.Recording(episodes), random_model(seed, scales=s)) for s in (1, scales)
    )
    assert scaled.reward.weights * scales == pytest.approx(plain.reward.weights, rel=1e-4)
    assert (scaled.policy.actions == plain.policy.actions).all()


def test_rescaling_a_cell_type_does_not_change_the_reward():
    recording, model = irl.record("puddle", "optimal"), irl.make_world("puddle").model
    scales = np.array([1e3, -1e-3, 7])
    scaled = irl.TabularMDP(
        model.transitions, model.features.toarray() * scales, terminal=model.terminal
    )
    expected = irl.fit(recording).reward.weights
    assert irl.fit(recording, scaled).reward.weights * scales == pytest.approx(expected, rel=1e-4)


def test_much_data_recovers_the_weights_of_a_demonstrator_that_fits_the_model():
    from irl.policies import SampledPolicy

    model = random_model(1, acting=True)
    demonstrator = SampledPolicy(plain_policy(model, model.true_weights, 1)[0])
    fit = irl.fit(irl.record(model, demonstrator, episodes=600))
    assert fit.reward.weights == pytest.approx(model.true_weights, abs=0.15)


def test_an_episode_weight_counts_like_repetition():
    recording = irl.record("puddle", "boltzmann", episodes=3)
    weighted = irl.fit(recording, episode_weights=[2, 0, 1]).reward.weights
    assert weighted == pytest.approx(irl.fit(recording.subset([0, 0, 2])).reward.weights)


def test_the_end_of_a_long_episode_counts():
    model = irl.TabularMDP([[[1.0], [1.0]]], [np.eye(2)], discount=0.9)
    recording = irl.Recording.from_arrays([[0] * 2001], [[0] * 500 + [1] * 1500])
    first, second = irl.fit(recording, model).reward.weights
    assert second - first == pytest.approx(np.log(3), abs=1e-3)


def test_stopping_early_is_reported_with_its_reason():
    with pytest.warns(irl.ConvergenceWarning, match="max_iterations=2"):
        fit = irl.fit(irl.record("puddle", "optimal"), max_iterations=2)
    assert not fit.converged
    assert fit.history["gradient"][-1] > fit.settings["tolerance"]


@pytest.mark.parametrize("features", ["type", "cell"])
def test_puddles_cost_and_the_goal_is_above_the_path(features):
    recording = irl.load("puddle-optimal")
    world = irl.make_world(recording.world, features=features)
    rewards = world.model.state_rewards(irl.fit(recording, world).reward.weights)
    path = np.concatenate([episode.observations[:-1] for episode in recording])
    assert rewards[world.grid.cells.ravel() == "~"].max() < 0
    assert rewards[24] > rewards[path].max()


@pytest.mark.parametrize(("upper", "lower"), [(8, 2), (2, 8)])
def test_a_puddle_that_is_crossed_more_often_costs_less(upper, lower):
    world = irl.make_world("puddle", map=".~.\nS#G\n.~.", features="cell")
    recording = irl.Recording.from_arrays(
        [[3, 0, 1, 2, 5]] * upper + [[3, 6, 7, 8, 5]] * lower,
        [[0, 1, 1, 2]] * upper + [[2, 1, 1, 0]] * lower,
    )
    reward = irl.fit(recording, world).reward
    assert (reward["r0c1"] > reward["r2c1"]) == (upper > lower)


@pytest.mark.parametrize("features", ["type", "cell"])
def test_straight_optimal_episodes_are_enough_on_random_maps(features):
    solved = 0
    for seed in range(500, 600):
        height, width = np.random.default_rng(seed).integers(4, 9, size=2)
        text = irl.random_map(height, width, seed=seed)
        recording = irl.record(irl.make_world("puddle", map=text, features=features), "optimal")
        earned = irl.evaluate(irl.fit(recording), episodes=1).mean_return
        solved += earned == pytest.approx(recording.episodes[0].true_return)
    assert solved >= 95


@pytest.mark.parametrize("name", ["FrozenLake8x8", "CliffWalking", "Taxi"])
def test_an_agent_trained_on_the_recovered_reward_matches_the_expert(name, newest):
    world = irl.make_world(newest(name))
    fit = irl.fit(irl.record(world, "optimal", episodes=100, seed=11))
    agent = irl.train(world, fit.reward, seed=11)
    ours, experts = (irl.evaluate(one, world, episodes=10_000) for one in (agent, irl.solve(world)))
    assert ours.mean_return == pytest.approx(experts.mean_return, rel=0.05)


@pytest.mark.parametrize("features", ["type", "state"])
def test_a_jump_in_the_likelihood_does_not_hide_the_goal(features):
    lake = irl.make_world("FrozenLake-v1", features=features)
    fit = irl.fit(irl.record(lake, "optimal", episodes=10, seed=7), lake)
    assert fit.converged
    assert irl.evaluate(fit, lake, episodes=500).mean_return > 0.65  # the best is 0.74
