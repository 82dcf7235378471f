import numpy as np
import pytest
from scipy.special import logsumexp

import irl
from irl.methods import likelihood, maxent, selection
from irl.planning import soft

pytestmark = pytest.mark.filterwarnings("error::irl.ConvergenceWarning")


def random_model(seed, discount):
    rng = np.random.default_rng(seed)
    transitions, features = rng.dirichlet(np.ones(6) / 3, (6, 3)), rng.normal(size=(6, 3, 2))
    terminal = np.arange(6) < seed % 2
    return irl.TabularMDP(
        transitions, features, terminal=terminal, discount=discount, weights=[1, -1]
    )


def plain(model, horizon):
    """The oracle: Ziebart's recursion in dense arrays, giving the policies and the visits."""
    transitions, live = model.transitions.toarray().reshape(6, 3, 6), ~model.terminal
    values, policies = np.zeros(6), []
    for _ in range(horizon):
        q = model.action_rewards(None) + model.discount * transitions @ values
        values = logsumexp(q, axis=1) * live
        policies.insert(0, np.exp(q - logsumexp(q, axis=1, keepdims=True)) * live[:, None])
    here, visits = model.start, 0
    for policy in policies:
        visits = visits + here[:, None] * policy
        here = model.discount * np.einsum("s,sa,sat->t", here, policy, transitions)
    return np.array(policies), visits


@pytest.mark.parametrize("seed", range(4))
def test_the_policy_and_its_visits_are_ziebarts(seed):
    model = random_model(seed, 1)
    policies, visits = plain(model, 7)
    assert irl.soft_policy(model, horizon=7) == pytest.approx(policies, abs=1e-12)
    assert irl.occupancy(model, horizon=7) == pytest.approx(visits, abs=1e-12)
    model = random_model(seed, 0.9)
    policies, visits = plain(model, 400)
    assert irl.soft_policy(model) == pytest.approx(policies[0], abs=1e-7)
    assert irl.occupancy(model) == pytest.approx(visits, abs=1e-6)


@pytest.mark.parametrize(("horizon", "room"), [(None, 0), (13, 13), (13, 3), (13, 1)])
def test_the_gradient_matches_finite_differences_in_any_memory(horizon, room, monkeypatch):
    monkeypatch.setattr(soft, "STORED_ENTRIES", 18 * room)
    model = random_model(1, 0.9)
    recording = irl.record(irl.make_world(model, max_steps=13), "random", episodes=4)
    function = likelihood.Likelihood(recording, model, maxent.Settings(horizon=horizon, beta=2))
    counts, weights = function.counts(np.ones(4)), np.array([0.5, -0.5])
    log, gradient = function.with_gradient(weights, counts)
    policies = plain(model, horizon or 400)[0]
    chances = [
        policies[np.arange(len(e)) * bool(horizon), e.observations[:-1], e.actions]
        for e in recording
    ]
    assert log == pytest.approx(np.log(np.concatenate(chances)).sum())
    ahead, behind = (
        np.array([function.with_gradient(weights + h, counts)[0] for h in step * np.eye(2)])
        for step in (1e-4, -1e-4)
    )
    assert gradient == pytest.approx((ahead - behind) / 2e-4, rel=1e-5)


def test_without_a_discount_it_matches_the_demonstrated_feature_counts():
    world = irl.make_world("puddle", discount=1, max_steps=40)
    recording = irl.record(world, "random", episodes=40)
    fit = irl.fit(recording, method="maxent", horizon=40, prior=1000)
    arrivals = np.concatenate([episode.observations[1:] for episode in recording])
    expected = world.model.feature_totals(irl.occupancy(world, fit.reward, 40))
    assert expected == pytest.approx(world.model.features[arrivals].sum(axis=0) / 40, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"discount": 1}, {"horizon": 12}])
def test_it_recovers_the_puddle_world(options):
    fit = irl.fit(irl.load("puddle-optimal"), method="maxent", **options)
    assert irl.evaluate(fit).mean_return == pytest.approx(9.5)


def test_impossible_horizons_and_discounts_are_named():
    with pytest.raises(ValueError, match="episode 0 has 6 steps, more than horizon=5"):
        irl.fit(irl.load("puddle-optimal"), method="maxent", horizon=5)
    with pytest.raises(ValueError, match="give a lower discount, or a horizon"):
        irl.fit(irl.record(random_model(0, 1), "random", episodes=1), method="maxent")


def test_ctrl_c_keeps_the_best_weights_so_far(monkeypatch):
    monkeypatch.setattr(selection, "REPORT_SECONDS", 0)

    def impatient(line):
        if line.startswith("iteration 4"):
            raise KeyboardInterrupt

    recording = irl.load("puddle-meadow")
    with pytest.warns(irl.ConvergenceWarning, match="interrupted"):
        fit = irl.fit(recording, on_round=impatient)
    whole = irl.fit(recording, method="mlirl", lapse=0).history["log-likelihood per step"]
    assert (fit.converged, fit.interrupted) == (False, True)
    assert fit.history["log-likelihood per step"].tolist() == whole[:5].tolist()
    assert fit.reward["puddle"] < 0
