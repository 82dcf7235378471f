"""A trained network as a policy. It runs on NumPy, so playing an agent never loads torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np

from irl.policies import state_numbers
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.world import World

LEAK = 0.01  # the slope of LeakyReLU below zero
MAX_INPUTS = 16_384


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns observations into a network's inputs: state numbers one-hot, arrays standardised."""

    centre: Floats  # (inputs,) float32
    spread: Floats
    numbered: bool

    @classmethod
    def of(cls, space: Any, samples: Array) -> Self:
        inputs = count_inputs(space)
        if isinstance(space, gymnasium.spaces.Discrete):
            return cls(np.zeros(inputs, np.float32), np.ones(inputs, np.float32), True)
        flat = samples.reshape(-1, inputs).astype(np.float64)
        seen = flat.std(axis=0)
        bounds = np.float64(getattr(space, "high", 1)) - np.float64(getattr(space, "low", 0))
        # Early play covers little of a world, so stated bounds count too, unless they are token.
        stated = np.broadcast_to(np.ravel(bounds) / 4, inputs)
        spread = np.maximum(seen, np.where(stated < np.maximum(100 * seen, 100), stated, 0))
        spread[spread < 1e-12] = 1
        return cls(flat.mean(axis=0).astype(np.float32), spread.astype(np.float32), False)

    def to_arrays(self) -> dict[str, Array]:
        return {name: np.atleast_1d(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(arrays["centre"], arrays["spread"], bool(arrays["numbered"][0]))

    def blank(self) -> Array:
        """A batch of one observation, on which a policy from a file is tried as it is opened."""
        return np.zeros(1, np.int64) if self.numbered else self.centre[None]

    def check(self, actions: int, world: World) -> None:
        """Refuses a world of other sizes than a policy with this encoder and so many actions."""
        needed = count_inputs(world.env.observation_space), world.n_actions
        if (len(self.centre), actions) != needed:
            raise ValueError(
                f"this policy was made for {len(self.centre)} inputs and {actions} actions, but "
                f"{world.name} has {needed[0]} and {needed[1]}; train on its reward there"
            )

    def __call__(self, observations: Any) -> Floats:
        """(B, inputs) float32."""
        size = len(self.centre)
        if self.numbered:
            states = state_numbers(observations, size)
            inputs = np.zeros((len(states), size), np.float32)
            inputs[np.arange(len(states)), states] = 1
            return inputs
        batch = np.asarray(observations, np.float32)
        if batch.ndim == 0 or batch.size != len(batch) * size:
            raise ValueError(
                f"this policy takes a batch of observations of {size} numbers each, "
                f"not shape {batch.shape}"
            )
        return (batch.reshape(-1, size) - self.centre) / self.spread


def count_inputs(space: Any) -> int:
    count = int(space.n if isinstance(space, gymnasium.spaces.Discrete) else np.prod(space.shape))
    if count > MAX_INPUTS:
        raise ValueError(f"{space} needs {count:,} inputs; a network's limit is {MAX_INPUTS:,}")
    return count


class NetworkPolicy:
    """Takes the action that a multilayer perceptron values most."""

    kind: ClassVar[str] = "network"

    def __init__(self, encoder: Encoder, layers: Sequence[Floats], units: Floats) -> None:
        self.encoder = encoder
        self.layers = tuple(layers)  # each (inputs + 1, outputs); the last row is the bias
        self.units = units  # (2,) an output o stands for the value units[0] + units[1] * o

    def __repr__(self) -> str:
        sizes = [len(self.encoder.centre), *(layer.shape[1] for layer in self.layers)]
        return f"NetworkPolicy(sizes={sizes})"

    def act(self, observations: Any) -> Ints:
        return np.asarray(self._outputs(observations).argmax(axis=1))

    def q(self, observations: Any) -> Floats:
        """(B, A) the discounted reward to come after each action."""
        return np.asarray(self._outputs(observations) * self.units[1] + self.units[0])

    def check(self, world: World) -> None:
        self.encoder.check(self.layers[-1].shape[1], world)

    def to_arrays(self) -> dict[str, Array]:
        encoder = self.encoder.to_arrays()
        layers = {f"layer{index}": layer for index, layer in enumerate(self.layers)}
        return encoder | layers | {"units": self.units}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        encoder = Encoder.from_arrays(arrays)
        depth = sum(name.startswith("layer") for name in arrays)
        policy = cls(encoder, [arrays[f"layer{index}"] for index in range(depth)], arrays["units"])
        checks.finite("its values", policy.q(encoder.blank()), (1, policy.layers[-1].shape[1]))
        return policy

    def _outputs(self, observations: Any) -> Floats:
        signal = self.encoder(observations)
        for index, layer in enumerate(self.layers):
            if index:
                np.maximum(signal, LEAK * signal, out=signal)
            signal = signal.dot(layer[:-1])
            signal += layer[-1]
        return signal
