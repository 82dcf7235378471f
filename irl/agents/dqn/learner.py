"""The DQN itself: it plays, remembers, and learns from what it remembers.

    y = r_t + ... + γⁿ⁻¹ r_(t+n−1) + γⁿ Q⁻(s_(t+n), argmax_a Q(s_(t+n), a))

Q⁻ is the target network; without `double` it also takes the argmax. Only a true ending drops the
last term. Work goes in cycles: all copies play a little, the targets of several batches are
computed in one pass, and then each batch gives one update.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from irl.agents.dqn.perceptron import Perceptron, TrainedPerceptron, choose_device, to_device
from irl.agents.dqn.settings import Settings
from irl.agents.exploration import Explorer
from irl.agents.replay import Replay, Transitions
from irl.agents.task import Task
from irl.networks import Encoder, NetworkPolicy, count_inputs
from irl_demos import store
from irl_envs.arrays import Array, Floats
from irl_envs.batch import dense_features
from irl_envs.copies import own_batch, shares_env
from irl_envs.rollout import Tick

UPDATES_PER_CYCLE = 16
WARM_UP_CYCLES = 16  # of random play, which shows the sizes of observations and rewards
OUTPUT_SIZE = 10.0  # a reward of typical size, earned for ever, gives an output this large


class Learner:
    """With `reusable`, features are remembered too, so that `reward_by` can change the reward."""

    def __init__(self, task: Task, settings: Settings, *, reusable: bool = False) -> None:
        world = task.world
        self._task, self._settings, self._reusable = task, settings, reusable
        self.rng = np.random.default_rng([task.seed, 2])
        self._device = choose_device(settings.device)
        sizes = [count_inputs(world.env.observation_space), *settings.hidden, world.n_actions]
        self.online = TrainedPerceptron(sizes, self._device)
        self.target = Perceptron(sizes, self._device)
        self.online.randomise(self.rng)
        self.target.parameters.copy_(self.online.parameters)
        self._batch = own_batch(world, settings.copies, self.draw_seed(), task.weights)
        self.copies = len(self._batch.steps)
        steps = UPDATES_PER_CYCLE * (settings.steps_per_update or (32 if world.batched else 8))
        self._ticks_per_cycle = math.ceil(steps / self.copies)
        self.steps_per_cycle = self._ticks_per_cycle * self.copies
        width = self.copies * (task.aids.images if task.aids else 1)
        self.replay = Replay(math.ceil(settings.replay / width))
        self._weights: Floats = np.zeros(len(world.feature_names))
        self._units: Floats = np.array([0.0, 1.0])
        self._encoder: Encoder
        self._explorer = Explorer(self._no_values, settings.exploration, settings.temperature)
        self._ticks = self._begin()

    def draw_seed(self) -> int:
        return int(self.rng.integers(2**63))

    def policy(self) -> NetworkPolicy:
        layers = self.online.layers()
        if not all(np.isfinite(layer).all() for layer in layers):
            raise ValueError(
                "the network's weights are no longer finite; check that observations and rewards "
                "are, or lower learning_rate"
            )
        return NetworkPolicy(self._encoder, layers, self._units)

    def warm_up(self) -> None:
        self.play(None, 1.0, WARM_UP_CYCLES)
        space = self._task.world.env.observation_space
        self._encoder = Encoder.of(space, self.replay["observations"])
        self._choose_units()

    def reward_by(self, weights: Floats) -> None:
        self._weights = weights
        self.replay.reward_by(weights)
        self._choose_units()

    def continue_from(self, policy: NetworkPolicy) -> None:
        self._encoder, self._units = policy.encoder, policy.units
        self.online.load(policy.layers)
        self.target.load(policy.layers)

    def play(self, policy: NetworkPolicy | None, epsilon: float, cycles: int = 1) -> None:
        self._explorer.values = self._no_values if policy is None else policy.q
        self._explorer.epsilon = float(epsilon)
        for tick in islice(self._ticks, cycles * self._ticks_per_cycle):
            if self._reusable:
                features = dense_features(self._batch)
                self.replay.add(tick._replace(rewards=features @ self._weights), features)
            else:
                self.replay.add(tick)

    def interrupted(self) -> None:
        """Others have played in the world; if that was in our own env, begin a new episode."""
        if shares_env(self._batch, self._task.world):
            self._ticks = self._begin()

    def cycle(self, epsilon: float, rate: float) -> None:
        self.play(self.policy(), epsilon)
        settings, size = self._settings, self._settings.batch_size
        drawn = self.replay.sample(
            UPDATES_PER_CYCLE * size, settings.n_step, self._task.discount, self.rng
        )
        shares = (np.eye(self._task.world.n_actions, dtype=np.float32) / size)[drawn.actions]
        inputs = to_device(self._encoder(drawn.observations), self._device)
        columns = inputs, to_device(shares, self._device), self._targets(drawn)
        for parts in zip(*(torch.split(column, size) for column in columns), strict=True):
            self.online.update(parts[0], parts[1], parts[2], rate)
        if self.online.updates % (settings.target_every or 1) < UPDATES_PER_CYCLE:
            self.target.parameters.copy_(self.online.parameters)

    def to_arrays(self) -> dict[str, Array]:
        return {
            **store.prefixed("policy", self.policy().to_arrays()),
            **store.prefixed("replay", self.replay.to_arrays()),
            "target": self.target.parameters.cpu().numpy(),
            "moments": self.online.moments.cpu().numpy(),
            "updates": np.array([self.online.updates]),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take up the state of `to_arrays`. The world's episodes begin anew."""
        self.continue_from(NetworkPolicy.from_arrays(store.under("policy", arrays)))
        self.replay.restore(store.under("replay", arrays))
        self.target.parameters.copy_(torch.tensor(arrays["target"]))
        self.online.moments.copy_(torch.tensor(arrays["moments"]))
        self.online.updates = int(arrays["updates"][0])
        task = self._task
        self.rng = np.random.default_rng([task.seed, 2, self.online.updates])
        self._batch = own_batch(task.world, self.copies, self.draw_seed(), task.weights)
        self._ticks = self._begin()

    def _targets(self, drawn: Transitions) -> Tensor:
        arrivals = to_device(self._encoder(drawn.arrivals), self._device)
        values = self.target.signals(arrivals)[-1]
        chooser = self.online.signals(arrivals)[-1] if self._settings.double else values
        ahead = values.gather(1, chooser.max(1, keepdim=True).indices)
        zero, unit = self._units
        earned = (drawn.returns + (drawn.discounts - 1) * zero) / unit
        known = to_device(np.array([earned, drawn.discounts], np.float32), self._device)
        return torch.addcmul(known[0, :, None], known[1, :, None], ahead)

    def _choose_units(self) -> None:
        """Centre and scale the outputs, so that one learning rate suits rewards of any size."""
        rewards, discount = self.replay["rewards"], self._task.discount
        horizon = 1 / (1 - discount) if discount < 1 else self._task.world.max_steps
        size = float(np.sqrt(np.mean(rewards**2))) or 1 / horizon
        zero = rewards.mean() * horizon if discount < 1 else 0
        self._units = np.array([zero, size * horizon / OUTPUT_SIZE])

    def _begin(self) -> Iterator[Tick]:
        self.replay.cut()
        return self._task.ticks(self._batch, self._explorer, self.draw_seed())

    def _no_values(self, observations: Array) -> Floats:
        return np.zeros((len(observations), self._task.world.n_actions))
