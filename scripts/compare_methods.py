"""All methods on four worlds, from 1, 10 and 100 episodes: the tables of docs/methods.md.

    python scripts/run.py --imitation python scripts/compare_methods.py [WORLD ...]

It takes about two hours on one core, and goes on where it stopped.
"""

import sys
from pathlib import Path

import numpy as np

import irl
from irl.evaluation import Estimate

FOLDER = Path("runs", "methods")
SEEDS, SIZES, RECORDED = [11, 12, 13], [1, 10, 100], 120
BASELINES = ["bc", "dagger", "gail", "airl"]
MATCHING = ["projection", "max-margin"]
WORLDS = {  # the default method is first
    "puddle": ["mlirl", "maxent", *MATCHING],
    "car": [*MATCHING, "lookahead"],
    "cartpole": MATCHING,
    "bomberman": ["lookahead", *MATCHING],
}


def record(name):
    """Returns the recording's path, and the settings that DAgger needs to reach its player."""
    path, teacher = FOLDER / f"{name}-play", FOLDER / "cartpole-teacher"
    if name == "cartpole" and not teacher.exists():
        irl.train("CartPole-v1", seed=10, target=500).save(teacher)
    if not path.exists():
        world, player = {
            "puddle": lambda: (irl.load("puddle-meadow").world, "optimal"),
            "car": lambda: ("car", "careful"),
            "cartpole": lambda: ("CartPole-v1", irl.load(teacher)),
            "bomberman": lambda: ("bomberman", "rule-based"),
        }[name]()
        irl.record(world, player, episodes=RECORDED, seed=10).save(path)
    return path, {"expert": str(teacher)} if name == "cartpole" else {}


def measure(name):
    """Rows by label and by number of episodes."""
    path, expert = record(name)
    grid = {"recording": str(path), "seeds": SEEDS, "episodes": SIZES}
    grids = [grid | {"methods": [*WORLDS[name], *BASELINES], "with": {"dagger": expert}}]
    if "lookahead" in WORLDS[name]:
        grids.append(grid | {"method": "lookahead", "agent": "dqn" if name == "car" else "ppo"})
    grids.append(grid | {"methods": ["constant", "demonstrator"], "episodes": 100})
    found = {}
    for one in grids:
        for row in irl.sweep(one, FOLDER / name, workers=0, on_job=tell):
            if row["error"]:
                sys.exit(row["error"])
            label = row["method"] + (f" + {row['agent']}" if row.get("agent") else "")
            found.setdefault(label, {}).setdefault(row["episodes"], []).append(row)
    return found


def tell(line):
    print(line, file=sys.stderr)


def mean(rows, measure):
    return np.mean([row[measure] for row in rows])


def rounded(value):
    return format(float(f"{value:.2g}"), "g")


def cell(rows):
    returns = Estimate.of(np.array([row["return"] for row in rows]))
    parts = [f"{returns.mean:.3g} ± {rounded(returns.high - returns.mean)}"]
    parts.append(f"{mean(rows, 'distance'):.2f}")
    if rows[0]["seconds"] is not None:
        parts.append(f"{rounded(mean(rows, 'seconds'))} s")
    return " · ".join(parts)


def seconds_to_reach(name, rows, level):
    """When the mean learning curve of a GAIL or AIRL first came within 2% of `level`."""
    curves = [irl.load(FOLDER / name / row["result"]).history["return"] for row in rows]
    reached = np.flatnonzero(np.mean(curves, axis=0) >= level - 0.02 * abs(level))
    return mean(rows, "seconds") * ((reached[0] + 1) / len(curves[0]) if len(reached) else 1)


def main(names):
    table, goals = [], []
    for name in names:
        found = measure(name)
        for label, by_size in found.items():
            cells = [cell(by_size[size]) if size in by_size else "" for size in SIZES]
            table.append([name, label, *cells])
        for size in SIZES:
            ours = found[WORLDS[name][0]][size]
            best = max((found[m][size] for m in ("gail", "airl")), key=lambda r: mean(r, "return"))
            level, seconds = mean(best, "return"), mean(ours, "seconds")
            goals.append(
                [
                    f"{name}, {size}",
                    f"{mean(ours, 'return'):.3g}",
                    f"{level:.3g} ({best[0]['method']})",
                    f"{mean(best, 'seconds') / seconds:.1f}×",
                    f"{seconds_to_reach(name, best, level) / seconds:.1f}×",
                ]
            )
    for row in [*table, [], *goals]:
        print(f"| {' | '.join(row)} |" if row else "")


if __name__ == "__main__":
    main(sys.argv[1:] or WORLDS)
