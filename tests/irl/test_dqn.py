import gymnasium
import numpy as np
import pytest
import torch

import irl
from irl.agents.dqn import Settings
from irl.agents.dqn.learner import Learner
from irl.agents.dqn.perceptron import TrainedPerceptron
from irl.agents.replay import Replay
from irl.agents.task import Task
from irl.networks import Encoder, NetworkPolicy
from irl_envs.rollout import Tick


class Steady(gymnasium.Env):
    """Pays 1 a step, whatever is done."""

    observation_space = gymnasium.spaces.MultiBinary(2)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, ends):
        self.ends = ends

    def reset(self, *, seed=None, options=None):
        self.playing = True
        return np.array([0, 1], np.int8), {}

    def step(self, action):
        assert self.playing, "stepped after the episode ended"
        self.playing = not self.ends
        return np.array([0, 1], np.int8), 1.0, self.ends, False, {}


def test_updates_equal_autograd_with_torchs_huber_loss_and_adam():
    rng = np.random.default_rng(0)
    ours = TrainedPerceptron([5, 7, 6, 3], torch.device("cpu"))
    ours.randomise(rng)
    linears = [torch.nn.Linear(*weights.shape) for weights, _ in ours.pairs]
    for linear, (weights, bias) in zip(linears, ours.pairs, strict=True):
        linear.weight.data, linear.bias.data = weights.T.clone(), bias.clone()
    leak = torch.nn.LeakyReLU()
    theirs = torch.nn.Sequential(linears[0], leak, linears[1], leak, linears[2])
    adam = torch.optim.Adam(theirs.parameters(), 0.01)
    for _ in range(20):
        inputs, targets = (torch.tensor(rng.normal(0, 2, (32, n))).float() for n in (5, 1))
        actions = torch.tensor(rng.integers(3, size=32))
        ours.update(inputs, torch.eye(3)[actions] / 32, targets, 0.01)
        adam.zero_grad()
        torch.nn.functional.huber_loss(
            theirs(inputs).gather(1, actions[:, None]), targets
        ).backward()
        adam.step()
    unchanged = Encoder(np.zeros(5, np.float32), np.ones(5, np.float32), False)
    policy = NetworkPolicy(unchanged, ours.layers(), np.array([0, 1]))
    np.testing.assert_allclose(policy.q(inputs.numpy()), theirs(inputs).detach(), atol=1e-5)


def test_n_step_returns_stop_at_endings_time_limits_and_the_newest_tick():
    replay = Replay(5)
    for t in range(7):  # 0 and 1 are overwritten; copy 0 ends at 3, and copy 1 times out there
        here, ended = np.array([t, 100 + t]), np.array([t == 3, False])
        tick = Tick(here, here, np.ones(2), here + 1, ended, ended[::-1], here)
        replay.add(tick, np.array([[1.0, 2], [1, 2]]))
    replay.reward_by(np.array([2.0, 3]))
    drawn = replay.sample(300, 3, 0.5, np.random.default_rng(0))
    found = {row[0]: row[2:] for row in zip(*(column.tolist() for column in drawn), strict=True)}
    assert found == {
        2: (12, 4, 0),
        3: (8, 4, 0),
        4: (14, 7, 0.125),
        5: (12, 7, 0.25),
        6: (8, 7, 0.5),
        102: (12, 104, 0.25),
        103: (8, 104, 0.5),
        104: (14, 107, 0.125),
        105: (12, 107, 0.25),
        106: (8, 107, 0.5),
    }


@pytest.mark.parametrize(("ends", "value"), [(False, 10), (True, 1)])
def test_a_time_limit_is_not_an_ending(ends, value):
    env = gymnasium.wrappers.TimeLimit(Steady(ends), 5)
    agent = irl.train(env, discount=0.9, steps=10_000)
    np.testing.assert_allclose(agent.policy.q([[0, 1]]), value, atol=0.1)


@pytest.mark.parametrize("double", [False, True])
def test_values_approach_those_of_value_iteration(double):
    world = irl.make_world("puddle", map="S.~\n..G", discount=0.8)
    agent = irl.train(world, agent="dqn", steps=100_000, n_step=1, double=double, epsilon=0.5)
    states = np.arange(5)
    np.testing.assert_allclose(agent.policy.q(states), irl.solve(world).q[states], atol=0.3)


