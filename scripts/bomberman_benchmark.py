"""Steps a second of our Bomberman, beside the course's engine if you give a checkout of it.

Each figure is the median of several turns, and the engines take turns in one process. Dealing new
boards counts; compiling does not.
"""

import argparse
import contextlib
import time
from functools import partial
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
from course_engine import course_world, play_round, working_copy

from irl_envs.bomberman.arena import Arena
from irl_envs.bomberman.boards import Rules
from irl_envs.bomberman.env import make_vector_env
from irl_envs.bomberman.opponents import SCRIPTS
from irl_envs.bomberman.players import ScriptPlayer

TURNS = 5
COURSE_AGENTS = {"rule-based": "rule_based_agent", "peaceful": "peaceful_agent"}


def course_rounds(script: str, seed: int) -> float:
    world = course_world([COURSE_AGENTS[script]] * 4, seed)
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < 1.5:
        steps += play_round(world)
    return steps / (time.perf_counter() - start)


def our_rounds(script: str, threads: int, seed: int) -> float:
    rounds = 2048 if script == "rule-based" else 16384
    arena = Arena(Rules(), [ScriptPlayer(SCRIPTS[script])] * 4, rounds, seed, threads)
    start = time.perf_counter()
    arena.deal(arena.copies)
    arena.play(arena.games, arena.copies)
    return arena.games["step"].sum() / (time.perf_counter() - start)


def vector_env(observation: str, copies: int, threads: int, seed: int) -> float:
    """The learner plays like its opponents, so that rounds are of the usual kind and length."""
    envs = make_vector_env(copies, observation=observation, threads=threads)
    observations, _ = envs.reset(seed=seed)
    learner = envs.unwrapped.env.demonstrators["rule-based"]()
    learner.attach(envs.unwrapped.batch, np.random.default_rng(seed))
    return copies * steps_a_second(400, lambda: learner.act(observations), envs.step)


def single_env(seed: int) -> float:
    env = gymnasium.make("Bomberman-v0", observation="report")
    env.reset(seed=seed)
    learner = env.unwrapped.demonstrators["rule-based"]()
    learner.attach(env.unwrapped.batch, np.random.default_rng(seed))

    def step(actions):
        if any(env.step(actions[0])[2:4]):
            env.reset()

    return steps_a_second(10_000, partial(learner.act, None), step)


def steps_a_second(steps: int, choose, step) -> float:
    seconds = 0.0
    for _ in range(steps):
        actions = choose()
        start = time.perf_counter()
        step(actions)
        seconds += time.perf_counter() - start
    return steps / seconds


def medians(cases: dict) -> dict[str, float]:
    """The first turn only warms up."""
    turns = [{name: run(seed) for name, run in cases.items()} for seed in range(TURNS + 1)]
    return {name: median(turn[name] for turn in turns[1:]) for name in cases}


def one_core(checkout: Path | None) -> None:
    ours = {
        "four rule-based players": partial(our_rounds, "rule-based", 1),
        "four random walkers": partial(our_rounds, "peaceful", 1),
        "vector env, report, 1,024 copies": partial(vector_env, "report", 1024, 1),
        "vector env, report, 64 copies": partial(vector_env, "report", 64, 1),
        "vector env, planes, 256 copies": partial(vector_env, "planes", 256, 1),
        "vector env, rich, 256 copies": partial(vector_env, "rich", 256, 1),
        "single env, report": single_env,
    }
    theirs = {script: partial(course_rounds, script) for script in COURSE_AGENTS if checkout}
    with working_copy(checkout) if checkout else contextlib.nullcontext():
        rates = medians(ours | theirs)
    for name in ours:
        peer = rates.get("peaceful" if "walkers" in name else "rule-based")
        ratio = f"{rates[name] / peer:8,.0f}× the course's {peer:,.0f}" if peer else ""
        print(f"{name:34}{rates[name]:12,.0f} steps/s{ratio}")


def scaling(threads: int) -> None:
    for name, run in {
        "four rule-based players": partial(our_rounds, "rule-based"),
        "vector env, report, 2,048 copies": partial(vector_env, "report", 2048),
    }.items():
        one, many = medians({count: partial(run, count) for count in (1, threads)}).values()
        print(f"{name:34}{many:12,.0f} steps/s on {threads} threads, {many / one:.2f}× one")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, nargs="?")
    parser.add_argument("--threads", type=int, default=1, help="compare so many threads with one")
    arguments = parser.parse_args()
    if arguments.threads > 1:
        scaling(arguments.threads)
    else:
        one_core(arguments.checkout)
