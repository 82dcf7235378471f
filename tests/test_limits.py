"""Input past a limit is refused before it can take much memory."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import irl
from irl_demos import store


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def promising_npy(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    return path


TOO_MUCH = {
    "random map": lambda _: irl.make_world("puddle", map="random:100000x100000"),
    "map file": lambda at: irl.make_world("puddle", map=sparse_file(at / "map.txt", 1 << 30)),
    "track file": lambda at: irl.make_world("car", track=sparse_file(at / "track.txt", 1 << 30)),
    "states": lambda _: irl.TabularMDP(sparse.coo_array((10**9, 10**9)), np.ones((1, 1))),
    "csv": lambda at: irl.import_recording(sparse_file(at / "a.csv", 5 << 30), "puddle"),
    "csv line": lambda at: irl.import_recording(sparse_file(at / "a.csv", 1 << 30), "puddle"),
    "npy": lambda at: irl.import_recording(promising_npy(at / "a.npy"), "puddle"),
    "stored file": lambda at: irl.load(sparse_file(at / "fit", store.MAX_BYTES + 1)),
    "sweep file": lambda at: irl.sweep(sparse_file(at / "a.toml", 1 << 30), at / "out"),
    "features": lambda _: irl.train(
        irl.make_world("MountainCar-v0", resolution=10**5), {"step": 1}
    ),
    "episodes": lambda _: irl.evaluate("careful", "car", episodes=10**12),
    "time limit": lambda _: irl.make_world("car", max_steps=10**12),
    "layer": lambda _: irl.train("car", hidden=10**9),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_in_little_memory(name, tmp_path):
    with pytest.raises(ValueError, match=r"limit|must be from|damaged"):
        TOO_MUCH[name](tmp_path)  # loads what it needs
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"limit|must be from|damaged"):
            TOO_MUCH[name](tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_numbers_that_are_not_finite_are_refused_where_they_enter(bad):
    stay = np.ones((1, 1, 1))
    for attempt in (
        lambda: irl.TabularMDP(stay, [[bad]]),
        lambda: irl.TabularMDP(stay, sparse.csr_array([[bad]])),
        lambda: irl.TabularMDP(stay, [[1]], weights=[bad]),
        lambda: irl.train("puddle", {"goal": bad}),
        lambda: irl.make_world("car", rewards={"red": bad}),
        lambda: irl.make_world("bomberman", reward={"waited": bad}),
        lambda: irl.Recording.from_arrays([[0, bad]], [[0]]),
        lambda: irl.Episode(np.zeros(2), np.zeros(1, int), "quit", np.array([bad])),
    ):
        with pytest.raises(ValueError, match=r"finite|NaN"):
            attempt()
