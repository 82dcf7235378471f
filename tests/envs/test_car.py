import math
import subprocess
import sys

import gymnasium
import numpy as np
import pymunk
import pytest
from gymnasium.utils.env_checker import check_env

import irl
from irl_envs.car.physics import CARS_PER_SPACE, Arena
from irl_envs.car.rules import LEFT, REACH, RIGHT, STRAIGHT, sense, sensor_directions
from irl_envs.car.track import RADIUS, read_track
from irl_envs.rollout import rollout

# Cells of 100 by 100. The car starts at (250, 250); the walls' faces are at x = 100 and 900,
# and y = 100 and 600.
BOX = "BBBBBBBBBB\nY........R\nY.S......R\nY........R\nY........R\nY........R\nBBBBBBBBBB"


def car_heading(heading, **options):
    env = gymnasium.make("irl_envs:ToyCar-v0", track=BOX, **options).unwrapped
    env.reset(seed=0)
    env.batch.headings[0] = heading
    return env


@pytest.mark.parametrize("sensors", [3, 7])
def test_passes_gymnasiums_checker(sensors):
    env = gymnasium.make("irl_envs:ToyCar-v0", sensors=sensors).unwrapped
    check_env(env, skip_render_check=True)
    assert len(env.feature_names) == sensors + 5
    assert env.feature_names[-1] == "crash"


def test_sensors_read_what_geometry_says():
    observation, reward, *_, info = car_heading(math.pi).step(STRAIGHT)
    slanted = (140 / math.cos(0.75) - RADIUS) / REACH
    np.testing.assert_allclose(info["features"], [slanted, 125 / REACH, slanted, 0, 1, 0, 0, 0])
    np.testing.assert_allclose(observation[3:], [1, 0, 0] * 3 + [0])
    assert reward == pytest.approx(info["features"][:3].mean())

    # Heading right, the car's left is the top of the screen.
    features = car_heading(0).step(STRAIGHT)[-1]["features"]
    left = (150 / math.sin(0.75) - RADIUS) / REACH
    np.testing.assert_allclose(features, [left, 1, 1, 2 / 3, 0, 1 / 3, 0, 0])


@pytest.mark.parametrize(("action", "angle"), [(LEFT, -0.3), (RIGHT, 0.3), (STRAIGHT, 0)])
def test_turns_and_then_moves_ten_units(action, angle):
    env = car_heading(0)
    env.step(action)
    expected = 250 + 10 * np.array([math.cos(angle), math.sin(angle)])
    np.testing.assert_allclose(env.position, expected)


def test_a_wall_stops_the_car_and_the_episode_goes_on():
    env = car_heading(math.pi, max_steps=30)
    steps = [env.step(STRAIGHT) for _ in range(30)]
    assert [step[4]["features"][-1] for step in steps] == [0] * 13 + [1] * 17
    np.testing.assert_allclose(env.position, [100 + RADIUS, 250], atol=1e-6)
    assert not any(step[2] for step in steps)
    assert [step[3] for step in steps] == [False] * 29 + [True]


@pytest.mark.parametrize("name", ["bays", "rooms"])
def test_rays_agree_with_pymunks_segment_queries(name):
    track, space, rng = read_track(name), pymunk.Space(), np.random.default_rng(0)
    for box in track.boxes.tolist():
        space.add(pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*box)))
    points = track.starts[rng.integers(len(track.starts), size=300)] + rng.uniform(-9, 9, (300, 2))
    headings = rng.uniform(0, math.tau, 300)
    seen, _ = sense(track.colours, sensor_directions(3), points, headings, np.zeros(300, bool))
    for point, heading, readings in zip(points, headings, seen, strict=True):
        for angle, reading in zip((-0.75, 0, 0.75), readings, strict=False):
            ray = pymunk.Vec2d(RADIUS + REACH, 0).rotated(heading + angle)
            hit = space.segment_query_first(
                tuple(point), ray + tuple(point), 0, pymunk.ShapeFilter()
            )
            length = (hit.alpha if hit else 1) * (RADIUS + REACH)
            assert reading == pytest.approx((length - RADIUS) / REACH, abs=1e-6)


def test_pymunks_batch_fields_are_laid_out_car_by_car():
    cars = 2 * CARS_PER_SPACE + 3
    arena, rng = Arena(read_track(BOX), cars), np.random.default_rng(0)
    starts = rng.uniform(200, 500, (cars, 2))
    arena.place(np.arange(cars), starts)
    arena.velocities[:] = moves = rng.uniform(-9, 9, (cars, 2))
    arena.move()
    np.testing.assert_allclose(arena.positions, starts + moves)


