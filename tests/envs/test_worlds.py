import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import irl
from irl_envs.batch import Step
from irl_envs.rollout import rollout
from irl_envs.spec import WorldSpec


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("FrozenLake", {"ice": 0, "hole": 0, "goal": 1}),
        ("CliffWalking", {"step": -1, "cliff": -100, "goal": -1}),
        ("Taxi", {"step": -1, "illegal": -10, "delivery": 20}),
    ],
)
def test_gymnasiums_tables_match_their_envs(name, truth, newest):
    world = irl.make_world(newest(name))
    assert dict(zip(world.feature_names, world.true_weights, strict=True)) == truth
    model, env = world.model, gymnasium.make(newest(name))
    rewards = model.row_rewards(world.true_weights)
    state, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(model.n_actions, size=3000):
        following, reward, terminated, truncated, _ = env.step(action)
        row = state * model.n_actions + action
        outcomes = slice(*model.transitions.indptr[row : row + 2])
        arrivals = model.transitions.indices[outcomes]
        assert (following, reward) in zip(
            arrivals, rewards[model.feature_rows[outcomes]], strict=True
        )
        assert model.terminal[following] == terminated
        state = env.reset()[0] if terminated or truncated else following


def test_a_random_lake_is_stored_with_its_map():
    world = irl.make_world("FrozenLake-v1", map_name=None)
    assert (irl.make_world(world.spec).grid.cells == world.grid.cells).all()


def test_a_wrapper_that_changes_the_rules_is_not_bypassed():
    doubled = gymnasium.wrappers.TransformReward(
        gymnasium.make("irl_envs:Puddle-v0"), lambda r: 2 * r
    )
    assert irl.evaluate(irl.solve("puddle"), doubled, episodes=2).mean_return == pytest.approx(19)
    assert irl.make_world(doubled).spec is None
    with pytest.raises(ValueError, match="wrapper TransformReward may change the rules"):
        irl.solve(doubled)


def test_a_subclass_is_played_by_its_own_step():
    class Generous(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, 7 * reward, *rest

    env = Generous(is_slippery=False)
    fit = irl.fit(irl.record(env, "optimal"), env)
    agent = irl.train(env, fit.reward, steps=5000)
    assert irl.evaluate(agent, env, episodes=2).mean_return == 7


def test_a_stored_id_cannot_import_a_module(tmp_path, monkeypatch):
    (tmp_path / "surprise.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="not registered"):
        irl.make_world(WorldSpec("surprise:Puddle-v0", {}))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pudle", {}, "Did you mean 'puddle'"),
        ("puddle", {"slipp": 0.1}, "Did you mean 'slip'"),
        ("Pendulum-v1", {}, "with Discrete actions"),
        ("FrozenLake-v1", {"map_name": "9x9"}, "could not be made with"),
    ],
)
def test_bad_worlds_are_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        irl.make_world(name, **options)


class TwoAndThree:
    """Two copies that count their steps; one ends after 2 and the other after 3."""

    def __init__(self):
        self.steps = np.zeros(2, int)

    def reset(self, which):
        self.steps[which] = 0
        return self.steps.copy()

    def step(self, actions):
        self.steps += 1
        return Step(self.steps.copy(), np.ones(2), self.steps == [2, 3], np.zeros(2, bool))


class Idle:
    def act(self, observations):
        return np.zeros(len(observations), int)


def test_no_transition_crosses_a_reset_and_no_begun_episode_is_dropped():
    lengths = np.zeros(5, int)
    for tick in rollout(TwoAndThree(), Idle(), 1, seed=0, episodes=4):
        assert (tick.next_observations == tick.observations + 1).all()
        lengths[tick.episodes] += 1
    assert lengths[:4].tolist() == [2, 3, 2, 3]


@pytest.mark.parametrize("answer", [[4], [-1], [0.5], [[0]], 0])
def test_a_policys_bad_answer_is_refused(answer):
    with pytest.raises(ValueError, match="action"):
        irl.evaluate(lambda _: np.array(answer), "puddle", episodes=1)
