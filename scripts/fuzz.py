"""Feed damaged input to every parser. Each must work, or give an error that names the cause.

    python scripts/fuzz.py [CASES] [FIRST_SEED]

The tests run a few cases of each. Stored files get valid checksums after the damage, as if another
program had written them; changed bytes alone never get past the checksum.
"""

import argparse
import copy
import importlib
import logging
import shutil
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

import irl
from irl.catalogue import AGENTS, METHODS
from irl.cli import options
from irl.edits import read_edits
from irl.experiments.grids import read_grid
from irl.settings import settings_from
from irl.summaries import in_words, summarise
from irl_demos import store

STORED = Path(__file__).resolve().parent.parent / "tests" / "stored" / "v1"
PIECES = [
    *"\n\r\t\0 ,;.:=<>*\"'[]{}()#~SGYBR-+e0123456789é−\ufeff",
    *("nan", "inf", "1e999", "9" * 30, "-1", "None", "true", "random:", "\n\n"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    0.5,
    3,
    1e30,
    10**30,
    float("nan"),
    "",
    "x",
    [],
    [1, "a"],
    {},
    {"a": 1},
]


def damaged(text, rng):
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 4])):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 1, 2, 8, 1000])
        other = rng.randint(0, len(text))
        text = text[:start] + rng.choice([*PIECES, "", "", text[other : other + 9]]) + text[end:]
    return text


def play(world):
    irl.record(irl.make_world(world, max_steps=5), "random", episodes=1)


def maps(rng, _):
    play(irl.make_world("puddle", map=damaged(rng.choice(["S.~G\n.#..", "random:4x5:1"]), rng)))


def tracks(rng, _):
    play(irl.make_world("car", track=damaged("YYYBB\nY...B\nY.S.B\nY...R\nYYYRR", rng)))


def edits(rng, _):
    bounds = read_edits([damaged("crash=0, red>=0.5;red*2", rng)], ("crash", "red"), np.ones(2))
    assert all(np.isfinite(end) for ends in bounds.values() for end in ends if end is not None)


def settings(rng, _):
    modules = [*AGENTS.values(), *(m.module for m in METHODS.values() if m.rewarding)]
    kind = importlib.import_module(rng.choice(modules)).Settings
    name = rng.choice(list(kind.__dataclass_fields__))
    settings_from(kind, options.settings([f"{name}={damaged(str(rng.choice(VALUES)), rng)}"]))


def world_options(rng, _):
    name = rng.choice(["puddle", "car", "bomberman", "FrozenLake-v1", "CartPole-v1"])
    known = [*irl.make_world(name).spec.options, "features", "resolution", "max_episode_steps"]
    world = irl.make_world(name, **options.values([f"{rng.choice(known)}={rng.choice(VALUES)}"]))
    world.batch(1, 0).reset(np.ones(1, bool))


def grids(rng, folder):
    text = 'recording = "a"\nmethods = ["mlirl"]\nseeds = 2\n[with.mlirl]\nprior = [1]'
    (folder / "grid.toml").write_text(damaged(text, rng), "utf-8")
    read_grid(folder / "grid.toml")


@cache
def exported(name, to):
    with tempfile.TemporaryDirectory() as folder:
        world = irl.make_world(name, max_episode_steps=4)
        irl.export(irl.record(world, "random", episodes=2), Path(folder, "a"), to=to)
        return Path(folder, "a").read_bytes()


def imports(rng, folder):
    name = rng.choice(["puddle", "MountainCar-v0", "Blackjack-v1"])
    to = rng.choice(["csv", "csv", "npz", "npy"])
    data = exported(name, to)
    if to == "csv":
        data = data.decode().encode(rng.choice(["utf-8", "utf-8", "utf-16"]))
    data = data.decode("latin-1")
    (folder / f"a.{to}").write_bytes(damaged(data, rng).encode("latin-1", "replace"))
    irl.import_recording(folder / f"a.{to}", name, shift=rng.choice([0, 0, 0, 1, -1]))