@pytest.mark.parametrize("seed", range(3))
def test_cars_stay_out_of_walls_and_features_within_bounds(seed):
    rng = np.random.default_rng(seed)
    cells = np.full((70, 100), "R")
    cells[1:-1, 1:-1] = rng.choice(list(".YB"), (68, 98), p=[0.99, 0.005, 0.005])
    world = irl.make_world("car", track="\n".join(map("".join, cells)), sensors=5, max_steps=150)
    batch, track = world.batch(70, seed), world.env.unwrapped.track
    driver, crashes = world.demonstrators["bumper"](), 0
    for _ in rollout(batch, driver, 3, seed, 140):
        features = batch.features()
        assert 0 <= features.min() <= features.max() <= 1
        np.testing.assert_allclose(features[:, 5:9].sum(axis=1), 1)
        columns, rows = (batch.positions // 10).astype(int).T
        assert not track.colours[rows, columns].any()
        crashes += features[:, -1].sum()
    assert crashes > 1000


@pytest.mark.parametrize("car", [0, -1])
def test_a_car_in_a_batch_drives_as_it_does_alone(car):
    world = irl.make_world("car", track=BOX)
    many, one = world.batch(CARS_PER_SPACE + 2, 0), world.batch(1, 0)
    for batch in (many, one):
        batch.reset(np.ones(len(batch.steps), bool))
    one.headings[0] = many.headings[car]
    for actions in np.random.default_rng(0).integers(3, size=(300, len(many.steps))):
        together, alone = many.step(actions), one.step(actions[[car]])
        np.testing.assert_allclose(together.observations[car], alone.observations[0], atol=1e-4)


def test_a_reset_forgets_the_last_crash():
    world = irl.make_world("car", max_steps=60)
    batch = world.batch(64, 0)
    for _ in rollout(batch, world.demonstrators["bumper"](), 3, 0, 640):
        assert not batch.features()[batch.steps == 1, -1].any()


def test_vector_env_restarts_and_keeps_the_last_observation():
    if gymnasium.__version__ < "1":
        envs = gymnasium.make_vec("ToyCar-v0", 5, "custom", vector_kwargs={"max_steps": 2})
    else:
        envs = gymnasium.make_vec("ToyCar-v0", 5, max_steps=2, autoreset_mode="SameStep")
    envs.reset(seed=0)
    envs.step(np.zeros(5, int))
    observations, _, terminated, truncated, info = envs.step(np.zeros(5, int))
    assert truncated.all()
    assert not terminated.any()
    np.testing.assert_allclose(info["final_obs"][:, :3], info["features"][:, :3], atol=1e-6)
    assert (observations != info["final_obs"]).any()


def test_a_long_scraping_drive_replays_in_a_new_process(tmp_path):
    world = irl.make_world("car", max_steps=1000)
    [episode] = irl.record(world, "bumper", episodes=1, path=tmp_path / "drive")
    assert episode.observations[:, -1].sum() > 500
    code = (
        "import sys, irl; from irl.counting import replayed; r = irl.load(sys.argv[1]);"
        "print(len(replayed(r, irl.make_world(r.world))[0]), 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "drive"], text=True)
    assert output.split() == ["1000", "False"]


def test_a_replay_names_the_first_step_that_differs():
    recording = irl.record("car", "careful", episodes=1)
    actions = recording.episodes[0].actions
    actions[41] = (actions[41] + 1) % 3
    with pytest.raises(ValueError, match="at step 42"):
        irl.fit(recording)


@pytest.mark.parametrize("driver", ["yellow", "brown", "red", "bumper", "careful"])
def test_shipped_drives_replay_and_show_their_behaviour(driver):
    """They are also the reference rollouts: if one fails, the world needs a new version."""
    from irl.counting import replayed

    recording = irl.load(f"car-{driver}")
    world = irl.make_world(recording.world)
    means = dict(zip(world.feature_names, replayed(recording, world)[0].mean(0), strict=True))
    assert {episode.player for episode in recording} == {f"script:{driver}"}
    if driver in means:
        assert means[driver] > 0.5
    low, high = {"bumper": (0.8, 1), "careful": (0, 0.02)}.get(driver, (0.05, 0.3))
    assert low <= means["crash"] <= high


def test_picture_shows_the_car_and_walls_where_they_are():
    frame = car_heading(0, render_mode="rgb_array").render()
    assert frame.shape == (560, 800, 3)
    assert frame[205, 195].tolist() == [0x35, 0xC7, 0x59]
    assert frame[280, 10].tolist() == [0xF2, 0xD2, 0x31]
    assert frame[400, 400].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + BOX.replace("\n", "\r\n") + "\r\n\r\n",
        BOX.lower().replace("...", "…"),
        "\n".join("  " + " ".join(row) + "\t" for row in BOX.split()),
    ],
)
def test_a_track_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "track.txt").write_bytes(saved.encode())
    assert read_track(tmp_path / "track.txt").text == BOX


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "YYY\nY..\nYYY"}, "line 2: the car could leave"),
        ({"track": "YYY\nYxY\nYYY"}, "line 2: 'x' is not a cell"),
        ({"track": "YYY\nY.YY\nYYY"}, "line 2: this row has 4"),
        ({"track": "YY\nYY"}, "no open ground"),
        ({"track": "Y" * 101 + "\n"}, "too large"),
        ({"track": f"{'Y' * 100}\nYS{'.' * 97}Y\n{'Y' * 100}"}, "row 2, column 2"),
        ({"track": "bay"}, "neither a file nor one of bays, rooms"),
        ({"sensors": 4}, "must be odd"),
        ({"rewards": {"crsh": 1}}, "Did you mean 'crash'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        irl.make_world("car", **options)


def test_evaluation_reports_the_crash_rate():
    world = irl.make_world("car", max_steps=30)
    played = irl.evaluate("bumper", world, episodes=1100, reward={"crash": 1})
    assert played.measures["crash_rate"] == pytest.approx(played.returns / 30)
    assert played.returns.max() > 0
