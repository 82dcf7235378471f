import gymnasium
import numpy as np
import pytest

import irl
from irl.agents.exploration import epsilon_greedy, max_boltzmann


@pytest.mark.parametrize("exploration", ["epsilon-greedy", "max-boltzmann"])
@pytest.mark.parametrize("slip", [0, 0.2])
def test_it_learns_the_planners_value(exploration, slip):
    world = irl.make_world("puddle", slip=slip)
    agent = irl.train(world, exploration=exploration)
    assert agent.policy.values[20] == pytest.approx(
        irl.solve(world).values[20], abs=0.3 * (slip > 0) + 1e-9
    )


class Paying(gymnasium.Env):
    """Pays 1 a step. It has no table, so nothing but its steps can inform the agent."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(1)

    def __init__(self, ends):
        self.ends = ends

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 1.0, self.ends, False, {}


@pytest.mark.parametrize(("ends", "value"), [(False, 10), (True, 1)])
def test_only_a_real_ending_stops_bootstrapping(ends, value):
    env = gymnasium.wrappers.TimeLimit(Paying(ends), 5)
    agent = irl.train(env, discount=0.9, steps=3000)
    assert agent.policy.values[0] == pytest.approx(value, rel=1e-3)


@pytest.mark.parametrize(("discount", "first_move"), [(0.5, 1), (0.99, 0)])
def test_expert_fit_planner_and_agent_share_one_discount(discount, first_move):
    """From state 1, a small prize is one step to the left and a large one five to the right."""
    line = np.eye(7)
    transitions = np.stack([line[[1, 2, 3, 4, 5, 6, 6]], line[[0, 0, 1, 2, 3, 4, 5]]], axis=1)
    arguments = {"terminal": line[0] + line[6], "start": line[1], "weights": [1, 5]}
    model = irl.TabularMDP(transitions, line[:, [0, 6]], discount=discount, **arguments)
    recording = irl.record(model, "optimal")
    fit = irl.fit(recording)
    agent = irl.train(irl.TabularMDP(transitions, line[:, [0, 6]], **arguments), fit.reward)
    assert agent.discount == fit.reward.discount == discount
    moves = [recording.episodes[0].actions[0], *fit.act([1]), *agent.act([1])]
    assert moves == [first_move] * 3


def test_a_seed_repeats_a_run():
    world = irl.make_world("puddle", slip=0.2)
    first, again, other = (irl.train(world, seed=s, steps=20_000).policy.values for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_explorations_draw_from_their_distributions():
    q = np.tile([0.0, np.log(4), np.log(4), -1000], (40_000, 1))
    draws = np.random.default_rng(0).random((len(q), 2))
    for explore, odds in [(epsilon_greedy, [1, 1, 1, 1]), (max_boltzmann, [1, 2, 2, 0])]:
        shares = np.bincount(explore(q, draws, 0.4, 2.0), minlength=4) / len(q)
        expected = 0.6 * np.array([0, 0.5, 0.5, 0]) + 0.4 * np.array(odds) / sum(odds)
        assert shares == pytest.approx(expected, abs=0.01)


def test_a_reward_that_pays_for_dawdling_does_not_hide_a_better_goal():
    world = irl.make_world("puddle", map="S" + "." * 30 + "G")
    agent = irl.train(world, {"ground": 1, "goal": 100})
    assert irl.evaluate(agent, episodes=1).lengths.tolist() == [31]


def serpentine(side):
    """One corridor that winds through the whole map."""
    bends = ["#" * (side - 1) + ".", "." + "#" * (side - 1)]
    text = "\n".join(bends[row // 2 % 2] if row % 2 else "." * side for row in range(side))
    return f"S{text[1:-1]}G"


@pytest.mark.parametrize("discount", [0.5, 0.95, 0.9999, 1])
@pytest.mark.parametrize("slip", [0, 0.1])
def test_default_training_walks_a_long_maze_at_any_discount(discount, slip):
    world = irl.make_world("puddle", map=serpentine(41), slip=slip, discount=discount)
    agent = irl.train(world)
    assert agent.converged
    lengths = irl.evaluate(agent, episodes=10).lengths
    assert lengths.mean() == pytest.approx(880, rel=3 * slip)


@pytest.mark.parametrize("discount", [0.9999, 0.999999, 1])
def test_a_cycle_at_a_discount_near_1_has_its_exact_value(discount):
    ring = np.stack([np.eye(5)[[1, 2, 3, 4, 0]], np.eye(5)], axis=1)  # move on, or stay
    model = irl.TabularMDP(ring, np.eye(5), weights=[9, -1, -1, -1, -1], discount=discount)
    agent = irl.train(model)
    assert agent.act(np.arange(5)).tolist() == [1, 0, 0, 0, 0]
    loop = irl.TabularMDP(ring[:, :1], np.eye(5), weights=[9, -1, -1, -1, -1], discount=discount)
    rate = min(discount, 1 - 1e-7)
    exact = np.polyval([9, -1, -1, -1, -1], rate) / (1 - rate**5)
    assert irl.train(loop).policy.values[0] == pytest.approx(exact, rel=1e-6)


def test_play_that_finds_nothing_says_so():
    world = irl.make_world("puddle", map="S" + "." * 25 + "G", max_steps=20, rewards={"ground": 0})
    with pytest.warns(irl.ConvergenceWarning, match="of the way from random to optimal"):
        agent = irl.train(world, exploration="epsilon-greedy", discount=0.99)
    assert not agent.converged
