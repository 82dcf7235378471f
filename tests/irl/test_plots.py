from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import irl


@pytest.mark.parametrize("corner", [(0, 0), (0, 4), (2, 0), (2, 4)])
@pytest.mark.parametrize("features", ["type", "cell"])
def test_the_heatmaps_peak_follows_the_goal(corner, features):
    cells = np.full((3, 5), ".")
    cells[1, 2], cells[corner] = "S", "G"
    world = irl.make_world("puddle", map="\n".join(map("".join, cells)), features=features)
    figure = irl.plot(irl.fit(irl.record(world, "optimal")), show=["reward"])
    ax = figure.axes[0]
    [image] = ax.images
    assert np.unravel_index(image.get_array().argmax(), (3, 5)) == corner
    assert image.norm(0) == 0.5
    assert image.colorbar.ax.get_xlabel() == "reward"
    top, bottom = ax.transData.transform([(0, 0), (0, 2)])[:, 1]
    assert top > bottom


def test_arrows_and_paths_lie_where_the_player_went():
    fit = irl.fit(irl.record(irl.make_world("puddle", map="S.#\n#.G"), "optimal"))
    drawn = {one.get_gid(): one for one in irl.plot(fit, show=["reward"]).axes[0].collections}
    arrows = drawn["policy"]
    assert np.c_[arrows.X, arrows.Y, arrows.U, arrows.V].tolist() == [
        [0, 0, 1, 0],
        [1, 0, 0, 1],
        [1, 1, 1, 0],
    ]
    assert np.array(drawn["paths"].get_segments()).tolist() == [
        [[0, 0], [1, 0]],
        [[1, 0], [1, 1]],
        [[1, 1], [2, 1]],
    ]


def test_names_stay_text_and_an_unknown_truth_is_left_out(tmp_path):
    names = ["$\\frac$", "<script>"]
    model = irl.TabularMDP(
        np.stack([np.eye(2), np.eye(2)[::-1]], axis=1), np.eye(2), feature_names=names
    )
    figure = irl.plot(irl.fit(irl.record(model, "random")), tmp_path / "fit.svg")
    assert "True reward" not in [ax.get_title() for ax in figure.axes]
    assert not [
        node for node in ElementTree.parse(tmp_path / "fit.svg").iter() if "script" in node.tag
    ]


def test_a_gif_has_a_frame_for_each_state(tmp_path):
    assert irl.watch(irl.load("puddle-optimal"), tmp_path / "clip.gif", episodes=2) == 14
    with Image.open(tmp_path / "clip.gif") as clip:
        assert (clip.n_frames, clip.size) == (14, (520, 520))


def test_episodes_without_seeds_can_be_watched_in_a_window(monkeypatch):
    monkeypatch.setattr("irl_demos.window.Window.wait", lambda *_: None)
    assert irl.watch(irl.Recording.from_arrays([[20, 15, 16]], [[0, 1]]), world="puddle") == 3


def test_a_bomberman_recording_shows_where_the_player_stood_and_died():
    world = irl.make_world("bomberman", opponents=0, observation="planes")
    recording = irl.record(world, lambda seen: np.full(len(seen), 5), episodes=1)  # only bombs
    [episode] = recording
    board, events, actions = (ax for ax in irl.plot(recording).axes if ax.get_title())
    stood = episode.observations[0, 4]
    assert np.array_equal(board.images[0].get_array().filled(0), len(episode) * stood)
    assert board.collections[0].get_offsets().tolist() == np.argwhere(stood)[:, ::-1].tolist()
    assert bars(events)["bomb_dropped"] == bars(events)["killed_self"] == bars(actions)["bomb"] == 1


def bars(ax):
    names = (label.get_text() for label in ax.get_yticklabels())
    return dict(zip(names, ax.containers[0].datavalues, strict=True))


@pytest.mark.parametrize(
    ("name", "traced"), [("MountainCar-v0", True), ("Blackjack-v1", False), ("car", False)]
)
def test_only_observations_that_make_a_path_are_drawn_as_one(name, traced):
    [episode] = irl.record(name, "random", episodes=1)
    unseeded = irl.Recording.from_arrays([episode.observations], [episode.actions])
    titles = [ax.get_title() for ax in irl.plot(unseeded, world=name).axes]
    assert titles == ["Demonstrator"] * traced + ["Actions taken"]


def test_walls_and_unreachable_cells_are_not_ranked():
    world = irl.make_world("puddle", map="S.G#.\n..#..", features="cell")
    figure = irl.plot(irl.fit(irl.record(world, "optimal")), show=["weights"])
    assert list(bars(figure.axes[0])) == ["r0c0", "r0c1", "r0c2", "r1c0", "r1c1"]
