"""Any Gymnasium env: its features, what a file may do with them, and what is refused."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import irl
from irl.counting import demonstrated
from irl_demos import store
from irl_demos.bindings import _defaults
from irl_envs.features import BuiltIn
from irl_envs.featuring import featured

pytestmark = pytest.mark.filterwarnings("ignore::irl.ConvergenceWarning")
QUICK = {"rounds": 1, "episodes": 4, "solver_settings": {"steps": 300, "evaluation_episodes": 1}}
FUNCTION = """
import pathlib
pathlib.Path("ran").touch()
def speed(observation, action, next_observation):
    return {"speed": abs(next_observation[1]), "push": action != 1}
"""


class Dial(gymnasium.Env):
    """Observations are dicts, and actions run from -1 to 1."""

    observation_space = spaces.Dict({"at": spaces.Discrete(5), "noise": spaces.Box(0, 1, (1,))})
    action_space = spaces.Discrete(3, start=-1)
    max_steps = 8

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.steps = 2, 0
        return self.observe(), {}

    def observe(self):
        return {"at": self.at, "noise": self.np_random.random(1, np.float32)}

    def step(self, action):
        self.at, self.steps = int(np.clip(self.at + action, 0, 4)), self.steps + 1
        return self.observe(), float(self.at), False, self.steps == 8, {}


def test_bins_and_radial_bases_are_where_their_names_say():
    recipe = {"entries": ["x", "y"], "low": [0, 0], "high": [4, 40], "resolution": 2}
    step = np.zeros((2, 2)), np.zeros(2, int), np.array([[1, 30], [9, -5]]), np.array([False, True])
    bins, radial = BuiltIn("bins", **recipe), BuiltIn("radial", **recipe)
    assert bins.names == ("x@1/y@10", "x@1/y@30", "x@3/y@10", "x@3/y@30", "step", "end")
    assert bins(*step).tolist() == [[0, 1, 0, 0, 1, 0], [0, 0, 1, 0, 1, 1]]
    assert radial(*step)[:, :4].argmax(axis=1).tolist() == [1, 2]
    assert radial(*step)[:, :4].sum(axis=1) == pytest.approx(1)
    assert BuiltIn("observation", **recipe)(*step).tolist() == [[1, 30, 1, 0], [9, -5, 1, 1]]


def test_built_in_features_span_the_demonstrations_where_the_env_has_no_bounds():
    world = featured(irl.make_world("CartPole-v1"), seen=[np.array([[0, 50, 0, 0]])])
    assert world.features.high[:2] == [pytest.approx(4.8), 50]
    assert len(world.feature_names) == 4 * 8 + 2


@pytest.mark.parametrize("features", ["observation", "bins", None])
def test_a_reward_takes_its_features_along(features, tmp_path):
    world = irl.make_world("CartPole-v1", features=features, resolution=3)
    irl.fit(irl.record(world, "random"), **QUICK).save(tmp_path / "fit")
    fit, env = irl.load(tmp_path / "fit"), gymnasium.make("CartPole-v1")
    assert fit.reward.features.kind == (features or "radial")
    assert irl.train(env, fit.reward, steps=300).reward.names == fit.reward.names
    assert irl.edit(fit, "step*1.1", **QUICK).reward.features.recipe == fit.reward.features.recipe
    assert irl.plot(fit).axes[0].get_lines()


def test_a_file_names_a_function_and_never_runs_it(cli):
    Path("mine.py").write_text(FUNCTION)
    named = "--set", "features=mine.py:speed"
    cli("record", "MountainCar-v0", "--by", "random", "--episodes", 2, *named, "-o", "rec")
    quick = [part for name, value in QUICK.items() for part in ("--with", f"{name}={value}")]
    assert list(cli("fit", "rec", *named, *quick, "-o", "fit")["weights"]) == ["speed", "push"]
    Path("ran").unlink()
    assert cli("info", "fit")["features"] == "mine.py:speed"
    assert cli("eval", "fit", "--episodes", 2)["steps"] > 0
    cli("plot", "fit", "-o", "fit.png")
    for command in (["fit", "rec"], ["train", "fit"], ["edit", "fit", "push=0"]):
        assert "--set features=mine.py:speed" in cli(*command, "-o", "next", fails=True)
    stored = store.read("fit")
    stored.info["world"]["options"]["features"] = "mine.py:speed"
    store.write("forged", stored)
    assert "name it again" in cli("train", "forged", "-o", "next", fails=True)
    assert not Path("ran").exists()
    assert cli("train", "fit", *named, "--with", "steps=300", "-o", "agent")["kind"] == "agent"


def test_a_function_gives_a_table_its_features(tmp_path):
    def features(state, action, arrival):
        return {"hole": arrival in (5, 7, 11, 12), "goal": arrival == 15}

    world = irl.make_world("FrozenLake-v1", is_slippery=False, features=features)
    fit = irl.fit(irl.record(world, "optimal"), world)
    assert fit.method == "mlirl"
    assert fit.reward["goal"] > 0 > fit.reward["hole"]
    assert irl.regret(fit, world, fit.reward) == pytest.approx(0, abs=1e-9)
    assert irl.trust(fit).intervals.shape == (2, 2)
    assert irl.plot(fit).axes[0].images


def test_dict_observations_and_actions_that_start_elsewhere():
    world = irl.make_world(Dial(), features=lambda _, __, after: {"top": after["at"] == 4})
    recording = irl.record(world, lambda seen: np.full(len(seen), 2), episodes=2)
    assert recording.episodes[0].rewards.tolist() == [3] + [4] * 7
    fit = irl.fit(recording, world, **QUICK)
    assert fit.expectations.expert == pytest.approx([7 / 8])
    assert irl.evaluate(irl.train(Dial(), fit.reward, steps=3000), Dial()).mean_return == 31


def test_tuple_observations_need_no_set_up():
    fit = irl.fit(irl.record("Blackjack-v1", "random"), **QUICK)
    assert len(fit.reward.names) == 32 + 11 + 2 + 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda observation: [1], r"\(observation, action, next_observation\) failed"),
        (lambda *_: [float("nan")], "must be finite"),
        (lambda _, action, __: {f"took{action}": 1}, "always give the same features"),
        (lambda *_: {"word": "high"}, "array of numbers"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    world = irl.make_world("CartPole-v1", features=function)
    with pytest.raises(ValueError, match=message):
        irl.fit(irl.record(world, "random"), world)


def test_unsupported_envs_are_told_what_is_supported():
    class OldStyle(Dial):
        def reset(self):
            return 0

    from_gym = type("Env", (), {"__module__": "gym.core"})
    for env, cause in ((from_gym(), "old gym"), (OldStyle(), "old gym"), ("Pendulum-v1", "Box")):
        with pytest.raises(ValueError, match=f"supports Gymnasium envs with Discrete.*{cause}"):
            irl.record(env)


def test_default_keys():
    assert "left" in _defaults(irl.make_world("MountainCar-v0").action_names, "coast")["left"]
    assert irl.make_world("MountainCar-v0").idle_action == "coast"
    assert _defaults(["stick", "hit"], None)["hit"][:2] == ["right", "1"]
    many = _defaults([f"action{number}" for number in range(18)], None)
    keys = [key for bound in many.values() for key in bound]
    assert all(many.values())
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize(
    "name", ["puddle", "car", "bomberman", "CartPole-v1", "FrozenLake-v1", "CliffWalking"]
)
def test_the_wrapper_pays_what_our_own_learners_are_paid(name, newest):
    world = featured(irl.make_world(newest(name) if name == "CliffWalking" else name))
    names = world.feature_names
    reward = irl.Reward(
        np.random.default_rng(0).normal(size=len(names)), names, 0.9, world.features
    )
    [episode] = irl.record(world, "random", episodes=1)
    env = irl.RewardWrapper(world, reward)
    env.reset(seed=episode.seed)
    steps = [env.step(action) for action in episode.actions.tolist()]
    assert [step[4]["true_reward"] for step in steps] == pytest.approx(episode.rewards)
    if name == "CliffWalking":  # a fall and a bump into the edge can lead to the same state
        paid = np.where(episode.rewards < -1, reward["cliff"], reward["step"])
        assert [step[1] for step in steps[:-1]] == pytest.approx(paid[:-1])
        return
    counting, count, *_ = demonstrated(irl.Recording((episode,)), world, np.ones(1), 1.0)
    total = counting.divisor * count.mean @ reward.weights
    assert sum(step[1] for step in steps) == pytest.approx(total)


def test_a_function_gets_actions_as_the_env_numbers_them():
    world = irl.make_world(Dial(), features=lambda before, action, after: [action])
    env = irl.RewardWrapper(world, [1.0])
    env.reset(seed=0)
    assert [env.step(action)[1] for action in range(3)] == [-1, 0, 1]
