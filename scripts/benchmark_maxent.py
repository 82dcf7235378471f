"""maxent beside imitation's MCE IRL and irl-maxent: agreement, then speed (docs/tabular.md).

    python scripts/benchmark_maxent.py

Needs the `benchmark` extra. All tools get the same episodes on a grid with one feature per
state, and are timed until their own expected visits are within TARGET of the demonstrated ones in
every state. Each peer gets the best of several learning rates. Times are CPU time on one thread.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from imitation.algorithms import mce_irl
from imitation.rewards.reward_nets import BasicRewardNet
from irl_maxent import maxent as irl_maxent
from irl_maxent import optimizer
from scipy import sparse
from seals.base_envs import TabularModelPOMDP
from seals.diagnostics.cliff_world import CliffWorldEnv
from seals.diagnostics.random_trans import RandomTransitionEnv
from threadpoolctl import threadpool_limits

import irl

TARGET = 1e-3  # visits per episode, at which imitation stops by default
EPISODES = 200
SEEDS = range(10_000, 10_003)
PATIENCE = 500  # seconds that a peer gets


def agreement() -> None:
    envs = [
        CliffWorldEnv(width=w, height=h, horizon=t, use_xy_obs=False)
        for w, h, t in [(7, 4, 9), (15, 6, 18)]
    ]
    random = {
        "n_states": 30,
        "n_actions": 3,
        "branch_factor": 4,
        "horizon": 20,
        "random_obs": False,
    }
    envs += [RandomTransitionEnv(**random, generator_seed=seed) for seed in range(10)]
    gaps = []
    for env in envs:
        rewards = np.repeat(env.reward_matrix[:, None, None], env.action_dim, axis=1)
        model = irl.TabularMDP(
            env.transition_matrix, rewards, start=env.initial_state_dist, discount=1
        )
        policy = irl.soft_policy(model, [1], env.horizon) - mce_irl.mce_partition_fh(env)[2]
        theirs = mce_irl.mce_occupancy_measures(env)[0][:-1].sum(axis=0)
        visits = irl.occupancy(model, [1], env.horizon).sum(axis=1) - theirs
        gaps.append([np.abs(policy).max(), np.abs(visits).max()])
    print(
        "largest difference from imitation: policy {:.1e}, occupancy {:.1e}".format(
            *np.max(gaps, 0)
        )
    )


class Task:
    """Episodes of a soft-optimal player on an open grid; with `ends`, they stop in one corner."""

    def __init__(self, side: int, seed: int, ends: bool) -> None:
        rng, states = np.random.default_rng(seed), side * side
        self.moves = irl.make_world("puddle", map="\n".join(["S" * side] * side)).model.transitions
        self.terminal = (np.arange(states) == states - 1) & ends
        self.horizon = (6 if ends else 2) * side
        self.start = np.eye(1, states)[0] if ends else np.full(states, 1 / states)
        truth = rng.normal(size=states) * 0.5 - 2.5 * ends
        policy = irl.soft_policy(self.model(), truth, self.horizon)
        paths, actions = [], []
        for state in rng.choice(states, EPISODES, p=self.start):
            paths.append([state])
            actions.append([])
            for chances in policy:
                if not self.terminal[state]:
                    actions[-1].append(action := rng.choice(4, p=chances[state]))
                    paths[-1].append(state := self.moves.indices[4 * state + action])
        self.recording = irl.Recording.from_arrays(paths, actions)
        self.start = np.bincount([path[0] for path in paths], minlength=states) / EPISODES
        self.visits = np.bincount(np.concatenate(paths), minlength=states) / EPISODES
        self.dense = self.moves.toarray().reshape(states, 4, states)

    def model(self) -> irl.TabularMDP:
        features = sparse.eye_array(len(self.start))
        return irl.TabularMDP(
            self.moves, features, terminal=self.terminal, start=self.start, discount=1
        )


def our_time(task: Task) -> float:
    """The whole of `irl.fit`. Its gradient is the error in visits, per step."""
    model, tolerance = task.model(), 0.9 * TARGET * EPISODES / task.recording.steps
    times = []
    for _ in range(3):
        began = time.process_time()
        settings = {"horizon": task.horizon, "tolerance": tolerance, "lapse": 0}  # as the peers
        fit = irl.fit(task.recording, model, method="maxent", **settings)
        times.append(time.process_time() - began)
    visits = task.start + irl.occupancy(model, fit.reward, task.horizon).ravel() @ task.moves
    assert np.abs(visits - task.visits).max() <= TARGET
    return float(np.median(times))


def imitation_steps(task: Task, rate: float) -> Iterator[np.ndarray]:
    states = len(task.start)
    env = TabularModelPOMDP(
        transition_matrix=task.dense,
        observation_matrix=np.eye(states, dtype=np.float32),
        reward_matrix=np.zeros(states),
        horizon=task.horizon,
        initial_state_dist=task.start,
    )
    torch.manual_seed(0)
    net = BasicRewardNet(env.observation_space, env.action_space, use_action=False, hid_sizes=[])
    options = {"optimizer_kwargs": {"lr": rate}, "log_interval": None}
    learner = mce_irl.MCEIRL(task.visits, env, net, np.random.default_rng(0), **options)
    observations = torch.as_tensor(env.observation_matrix)
    yield np.full(states, np.inf)
    while True:
        yield learner._train_step(observations)[1]  # train() would plan once more at each call


def irl_maxent_steps(task: Task, rate: float) -> Iterator[np.ndarray]:
    """The loop of its `irl`, which offers no stop on visits. Weights must start out negative."""
    transitions, terminal = task.dense.transpose(0, 2, 1), list(task.terminal.nonzero()[0])
    weights, ascent = np.full(len(task.start), -2.0), optimizer.Sga(lr=rate)
    ascent.reset(weights)
    yield np.full(len(weights), np.inf)
    while True:
        visits = irl_maxent.compute_expected_svf(transitions, task.start, terminal, weights)
        yield visits
        ascent.step(task.visits - visits)


def peer_time(task: Task, steps: Callable, rates: list[float]) -> tuple[float, float | None]:
    """The least time and its rate; the rate is None if PATIENCE was not enough."""
    best, best_rate = PATIENCE, None
    for rate in rates:
        run = steps(task, rate)
        next(run)  # setting up is not timed
        began = time.process_time()
        for visits in run:
            elapsed, error = time.process_time() - began, np.abs(visits - task.visits).max()
            if elapsed > best or not np.isfinite(error):
                break
            if error <= TARGET:
                best, best_rate = elapsed, rate
                break
    return best, best_rate


def speed(name: str, steps: Callable, side: int, ends: bool, rates: list[float]) -> None:
    rows = []
    for seed in SEEDS[: 1 if side > 10 else None]:  # there, a peer takes minutes
        task = Task(side, seed, ends)
        ours, (theirs, rate) = our_time(task), peer_time(task, steps, rates)
        rows.append([ours, theirs, theirs / ours])
        print(f"  seed {seed}: {ours:.4f} s against {theirs:.3f} s at rate {rate}", flush=True)
    (ours, theirs, ratio), ratios = np.median(rows, axis=0), np.array(rows)[:, 2]
    print(
        f"{name}, {side * side} states: {ours:.4f} s against {theirs:.2f} s: "
        f"{ratio:.0f}× ({ratios.min():.0f} to {ratios.max():.0f})"
    )


if __name__ == "__main__":
    threadpool_limits(1)
    torch.set_num_threads(1)
    agreement()
    speed("imitation", imitation_steps, 5, False, [0.1, 0.3, 0.03, 0.01, 1])
    with np.errstate(all="ignore"):
        for side in (5, 10):
            speed("irl-maxent", irl_maxent_steps, side, True, [0.4, 0.8, 0.2, 1.2])
    speed("imitation", imitation_steps, 32, False, [0.1, 0.03, 0.3])
