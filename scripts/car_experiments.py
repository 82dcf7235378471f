"""Fit and edit the car's five behaviours over five seeds, and check the outcome on new episodes.

python scripts/car_experiments.py projection max-margin edit     # or any of them
"""

import sys
import time
import warnings

import numpy as np

import irl
from irl.counting import Counting
from irl.evaluation import Estimate
from irl.policies import RandomPolicy, as_policy

SEEDS = range(200, 205)  # no setting was chosen on these
DEMONSTRATIONS = 20
HOME, AWAY = irl.make_world("car"), irl.make_world("car", track="rooms")
NAMES, DRIVERS = HOME.feature_names, list(HOME.demonstrators)
COLOURS = [NAMES.index(colour) for colour in ("yellow", "brown", "red")]


def expectations(player, world, seed, episodes=512):
    """Per step, on episodes that no fit has seen."""
    counting = Counting.without_demonstrations(world, world.discount)
    return counting.sample(as_policy(player, world), world, episodes, seed + 1000)[0].mean


def nearest_driver(point, drivers):
    return min(drivers, key=lambda name: np.linalg.norm(point - drivers[name]))


def fitted(driver, seed, **settings):
    recording = irl.record(HOME, driver, episodes=DEMONSTRATIONS, seed=seed)
    began = time.perf_counter()
    return irl.fit(recording, seed=seed, **settings), time.perf_counter() - began


def behaviours(method):
    home, away = (
        {name: expectations(make(), world, 0, 2048) for name, make in world.demonstrators.items()}
        for world in (HOME, AWAY)
    )
    random = expectations(RandomPolicy(HOME.n_actions), HOME, 0, 2048)
    crash_weights = np.zeros((len(DRIVERS), len(SEEDS)))
    for index, driver in enumerate(DRIVERS):
        figures, checks = [], []
        for number, seed in enumerate(SEEDS):
            fit, seconds = fitted(driver, seed, method=method, rounds=15)
            expert, weights = fit.expectations.expert, fit.reward.weights
            size = np.linalg.norm(expert - random)
            distance = np.linalg.norm(expert - expectations(fit, HOME, seed, 2048)) / size
            error = np.linalg.norm(fit.expectations.error) / size
            fresh = [
                expectations(irl.train(world, fit.reward, seed=seed), world, seed)
                for world in (HOME, AWAY)
            ]
            crash_weights[index, number] = weights[-1]
            rounds = len(fit.history["round"]) - 1
            figures.append([rounds, 100 * distance, 100 * error, seconds, weights[-1]])
            checks.append(
                {
                    "matched": distance <= max(0.05, error),
                    "fresh agent nearest": nearest_driver(fresh[0], home) == driver,
                    "and on rooms": nearest_driver(fresh[1], away) == driver,
                }
            )
            if driver in NAMES:
                for label, values in ("weighed most", weights), ("seen most on rooms", fresh[1]):
                    checks[-1][label] = NAMES[max(COLOURS, key=values.__getitem__)] == driver
        labels = ("rounds", "distance %", "expert's error %", "seconds", "crash weight")
        print(f"{method}, {driver}")
        for label, column in zip(labels, np.transpose(figures), strict=True):
            print(f"  {label:<22}{Estimate.of(column)}   {column.round(2)}")
        for label in checks[0]:
            print(f"  {label:<22}{sum(one[label] for one in checks)} of {len(SEEDS)}", flush=True)
    for driver, ranked in ("bumper", crash_weights.argmax(0)), ("careful", crash_weights.argmin(0)):
        count = np.count_nonzero(ranked == DRIVERS.index(driver))
        print(f"{method}: {driver} has the extreme crash weight in {count} of {len(SEEDS)}")


def edit():
    rows = {}
    for seed in SEEDS:
        fit, _ = fitted("bumper", seed)
        before = expectations(fit, HOME, seed)
        vector = fit.expectations.expert
        ways = {
            "the edit crash=0": (fit, "crash=0"),
            "nearest to crash 0": (np.r_[vector[:-1], 0],),
            "sign flip": (np.r_[vector[:-1], -vector[-1]],),
        }
        for name, arguments in ways.items():
            began = time.perf_counter()
            edited = irl.edit(*arguments, world=HOME, seed=seed)
            seconds = time.perf_counter() - began
            after = expectations(edited, HOME, seed, 2048)
            fresh = expectations(irl.train(HOME, edited.reward, seed=seed), HOME, seed)
            moved = np.linalg.norm((after - vector)[:-1])
            crashes = 100 * np.array([after[-1], fresh[-1]]) / before[-1]
            rows.setdefault(name, []).append([*crashes, moved, seconds])
    labels = ("crashes, % of before", "a fresh agent's", "others moved by", "seconds")
    for name, figures in rows.items():
        print(name)
        for label, column in zip(labels, np.transpose(figures), strict=True):
            print(f"  {label:<22}{Estimate.of(column)}   {column.round(2)}", flush=True)


if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - {"projection", "max-margin", "edit"}:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", irl.ConvergenceWarning)
    for part in sys.argv[1:]:
        edit() if part == "edit" else behaviours(part)
