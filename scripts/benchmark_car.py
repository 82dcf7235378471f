"""Time the car, the DQN and a whole fit beside their peers, on one thread.

    python scripts/benchmark_car.py stepping dqn fit     # or any of them, or: tune

All but `stepping` need Stable-Baselines3 2.7 or later. Imports and compiling are not timed.
"""

import math
import sys
import time
import warnings

import gymnasium
import numpy as np
import pymunk
from threadpoolctl import threadpool_limits

import irl
from irl.catalogue import AGENTS
from irl.evaluation import Estimate
from irl_envs.car.env import make_vector_env
from irl_envs.car.rules import REACH, SPEED, SPREAD, TURN
from irl_envs.car.track import RADIUS, read_track

SEEDS = range(100, 105)  # no setting was chosen on these
# The score to reach, and the peer's recipes. The careful driver scores 264 on the car.
RACES = {
    "CartPole-v1": (475, ["zoo-cartpole"]),
    "Acrobot-v1": (-100, ["zoo-acrobot"]),
    "car": (310, ["zoo-cartpole", "retuned"]),
}
PEER_SECONDS = 45  # after which a run is stopped
# About what each recipe needs for the score above.
PEER_STEPS_PER_ROUND = {"zoo-cartpole": 12_000, "retuned": 180_000}
FIT_RATIO_LIMIT = 15  # the peer's fit is stopped once it has taken this many times ours


def timed(function, *arguments, **options):
    began = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - began, result


def plain_loop(actions):
    """One car as it is usually written: a step of the space and three segment queries."""
    track, space = read_track("bays"), pymunk.Space()
    for box in track.boxes.tolist():
        wall = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*box))
        wall.colour = 1
        space.add(wall)
    space.collision_bias = 0
    body, others = pymunk.Body(1, math.inf), pymunk.ShapeFilter(group=1)
    body.position = tuple(track.starts[0])
    car = pymunk.Circle(body, RADIUS)
    car.filter = others
    space.add(body, car)
    heading, crashes = 0.0, []
    space.on_collision(pre_solve=lambda *_: crashes.append(True))
    for action in actions:
        heading += (-TURN, TURN, 0)[action]
        body.velocity = SPEED * math.cos(heading), SPEED * math.sin(heading)
        crashes.clear()
        space.step(1)
        x, y = body.position
        features = [0.0] * 7 + [bool(crashes)]
        for sensor, angle in enumerate((heading - SPREAD, heading, heading + SPREAD)):
            end = x + REACH * math.cos(angle), y + REACH * math.sin(angle)
            hit = space.segment_query_first((x, y), end, 0, others)
            features[sensor] = hit.alpha if hit else 1.0
            features[3 + (hit.shape.colour if hit else 0)] += 1 / 3
        np.array(features)


def drive(env, actions):
    env.reset(seed=0)
    for action in actions:
        if env.step(action)[3] is True:
            env.reset()


def stepping():
    rng = np.random.default_rng(0)
    runs = {"plain pymunk loop": (plain_loop, rng.integers(3, size=40_000).tolist())}
    single = gymnasium.make("irl_envs:ToyCar-v0")
    runs["one env"] = (lambda actions: drive(single, actions), runs["plain pymunk loop"][1])
    for cars in (64, 256, 1024):
        env = make_vector_env(cars)
        actions = rng.integers(3, size=(800, cars))
        runs[f"vector env, {cars} cars"] = (lambda actions, env=env: drive(env, actions), actions)
    speeds = np.array(
        [[np.size(acts) / timed(run, acts)[0] for run, acts in runs.values()] for _ in range(6)]
    )[1:]
    for name, speed in zip(runs, speeds.T, strict=True):
        print(f"{name:<24}{speed.mean():12,.0f} steps/s   {Estimate.of(speed / speeds[:, 0])}×")


def dqn():
    import peer_dqn

    for name, (target, recipes) in RACES.items():
        irl.train(name, steps=1000)
        runs = [timed(irl.train, name, seed=seed, target=target) for seed in SEEDS]
        ours = [(s, a.history["return"][-1] >= target, a.history["step"][-1]) for s, a in runs]
        report(f"{name} to {target}, irlkit", ours, ours)
        scores = np.array([irl.evaluate(agent, seed=1000).mean_return for _, agent in runs])
        print(f"  its agents on 100 new episodes: {Estimate.of(scores)}", flush=True)
        for label in recipes:
            recipe = peer_dqn.RECIPES[label]
            peer_dqn.time_to_target(name, target, 0, 0.5, recipe)
            theirs = [peer_dqn.time_to_target(name, target, n, PEER_SECONDS, recipe) for n in SEEDS]
            report(f"{name} to {target}, SB3 {label}", theirs, ours)


def fit():
    import peer_dqn

    AGENTS["sb3"] = "peer_dqn"
    irl.fit(irl.load("car-careful"), rounds=1, solver_settings={"steps": 1000})
    rows = {name: [] for name in ("irlkit", *PEER_STEPS_PER_ROUND)}
    for seed, driver in zip(SEEDS, irl.make_world("car").demonstrators, strict=True):
        recording = irl.record("car", driver, episodes=20, seed=seed)
        for name, runs in rows.items():
            solver = {}
            if name != "irlkit":
                limit = FIT_RATIO_LIMIT * rows["irlkit"][-1][0]
                peer = {"recipe": name, "steps": PEER_STEPS_PER_ROUND[name], "seconds": limit}
                solver = {"solver": "sb3", "solver_settings": peer}
            try:
                seconds, found = timed(irl.fit, recording, seed=seed, **solver)
                runs.append((seconds, found.converged, len(found.history["round"]) - 1))
            except peer_dqn.OutOfTime as stop:
                runs.append((limit, False, stop.args[0]))
    for name, runs in rows.items():
        report(f"whole fit, {name}", runs, rows["irlkit"], "rounds")


def report(label, runs, ours, unit="steps"):
    """Each run is seconds, whether it finished, and its length. Unfinished runs count as timed."""
    seconds, finished, lengths = np.array(runs, float).T
    ratio = seconds.mean() / np.mean([run[0] for run in ours])
    print(
        f"{label}: {Estimate.of(seconds)} s {seconds.round(1)}, {lengths.mean():,.0f} {unit}, "
        f"{finished.sum():.0f} of {len(runs)} finished; {ratio:.1f} times irlkit's mean",
        flush=True,
    )


def tune():
    """Look for the peer's quickest settings on the car, on other seeds than the benchmark's."""
    import peer_dqn

    steps, copies, best = peer_dqn.RECIPES["retuned"]
    recipes = dict(peer_dqn.RECIPES)
    for change in (
        {"n_steps": 1},
        {"learning_rate": 6.3e-4},
        {"learning_rate": 5e-3},
        {"gradient_steps": 2},
        {"gradient_steps": 16},
        {"batch_size": 512},
        {"target_update_interval": 4096},
        {"policy_kwargs": peer_dqn.WIDE},
    ):
        recipes[str(change)] = steps, copies, best | change
    for name, recipe in recipes.items():
        runs = [peer_dqn.time_to_target("car", RACES["car"][0], n, 15, recipe) for n in range(2)]
        print(name, *(f"{s:.1f} s{'' if done else '+'} {n:,};" for s, done, n in runs), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stepping, dqn, fit, tune)}
    if not sys.argv[1:] or set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    import torch

    torch.set_num_threads(1)
    warnings.simplefilter("ignore", irl.ConvergenceWarning)
    with threadpool_limits(1):
        for name in sys.argv[1:]:
            parts[name]()