def arrays(rng, folder):
    """Well-formed NPZ files with ill-formed arrays."""
    (folder / "a.npz").write_bytes(exported("puddle", "npz"))
    model = {
        "transitions": np.full((2, 2, 2), 0.5),
        "features": np.eye(2),
        "terminal": np.eye(2)[1],
    }
    as_model = rng.random() < 0.3
    given = model if as_model else dict(np.load(folder / "a.npz"))
    change_array(given, rng)
    np.savez(folder / "a.npz", **given)
    if as_model:
        play(irl.make_world(str(folder / "a.npz")))
    else:
        irl.import_recording(folder / "a.npz", "puddle")


def change_array(arrays, rng):
    name = rng.choice(sorted(arrays))
    array = arrays.pop(name)
    changes = [
        lambda a: a[1:],
        lambda a: a[:0],
        lambda a: a[None],
        lambda a: a[..., None],
        np.ravel,
    ]
    if array.dtype.kind != "S":
        changes += [lambda a: a + 1000.0, lambda a: -1 - a.astype(int), lambda a: a * np.nan]
        changes += [lambda a: a.astype(int) + 1000, lambda a: a.astype(bool)]
    if rng.random() < 0.9:
        arrays[name] = rng.choice(changes)(array)


def change_json(tree, rng):
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if isinstance(tree[key], dict | list) and tree[key] and rng.random() < 0.7:
        change_json(tree[key], rng)
    elif rng.random() < 0.2:
        del tree[key]
    else:
        tree[key] = copy.deepcopy(rng.choice(VALUES))


def forge(source, target, rng):
    kind, info, given = store.read(source)
    change_array(given, rng) if given and rng.random() < 0.5 else change_json(info, rng)
    store.write(target, store.Stored(kind, info, given), force=True)


def recordings(rng, folder):
    path = shutil.copytree(rng.choice(sorted(STORED.glob("recording-*"))), folder / "recording")
    file = rng.choice(sorted(path.iterdir()))
    forge(file, file, rng)
    in_words(summarise(path))
    recording = irl.load(path)
    if recording.world and recording.world.id != "Bomberman-v0":
        irl.fit(recording, method="maxent", max_iterations=1)


def results(rng, folder):
    source = rng.choice(sorted([*STORED.glob("fit-*"), *STORED.glob("agent-*")]))
    forge(source, folder / "result", rng)
    in_words(summarise(folder / "result"))
    result = irl.load(folder / "result")
    irl.evaluate(result, irl.load(source).world, episodes=1)
    if result.world:
        irl.make_world(result.world)


TARGETS = [
    maps,
    tracks,
    edits,
    settings,
    world_options,
    grids,
    imports,
    arrays,
    recordings,
    results,
]


def attempt(target, seed):
    """Whether the input was accepted. Anything but a clear refusal is raised."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try:
            target(Random(seed), Path(folder))
        except (ValueError, OSError) as error:
            # One of ours, and not an accident deep inside a library.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            ours = (
                Path(frame.filename).is_relative_to(STORED.parents[2])
                and "site-packages" not in frame.filename
            )
            if not ((ours and "raise" in frame.line) or getattr(error, "filename", None)):
                raise
            return False
    return True


if __name__ == "__main__":
    logging.disable()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=int, nargs="?", default=3000)
    parser.add_argument("first", type=int, nargs="?", default=1000)
    cases, first = vars(parser.parse_args()).values()
    faults = Counter()
    for target in TARGETS:
        accepted = 0
        for seed in range(first, first + cases):
            try:
                accepted += attempt(target, seed)
            except Exception as error:
                ours = [
                    f
                    for f in traceback.extract_tb(error.__traceback__)
                    if "site-packages" not in f.filename
                ][-1]
                place = f"{target.__name__}: {Path(ours.filename).name}:{ours.lineno}"
                faults[place] += 1
                if faults[place] == 1:
                    print(f"FAULT {place}, seed {seed}: {error!r}"[:200], flush=True)
        print(f"{target.__name__}: {accepted} of {cases} accepted", flush=True)
    sys.exit(f"{faults.total()} faults" if faults else 0)
