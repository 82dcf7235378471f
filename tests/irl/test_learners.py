import numpy as np
import pytest

import irl
from irl.agents import boosted
from irl.agents.aids import Aids, Curiosity
from irl.agents.exploration import Explorer
from irl.agents.fitted import Samples, pooled
from irl.agents.returns import stretch
from irl.bomberman.report import coin_world, crate_world
from irl.networks import Encoder
from irl.plots.bands import bands
from irl.policies import RandomPolicy
from irl_envs.rollout import Tick


@pytest.mark.parametrize("agent", ["linear", "boosted"])
def test_fitted_values_are_the_planners(agent, tmp_path):
    world = irl.make_world("puddle", map="S~G\n...", slip=0.0)
    irl.train(world, agent=agent, steps=6000, stages=10).save(tmp_path / "agent")
    values = irl.load(tmp_path / "agent").policy.q(np.arange(6)).max(axis=1)
    live = ~world.model.terminal
    exact = irl.solve(world.model, world.true_weights).values
    np.testing.assert_allclose(values[live], exact[live], atol=0.05 * np.abs(exact).max())


@pytest.mark.parametrize("agent", ["linear", "boosted"])
def test_they_collect_coins_from_the_reports_bits(agent):
    world = coin_world("report")
    trained = irl.train(world, "report", agent=agent, steps=10_000, stages=8)
    assert irl.evaluate(trained, world, episodes=20).measures["coins"].mean() > 8


def test_often_seen_and_steady_values_are_the_more_certain():
    groups, targets = (
        np.array([0, 0, 0, 0, 1, 1, 1, 1, 2]),
        np.array([1.0, 1, 1, 1, -3, 5, -3, 5, 1]),
    )
    samples = pooled(np.eye(3), groups, targets)
    assert samples.means.tolist() == [1, 1, 1]
    assert samples.certainty[0] > max(samples.certainty[1:])


def test_trees_follow_the_certain_value():
    encoder = Encoder(np.zeros(1, np.float32), np.ones(1, np.float32), False)
    inputs, counts = np.array([[0.0], [0.0], [1.0]]), np.full(3, 10.0)
    samples = [Samples(inputs, np.array([0.0, 10.0, 3.0]), counts, np.array([9.0, 1.0, 5.0]))]
    for weighted, expected in ((True, 1), (False, 5)):
        policy = boosted.regress(encoder, samples, boosted.Settings(weighted=weighted))
        assert policy.q([[0]]).item() == pytest.approx(expected, abs=0.01)


def test_ucb_tries_everything_once_and_then_mostly_the_best():
    explorer = Explorer(lambda seen: np.array([[0.0, 1.0, 0.5]]), "ucb", 1.0)
    tried = [explorer.act(np.array([7])).item() for _ in range(200)]
    assert sorted(tried[:3]) == [0, 1, 2]
    assert np.bincount(tried)[1] > 150
    assert np.bincount(tried)[2] > np.bincount(tried)[0] > 1


def test_curiosity_fades_for_the_familiar_only():
    curiosity = Curiosity(irl.make_world("puddle"), 0)

    def surprise(state, following):
        return curiosity(
            Tick(np.array([state]), np.array([0]), None, np.array([following]), *[None] * 3)
        )

    assert surprise(0, 1) == pytest.approx(1)
    assert [surprise(0, 1) for _ in range(10)][-1] < 1e-3
    assert surprise(2, 3) > 0.5


def aided(world, ticks, **aids):
    stream = Aids(world, None, 0, **aids).ticks(world.batch(2, 0), RandomPolicy(6), 0)
    return stretch(stream, ticks)


def test_mirrored_steps_keep_their_meaning():
    play = aided(coin_world("report", reward={"closer_coin": 1}), 30, symmetries=True)
    assert play.actions.shape == (30, 16)
    calm_moves = (play.actions < 4) & (play.observations[..., 11] == 0)
    on_path = np.take_along_axis(play.observations, 16 + play.actions[..., None] % 4, 2)[..., 0]
    assert play.rewards.any()
    assert on_path[calm_moves & (play.rewards == 1)].all()


def test_a_curriculum_changes_worlds_between_episodes():
    play = aided(crate_world("report"), 6, curriculum=[(coin_world("report"), 6)])
    assert play.observations[:, 0, -1].tolist() == [1, 1, 1, 0, 0, 0]  # a coin can be reached
    assert play.truncated[:3, 0].tolist() == [False, False, True]


@pytest.mark.parametrize("agent", ["linear", "dqn", "ppo"])
def test_the_aids_compose(agent):
    world, lessons = coin_world("report"), [(coin_world("report", size=7), 1000)]
    aids = {"symmetries": True, "curiosity": 1.0, "curriculum": lessons}
    extra = {"dqn": {"exploration": "ucb"}, "ppo": {"round_steps": 256, "copies": 16}}
    trained = irl.train(world, "report", agent=agent, steps=8000, **aids, **extra.get(agent, {}))
    assert irl.evaluate(trained, world, episodes=20).measures["coins"].mean() > 7


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("puddle", {"symmetries": True}, "states no symmetries"),
        ("bomberman", {"symmetries": True, "reward": {"moved_up": 1}}, "moves unequally"),
        ("puddle", {"curriculum": [("car", 10)]}, "same observations"),
        ("puddle", {"curriculum": "car"}, r"list of \(world, steps\)"),
        ("puddle", {"curiosity": -1}, "at least 0"),
    ],
)
def test_mistakes_are_named(world, options, message):
    with pytest.raises(ValueError, match=message):
        irl.train(world, **options)


def test_a_band_is_the_interval_of_the_mean():
    runs = [{"step": np.array([0.0, 1.0]), "return": np.full(2, y)} for y in (1.0, 2.0, 3.0)]
    ax = bands({"one": runs}, "")
    assert ax.lines[0].get_ydata().tolist() == [2, 2]
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(2 + 4.303 / np.sqrt(3), abs=1e-3)


@pytest.mark.filterwarnings("ignore::irl.ConvergenceWarning")
def test_a_fitted_learner_is_a_solver():
    recording = irl.record(irl.make_world("puddle", map="S~G\n...", slip=0.0), "optimal")
    solver = {"solver": "linear", "solver_settings": {"steps": 3000, "stages": 6}}
    fit = irl.fit(recording, method="projection", rounds=3, **solver)
    assert fit.history["distance"][-1] < 0.1 * fit.history["distance"][0]
