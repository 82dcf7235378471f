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


def test_the_default_steps_suffice_on_a_large_map():
    text = irl.random_map(100, puddles=0.1, starts=100, goals=5, seed=2)
    world = irl.make_world("puddle", map=text, slip=0.1)
    assert irl.regret(irl.train(world), world) < 0.2  # never finishing loses about 2
