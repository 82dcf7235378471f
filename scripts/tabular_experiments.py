"""The figures in docs/trust.md, docs/intentions.md and docs/teaching.md.

python scripts/tabular_experiments.py [coverage] [intentions] [sloppy_intentions] [teaching] [refit]
"""

import sys
import time
import warnings

import numpy as np
from benchmark_defaults import HumanLike
from scipy.special import comb
from scipy.stats import binomtest, bootstrap

import irl
from irl.evaluation import Estimate
from irl.methods.suggestions import suggest_start
from irl.planning import kernels
from irl.planning.judging import policy_values
from irl.planning.soft import settled_log_policy
from irl.planning.sweeps import Sweeper
from irl.policies import SampledPolicy
from irl_envs.world import World

FIRST_SEED = 10_000  # defaults were chosen on lower seeds
MOST_EPISODES = 60


def modelled_player(model: irl.TabularMDP, weights: np.ndarray, method: str) -> SampledPolicy:
    """One who plays just as the method assumes."""
    sweeper = Sweeper.of(model, {"mlirl": kernels.BOLTZMANN, "maxent": kernels.SOFT}[method])
    return SampledPolicy(np.exp(settled_log_policy(sweeper, model.action_rewards(weights))))


def coverage() -> None:
    """Of two identifiable quantities on a map: the costs of a step and of a puddle."""
    world, truth = irl.make_world(irl.load("puddle-meadow").world), np.array([-1.5, -4.0, 5.0])
    combinations = [{"ground": 1, "goal": -0.05}, {"puddle": 1, "ground": -1}]
    for method in ("mlirl", "maxent"):
        player, covered = modelled_player(world.model, truth, method), []
        for seed in range(FIRST_SEED, FIRST_SEED + 200):
            found = irl.trust(
                irl.fit(irl.record(world, player, episodes=20, seed=seed), method=method)
            )
            for combination in combinations:
                low, high = found.interval(combination)
                true = sum(
                    share * truth[world.feature_names.index(n)] for n, share in combination.items()
                )
                covered.append(low <= true <= high)
        for combination, count in zip(
            combinations, np.reshape(covered, (200, 2)).sum(0), strict=True
        ):
            low, high = binomtest(count, 200).proportion_ci()
            print(
                f"{method}, {combination}: {count / 200:.1%} ({low:.1%} to {high:.1%})", flush=True
            )


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), 1)
    both, rows, cols = (comb(counts, 2).sum() for counts in (table, table.sum(1), table.sum(0)))
    chance = rows * cols / comb(len(first), 2)
    return (both - chance) / ((rows + cols) / 2 - chance)


STYLES = [
    {},  # keeps dry
    {"puddle": -1, "ground": -2, "goal": 30},  # wades to the goal
    {"puddle": 1, "goal": -10},  # stays to splash
    {"ground": 1, "goal": -10},  # strolls on dry ground
]


def mixed_play(
    players: int, seed: int, human_like: bool
) -> tuple[irl.Recording, World, np.ndarray]:
    """Noisy scripts of different styles, on a random map where wading is a shortcut.

    The shortcut crosses at least two puddles: players who differ in a single choice cannot be told
    from one who tosses a coin.
    """
    rng = np.random.default_rng([seed, players])
    options = {"slip": rng.choice([0, 0.05]), "max_steps": 30}
    while True:
        text = irl.random_map(
            *rng.integers(5, 9, 2), puddles=0.3, starts=2, seed=rng.integers(2**31)
        )
        worlds = [irl.make_world("puddle", map=text, rewards=one, **options) for one in STYLES]
        dry, wet = (irl.evaluate(irl.solve(world), worlds[0]) for world in worlds[:2])
        if wet.returns.max() < np.median(dry.returns) - 15:
            break
    each, episodes = rng.integers(10, 21, players), []
    for style, count in zip(rng.permutation(len(STYLES)), each, strict=False):
        play = {"beta": rng.uniform(3, 8), "episodes": count, "seed": rng.integers(2**31)}
        by = HumanLike(worlds[style], rng.uniform(0.03, 0.15)) if human_like else "boltzmann"
        episodes += irl.record(worlds[style], by, **play)
    return irl.Recording(tuple(episodes)), worlds[0], np.repeat(range(players), each)


def intentions(human_like: bool = False) -> None:
    for players in range(1, len(STYLES) + 1):
        counts, indices = [], []
        for seed in range(FIRST_SEED, FIRST_SEED + 20):
            recording, world, truth = mixed_play(players, seed, human_like)
            found = irl.cluster(recording, world, seed=seed)
            counts.append(len(found.fits))
            indices.append(adjusted_rand(truth, found.labels) if players > 1 else np.nan)
        right = counts.count(players)
        index = Estimate.of(indices) if players > 1 else "undefined"
        print(f"{players=} {human_like=}: right {right} times, {counts}; ARI {index}", flush=True)


def sloppy_intentions() -> None:
    intentions(human_like=True)


def episodes_needed(features: str, seed: int, suggest: bool) -> int:
    """Until the policy loses at most 5% of the mean optimal value, over all cells of the map."""
    world = irl.make_world(
        "puddle", map=irl.random_map(8, seed=seed), features=features, max_steps=40
    )
    model, best, rng = world.model, irl.solve(world), np.random.default_rng(seed)
    cells = np.flatnonzero(model.reachable & ~model.terminal)
    episodes, start = [], None  # the first episode begins at the map's own start
    while len(episodes) < MOST_EPISODES:
        world.env.unwrapped.start_state = start
        episodes += irl.record(world, "optimal", episodes=1, seed=int(rng.integers(2**31)))
        actions = irl.fit(irl.Recording(tuple(episodes)), world, tolerance=1e-4).policy.actions
        lost = best.values - policy_values(model, actions, model.action_rewards(None))
        if lost[cells].mean() <= 0.05 * np.abs(best.values[cells]).mean():
            break
        start = suggest_start(model, episodes, actions) if suggest else int(rng.choice(cells))
    return len(episodes)


def teaching(seeds: range = range(FIRST_SEED, FIRST_SEED + 50)) -> None:
    for features in ("type", "cell"):
        needed = np.array(
            [[episodes_needed(features, s, way) for s in seeds] for way in (True, False)]
        )
        ratio = bootstrap(
            needed,
            lambda a, b: a.mean() / b.mean(),
            paired=True,
            method="percentile",
            random_state=0,
        )
        print(
            f"{features}: suggested {Estimate.of(needed[0])}, random {Estimate.of(needed[1])}, "
            f"ratio {needed[0].mean() / needed[1].mean():.2f} "
            f"{np.round(ratio.confidence_interval, 2)}; "
            f"at the limit: {(needed == MOST_EPISODES).sum(axis=1)}",
            flush=True,
        )


def refit() -> None:
    """A fit and a suggestion, after 10 noisy episodes on the classic map."""
    for features in ("type", "cell"):
        world, times = irl.make_world("puddle", features=features), []
        for seed in range(FIRST_SEED, FIRST_SEED + 51):
            recording = irl.record(world, "boltzmann", beta=5, seed=seed)
            began = time.perf_counter()
            suggest_start(world.model, recording.episodes, irl.fit(recording, world).policy.actions)
            times.append(1000 * (time.perf_counter() - began))
        print(f"{features}: {Estimate.of(times[1:])} ms, at most {max(times[1:]):.0f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", irl.ConvergenceWarning)
    parts = {
        part.__name__: part for part in (coverage, intentions, sloppy_intentions, teaching, refit)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
