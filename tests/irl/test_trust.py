import numpy as np
import pytest

import irl
from irl.policies import SampledPolicy


def coin(heads, tails, **settings):
    """One state and two actions, of which only the first has the feature."""
    model = irl.TabularMDP([[[1.0], [1.0]]], [[[1.0], [0.0]]])
    actions = [0] * heads + [1] * tails
    return irl.fit(
        irl.Recording.from_arrays([[0, 0]] * len(actions), [[a] for a in actions]),
        model,
        **settings,
    )


@pytest.mark.parametrize("method", ["mlirl", "maxent"])
def test_a_coins_interval_is_that_of_its_log_odds(method):
    found = irl.trust(coin(75, 25, method=method, prior=1e4), level=0.95)
    half = 1.959964 / np.sqrt(100 * 0.75 * 0.25)
    assert found.intervals[0] == pytest.approx([np.log(3) - half, np.log(3) + half], abs=1e-4)
    assert len(found.unidentified) == 0
    in_sample = 0.75 * np.log(0.75) + 0.25 * np.log(0.25)
    assert in_sample - 0.03 < found.held_out.mean < in_sample


def test_one_episode_has_no_held_out_likelihood():
    assert irl.trust(coin(1, 0)).held_out is None


def test_a_step_cost_cannot_be_told_from_a_prize_at_the_goal():
    found = irl.trust(irl.fit(irl.load("puddle-meadow")))
    assert found.unidentified.tolist() == [pytest.approx([0.05, 0.05, 1], abs=1e-4)]
    assert found.interval({"puddle": 1, "ground": -1})[1] < 0
    whole, identified = (np.diff(one[2]) for one in (found.intervals, found.identified_intervals))
    assert whole > 10 * identified


def test_intervals_cover_the_true_weights():
    rng = np.random.default_rng(3)
    transitions, features = rng.dirichlet(np.ones(6) / 3, (6, 3)), rng.normal(size=(6, 3, 3))
    truth = np.array([0.8, -0.5, 0.2])
    world = irl.make_world(irl.TabularMDP(transitions, features, discount=0.9), max_steps=100)
    player, covered = SampledPolicy(irl.soft_policy(world, truth)), []
    for seed in range(100):
        fit = irl.fit(irl.record(world, player, episodes=1, seed=seed), method="maxent")
        low, high = irl.trust(fit).intervals.T
        covered.append((low <= truth) & (truth <= high))
    assert 0.84 <= np.mean(covered) <= 0.96


def test_regret_is_the_discounted_return_that_is_lost():
    world = irl.make_world("puddle", map="S~G\n...")
    assert irl.regret(irl.solve(world), world) == pytest.approx(0, abs=1e-9)
    best = -0.1 * (1 + 0.95 + 0.95**2) + 10 * 0.95**3
    assert irl.regret(lambda states: np.ones_like(states), world) == pytest.approx(best + 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_reward_distance_ignores_shaping_and_scale(seed):
    rng = np.random.default_rng(seed)
    transitions, live = rng.dirichlet(np.ones(5), (5, 3)), np.arange(5) != seed
    potential = rng.normal(size=5) * live
    shaping = 0.95 * transitions @ potential - potential[:, None]
    features = np.stack([*rng.normal(size=(2, 5, 3)), shaping], axis=-1)
    model = irl.TabularMDP(transitions, features, terminal=~live)

    def distance(weights):
        return irl.reward_distance([1, 0, 0], weights, model)

    assert distance([7, 0, 30]) == pytest.approx(0, abs=1e-8)
    assert distance([-2, 0, 5]) == pytest.approx(1)
    assert distance([0, 0, 1]) == pytest.approx(0.5)  # shaping alone favours nothing
    assert 0 < distance([1, 0.2, 0]) < distance([1, 1, 0]) < 1


def test_heatmaps_hatch_cells_that_were_never_a_choice():
    recording = irl.record(irl.make_world("puddle", map="....\n..SG"), "optimal")

    def hatched(features):
        fit = irl.fit(recording, irl.make_world(recording.world, features=features))
        drawn = irl.plot(fit, show=["reward"]).axes[0].collections
        strips = [path for one in drawn if one.get_gid() == "doubt" for path in one.get_paths()]
        return [
            cell for cell in np.ndindex(2, 4) if any(s.contains_point(cell[::-1]) for s in strips)
        ]

    assert hatched("cell") == [(0, 0), (0, 1), (0, 3), (1, 0)]
    assert hatched("type") == []


def test_the_command_needs_only_the_fit(cli):
    cli("fit", "puddle-meadow", "-o", "fit")
    result = cli("trust", "fit")
    assert result["intervals"]["puddle"] == pytest.approx(
        irl.trust(irl.fit(irl.load("puddle-meadow"))).intervals[1]
    )
    assert 0 <= result["regret"] < 0.5
    cli("fit", "puddle-optimal", "--method", "projection", "-o", "other")
    assert "only a fit by mlirl or maxent" in cli("trust", "other", fails=True)
