from xml.etree import ElementTree

import numpy as np
import pygame
import pytest
from PIL import Image

import irl
from irl.plots import maps, weight_bars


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


def test_the_key_that_pauses_a_replay_goes_by_its_position(monkeypatch):
    """On a Dvorak keyboard it gives an l, and the key that gives a p lies elsewhere."""
    keys = [(pygame.K_p, pygame.KSCAN_R), (pygame.K_l, pygame.KSCAN_P)]
    keys += [(pygame.K_x, pygame.KSCAN_B)] * 3 + [(pygame.K_ESCAPE, pygame.KSCAN_ESCAPE)]

    def press(*_):
        key, scancode = keys.pop(0)
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key, scancode=scancode))

    monkeypatch.setattr("irl_demos.window.Window.wait", press)
    assert irl.watch(irl.load("puddle-optimal")) == 2


def test_large_costs_do_not_wash_out_a_goal_and_noise_stays_pale():
    grid = irl.make_world("puddle", map="S.G").grid
    for goal, colour in ((3, 1), (0.003, 0.5)):
        [image] = maps.heatmap(grid, np.array([[-12, 0, goal]]), "", "").images
        assert image.norm([-12, 0, goal]).tolist() == pytest.approx([0, 0.5, colour], abs=0.01)


def test_a_weight_that_is_left_out_does_not_scale_the_true_ones():
    reward = irl.Reward(np.array([1.0, -100]), ("goal", "wall"), 0.9)
    ax = weight_bars(reward, np.array([1.0, 0]), among=np.array([True, False]))
    assert [bars.datavalues.tolist() for bars in ax.containers] == [[1], [1]]
