import subprocess
import sys

import numpy as np
import pytest
import torch

import irl
from irl.actors import ActorPolicy, logits
from irl.agents.ppo import tensors, trainable
from irl.agents.returns import lambda_returns
from irl_envs.bomberman.symmetries import SYMMETRIES
from irl_envs.rollout import Tick


@pytest.fixture(scope="module")
def seen():
    rounds = irl.record("bomberman", "rule-based", episodes=2)
    return np.concatenate([episode.observations[:-1] for episode in rounds])


@pytest.fixture
def actor(seen):
    return ActorPolicy.untrained(
        irl.make_world("bomberman"), seen, 16, True, np.random.default_rng(0)
    )


def test_only_a_true_ending_drops_what_follows():
    ends = np.array([[0, 0, 0], [1, 2, 0], [0, 0, 0]])
    play = Tick(None, None, np.ones((3, 3)), None, ends == 1, ends == 2, None)
    returns = lambda_returns(play, np.full((3, 3), 10.0), 0.5, 1.0)
    assert returns.tolist() == [[1.5, 4, 3], [1, 6, 4], [6, 6, 6]]
    assert lambda_returns(play, np.full((3, 3), 10.0), 0.5, 0.0)[0].tolist() == [6, 6, 6]


def test_it_trains_the_network_that_it_plays(actor, seen):
    trained = logits(trainable(actor), torch.from_numpy(actor.kinds), tensors(actor.inputs(seen)))
    np.testing.assert_allclose(trained.detach(), actor.q(seen), rtol=1e-5, atol=1e-5)


def test_turning_the_board_turns_the_choice(actor, seen):
    for symmetry in SYMMETRIES:
        turned = actor.q(symmetry.observations(seen, "rich"))[:, symmetry.actions(np.arange(6))]
        np.testing.assert_allclose(turned, actor.q(seen), rtol=1e-5, atol=1e-5)


def test_gates_bar_a_deadly_action_while_there_is_another(actor, seen):
    survives = actor.inputs(seen).own[:, :, 1]
    assert (survives[np.arange(len(seen)), actor.act(seen)] == survives.max(axis=1)).all()


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_it_finds_the_way_round_a_puddle_at_any_scale(scale):
    world = irl.make_world("puddle", map="S~G\n...", slip=0.0)
    settings = {"steps": 12_000, "round_steps": 512, "batch_size": 128, "copies": 32}
    agent = irl.train(world, scale * world.true_weights, agent="ppo", **settings)
    best = irl.evaluate(irl.train(world), episodes=1)
    assert irl.evaluate(agent, episodes=1).returns == best.returns


def test_a_seed_repeats_a_run_and_a_file_keeps_it(tmp_path, seen):
    first, second = (irl.train("bomberman", steps=3000, copies=16) for _ in range(2))
    first.save(tmp_path / "agent")
    assert first.algorithm == "ppo"
    np.testing.assert_array_equal(
        irl.load(tmp_path / "agent").policy.q(seen), second.policy.q(seen)
    )
    with pytest.raises(ValueError, match="made for 215 inputs"):
        irl.evaluate(first, "car")


@pytest.mark.parametrize(("name", "least"), [("champion", 7.0), ("apprentice", 5.0)])
def test_the_shipped_agents_keep_their_scores(name, least):
    played = irl.evaluate(irl.load(f"bomberman-{name}"), episodes=100, seed=3)
    assert played.measures["score"].mean() > least


def test_playing_an_actor_does_not_load_torch():
    play = "irl.load('bomberman-champion').act([[0] * 215])"
    code = f"import irl, sys; {play}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
