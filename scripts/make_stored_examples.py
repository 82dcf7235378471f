"""Write a small file of each kind in the current format version, for tests/test_stored.py.

Run it once for each new version. The folders of earlier versions must never change.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

import irl
from irl.bomberman import switched, with_search
from irl.bomberman.report import coin_world, crate_world
from irl_demos.store import FORMAT_VERSION

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "stored" / f"v{FORMAT_VERSION}"


def contents(source):
    """What later releases must find in it, as JSON."""
    if isinstance(source, irl.Recording):
        return [
            [e.observations.tolist(), e.actions.tolist(), e.ending, e.true_return, e.seed, e.player]
            for e in source
        ]
    [played] = irl.record(source.world, source, episodes=1)
    return {
        "reward": source.reward.as_dict() if source.reward else None,
        "history": {name: np.nan_to_num(curve).tolist() for name, curve in source.history.items()},
        "settings": source.settings,
        "actions": played.actions[:5].tolist(),
    }


def examples():
    chain = irl.TabularMDP(np.full((2, 2, 2), 0.5), np.eye(2), terminal=[0, 1], weights=[0, 1])
    puddle = irl.record(irl.make_world("puddle", map="S~G\n..."), "optimal", episodes=2)
    car = irl.record(irl.make_world("car", max_steps=5), "red", episodes=1)
    hill = irl.record(irl.make_world("MountainCar-v0", max_episode_steps=5, resolution=2), "random")
    arena = irl.make_world("bomberman", size=7, max_steps=5)
    tiny = {"steps": 100, "hidden": 4}
    tables = [
        irl.train(world(observation, max_steps=5), "report", steps=100)
        for world, observation in ((coin_world, "coin-table"), (crate_world, "crate-table"))
    ]
    return {
        "recording-puddle": puddle,
        "recording-model": irl.record(chain, "random", episodes=2),
        "recording-car": car,
        "fit-likelihood": irl.fit(puddle),
        "fit-edited": irl.edit(irl.fit(puddle, method="projection"), "puddle>=0.5"),
        "fit-features": irl.fit(hill, rounds=1, episodes=2, solver_settings=tiny),
        "agent-table": irl.train(chain),
        "agent-network": irl.train(car.world, **tiny),
        "agent-boosted": irl.train(puddle.world, agent="boosted", steps=500, stages=2, trees=2),
        "agent-actor": irl.train(arena, **tiny),
        "agent-switch": switched(*tables),
        "agent-search": with_search(simulations=8, depth=2),
    }


if __name__ == "__main__":
    if FOLDER.exists():
        sys.exit(f"{FOLDER} exists, and a version's files never change")
    warnings.simplefilter("ignore", irl.ConvergenceWarning)
    made = examples()
    for name, source in made.items():
        source.save(FOLDER / name)
    expected = {name: contents(source) for name, source in made.items()}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