@pytest.mark.parametrize(("discount", "action"), [(0.5, 0), (0.99, 1)])
def test_the_discount_decides_between_a_near_and_a_far_goal(discount, action):
    transitions = np.zeros((6, 2, 6))
    for state in range(1, 5):
        transitions[state, 0, state - 1] = transitions[state, 1, state + 1] = 1
    terminal = np.isin(np.arange(6), (0, 5))
    model = irl.TabularMDP(
        transitions, np.eye(6)[:, [0, 5]], terminal=terminal, start=np.eye(6)[1], weights=[1, 3]
    )
    agent = irl.train(model, agent="dqn", discount=discount, steps=40_000, evaluate_every=32)
    assert agent.act([1]) == [action]


def test_double_q_values_the_online_networks_choice():
    targets = []
    for double in (False, True):
        task = Task(irl.make_world("car"), None, 0.9, 0, print)
        learner = Learner(task, Settings(double=double))
        learner.warm_up()
        learner.target.randomise(np.random.default_rng(1))
        targets.append(learner._targets(learner.replay.sample(500, 1, 0.9, learner.rng)))
    assert (targets[1] <= targets[0]).all()
    assert (targets[1] < targets[0]).any()


def test_cartpole_stops_at_its_threshold_and_the_agent_reloads(tmp_path):
    agent = irl.train("CartPole-v1")
    assert agent.algorithm == "dqn"
    assert agent.history["return"][-1] >= 475 > agent.history["return"][:-1].max(initial=0)
    agent.save(tmp_path / "agent")
    assert irl.evaluate(irl.load(tmp_path / "agent"), episodes=20, seed=9).mean_return > 450
    with pytest.raises(ValueError, match="made for 4 inputs and 2 actions"):
        irl.evaluate(agent, "car")
    with pytest.raises(ValueError, match="batch of observations of 4"):
        agent.act(np.zeros(4))


def test_the_best_checkpoint_is_kept(monkeypatch):
    cycle = Learner.cycle

    def forgetful(learner, *schedule):
        cycle(learner, *schedule)
        if learner.online.updates > 2000:
            learner.online.parameters.zero_()

    monkeypatch.setattr(Learner, "cycle", forgetful)
    agent = irl.train("puddle", agent="dqn", steps=70_000)
    assert agent.history["return"][-1] < 0
    assert irl.evaluate(agent).mean_return == pytest.approx(9.5)


def test_a_seed_repeats_a_run_and_the_scale_of_rewards_does_not_matter():
    threads = torch.get_num_threads()
    first, scaled, other = (
        irl.train("car", {"crash": -size}, seed=seed, steps=4000).policy.layers[0]
        for size, seed in ((1, 0), (1024, 0), (1, 1))
    )
    np.testing.assert_array_equal(first, scaled)
    assert (first != other).any()
    assert torch.get_num_threads() == threads


def test_training_resumes_after_an_interruption(tmp_path):
    path, shares = tmp_path / "agent.checkpoint", []
    run = {"steps": 40_960, "evaluate_every": 160, "path": tmp_path / "agent"}

    def interrupt(share):
        if share >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        irl.train("car", on_progress=interrupt, **run)
    with pytest.raises(ValueError, match="whose seed differs"):
        irl.train("car", seed=1, **run)
    agent = irl.train("car", on_progress=shares.append, **run)
    assert shares[0] == 0.625
    np.testing.assert_array_equal(agent.history["step"], 5120 * np.arange(1, 9))
    assert agent.history["return"][4] > 200  # where a random driver scores below 0
    assert not path.exists()

    (tmp_path / "agent").rename(path)
    with pytest.raises(ValueError, match="not a checkpoint"):
        irl.train("car", **run)
    assert irl.load(path).algorithm == "dqn"


@pytest.mark.parametrize(
    ("world", "settings", "message"),
    [
        ("car", {"n_steps": 3}, "Did you mean 'n_step'"),
        ("car", {"hidden": [64, 0]}, "hidden must be from 1"),
        ("car", {"device": "gpu"}, "cpu, cuda or cuda:N"),
        ("car", {"device": "cuda:99"}, "cuda:99"),
    ],
)
def test_mistakes_are_named(world, settings, message):
    with pytest.raises(ValueError, match=message):
        irl.train(world, **settings)
