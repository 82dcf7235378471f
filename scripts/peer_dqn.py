"""Stable-Baselines3's DQN, set up for benchmark_car.py. Its n-step returns need 2.7."""

import time
from dataclasses import dataclass

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

import irl
from irl.agents.dqn.training import judge
from irl.agents.task import Task
from irl_envs.car.env import make_vector_env

WIDE, NARROW = {"net_arch": [256, 256]}, {"net_arch": [64, 64]}
# Each recipe is steps, copies and DQN's arguments. The first two are RL Baselines3 Zoo's tuned
# settings. The Zoo has none for the car, where CartPole's do better than Acrobot's. The third is
# the quickest that `benchmark_car.py tune` found, with our batch of cars and 5-step returns.
RECIPES = {
    "zoo-cartpole": (50_000, 1, {
        "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
        "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
        "exploration_fraction": 0.16, "exploration_final_eps": 0.04, "policy_kwargs": WIDE,
    }),
    "zoo-acrobot": (100_000, 1, {
        "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0,
        "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
        "exploration_fraction": 0.12, "exploration_final_eps": 0.1, "policy_kwargs": WIDE,
    }),
    "retuned": (400_000, 64, {
        "learning_rate": 2e-3, "batch_size": 128, "buffer_size": 200_000, "learning_starts": 8192,
        "target_update_interval": 512, "train_freq": 8, "gradient_steps": 4, "n_steps": 5,
        "exploration_fraction": 0.1, "exploration_final_eps": 0.05, "policy_kwargs": NARROW,
    }),
}  # fmt: skip


class OutOfTime(Exception):
    pass


class Cars(VecEnv):
    """Our own fast batch of cars, so that the comparison is of the learners alone."""

    def __init__(self, copies, **options):
        self.cars = make_vector_env(copies, **options)
        super().__init__(copies, self.cars.single_observation_space, self.cars.single_action_space)

    def reset(self):
        return self.cars.reset(seed=self._seeds[0])[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, _, ended, info = self.cars.step(self.actions)
        infos = [{} for _ in ended]
        for car in np.flatnonzero(ended):
            last = info["final_obs"][car]
            infos[car] = {"terminal_observation": last, "TimeLimit.truncated": True}
        return observations, rewards, ended, infos

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = close = lambda self, *_, **__: None


class Greedy:
    def __init__(self, model):
        self.network = model.q_net

    def act(self, observations):
        with torch.no_grad():
            return self.network(torch.as_tensor(observations)).argmax(1).numpy()


class Referee(BaseCallback):
    """Judges as our DQN judges itself, every 512 updates, with the clock stopped."""

    def __init__(self, task, target, limit):
        super().__init__()
        self.task, self.target, self.limit = task, target, limit
        self.began, self.judged, self.reached = time.perf_counter(), 0, False

    def seconds(self):
        return time.perf_counter() - self.began

    def _on_step(self):
        if self.target is not None and self.model._n_updates // 512 > self.judged:
            self.judged, paused = self.model._n_updates // 512, time.perf_counter()
            seed = 1000 * self.task.seed + 2 * self.judged
            found = judge(self.task, Greedy(self.model), 16, seed, self.target)
            self.reached = found.total >= self.target
            self.began += time.perf_counter() - paused
        return not self.reached and self.seconds() < self.limit


def time_to_target(name, target, seed, limit, recipe):
    """Seconds, whether the target was reached within `limit` of them, and the steps taken."""
    steps, copies, arguments = recipe
    world = irl.make_world(name)
    referee = Referee(Task(world, None, world.discount, seed, print), target, limit)
    env = Cars(copies) if name == "car" else name
    model = DQN("MlpPolicy", env, gamma=world.discount, seed=seed, device="cpu", **arguments)
    model.learn(steps, referee)
    while not referee.reached and referee.seconds() < limit:  # it may go on past its schedule
        model.exploration_schedule = lambda _: arguments["exploration_final_eps"]
        model.learn(steps, referee, reset_num_timesteps=False)
    return referee.seconds(), referee.reached, model.num_timesteps


@dataclass(frozen=True)
class Settings:
    recipe: str
    steps: int
    seconds: float  # for the whole fit


class Responder:
    """A solver for the apprenticeship loop, which trains from scratch on each reward."""

    def __init__(self, task, settings):
        self.task, self.settings, self.rounds = task, settings, 0
        self.referee = Referee(task, None, settings.seconds)

    def respond(self, weights):
        _, copies, arguments = RECIPES[self.settings.recipe]
        rewards = dict(zip(self.task.world.feature_names, weights.tolist(), strict=True))
        self.rounds += 1
        seed = 100 * self.task.seed + self.rounds
        env = Cars(copies, rewards=rewards)
        model = DQN("MlpPolicy", env, gamma=self.task.discount, seed=seed, **arguments)
        model.learn(self.settings.steps, self.referee)
        if self.referee.seconds() >= self.referee.limit:
            raise OutOfTime(self.rounds)
        return Greedy(model)
