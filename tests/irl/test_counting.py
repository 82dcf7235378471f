import numpy as np
import pytest

import irl
from irl.counting import demonstrated
from irl.policies import RandomPolicy, TablePolicy


def counted(recording, world, discount, weights=None):
    weights = np.ones(len(recording)) if weights is None else np.array(weights, float)
    return demonstrated(recording, irl.make_world(world), weights, discount)[:2]


def switch():
    """Two states; the action names the next one."""
    return irl.TabularMDP(np.tile(np.eye(2), (2, 1, 1)), np.eye(2), start=[1, 0])


def test_a_short_episode_gives_the_papers_discounted_sum():
    world = irl.make_world("puddle", map="S.~G")
    recording = irl.Recording.from_arrays([[0, 1, 2, 3]], [[1, 1, 1]], terminated=[True])
    counting, expert = counted(recording, world, 0.5)
    assert not counting.per_step
    np.testing.assert_allclose(expert.mean, [1, 0.5, 0.25])


def test_all_of_a_long_recording_counts():
    states = np.repeat([0, 1], [501, 1500])
    recording = irl.Recording.from_arrays([states], [states[1:]])
    counting, expert = counted(recording, switch(), 0.9)
    assert counting.per_step
    np.testing.assert_allclose(expert.mean, [0.25, 0.75])
    assert 0.1 < expert.error[0] < 0.2


def test_weights_and_standard_errors_are_those_of_the_episodes():
    recording = irl.Recording.from_arrays([[0, 0], [0, 1], [0, 1]], [[0], [1], [1]])
    np.testing.assert_allclose(counted(recording, switch(), 0.9)[1].error, 1 / 3)
    np.testing.assert_allclose(counted(recording, switch(), 0.9, [2, 1, 1])[1].mean, 0.5)


@pytest.mark.parametrize("discount", [0.3, 0.9, 0.99])
@pytest.mark.parametrize("seed", range(4))
def test_a_demonstrators_own_policy_counts_the_same_however_its_episodes_ended(seed, discount):
    rng = np.random.default_rng(seed)
    successors, actions = rng.integers(12, size=(12, 3)), rng.integers(3, size=12)
    terminal = np.arange(12) < seed
    model = irl.TabularMDP(np.eye(12)[successors], rng.normal(size=(12, 3, 4)), terminal=terminal)
    paths = []
    for length in (1, 7, 200):
        paths.append([rng.integers(seed, 12)])
        while len(paths[-1]) <= length and not terminal[state := paths[-1][-1]]:
            paths[-1].append(successors[state, actions[state]])
    recording = irl.Recording.from_arrays(
        paths, [actions[path[:-1]] for path in paths], terminated=[terminal[p[-1]] for p in paths]
    )
    counting, expert = counted(recording, model, discount, [1, 2, 3])
    own = counting.exact(TablePolicy(actions, np.zeros(12)), model)
    np.testing.assert_allclose(own.mean, expert.mean, atol=1e-7)


def test_sampling_agrees_with_the_exact_count():
    world = irl.make_world("puddle", slip=0.2, max_steps=400)
    counting, _ = counted(irl.record(world, "optimal"), world, 0.95)
    sampled, _ = counting.sample(RandomPolicy(4), world, 2000, 0)
    exact = counting.exact(RandomPolicy(4), world.model)
    assert (np.abs(sampled.mean - exact.mean) < 4 * sampled.error).all()
    assert (sampled.error < 0.05 * exact.mean).all()


def test_a_long_drive_and_its_driver_are_measured_alike():
    world = irl.make_world("car", max_steps=2000)
    recording = irl.record(world, "bumper", episodes=1)
    counting, expert = counted(recording, world, 0.9)
    crashes = recording.episodes[0].observations[1:, -1]
    assert expert.mean[-1] == pytest.approx(crashes.mean())
    own, _ = counting.sample(world.demonstrators["bumper"](), world, 16, 0)
    assert own.mean[3:7].sum() == pytest.approx(1)
    assert own.mean[-1] == pytest.approx(expert.mean[-1], abs=0.1)
