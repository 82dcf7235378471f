"""A LeakyReLU perceptron in torch, with the Huber loss and Adam.

Networks this small spend most of an autograd step on bookkeeping. So the gradient is written out,
and all parameters lie in one tensor that Adam updates at once. Tests hold both to torch's own.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from irl.networks import LEAK
from irl_envs.arrays import Array, Floats

DECAYS, EPSILON = (0.9, 0.999), 1e-8  # Adam's usual constants
_leak_backward = torch.ops.aten.leaky_relu_backward.default


class Perceptron:
    def __init__(self, sizes: Sequence[int], device: torch.device) -> None:
        self._shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        self.parameters = torch.zeros(sum(map(math.prod, self._shapes)), device=device)
        self.pairs = [(layer[:-1], layer[-1]) for layer in self._split(self.parameters)]

    def randomise(self, rng: np.random.Generator) -> None:
        layers = [rng.uniform(-1, 1, shape) / math.sqrt(shape[0]) for shape in self._shapes]
        self.load([*layers[:-1], layers[-1] / 10])

    def load(self, layers: Sequence[Floats]) -> None:
        self.parameters.copy_(torch.from_numpy(np.concatenate([*map(np.ravel, layers)])))

    def layers(self) -> list[Floats]:
        """A copy in main memory, as `NetworkPolicy` takes it."""
        return [layer.numpy() for layer in self._split(self.parameters.to("cpu", copy=True))]

    def signals(self, inputs: Tensor) -> list[Tensor]:
        """What enters each layer, and last the outputs (B, A)."""
        signals = [inputs]
        for index, (weights, bias) in enumerate(self.pairs):
            if index:
                torch.nn.functional.leaky_relu_(signals[-1], LEAK)
            signals.append(torch.addmm(bias, signals[-1], weights))
        return signals

    def _split(self, flat: Tensor) -> list[Tensor]:
        parts = torch.split(flat, [*map(math.prod, self._shapes)])
        return [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]


class TrainedPerceptron(Perceptron):
    def __init__(self, sizes: Sequence[int], device: torch.device) -> None:
        super().__init__(sizes, device)
        self.updates = 0
        self.moments = torch.zeros(2, len(self.parameters), device=device)
        self.gradient = torch.zeros_like(self.parameters)
        self._mean, self._square = self.moments
        self._slopes = [(layer[:-1], layer[-1]) for layer in self._split(self.gradient)]
        self._transposed = [weights.T for weights, _ in self.pairs]

    def update(self, inputs: Tensor, shares: Tensor, targets: Tensor, rate: float) -> None:
        """An Adam step on Σ shares · huber(outputs − targets); shares (B, A), targets (B, 1)."""
        signals = self.signals(inputs)
        slope = signals.pop().sub_(targets).clamp_(-1, 1).mul_(shares)
        for index in reversed(range(len(signals))):
            by_weights, by_bias = self._slopes[index]
            torch.mm(signals[index].T, slope, out=by_weights)
            torch.sum(slope, 0, out=by_bias)
            if index:
                slope = slope.mm(self._transposed[index])
                slope = _leak_backward(slope, signals[index], LEAK, True)

        self.updates += 1
        self._mean.lerp_(self.gradient, 1 - DECAYS[0])
        self._square.lerp_(self.gradient * self.gradient, 1 - DECAYS[1])
        first, second = 1 - DECAYS[0] ** self.updates, math.sqrt(1 - DECAYS[1] ** self.updates)
        size = self._square.sqrt().add_(EPSILON * second)
        self.parameters.addcdiv_(self._mean, size, value=-rate * second / first)


def choose_device(name: str) -> torch.device:
    if name != "cpu" and not torch.cuda.is_available():
        raise ValueError(f"device={name!r} needs a GPU and a CUDA build of torch; use 'cpu'")
    device = torch.device(name)
    if (device.index or 0) >= max(torch.cuda.device_count(), 1):
        raise ValueError(f"there is no {name}; torch sees {torch.cuda.device_count()} GPUs")
    return device


def to_device(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)


@contextmanager
def computing(threads: int) -> Iterator[None]:
    """More threads slow a small network down, most of all when several runs share the cores."""
    before = torch.get_num_threads()
    with threadpool_limits(threads, "blas"), torch.inference_mode():
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)
