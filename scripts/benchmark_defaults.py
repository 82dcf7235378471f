"""Record, fit and train with the default settings, on generated play (docs/defaults.md).

    python scripts/benchmark_defaults.py [--runs 600] [--first-seed 1000000] [--workers 2]

Run it whenever a default changes; it exits with 1 if a target is missed. Tune on lower seeds.
"""

import argparse
import copy
import sys
import time
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
from loky import get_reusable_executor
from scipy.stats import binomtest

import irl
from irl.policies import SampledPolicy, TablePolicy
from irl_envs.world import World

PLAYERS = ("optimal", "boltzmann", "human-like")
FEATURES = ("type", "cell")
SIZES = {"4 to 10": (4, 10), "11 to 30": (11, 30), "31 to 100": (31, 100)}
TARGETS = {"finishes": 0.99, "no worse": 0.95}
EVALUATED = 200  # episodes


class HumanLike:
    """A script that knows the best route, but bumps into walls, turns wrongly and hesitates."""

    def __init__(self, world: World, sloppiness: float) -> None:
        self._best, self._sloppiness = SampledPolicy(irl.solve(world).optimal), sloppiness
        model = world.model
        self._arrivals = model.transitions.copy().argmax(axis=1).reshape(model.n_states, -1)
        self._wet = world.grid.cells.ravel() == "~"

    def attach(self, batch, rng) -> None:
        self._batch, self._rng = batch, rng
        self._best.attach(batch, rng)
        self._pending = [[] for _ in batch.steps]
        self._last = np.zeros(len(batch.steps), int)

    def act(self, states):
        actions = self._best.act(states)
        errs = self._rng.random(len(states)) < self._sloppiness
        for index, pending in enumerate(self._pending):
            if self._batch.steps[index] == 0:
                pending.clear()
            if errs[index] and not pending:
                pending += self._mistake(states[index], self._last[index])
            if pending:
                actions[index] = pending.pop()
        self._last = actions
        return actions

    def _mistake(self, state: int, last: int) -> list[int]:
        rng, arrivals = self._rng, self._arrivals[state]
        kind, walls = rng.integers(4), np.flatnonzero(arrivals == state)
        if kind == 0:  # a key that is held too long
            return [last]
        if kind == 1 and len(walls):  # leaning on a wall
            return [rng.choice(walls)] * rng.integers(1, 5)
        if kind == 2:  # a pause: this world has no idle action, so it is a step back and forth
            return [last, (last + 2) % 4] * rng.integers(1, 3)
        dry = np.flatnonzero(~self._wet[arrivals])  # a wrong turn
        return [rng.choice(dry) if len(dry) else last] * rng.integers(1, 3)


class Case(NamedTuple):
    world: World
    player: object
    recording: irl.Recording
    labels: dict[str, str]


