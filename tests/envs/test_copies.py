"""Our envs copy, pickle and vectorise as Gymnasium's own do."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import irl
from irl_envs.bomberman.env import make_vector_env
from irl_envs.car.drivers import Bumper
from irl_envs.car.env import make_vector_env as make_cars

IDS = ["Puddle-v0", "ToyCar-v0", "Bomberman-v0"]
WAYS = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
modern = pytest.mark.skipif(gymnasium.__version__ < "1.1", reason="has no autoreset modes")


def made(name):
    if name == "table":
        return irl.make_world(irl.make_world("FrozenLake-v1").model, render_mode="rgb_array").env
    options = {"Puddle-v0": {"slip": 0.3}, "Bomberman-v0": {"observation": "planes"}}.get(name, {})
    return gymnasium.make(name, render_mode="rgb_array", **options)


def play(env, steps):
    seen = []
    for action in np.random.default_rng(0).integers(3, size=steps).tolist():
        observation, reward, terminated, truncated, _ = env.step(action)
        seen += [*np.ravel(observation), reward]
        if terminated or truncated:
            env.reset()
    return seen


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", [*IDS, "table"])
def test_a_copy_goes_on_as_the_original_does(name, way):
    env = made(name)
    twin = way(env)
    for one in (env, twin):
        one.reset(seed=3)
    assert play(twin, 5) == play(env, 5)
    picture = env.render()
    twin = way(env)
    assert np.array_equal(twin.render(), picture)
    assert play(twin, 60) == play(env, 60)


def test_cars_are_copied_while_they_scrape_along_walls():
    cars, driver = make_cars(70), Bumper()
    seen, _ = cars.reset(seed=0)
    for _ in range(60):
        seen, *_ = cars.step(driver.act(seen))
    assert seen[:, -1].sum() > 10
    twins = copy.deepcopy(cars)
    for _ in range(60):
        actions = driver.act(seen)
        seen, *_ = cars.step(actions)
        assert np.array_equal(twins.step(actions)[0], seen)


def test_a_batch_with_threads_and_a_course_agent_with_memory_are_copied(tmp_path):
    (tmp_path / "callbacks.py").write_text(
        "def setup(self): self.steps = 0\n"
        "def act(self, state):\n"
        "    self.steps += 1\n"
        "    return 'BOMB' if self.steps == 3 else 'WAIT'\n"
    )
    for copies, options in ((256, {"threads": 2}), (1, {"opponents": [tmp_path]})):
        envs, waits = make_vector_env(copies, observation="planes", **options), np.full(copies, 4)
        envs.reset(seed=0)
        envs.step(waits)
        twins = WAYS[1](envs)
        for _ in range(3):
            assert np.array_equal(twins.step(waits)[0], envs.step(waits)[0])


@modern
@pytest.mark.parametrize("mode", [None, "sync"])
@pytest.mark.parametrize("name", IDS)
def test_make_vec_restarts_on_the_next_step_and_takes_the_wrappers(name, mode):
    wrappers = gymnasium.wrappers.vector
    options = {"observation": "planes"} if name == "Bomberman-v0" else {}
    envs = gymnasium.make_vec(
        name, 3, mode, max_episode_steps=2, render_mode="rgb_array", **options
    )
    envs = wrappers.NormalizeObservation(wrappers.FlattenObservation(envs))
    envs = wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    steps = [envs.step(np.zeros(3, int)) for _ in range(5)]
    assert [step[3].tolist() for step in steps] == [[ends] * 3 for ends in (0, 1, 0, 0, 1)]
    assert not steps[2][1].any()
    assert steps[4][4]["episode"]["l"].tolist() == [2, 2, 2]
    assert [frame.shape[2] for frame in envs.render()] == [3, 3, 3]


def test_a_restart_leaves_the_other_copies_alone():
    envs = make_vector_env(2, autoreset_mode="NextStep", observation="planes", opponents=0)
    envs.reset(seed=0)
    steps, ended = 0, False
    while not ended:  # the first waits beside its own bomb
        _, _, (ended, _), _, _ = envs.step(np.array([5, 4]))
        steps += 1
    seen, _, terminated, _, info = envs.step(np.array([5, 4]))
    assert envs.batch.steps.tolist() == [0, steps + 1]
    assert info["features"].any(axis=1).tolist() == [False, True]
    assert not terminated.any()
    assert not seen[0, -4:].any()  # its action was ignored, so there is no bomb
