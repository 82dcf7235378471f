import itertools

import numpy as np
import pytest
from scipy import sparse

import irl
from irl.planning import blocks
from irl.planning.soft import occupancy


def test_a_lone_state_is_worth_its_reward_over_one_minus_the_discount():
    plan = irl.solve(irl.TabularMDP([[[1.0]]], [[1.0]], discount=0.9), [3])
    assert plan.values == pytest.approx([30], rel=1e-9)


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
    assert plan.values == pytest.approx(best, abs=1e-9 * np.abs(best).max())
    assert value_of(plan.actions) == pytest.approx(best, abs=1e-9 * np.abs(best).max())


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


def test_a_huge_penalty_does_not_blur_other_choices():
    world = irl.make_world("puddle", map="S....~~~\n.....~~~\n....G~~~", slip=0.0)
    mild, huge = (irl.solve(world, {"ground": -1e-3, "puddle": cost}) for cost in (-1, -1e9))
    dry = world.grid.cells.ravel() != "~"
    assert (huge.optimal[dry] == mild.optimal[dry]).all()
    assert huge.values[dry] == pytest.approx(mild.values[dry], abs=1e-5)


def test_a_horizon_counts_only_so_many_steps():
    world = irl.make_world("puddle", map="S..G", discount=1)
    assert [irl.solve(world, horizon=h).values[0] for h in (2, 3)] == pytest.approx([-0.2, 9.8])


def scattered(states, seed):
    rng = np.random.default_rng(seed)
    entries = rng.dirichlet(np.ones(3), states * 4).ravel(), rng.integers(states, size=states * 12)
    transitions = sparse.csr_array((*entries, np.arange(states * 4 + 1) * 3), (states * 4, states))
    terminal = rng.random(states) < 0.02 * (seed % 2)
    return irl.TabularMDP(transitions, rng.normal(size=(states, 1)), terminal=terminal, weights=[1])


def slippery(states, seed):
    text = irl.random_map(states // 30, 30, seed=seed)
    return irl.make_world("puddle", map=text, slip=0.2 * (seed % 2)).model


@pytest.mark.parametrize("kind", [scattered, slippery])
@pytest.mark.parametrize("seed", [0, 1])
def test_blocks_solve_the_bellman_equation_alike_on_any_number_of_threads(kind, seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_OUTCOMES", 300)
    model, results = kind(1500, seed), []
    for threads in (1, 3):
        monkeypatch.setattr(blocks, "THREADS", threads)
        results.append((irl.solve(model).values, occupancy(model, None)))
    np.testing.assert_equal(*results)
    values, visits = results[0]
    q = model.action_rewards(None) + 0.95 * (model.transitions @ values).reshape(-1, 4)
    assert values == pytest.approx(
        q.max(axis=1) * ~model.terminal, abs=1e-10 * np.abs(values).max()
    )
    arrivals = model.start + 0.95 * visits.ravel() @ model.transitions * ~model.terminal
    assert visits.sum(axis=1) == pytest.approx(arrivals, abs=1e-9)