def maze(height: int, width: int, rng: np.random.Generator) -> str:
    """A depth-first maze from corner to corner, with puddles in some of its walls as shortcuts."""
    cells = np.full((height - 1 | 1, width - 1 | 1), "#")
    cells[0, 0], trail = ".", [np.array([0, 0])]
    while trail:
        ahead = trail[-1] + 2 * np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
        ahead = ahead[((ahead >= 0) & (ahead < cells.shape)).all(axis=1)]
        ahead = ahead[cells[*ahead.T] == "#"]
        if len(ahead):
            trail.append(rng.choice(ahead))
            cells[*trail[-1]] = cells[*(trail[-1] + trail[-2]) // 2] = "."
        else:
            trail.pop()
    walls, draws = cells == "#", rng.random(cells.shape)
    cells[walls & (draws < 0.15)] = "."
    cells[walls & (draws < 0.05)] = "~"
    cells[0, 0], cells[-1, -1] = "S", "G"
    return "\n".join(map("".join, cells))


def draw_case(seed: int) -> Case:
    """Consecutive seeds go through every player, kind of features and range of sizes in turn."""
    rng = np.random.default_rng(seed)
    name, features, size = PLAYERS[seed % 3], FEATURES[seed // 3 % 2], [*SIZES][seed // 6 % 3]
    height, width = rng.integers(*SIZES[size], size=2, endpoint=True)
    if rng.random() < 0.2:
        text = maze(height, width, rng)
    else:
        puddles, walls, starts = rng.uniform(0.05, 0.25), rng.uniform(0, 0.15), rng.integers(1, 4)
        text = irl.random_map(height, width, puddles=puddles, walls=walls, starts=starts, seed=seed)
    world = irl.make_world("puddle", map=text, features=features, slip=rng.choice([0, 0, 0, 0.1]))
    plan = irl.solve(world)
    player = {
        "optimal": SampledPolicy(plan.optimal),
        "boltzmann": SampledPolicy(np.exp(rng.choice([1, 2, 5, 20]) * plan.advantages)),
        "human-like": HumanLike(world, rng.uniform(0.03, 0.25)),
    }[name]
    episodes = int(rng.choice([1, 2, 3, 5, 10, 20]))
    recording = irl.record(world, player, episodes=1, seed=seed)
    if episodes > 1 and recording.episodes[0].ending == "terminated":  # else it will not count
        recording = irl.record(world, player, episodes=episodes, seed=seed)
    few = "1 to 3" if episodes <= 3 else "5 to 20"
    labels = {"player": name, "features": features, "side": size, "episodes": few}
    return Case(world, player, recording, labels)


def clone(case: Case) -> TablePolicy:
    """The baseline: the most frequent action in each demonstrated state, and else a random one."""
    counts = np.random.default_rng(0).random((case.world.model.n_states, 4))
    for episode in case.recording:
        np.add.at(counts, (episode.observations[:-1], episode.actions), 1)
    return TablePolicy(counts.argmax(axis=1), np.zeros(len(counts)))


def judge(case: Case, policies: dict[str, object], seed: int) -> dict[str, bool]:
    """From each demonstrated start, weighted as in the recording, and by the true return."""
    starts = Counter(int(episode.observations[0]) for episode in case.recording)
    shares = np.array([*starts.values()]) / len(case.recording)

    def played(policy) -> tuple[float, float, float]:
        rows = []
        for start in starts:
            model = copy.copy(case.world.model)
            model.start = np.eye(1, model.n_states, start)[0]
            found = irl.evaluate(policy, model, episodes=EVALUATED, seed=seed)
            rows.append([found.returns.mean(), found.returns.var(), found.terminated.mean()])
        return shares @ rows

    earned, spread, _ = played(case.player)
    results = {}
    for name, policy in policies.items():
        mean, variance, finished = played(policy)
        error = 1.96 * np.sqrt(spread / len(case.recording) + (spread + variance) / EVALUATED)
        results[f"{name} finishes"] = finished >= 0.99
        results[f"{name} no worse"] = mean >= earned - error - 1e-6
    return results


def run(seed: int) -> dict | None:
    """None unless all demonstrations finish."""
    case = draw_case(seed)
    if any(episode.ending != "terminated" for episode in case.recording):
        return None
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=irl.ConvergenceWarning):
        fit = irl.fit(case.recording)
    agent = irl.train(case.world, fit.reward)
    seconds = time.perf_counter() - began
    results = judge(case, {"fit": fit, "agent": agent, "clone": clone(case)}, seed)
    return case.labels | results | {"seed": seed, "seconds": seconds, "converged": fit.converged}


def share(rows: list[dict], column: str) -> str:
    found = binomtest(sum(bool(row[column]) for row in rows), len(rows))
    low, high = found.proportion_ci()
    return f"{100 * found.statistic:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=600)
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    workers = get_reusable_executor(options.workers, env={"OMP_NUM_THREADS": "1"})
    seeds = range(options.first_seed, options.first_seed + options.runs)
    rows = [row for row in workers.map(run, seeds) if row]
    print(f"All demonstrations finished in {len(rows)} of {options.runs} runs.")
    columns = [f"{who} {what}" for who in ("fit", "agent", "clone") for what in TARGETS]
    print("| Runs | Count |", " | ".join(columns), "| converged | Median s | Longest s |")
    groups = {"all": rows}
    for label in ("player", "features", "side", "episodes"):
        for row in rows:
            groups.setdefault(f"{label} {row[label]}", []).append(row)
    for name, group in groups.items():
        cells = [share(group, column) for column in [*columns, "converged"]]
        seconds = np.percentile([row["seconds"] for row in group], [50, 100])
        print("|", " | ".join([name, str(len(group)), *cells, *map("{:.2g}".format, seconds)]), "|")
    missed = False
    for column in columns[:4]:
        failed = [row["seed"] for row in rows if not row[column]]
        missed |= 1 - len(failed) / len(rows) < TARGETS[column.split(maxsplit=1)[1]]
        print(f"{column}: fails on the seeds {failed}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
