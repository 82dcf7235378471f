"""irl.solve and a whole MLIRL fit, beside QuantEcon's DiscreteDP (docs/tabular.md).

    python scripts/benchmark_planning.py [solve] [fit]

Needs the `benchmark` extra.
"""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse

import irl
from irl.planning import TOLERANCE

SIDES = (100, 316, 1000)
SEED = 10_000  # the solver was tuned on lower seeds


def timed(function: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def grid(side: int, seed: int, **options: object):
    """A slippery puddle map, with starts and goals all over it."""
    text = irl.random_map(
        side, puddles=0.1, walls=0.05, starts=side, goals=side**2 // 2000, seed=seed
    )
    return irl.make_world("puddle", map=text, slip=0.2, max_steps=200, **options)


def scattered(side: int, seed: int) -> irl.TabularMDP:
    """Four actions, each with five random successors and a random reward."""
    rng, states = np.random.default_rng(seed), side**2
    entries = rng.dirichlet(np.ones(5), 4 * states).ravel(), rng.integers(states, size=20 * states)
    transitions = sparse.csr_array((*entries, 5 * np.arange(4 * states + 1)), (4 * states, states))
    return irl.TabularMDP(transitions, rng.normal(size=(states, 4, 1)), weights=[1])


def peer_of(model: irl.TabularMDP):
    """The same model, in which a terminal state loops to itself and pays nothing."""
    from quantecon.markov import DiscreteDP

    states, actions = np.divmod(np.arange(model.transitions.shape[0]), model.n_actions)
    ended = model.terminal[states]
    loops = sparse.csr_array(
        (ended[ended] * 1.0, (ended.nonzero()[0], states[ended])), model.transitions.shape
    )
    transitions = sparse.csr_matrix(sparse.diags_array(1.0 * ~ended) @ model.transitions + loops)
    transitions.indices = transitions.indices.astype(np.int32)
    transitions.indptr = transitions.indptr.astype(np.int32)
    rewards = model.action_rewards(None).ravel() * ~ended
    return DiscreteDP(rewards, transitions, model.discount, states, actions)


def compare_solvers() -> None:
    """Both promise the same largest error. Building the peer's model is not timed."""
    for method in ("vi", "mpi", "pi"):  # compile both sides
        peer_of(model := grid(50, 0).model).solve(method)
    irl.solve(model)
    for name, make in {"grid": lambda *given: grid(*given).model, "random": scattered}.items():
        for side in SIDES:
            # Elsewhere value iteration, or policy iteration's direct solves, take far longer.
            methods = ["mpi"] + ["vi"] * (name == "grid" or side == 100)
            methods += ["pi"] * (name == "grid" and side == 100)
            ours, theirs = [], []
            for seed in range(SEED, SEED + 3):
                peer = peer_of(model := make(side, seed))
                values = irl.solve(model).values
                options = {"epsilon": 2 * TOLERANCE * np.abs(values).max(), "max_iter": 2000}
                repeats = range(1 if side == 1000 else 3)
                ours.append(min(timed(irl.solve, model) for _ in repeats))
                times = {m: min(timed(peer.solve, m, **options) for _ in repeats) for m in methods}
                methods = [min(times, key=times.get)]
                theirs.append(times[methods[0]])
                if side < 1000:
                    gap = np.abs(peer.solve(methods[0], **options).v - values).max()
                    assert gap <= options["epsilon"], gap
            ratios = np.divide(theirs, ours)
            print(
                f"{name}, {side**2:,} states: {np.median(ours):.4f} s against "
                f"{np.median(theirs):.4f} s ({methods[0]}): {np.median(ratios):.1f}× "
                f"({ratios.min():.1f} to {ratios.max():.1f})",
                flush=True,
            )


def whole_fit(side: int, features: str) -> tuple[float, float, str]:
    """Seconds, peak gigabytes of the process, and the fit's message. Includes making the world."""
    irl.fit(irl.load("puddle-optimal"))  # compile
    recording = irl.record(
        grid(side, SEED, features=features), "boltzmann", episodes=100, seed=SEED
    )
    began = time.perf_counter()
    fit = irl.fit(recording, method="mlirl")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    return time.perf_counter() - began, peak, fit.message


def compare_fits() -> None:
    results = []
    for side in SIDES:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that its peak is its own
            results.append(fresh.submit(whole_fit, side, "type").result())
    peer_of(grid(50, 0).model).solve("vi")
    for side, (seconds, peak, message) in zip(SIDES, results, strict=True):
        solve = timed(peer_of(grid(side, SEED).model).solve, "vi", epsilon=1e-6, max_iter=2000)
        print(
            f"MLIRL, {side**2:,} states: {seconds:.2f} s and {peak:.2f} GB, "
            f"or {seconds / solve:.1f} value iterations of {solve:.2f} s; {message}"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["solve", "fit"]:
        {"solve": compare_solvers, "fit": compare_fits}[part]()
