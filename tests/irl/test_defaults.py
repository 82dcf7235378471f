"""Default fits of sloppy play: their policies, the choice of method, lapses and the verdict."""

import numpy as np
import pytest
from benchmark_defaults import TARGETS, HumanLike, run

import irl
from irl.policies import SampledPolicy
from irl.summaries import in_words, summarise


@pytest.mark.parametrize("seed", range(504, 519))  # all but large maps with a feature per cell
def test_a_sample_of_the_benchmark(seed):
    row = run(seed)
    if row is None:
        pytest.skip("a demonstration did not finish")
    assert all(row[f"{who} {what}"] for who in ("fit", "agent") for what in TARGETS)


@pytest.mark.parametrize("method", [None, "mlirl", "maxent"])
def test_dithering_does_not_become_a_reason_to_loiter(method):
    corrected = 0
    for seed in range(8):
        world = irl.make_world("puddle", map=irl.random_map(6, seed=seed), features="cell")
        recording = irl.record(world, "boltzmann", beta=1.5, seed=seed)
        quit_early = irl.Episode(
            recording.episodes[0].observations[:2], recording.episodes[0].actions[:1], "quit"
        )
        fit = irl.fit(irl.Recording((*recording.episodes, quit_early)), world, method=method)
        assert irl.evaluate(fit, episodes=1).terminated[0]
        corrected += "cost of delay" in fit.message
    assert corrected or method != "mlirl"


def test_without_a_discount_sloppy_play_still_gives_a_policy_that_finishes():
    world = irl.make_world("puddle", features="cell")
    for seed in range(4):
        fit = irl.fit(irl.record(world, "boltzmann", beta=1, seed=seed), discount=1)
        assert irl.evaluate(fit, episodes=1).terminated[0]


@pytest.mark.parametrize("seed", [9, 16, 19])
def test_optimal_play_on_a_large_map_is_matched(seed):
    recording = irl.record(irl.make_world("puddle", map=irl.random_map(50, seed=seed)), "optimal")
    earned = irl.evaluate(irl.fit(recording), episodes=1).mean_return
    assert earned == pytest.approx(recording.episodes[0].true_return)


def test_a_player_who_tries_to_survive_is_not_hurried_to_the_end():
    world = irl.make_world("puddle", map="S..\n..G", rewards={"ground": 1, "goal": -50})
    best = irl.solve(world).optimal
    clumsy = SampledPolicy(0.6 * best / best.sum(axis=1, keepdims=True) + 0.1)
    recording = irl.record(irl.make_world(world, max_steps=5000), clumsy, episodes=5)
    assert {episode.ending for episode in recording} == {"terminated"}
    assert not irl.evaluate(irl.fit(recording), world).terminated.any()


def test_a_player_who_never_finishes_gets_a_policy_that_does_not():
    world = irl.make_world("puddle", map="S...\n....\n...G", rewards={"ground": 1, "goal": -10})
    fit = irl.fit(irl.record(world, "boltzmann", episodes=3), method="maxent", prior=1)
    assert not irl.evaluate(fit).terminated.any()


@pytest.mark.parametrize("rate", [0, 0.2])
def test_the_lapse_rate_is_recovered_and_spares_the_weights(rate):
    rng, truth = np.random.default_rng(1), np.array([3.0, -2.0])
    model = irl.TabularMDP(rng.dirichlet(np.ones(12), (12, 4)), rng.normal(size=(12, 4, 2)))
    player = SampledPolicy((1 - rate) * irl.soft_policy(model, truth) + rate / 4)
    recording = irl.record(model, player, episodes=40)
    fit = irl.fit(recording, method="maxent")
    assert fit.settings["lapse"] == pytest.approx(rate, abs=0.03)
    low, high = irl.trust(fit, level=0.99).intervals.T
    assert ((low < truth) & (truth < high)).all()
    naive = irl.fit(recording, method="maxent", lapse=0).reward.weights
    assert (abs(naive[0]) < 2) == (rate > 0)


@pytest.fixture(scope="module")
def machines():
    """Keep a machine that wears, or replace it, at a discount near 1; logit choices."""
    moves = np.zeros((40, 2, 40))
    for state in range(40):
        np.add.at(moves[state, 0], [state, min(state + 1, 39)], [0.4, 0.6])
    moves[:, 1] = moves[0, 0]
    costs = np.zeros((40, 2, 2))
    costs[:, 1, 0], costs[:, 0, 1] = -1, -0.01 * np.arange(40)
    model = irl.TabularMDP(moves, costs, discount=0.9999, start=np.eye(40)[0])
    owner = SampledPolicy(irl.soft_policy(model, [8, 2]))
    return irl.record(model, owner, episodes=60)


def test_the_method_is_chosen_by_the_evidence_and_named(machines):
    fit = irl.fit(machines)
    assert (fit.method, fit.converged) == ("maxent", True)
    assert "maxent was chosen over mlirl" in fit.message
    assert fit.reward.weights == pytest.approx([8, 2], rel=0.2)


def test_a_named_method_is_kept_and_trust_refuses_it_away_from_an_optimum(machines):
    with pytest.warns(irl.ConvergenceWarning):
        fit = irl.fit(machines, method="mlirl", max_iterations=2)
    assert fit.method == "mlirl"
    with pytest.raises(ValueError, match="not at one"):
        irl.trust(fit)


def test_clean_and_sloppy_play_are_alike(tmp_path):
    fit = irl.fit(irl.load("puddle-optimal"))
    assert (fit.verdict.likeness, str(fit.verdict)) == ("alike", "It plays like you.")
    fit.save(tmp_path / "fit")
    assert irl.load(tmp_path / "fit").verdict == fit.verdict
    assert in_words(summarise(tmp_path / "fit"))[-1] == "It plays like you."
    world = irl.make_world("puddle")
    assert irl.fit(irl.record(world, HumanLike(world, 0.2))).verdict.likeness == "alike"


def test_too_little_play_says_what_to_record():
    assert "2 more episodes" in irl.fit(irl.load("puddle-optimal").subset([0])).verdict.text
    world = irl.make_world("puddle", map="S.G....S", features="cell")
    verdict = irl.fit(irl.Recording.from_arrays([[0, 1, 2]] * 9, [[1, 1]] * 9), world).verdict
    assert verdict.likeness == "too-little-play"
    assert "starts at row 0, column 7" in verdict.text


def test_a_habit_that_the_features_cannot_see_is_located():
    world = irl.make_world("puddle", map="S.\n.G")
    routes = [([0, 1, 3], [1, 2]), ([0, 2, 3], [2, 1])]
    verdicts = [
        irl.fit(irl.Recording.from_arrays([states] * 12, [actions] * 12), world).verdict
        for states, actions in routes
    ]
    assert [one.likeness for one in verdicts] == ["alike", "features-blind"]
    assert "at row 0, column 0 you chose down in 12 of 12 episodes" in verdicts[1].text


def test_a_policy_that_has_hardly_learned_is_unlike():
    with pytest.warns(irl.ConvergenceWarning):
        fit = irl.fit(irl.load("car-careful"), rounds=1, solver_settings={"steps": 1}, episodes=8)
    assert fit.verdict.likeness == "unlike"


def test_walls_are_not_among_the_best_or_worst_cells(cli):
    cli("fit", "puddle-optimal", "--set", "features=cell", "-o", "fit")
    [line] = [line for line in in_words(summarise("fit")) if "highest" in line]
    assert "r4c4" in line
    assert "r0c0" not in line
    assert "r0c4" not in line
