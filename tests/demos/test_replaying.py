"""Sound play that a seed does not repeat exactly is taken; play from another world is not."""

import dataclasses
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

import irl
from irl.counting import observed
from irl.watching import END_SECONDS, frames_of
from irl_demos.replay import replay


class Line(gymnasium.Env):
    """A walk to the right. With `unseeded`, chance comes from a generator of its own."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space, action_space = Box(-40, 40, (1,), np.float32), Discrete(2)
    render_mode, feature_names = "rgb_array", ("position",)

    def __init__(self, starts=5, stride=1, slip=0.0, unseeded=False):
        self.starts, self.stride, self.slip = starts, stride, slip
        self.own = np.random.default_rng(1) if unseeded else None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.chance, self.steps = self.own or self.np_random, 0
        self.goal = (options or {}).get("goal", 8)
        self.x = (options or {}).get("start", 5 * self.chance.integers(self.starts) / self.starts)
        return self.observe(), {}

    def step(self, action):
        self.x += (2 * action - 1) * self.stride * (self.chance.random() >= self.slip)
        self.steps += 1
        return self.observe(), 0.0, self.x >= self.goal, self.steps == 8, {"features": [self.x]}

    def observe(self):
        return np.float32([self.x])

    def render(self):
        return np.full((4, 4, 3), int(self.x) + 40, np.uint8)


class Placed(Line):
    def place(self, observation):
        self.x = float(observation[0])


class Picture(Line):
    observation_space = Box(0, 255, (32, 48, 3), np.uint8)

    def observe(self):
        picture = np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8)
        picture[10:13, int(self.x) + 20] = 255, 0, 0
        return picture


class PictureInDict(Picture):
    observation_space = Dict({"flag": Discrete(3), "view": Picture.observation_space})

    def observe(self):
        return {"flag": self.steps % 3, "view": super().observe()}


class Wide(Line):
    """Its numbers are finer than its space says, and outside its bounds."""

    observation_space = Box(0, 1, (1,), np.float32)

    def observe(self):
        return np.array([self.x + 0.1])


def paths(recording):
    return [(e.observations.tolist(), e.actions.tolist(), e.ending) for e in recording]


def changed(recording, change):
    episodes = (dataclasses.replace(episode, **change(episode)) for episode in recording)
    return irl.Recording(tuple(episodes))


def unseeded(recording):
    return changed(recording, lambda _: {"seed": None})


def late(recording):
    return changed(recording, lambda episode: {"actions": np.roll(episode.actions, 1)})


@pytest.fixture
def through_csv(tmp_path):
    def call(recording, env):
        irl.export(recording, tmp_path / "a.csv", to="csv", force=True)
        return irl.import_recording(tmp_path / "a.csv", env)

    return call


@pytest.mark.parametrize("options", [{}, {"starts": 10**6}, {"starts": 1, "slip": 0.02}])
def test_an_env_that_ignores_its_seed(through_csv, options):
    env = Line(unseeded=True, **options)
    played = irl.record(env, "random", episodes=30)
    back = through_csv(played, env)
    assert paths(back) == paths(played)
    assert {episode.seed for episode in back} == {None}


@pytest.mark.parametrize("seeds", ["obeyed", "ignored", "missing"])
def test_another_world_and_shifted_rows_are_still_named(through_csv, seeds):
    env = Line(unseeded=seeds == "ignored")
    played = irl.record(env, "random", episodes=4)
    played = unseeded(played) if seeds == "missing" else played
    with pytest.raises(ValueError, match="another world"):
        through_csv(played, Line(stride=2, unseeded=seeds == "ignored"))
    with pytest.raises(ValueError, match="off by one row: with --shift 1 "):
        through_csv(late(played), env)


@pytest.mark.parametrize("kind", [Line, Placed])
def test_chance_without_a_seed_is_not_blamed_on_the_world(through_csv, kind):
    for slip in (0.01, 0.5):
        played = unseeded(irl.record(kind(slip=slip), "random", episodes=40))
        assert paths(through_csv(played, kind(slip=slip))) == paths(played)


def test_the_seed_of_a_whole_run_is_not_an_episode_s(through_csv):
    played = irl.record(Line(starts=10**6), "random", episodes=3)
    back = through_csv(changed(played, lambda _: {"seed": 42}), Line(starts=10**6))
    assert paths(back) == paths(played)


@pytest.mark.parametrize("env", [Line(unseeded=True), Placed(starts=2**10, unseeded=True)])
def test_such_play_is_watched_and_counted_from_its_start(through_csv, env, tmp_path):
    played = irl.record(env, "random", episodes=3)
    positions = np.concatenate([episode.observations[1:] for episode in played])
    for recording in (played, through_csv(played, env)):
        assert irl.watch(recording, tmp_path / "a.gif", world=env, force=True) == played.steps + 3
        assert observed(recording, irl.make_world(env))[0].tolist() == positions.tolist()


@pytest.mark.parametrize("env", [Line(10**6, unseeded=True), Placed(slip=0.5, unseeded=True)])
def test_what_cannot_be_replayed_is_told_why(env):
    played = irl.record(env, "random", episodes=3)
    with pytest.raises(ValueError, match=r"ignores its seed.*features="):
        irl.fit(played, env)
    with pytest.raises(ValueError, match="without a seed cannot be replayed"):
        irl.fit(unseeded(played), env)
    world = irl.methods.world_to_fit(played, irl.make_world(env, features="radial"))
    assert observed(played, world)[0].shape[0] == played.steps


def test_a_changed_world_is_named_by_a_replay():
    [episode] = irl.record(Line(), "random", episodes=1)
    with pytest.raises(ValueError, match=r"at step 1.*Has the world changed"):
        list(replay(irl.make_world(Line(stride=2)), episode))


@pytest.fixture
def collect(tmp_path, monkeypatch):
    """Stores three episodes as Minari's collector does, and returns the dataset."""
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def call(env, options=None, late=0, name="a-v0", **storage):
        buffers, rng = [], np.random.default_rng(0)
        for seed in range(2**64 - 3, 2**64):
            seen, steps = [env.reset(seed=seed, options=options)[0]], []
            while not (steps and any(steps[-1][2:])):
                observation, *outcome, _ = env.step(action := int(rng.random() < 0.7))
                seen.append(observation)
                steps.append((action, *outcome))
            if isinstance(seen[0], dict):
                seen = {key: [one[key] for one in seen] for key in seen[0]}
            actions, *rest = map(list, zip(*steps, strict=True))
            parts = seed, options, seen, np.roll(actions, late), *rest
            buffers.append(minari.data_collector.EpisodeBuffer(None, *parts))
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        with warnings.catch_warnings(action="ignore"):  # it asks for an author
            about = {"env": env} if env.spec else spaces
            return minari.create_dataset_from_buffers(name, buffers, **about, **storage)

    return call


