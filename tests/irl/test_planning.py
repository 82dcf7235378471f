import itertools

import numpy as np
import pytest

import irl


def test_a_lone_state_is_worth_its_reward_over_one_minus_the_discount():
    plan = irl.solve(irl.TabularMDP([[[1.0]]], [[1.0]], discount=0.9), [3])
    assert plan.values == pytest.approx([30], rel=1e-10)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_plan_is_the_best_of_all_policies(seed, scale):
    rng = np.random.default_rng(seed)
    transitions, features = rng.dirichlet(np.ones(5) / 3, (5, 3)), rng.normal(size=(5, 3, 2))
    goes_on, weights = np.arange(5) != seed, scale * rng.normal(size=2)
    plan = irl.solve(
        irl.TabularMDP(transitions, features, terminal=~goes_on, discount=0.97), weights
    )

    def value_of(actions):
        chosen = np.arange(5), np.array(actions)
        onward = 0.97 * transitions[chosen] * goes_on[:, None]
        return np.linalg.solve(np.eye(5) - onward, features[chosen] @ weights * goes_on)

    best = np.max([value_of(actions) for actions in itertools.product(range(3), repeat=5)], axis=0)
    assert plan.values == pytest.approx(best, abs=1e-9 * scale)
    assert value_of(plan.actions) == pytest.approx(best, abs=1e-9 * scale)


def test_nothing_is_earned_after_a_terminal_state():
    model = irl.TabularMDP([[[0, 1]], [[0, 1]]], np.eye(2), terminal=[False, True])
    assert irl.solve(model, [0, 5]).values.tolist() == [5, 0]


def test_undiscounted_problems_are_solved_unless_they_diverge():
    world = irl.make_world("puddle", map="..S..G", discount=1)
    assert irl.solve(world).values[2] == pytest.approx(9.8)
    assert irl.solve(world, {"goal": 1}).actions[:5].tolist() == [1] * 5  # dawdling is free
    with pytest.raises(ValueError, match="do not settle"):
        irl.solve(world, {"ground": 1})


def test_a_goal_too_far_for_floating_point_is_still_reached():
    world = irl.make_world("puddle", map="S" + "." * 1500 + "G")
    assert irl.evaluate(irl.solve(world), world, episodes=1).lengths.tolist() == [1501]


def test_rewards_are_matched_by_name():
    reordered = irl.Reward([10, -10, -0.1], ("goal", "puddle", "ground"))
    assert (irl.solve("puddle", reordered).values == irl.solve("puddle").values).all()
    with pytest.raises(ValueError, match="this world's features are ground, puddle, goal"):
        irl.solve("puddle", irl.Reward([1], ("ice",)))
    with pytest.raises(ValueError, match=r"weights\[1\] is nan"):
        irl.solve("puddle", [0, np.nan, 0])
