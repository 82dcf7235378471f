import importlib.util
import random
from pathlib import Path

import numpy as np
import pygame
import pytest

import irl
from irl_demos.window import Window

needs_imitation = pytest.mark.skipif(
    not importlib.util.find_spec("imitation"), reason="needs the imitation extra"
)
BRIEF = {
    "bc": {"updates": 20},
    "dagger": {"rounds": 1, "updates": 10, "episodes": 1},
    "gail": {"steps": 256, "round_steps": 256},
    "airl": {"steps": 256, "round_steps": 256},
}
CORRIDOR = irl.make_world("puddle", map="S..G", max_steps=12)


@pytest.mark.skipif(bool(importlib.util.find_spec("imitation")), reason="the extra is installed")
def test_a_missing_extra_gets_the_install_command(cli):
    error = cli("fit", "puddle-optimal", "--method", "gail", "-o", "fit", fails=True)
    assert 'pip install ".[imitation]"' in error


@needs_imitation
@pytest.mark.parametrize("method", BRIEF)
@pytest.mark.parametrize(
    ("world", "by"), [("puddle", "optimal"), ("car", "careful"), ("bomberman", "rule-based")]
)
def test_each_gives_an_ordinary_policy_on_each_world(world, by, method, cli):
    cli("record", world, "--by", by, "--episodes", 1, "--set", "max_steps=20", "-o", "rec")
    settings = [
        part for pair in BRIEF[method].items() for part in ("--with", "{}={}".format(*pair))
    ]
    summary = cli("fit", "rec", "--method", method, *settings, "-o", "fit")
    assert (summary["policy"], summary["weights"]) == ("network", {})
    assert cli("eval", "fit", "--episodes", 2)["steps"] > 0
    assert "no reward" in cli("train", "fit", "-o", "agent", fails=True)
    assert irl.plot(irl.load("fit")).axes
    assert sorted(path.name for path in Path().iterdir()) == ["fit", "rec"]


@needs_imitation
@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("bc", {"updates": 100}),
        ("dagger", {"rounds": 2, "updates": 50}),
        ("gail", {"steps": 6000, "round_steps": 512}),
        ("airl", {"steps": 6000, "round_steps": 512}),
    ],
)
def test_each_learns_a_choice_that_the_true_reward_opposes(method, settings):
    mdp = irl.TabularMDP(np.full((2, 2, 2), 0.5), np.eye(2)[:, :, None], weights=[1], discount=0.1)
    world = irl.make_world(mdp, max_steps=10)
    recording = irl.record(world, lambda states: 1 - states)
    expert = {"expert": lambda states: 1 - states} if method == "dagger" else {}
    fit = irl.fit(recording, method=method, **settings, **expert)
    assert fit.act(np.arange(2)).tolist() == [1, 0]


@needs_imitation
def test_a_seed_repeats_a_run_and_global_randomness_is_left_alone():
    recording, before = irl.record(CORRIDOR, "optimal"), random.getstate()
    fits = [irl.fit(recording, method="gail", seed=seed, **BRIEF["gail"]) for seed in (1, 1, 2)]
    first, again, other = (fit.policy.layers[0].tolist() for fit in fits)
    assert first == again != other
    assert random.getstate() == before


@needs_imitation
def test_our_copy_of_their_network_chooses_as_it_does():
    from irl.methods.baselines.bc import new_cloner
    from irl.methods.baselines.bridge import Bridge, seeded
    from irl.methods.problem import Problem

    recording = irl.load("car-red")
    with seeded(0):
        problem = Problem(recording, irl.make_world("car"), None, 1, 0, None, print, None, None)
        bridge = Bridge(problem, [8, 8])
        theirs = new_cloner(bridge, 8, 0.1).policy
    seen = recording.episodes[0].observations
    expected = theirs.predict(bridge.encoder(seen), deterministic=True)[0]
    assert len(set(expected)) > 1
    assert bridge.policy(theirs).act(seen).tolist() == expected.tolist()


@needs_imitation
def test_a_person_corrects_the_apprentice_and_quitting_keeps_the_answers(monkeypatch):
    keys = iter(["up"] * 10 + ["escape"])

    def press(*_):
        key = pygame.key.key_code(next(keys))
        for kind in (pygame.KEYDOWN, pygame.KEYUP):
            pygame.event.post(pygame.event.Event(kind, key=key))

    monkeypatch.setattr(Window, "wait", press)
    stuck = irl.Episode(np.array([0, 0]), np.array([3]), "quit", player="human")
    fit = irl.fit(irl.Recording((stuck,)), CORRIDOR, method="dagger", updates=150)
    assert fit.history["answers"].tolist() == [0, 10]
    assert fit.act([0]).tolist() == [0]
