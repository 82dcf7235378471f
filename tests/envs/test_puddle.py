import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import irl
from irl_envs.puddle import PuddleEnv, random_map
from irl_envs.puddle.maps import map_text, read_map

UP, RIGHT, DOWN, LEFT = range(4)


def make(**options):
    return gymnasium.make("irl_envs:Puddle-v0", **options)


@pytest.mark.parametrize("options", [{}, {"features": "cell", "slip": 0.3}])
def test_passes_gymnasiums_checker(options):
    check_env(make(**options, render_mode="rgb_array").unwrapped)


def test_a_walk_across_the_classic_map():
    env = make()
    assert env.unwrapped.feature_names == ("ground", "puddle", "goal")
    assert env.reset(seed=0)[0] == 20
    steps = [env.step(action) for action in (LEFT, RIGHT, RIGHT, RIGHT, RIGHT)]
    assert [step[:4] for step in steps] == [
        (20, -0.1, False, False),
        (21, -10, False, False),
        (22, -0.1, False, False),
        (23, -0.1, False, False),
        (24, 10, True, False),
    ]
    assert [step[4]["features"].argmax() for step in steps] == [0, 1, 0, 0, 2]


def test_walls_block_and_cells_have_their_own_features():
    env = make(map="S#G\n...", features="cell")
    env.reset()
    assert env.step(RIGHT)[0] == 0
    state, *_, info = env.step(DOWN)
    assert state == 3
    assert info["features"].tolist() == [0, 0, 0, 1, 0, 0]
    assert env.unwrapped.feature_names[3] == "r1c0"


def test_a_seed_gives_the_stored_rollout():
    """If this changes, recordings no longer replay, and the id must become Puddle-v1."""
    env = make(map="S..S\n.~..\nS...\n...G", slip=0.5)
    states = [env.reset(seed=7)[0]] + [env.step(step % 4)[0] for step in range(10)]
    assert states == [3, 2, 2, 6, 5, 4, 5, 6, 10, 6, 7]


def test_slips_go_sideways():
    model = PuddleEnv("...\n.S.\n..G", slip=0.2).model
    assert model.transitions.toarray()[4 * 4 + UP] == pytest.approx(
        [0, 0.8, 0, 0.1, 0, 0.1, 0, 0, 0]
    )


@pytest.mark.parametrize("seed", range(3))
def test_steps_and_batches_follow_the_table(seed):
    world = irl.make_world("puddle", map=random_map(3, 4, seed=seed, starts=2), slip=0.3)
    model, rng = world.model, np.random.default_rng(seed)
    single, batched = np.zeros((2, *model.transitions.shape))
    state, _ = world.env.reset(seed=seed)
    for action in rng.integers(4, size=20_000):
        following, _, terminated, truncated, _ = world.env.step(action)
        single[state * 4 + action, following] += 1
        state = world.env.reset()[0] if terminated or truncated else following
    batch, ended = world.batch(200, seed), np.ones(200, bool)
    for actions in rng.integers(4, size=(100, 200)):
        states = batch.reset(ended)
        step = batch.step(actions)
        np.add.at(batched, (states * 4 + actions, step.observations), 1)
        ended = step.terminated | step.truncated
    for counts in (single, batched):
        expected = model.transitions.toarray() * counts.sum(axis=1, keepdims=True)
        assert (np.abs(counts - expected) <= 5 * np.sqrt(expected)).all()


def test_the_time_limit_truncates():
    env = make(max_steps=2)
    env.reset()
    assert [env.step(LEFT)[2:4] for _ in range(2)] == [(False, False), (False, True)]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffS.~G\r\n....\r\n",
        "\n  S.~G  \n\n\t....\n\n",
        "s.~g\n....",
        "S . ~ G\n. . . .",
        "S.~G\n….",
        "S.~G\r....",
    ],
)
def test_a_map_as_people_save_it(saved, tmp_path):
    path = tmp_path / "my map.txt"
    path.write_bytes(saved.encode())
    assert map_text(read_map(path)) == map_text(read_map(str(path))) == "S.~G\n...."


def test_a_map_as_a_shell_passes_it():
    assert map_text(read_map(r"S.~G\n....")) == "S.~G\n...."
    assert map_text(read_map("random:4x6:3")) == random_map(4, 6, seed=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "S.G\n.."}, "line 2: this row has 2 cells, but the first has 3"),
        ({"map": "S.G\n.x."}, "line 2: 'x' is not a cell"),
        ({"map": "..G"}, "has no start"),
        ({"map": "missing.txt"}, "neither a file nor a map"),
        ({"map": "random:9000x9000"}, "the limit is 4,000,000"),
        ({"slip": 1.5}, "slip must be from 0 to 1"),
        ({"slip": float("nan")}, "slip must be a finite number"),
        ({"features": "cells"}, "Did you mean 'cell'"),
        ({"rewards": {"pudle": 1}}, "Did you mean 'puddle'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        PuddleEnv(**options)


@pytest.mark.parametrize("seed", range(20))
def test_random_maps_have_a_dry_route_from_every_start(seed):
    text = random_map(6, 9, puddles=0.3, walls=0.2, starts=3, goals=2, seed=seed)
    assert (text.count("S"), text.count("G"), read_map(text).shape) == (3, 2, (6, 9))
    model = PuddleEnv(text).model
    values = irl.solve(model, {"puddle": -1e6, "goal": 1}).values
    assert (values[model.start > 0] > 0).all()


def test_the_picture_follows_the_player_on_a_large_map():
    env = PuddleEnv(random_map(300, 200), render_mode="rgb_array")
    for env.s in (0, 150 * 200 + 100, 300 * 200 - 1):
        frame = env.render()
        assert frame.shape == (560, 868, 3)
        assert (np.abs(frame - np.array([245, 147, 49])).max(axis=2) < 10).any()  # its orange
