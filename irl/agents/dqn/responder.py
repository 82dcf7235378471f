"""The DQN as a best response to one reward after another."""

import math
from collections.abc import Sequence

import numpy as np

from irl.agents.dqn.learner import WARM_UP_CYCLES, Learner
from irl.agents.dqn.perceptron import computing
from irl.agents.dqn.settings import Settings
from irl.agents.dqn.training import score
from irl.agents.task import Task
from irl.networks import NetworkPolicy
from irl.policies import StorablePolicy
from irl_envs.arrays import Floats

CYCLES = 100  # for each reward, unless `steps` is set
CHECKPOINTS = 4
FIRST_EPSILON = 0.3


class Responder:
    """Keeps its network and its replay, whose stored features give each new reward."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings = task, settings
        self._learner = learner = Learner(task, settings, reusable=True)
        steps = settings.steps
        self._cycles = math.ceil(steps / learner.steps_per_cycle) if steps else CYCLES
        learner.warm_up()

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Refill the replay by letting each play, and go on from the last one's network."""
        learner, settings = self._learner, self._settings
        networks = [policy for policy in policies if isinstance(policy, NetworkPolicy)]
        learner.interrupted()
        with computing(settings.threads):
            for network in networks:
                learner.play(network, settings.epsilon, WARM_UP_CYCLES)
                if tuple(layer.shape[1] for layer in network.layers[:-1]) == settings.hidden:
                    learner.continue_from(network)

    def respond(self, weights: Floats) -> StorablePolicy:
        """The best of a few checkpoints: a greedy policy changes much from one to the next."""
        learner, settings = self._learner, self._settings
        task, seed = self._task._replace(weights=weights), learner.draw_seed()
        judged = np.linspace(0, self._cycles - 1, CHECKPOINTS + 2)[2:].round()
        # In a plain env, judging would otherwise take far more steps than learning.
        episodes = math.ceil(settings.evaluation_episodes * (2 if task.world.batched else 0.25))
        tried = []
        learner.interrupted()
        with computing(settings.threads):
            learner.reward_by(weights)
            for cycle in range(self._cycles):
                done = cycle / self._cycles
                epsilon = max(settings.epsilon, FIRST_EPSILON * (1 - 2 * done))
                learner.cycle(epsilon, settings.learning_rate * (1 - 0.9 * done))
                if cycle in judged:
                    policy = learner.policy()
                    tried.append((score(task, policy, episodes, seed), policy))
                    learner.interrupted()
        long = tried[-1][0].long
        return max(tried, key=lambda pair: pair[0].total if long else pair[0].discounted)[1]
