"""States and actions that are numbered from 1."""

import gymnasium
import numpy as np
import pytest

import irl

FIELD = "......\n.S....\n......\n....G.\n......"
WORLDS = {
    "exact": irl.make_world("puddle", map=FIELD),
    "slippery": irl.make_world("puddle", map=FIELD, slip=0.2),
    "classic": irl.make_world("puddle"),
}


@pytest.fixture
def read(tmp_path):
    def call(recording, world, states=0, actions=0, **options):
        rows = [
            [n, *np.ravel(e.observations[t] + states), e.actions[t] + actions if t < len(e) else ""]
            for n, e in enumerate(recording)
            for t in range(len(e) + 1)
        ]
        header = ["episode", *irl.make_world(world).observation_names, "action"]
        (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, r)) for r in [header, *rows]))
        return irl.import_recording(tmp_path / "a.csv", world, **options)

    return call


@pytest.mark.parametrize(
    ("states", "actions", "what"),
    [(1, 0, "states"), (0, 1, "actions"), (1, 1, "states and actions")],
)
@pytest.mark.parametrize("name", WORLDS)
def test_play_numbered_from_one_is_named(read, name, states, actions, what):
    played = irl.record(WORLDS[name], "optimal", episodes=3)
    with pytest.raises(ValueError, match=f"The {what} seem to be numbered from 1"):
        read(played, WORLDS[name], states, actions)


@pytest.mark.parametrize("by", ["optimal", "random"])
@pytest.mark.parametrize("name", WORLDS)
def test_play_numbered_from_zero_passes_without_a_word(read, caplog, name, by):
    for seed in range(5):
        played = irl.record(WORLDS[name], by, episodes=1, seed=seed)
        assert read(played, WORLDS[name]).steps == played.steps
    assert "from 1" not in caplog.text


def test_without_the_check_the_numbers_stand(read):
    played = irl.Recording.from_arrays([[7, 8]], [[1]])
    with pytest.raises(ValueError, match=r"from 1.*--no-check"):
        read(played, WORLDS["exact"], 1)
    [episode] = read(played, WORLDS["exact"], 1, check=False)
    assert episode.observations.tolist() == [8, 9]


def test_where_nothing_tells_the_two_apart_the_import_says_so(read, caplog):
    anywhere = irl.TabularMDP(np.full((4, 2, 4), 0.25), np.eye(4))
    read(irl.Recording.from_arrays([[1, 3, 0]], [[0, 1]]), anywhere)
    assert not caplog.text
    read(irl.Recording.from_arrays([[1, 3, 2]], [[0, 1]]), anywhere)
    assert "states never have their lowest value" in caplog.text


def test_worlds_without_a_table(read):
    with pytest.raises(ValueError, match="actions seem to be numbered from 1"):
        read(irl.record("CartPole-v1", "random", episodes=1), "CartPole-v1", actions=1)
    lake = gymnasium.Wrapper(gymnasium.make("FrozenLake-v1", is_slippery=False))
    with pytest.raises(ValueError, match="states seem to be numbered from 1"):
        read(irl.record(lake, "random", episodes=3), lake, states=1)


def test_arrays_numbered_from_one_are_named_when_they_are_fitted(caplog):
    with pytest.raises(ValueError, match="states seem to be numbered from 1"):
        irl.fit(
            irl.Recording.from_arrays([[1, 2, 3]], [[1, 1]]), irl.make_world("puddle", map="S.G.")
        )
    irl.fit(irl.Recording.from_arrays([[8, 9]], [[1]]), WORLDS["exact"])
    assert "states seem to be numbered from 1" in caplog.text
