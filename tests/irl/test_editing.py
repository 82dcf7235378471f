import numpy as np
import pytest
from scipy.optimize import linprog

import irl
from irl.edits import read_edits

NAMES = ("a", "b", "c")


def choice(features):
    """One step, whose features are those of the action taken."""
    transitions = np.zeros((2, len(features), 2))
    transitions[0, :, 1] = 1
    table = np.stack([features, np.zeros_like(features)])
    return irl.TabularMDP(transitions, table, terminal=[0, 1], feature_names=NAMES)


def fit_of(model, action, method="projection"):
    recording = irl.Recording.from_arrays([[0, 1]], [[action]], terminated=[True])
    return irl.fit(recording, model, method=method)


MENU = choice(np.array([[1.0, 1, 1], [0, 0, 1], [0, 0.5, 0.5], [0.5, 1, 0]]))


@pytest.mark.parametrize(
    ("edits", "bounds"),
    [
        (["a=0"], {"a": (0, 0)}),
        ([" a >= .5 ; b<=-1e-2,c*2"], {"a": (0.5, None), "b": (None, -0.01), "c": (6, 6)}),
        (["a≥1", "a<2", {"b": 4}], {"a": (1, 2), "b": (4, 4)}),
        ([["b*=0.5", "c==−1"]], {"b": (1, 1), "c": (-1, -1)}),
    ],
)
def test_edits_are_read(edits, bounds):
    assert read_edits(edits, NAMES, np.array([1.0, 2, 3])) == bounds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a", "in quotes"),
        ("", "not an edit"),
        ("a=0,5", "decimal point"),
        ("a=nan", "not an edit"),
        ("a=1e999", "finite"),
        ("aa=0", "Did you mean 'a'"),
        ("a>=2,a=1", "cannot be both"),
    ],
)
def test_bad_edits_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        read_edits([text], NAMES, np.ones(3))


@pytest.mark.parametrize("method", ["mlirl", "projection", "max-margin"])
def test_an_edit_is_a_constraint_and_the_rest_stays_as_near_as_it_can(method):
    edited = irl.edit(fit_of(MENU, 0, method), "a=0")
    assert edited.converged
    np.testing.assert_allclose(edited.expectations.reached, [0, 0.5, 0.5], atol=2e-3)
    assert irl.solve(MENU, edited.reward).actions[0] == edited.act([0])[0] == 2
    # The nearest point to the edited vector would keep much of a.
    with pytest.warns(irl.ConvergenceWarning, match="no policy came nearer"):
        assert irl.edit([0, 1, 1], world=MENU).expectations.reached[0] > 0.3


@pytest.mark.parametrize("seed", range(8))
def test_edits_are_optimal_over_all_mixtures(seed):
    features = np.random.default_rng(seed).random((12, 3))
    middle = features.mean(axis=0)
    edited = irl.edit(fit_of(choice(features), 0), {"a": middle[0]}, f"b>={middle[1]}")
    constraints = {
        "A_ub": [-features[:, 1]],
        "b_ub": [-middle[1]],
        "A_eq": [features[:, 0], np.ones(12)],
        "b_eq": [middle[0], 1],
    }
    least, most = (sign * linprog(sign * features[:, 2], **constraints).fun for sign in (1, -1))
    a, b, c = edited.expectations.reached
    assert a == pytest.approx(middle[0], abs=1e-5)
    assert b >= middle[1] - 1e-5
    assert c == pytest.approx(np.clip(features[0, 2], least, most), abs=2e-3)


def test_an_impossible_target_is_named_with_its_range():
    with pytest.warns(irl.ConvergenceWarning, match="a = -1553.8 is impossible.* 0 to 1,"):
        edited = irl.edit(fit_of(MENU, 0), "a=-1553.8")
    assert not edited.converged
    np.testing.assert_allclose(edited.expectations.reached, [0, 0.5, 0.5], atol=0.01)
    with pytest.warns(irl.ConvergenceWarning, match="conflicts with the other edits"):
        irl.edit(fit_of(MENU, 0), "a=1", "b=0")


def test_earlier_edits_stay_unless_named_again():
    once = irl.edit(fit_of(MENU, 0), "a*0.25")
    twice = irl.edit(once, "c<=0.5")
    np.testing.assert_allclose(twice.expectations.reached, [0.25, 0.75, 0.25], atol=2e-3)
    assert irl.edit(twice, "a=0.5").expectations.reached[0] == pytest.approx(0.5, abs=1e-4)


def test_blends_and_typed_vectors_are_reached(tmp_path):
    recording = irl.Recording.from_arrays([[0, 1]], [[1]], terminated=[True])
    for other in (fit_of(MENU, 1), recording):
        blended = irl.edit(fit_of(MENU, 0), blend=other, share=0.25)
        np.testing.assert_allclose(blended.expectations.reached, [0.75, 0.75, 1], atol=2e-3)
    irl.edit({"a": 0.5, "b": 0.5, "c": 1}, world=MENU).save(tmp_path / "typed")
    typed = irl.load(tmp_path / "typed")
    played = irl.evaluate(typed, episodes=2000, reward={"a": 1})
    assert played.mean_return == pytest.approx(0.5, abs=0.04)
    with pytest.raises(ValueError, match="lack a value for b, c"):
        irl.edit({"a": 0.5}, world=MENU)


def test_a_wader_is_edited_to_stay_dry_from_the_command_line(cli):
    world = ["--set", "map=S~G\\n...", "--set", "rewards={'puddle': 0}"]
    cli("record", "puddle", "--by", "optimal", "-o", "wet", *world)
    cli("fit", "wet", "-o", "fit")
    result = cli("edit", "fit", "puddle=0", "-o", "dry")["expectations"]
    assert result["expert"]["puddle"] == pytest.approx(1)
    assert result["edits"][0]["met"]
    assert irl.evaluate(irl.load("dry"), reward={"puddle": 1}).mean_return == 0
    cli("plot", "dry", "-o", "dry.png")
    assert "nothing to change" in cli("edit", "fit", "-o", "same", fails=True)
    assert "already exists" in cli("edit", "fit", "puddle=0", "-o", "dry", fails=True)


def test_a_possible_edit_holds_even_where_its_last_bit_costs_much():
    """On slippery ground, only a player who gives up on the goal never meets a puddle."""
    edited = irl.edit(irl.fit(irl.load("puddle-meadow")), "puddle=0")
    assert edited.converged
    assert edited.expectations.reached[1] == pytest.approx(0, abs=1e-4)


def test_an_edit_of_sloppy_play_loiters_only_if_it_is_asked_to():
    fit = irl.fit(irl.record("puddle", "boltzmann", beta=1))
    dry = irl.edit(fit, "puddle=0")
    for player in (dry, irl.train(dry.world, dry.reward)):
        assert irl.evaluate(player, episodes=500).mean_return == pytest.approx(9.5)
    lazy = irl.edit(fit, "goal*0.5")
    assert lazy.converged
    assert irl.evaluate(lazy, episodes=500).terminated.mean() < 0.9