@pytest.mark.parametrize(
    ("kind", "storage"),
    [(Picture, "hdf5"), (Picture, "arrow"), (PictureInDict, "hdf5"), (Wide, "hdf5")],
)
def test_what_minari_changed_is_restored_from_the_seed(collect, kind, storage):
    if storage == "arrow":
        pytest.importorskip("pyarrow")
    dataset, world = collect(kind(), data_format=storage), irl.make_world(kind())
    recording = irl.import_recording(dataset, world)
    assert sum(len(list(replay(world, e))) for e in recording) == dataset.total_steps + 3
    with pytest.raises(ValueError, match=r"another world|not in Box"):
        irl.import_recording(dataset, kind(stride=2))


def test_pictures_that_were_compressed_twice(collect):
    minari, dataset = pytest.importorskip("minari"), collect(Picture())
    again = minari.dataset.minari_storage.MinariStorage.new(
        dataset.storage.data_path.parent / "again", Picture.observation_space, Picture.action_space
    )
    again.update_from_storage(dataset.storage)
    again.update_metadata({"dataset_id": "again-v0", "minari_version": minari.__version__})
    once, twice = (irl.import_recording(d, Picture()) for d in (dataset, again.data_path))
    assert paths(once) == paths(twice)


def test_pictures_of_chance_without_a_seed(collect):
    class Flicker(Picture):
        def observe(self):
            picture = super().observe()
            picture[20:, 20:] = self.chance.integers(255, size=3) * bool(self.steps)
            return picture

    dataset = collect(Flicker(starts=1))
    assert irl.import_recording(list(dataset), Flicker(starts=1)).steps == dataset.total_steps


def test_shifted_pictures_are_named(collect):
    with pytest.raises(ValueError, match="off by one row"):
        irl.import_recording(collect(Picture(), late=1), Picture())


@pytest.mark.parametrize(
    ("options", "kept"), [({"start": -2.5}, False), ({"goal": 5}, False), ({"mood": 1}, True)]
)
def test_the_options_of_reset_are_replayed(collect, options, kept):
    dataset = collect(Line(), options)
    recording = irl.import_recording(dataset, Line())
    assert [e.ending == "terminated" for e in recording] == [e.terminations[-1] for e in dataset]
    assert recording.steps == dataset.total_steps
    assert all(episode.seed for episode in recording) == kept
    with pytest.raises(ValueError, match="another world"):
        irl.import_recording(dataset, Line(stride=2))


def test_a_wrapper_that_only_counts_is_no_other_world(collect):
    dataset = collect(gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1")))
    assert irl.import_recording(dataset).steps == dataset.total_steps


def test_an_episode_that_rests_at_zero_is_not_padding(through_csv):
    episode = irl.Episode(np.float32([[0.5], [0], [0]]), np.array([0, 0]), "truncated")
    assert paths(through_csv(irl.Recording((episode,)), Line())) == paths([episode])


def test_a_policy_is_drawn_while_it_plays():
    positions = []

    def back_and_forth(seen):
        positions.append(int(seen[0, 0]))
        return np.array([len(positions) % 3 > 0], int)

    frames = list(frames_of(back_and_forth, Line(10**6, slip=0.5, unseeded=True), 2))
    acted = [frame for frame in frames if frame.seconds != END_SECONDS]
    assert [frame.picture[0, 0, 0] - 40.0 for frame in acted] == positions
    assert len(frames) == len(positions) + 2
