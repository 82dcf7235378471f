"""Small versions of scripts/car_experiments.py, and the car's pictures."""

import numpy as np
import pytest
from PIL import Image

import irl
from irl.counting import Counting
from irl.plots.tracks import reward_field
from irl.policies import as_policy
from irl.summaries import in_words, summarise

HOME, AWAY = irl.make_world("car"), irl.make_world("car", track="rooms")


def measured(player, world=HOME):
    counting = Counting.without_demonstrations(world, world.discount)
    return counting.sample(as_policy(player, world), world, 256, seed=7)[0].mean


@pytest.fixture(scope="module")
def fits():
    methods = {"red": None, "bumper": "max-margin", "careful": None}
    return {
        name: irl.fit(irl.load(f"car-{name}"), method=method, rounds=15, episodes=128)
        for name, method in methods.items()
    }


def test_mixtures_match_their_demonstrators(fits):
    for fit in fits.values():
        assert fit.converged
        distance = np.linalg.norm(measured(fit) - fit.expectations.expert)
        assert distance < 1.5 * max(
            0.05 * fit.history["distance"][0], fit.history["sampling error"][-1]
        )


def test_weights_say_what_the_drivers_like(fits):
    red, bumper, careful = (fit.reward for fit in fits.values())
    assert red["red"] > max(red["yellow"], red["brown"])
    assert bumper["crash"] > 0 > red["crash"]
    assert careful["crash"] < 0


def test_fresh_agents_are_nearest_to_their_own_demonstrator(fits):
    drivers = {name: measured(make()) for name, make in HOME.demonstrators.items()}
    for name, fit in fits.items():
        point = measured(irl.train(HOME, fit.reward))
        assert min(drivers, key=lambda other: np.linalg.norm(point - drivers[other])) == name


def test_preferences_carry_over_to_the_second_track(fits):
    red, bumper, careful = (
        measured(irl.train(AWAY, fit.reward, steps=100_000), AWAY) for fit in fits.values()
    )
    assert red[4:7].argmax() == 2
    assert bumper[-1] > 0.6
    assert careful[-1] < 0.05


@pytest.mark.filterwarnings("ignore:the edits hold")
def test_a_saved_bumper_is_edited_to_stop_crashing(fits, tmp_path):
    fits["bumper"].save(tmp_path / "fit")
    edited = irl.edit(irl.load(tmp_path / "fit"), "crash=0", rounds=8)
    assert measured(edited)[-1] <= 0.02 * measured(fits["bumper"])[-1]
    edited.save(tmp_path / "edited")
    lines = in_words(summarise(tmp_path / "edited"))
    assert "asked = 0: met" in lines[-1]
    assert any("gave +" in line for line in lines)


def test_the_heatmap_is_brightest_at_the_loved_colour():
    car = AWAY.env.unwrapped
    field = reward_field(car.track, 3, np.eye(8)[car.feature_names.index("red")])
    row, column = np.array(np.unravel_index(np.nanargmax(field), field.shape)) / field.shape
    assert max(row, column) < 0.5  # the red room is at the top left
    assert np.isnan(field[0]).all()


def test_pictures_and_clips(fits, cli):
    titles = [ax.get_title() for ax in irl.plot(fits["red"]).axes]
    assert titles[:4] == ["Demonstrator", "Apprentice", "Recovered reward", "Feature expectations"]
    fits["red"].save("fit")
    cli("plot", "car-red", "-o", "paths.png")
    clip = cli("watch", "fit", "-o", "clip.gif", "--episodes", 1, "--set", "max_steps=5")
    assert clip["frames"] == Image.open("clip.gif").n_frames == 6
    assert cli("train", "fit", "-o", "agent", "--with", "steps=2000")["algorithm"] == "dqn"
