import numpy as np
import pytest

import irl
from irl.agents import budget
from irl.agents.budget import Budget


def run(curve, steps=None, noise=0.0):
    """Follows `curve(played)` in stages of 25, where the usual budget is 1,000."""
    plan, played, rng, shares = Budget(steps, 1000), 0, np.random.default_rng(0), []
    while played < plan.planned:
        played += 25
        plan.follow([(played, curve(played) + noise * rng.normal())])
        shares.append(plan.share(played))
    assert shares[-1] == 1
    return played, plan.outcome(played)[0]


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_run_ends_soon_after_its_curve_turns_flat(noise):
    early, late = (run(lambda t, end=end: min(t / end, 1), noise=noise) for end in (100, 1500))
    assert early[0] < 700
    assert 1500 <= late[0] <= 3500
    assert early[1]
    assert late[1]


def test_a_curve_that_has_not_begun_to_rise_gets_the_usual_budget():
    assert run(lambda t: -200) == run(lambda t: np.nan) == (1000, True)


def test_a_curve_that_never_turns_flat_is_reported():
    assert run(lambda t: t) == (5000, False)


def test_given_steps_are_kept():
    assert run(lambda t: t, 300) == run(lambda t: min(t, 50), 300) == (300, True)


def test_a_learner_that_is_cut_off_warns_and_its_file_says_so(monkeypatch, cli):
    monkeypatch.setattr(budget, "MOST", 1)
    monkeypatch.setattr(budget, "RISING", -1)
    monkeypatch.setattr(budget, "_noise", lambda _: -1)
    with pytest.warns(irl.ConvergenceWarning, match="still improving"):
        irl.train("puddle", epsilon=0.1, path="agent")
    assert not irl.load("agent").converged
    assert "still improving" in cli("info", "agent")["message"]


@pytest.mark.parametrize(("agent", "usual"), [("dqn", 400_000), ("ppo", 2_000_000)])
def test_an_easy_world_takes_less_than_the_usual_budget(agent, usual):
    world = irl.make_world("puddle", map="S.~\n#.G", rewards={"ground": -1})
    extra = {"evaluate_every": 32} if agent == "dqn" else {"batch_size": 3072}
    trained = irl.train(world, agent=agent, **extra)
    assert trained.history["step"][-1] < 0.75 * usual
    assert irl.evaluate(trained).mean_return == pytest.approx(8)
    assert "stopped improving" in trained.message
