"""Our worlds, recordings and policies in the forms of imitation and Stable-Baselines3, and back.

Their networks are shaped like ours and see observations as ours do. So the result is an ordinary
NetworkPolicy, which is stored without pickle and plays without either library.
"""

import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import gymnasium
import numpy as np
import torch
from imitation.util.logger import HierarchicalLogger
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv

from irl.agents.dqn.perceptron import computing
from irl.methods.problem import Problem, Solution
from irl.networks import Encoder, NetworkPolicy
from irl.policies import RandomPolicy
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Batch
from irl_envs.copies import own_batch
from irl_envs.rollout import rollout


class Bridge:
    def __init__(self, problem: Problem, hidden: Sequence[int]) -> None:
        world, self._problem = problem.world, problem
        self.rng = np.random.default_rng([problem.seed, 5])
        batch = own_batch(world, 4, problem.seed, None)
        ticks = rollout(batch, RandomPolicy(world.n_actions), world.n_actions, problem.seed)
        seen = [tick.observations for tick in islice(ticks, 100)]
        seen += [episode.observations for episode in problem.recording]
        self.encoder = Encoder.of(world.env.observation_space, np.concatenate(seen))
        self.spaces = {
            "observation_space": gymnasium.spaces.Box(-np.inf, np.inf, self.encoder.centre.shape),
            "action_space": gymnasium.spaces.Discrete(world.n_actions),
        }
        self.network = {"net_arch": list(hidden), "activation_fn": torch.nn.LeakyReLU}
        self.logger = HierarchicalLogger(Logger(None, []), format_strs=[])
        # It would make a folder for each part of the log, though there is nothing to write.
        self.logger.accumulate_means = _unlogged

    def demonstrations(self, size: int) -> "Draws":
        return Draws(self._problem, self.encoder, size, self.rng)

    def policy(self, theirs: Any) -> NetworkPolicy:
        linear = [*theirs.mlp_extractor.policy_net[::2], theirs.action_net]
        layers = [torch.vstack([one.weight.T, one.bias]).detach().numpy() for one in linear]
        if not all(np.isfinite(layer).all() for layer in layers):
            raise ValueError("the network's weights are no longer finite; lower learning_rate")
        return NetworkPolicy(self.encoder, layers, np.array([0.0, 1.0]))

    def solution(self, theirs: Any, history: dict[str, Any], message: str) -> Solution:
        curves = {name: np.array(values, float) for name, values in history.items()}
        return Solution(np.zeros(0), self.policy(theirs), curves, True, message)


class Draws:
    """Endless batches of demonstrated steps, so that even one short episode fills them."""

    def __init__(
        self, problem: Problem, encoder: Encoder, size: int, rng: np.random.Generator
    ) -> None:
        episodes, self._encoder, self._size, self._rng = problem.recording, encoder, size, rng
        self._before = np.concatenate([episode.observations[:-1] for episode in episodes])
        self._after = np.concatenate([episode.observations[1:] for episode in episodes])
        self._actions = np.concatenate([episode.actions for episode in episodes]).astype(np.int64)
        lengths = [len(episode) for episode in episodes]
        self._dones = np.zeros(len(self._actions), bool)
        self._dones[np.cumsum(lengths) - 1] = [episode.ending != "quit" for episode in episodes]
        self._totals = np.repeat(problem.episode_weights, lengths).cumsum()

    def __iter__(self) -> Iterator[dict[str, Array]]:
        while True:
            draws = self._rng.random(self._size) * self._totals[-1]
            rows = self._totals.searchsorted(draws, side="right")
            yield {
                "obs": self._encoder(self._before[rows]),
                "acts": self._actions[rows],
                "next_obs": self._encoder(self._after[rows]),
                "dones": self._dones[rows],
            }


class Copies(VecEnv):  # type: ignore[misc,unused-ignore]
    """A batch as their vector env. It pays nothing, so the true reward cannot leak to a learner."""

    def __init__(self, batch: Batch, bridge: Bridge) -> None:
        self._batch, self._encoder = batch, bridge.encoder
        self.observations: Array  # as the world gave them
        super().__init__(len(batch.steps), *bridge.spaces.values())

    def reset(self) -> Floats:
        self.observations = self._batch.reset(np.ones(self.num_envs, bool))
        return self._encoder(self.observations)

    def step_async(self, actions: Ints) -> None:
        self._actions = actions.astype(np.int64)

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[dict[str, Any]]]:
        self.observations, _, terminated, truncated = self._batch.step(self._actions)
        ended, infos = terminated | truncated, [dict[str, Any]() for _ in terminated]
        if ended.any():
            last = self._encoder(self.observations)
            for copy in np.flatnonzero(ended):
                infos[copy]["terminal_observation"] = last[copy]
                infos[copy]["TimeLimit.truncated"] = truncated[copy]
            self.observations = self._batch.reset(ended)
        return self._encoder(self.observations), np.zeros(len(ended), np.float32), ended, infos

    def get_attr(self, *_: Any, **__: Any) -> list[Any]:
        return [None] * self.num_envs

    def close(self) -> None:
        """The batch holds nothing to release."""

    set_attr = env_method = env_is_wrapped = get_attr  # type: ignore[assignment,unused-ignore]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """These libraries draw from the global generators, so the user's are put back afterwards."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with (
            torch.random.fork_rng(devices=[]),
            computing(1),
            torch.inference_mode(False),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Converting a tensor")  # from imitation's logging
            set_random_seed(seed % 2**32)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def _unlogged(_: str) -> Iterator[None]:
    yield
