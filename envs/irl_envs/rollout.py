"""The one loop in which a policy acts: it serves recording, training, evaluation and watching."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.batch import Batch


class Policy(Protocol):
    """Maps observations (B, ...) to actions (B,).

    A policy that draws random numbers or looks at the copies themselves also defines
    `attach(batch, rng)`, which a rollout calls before the first step.
    """

    def act(self, observations: Array) -> Ints: ...


class Tick(NamedTuple):
    """One step of every copy; all arrays start with the axis B."""

    observations: Array
    actions: Ints
    rewards: Floats
    next_observations: Array  # from before any reset
    terminated: Bools
    truncated: Bools
    episodes: Ints  # each copy's episode number; -1 where a copy only idles until the rest end


def rollout(
    batch: Batch, policy: Policy, actions: int, seed: int, episodes: int | None = None
) -> Iterator[Tick]:
    """Play `episodes` episodes, or without end, in a world with this many `actions`.

    The first episodes to *begin* are the ones that count, so short ones are not favoured.
    """
    if hasattr(policy, "attach"):
        # The extra word keeps this stream apart from the one that the world draws from `seed`.
        policy.attach(batch, np.random.default_rng([seed, 1]))
    copies = len(batch.steps)
    ended = np.ones(copies, bool)
    numbers = np.zeros(copies, np.int64)
    begun = 0
    while True:
        if count := int(np.count_nonzero(ended)):
            numbers = numbers.copy()
            numbers[ended] = np.arange(begun, begun + count)
            begun += count
            if episodes is not None and begun > episodes:
                numbers[numbers >= episodes] = -1
                if numbers.max() < 0:
                    return
            observations = batch.reset(ended)
        chosen = checked_actions(policy.act(observations), copies, actions)
        following, rewards, terminated, truncated = batch.step(chosen)
        yield Tick(observations, chosen, rewards, following, terminated, truncated, numbers)
        observations, ended = following, terminated | truncated


def checked_actions(chosen: Ints, copies: int, actions: int) -> Ints:
    """Kernels index by action without a bounds check, so all actions pass through here."""
    chosen = np.asarray(chosen)
    if chosen.shape != (copies,) or chosen.dtype.kind not in "iu":
        raise ValueError(
            f"actions must be one integer per observation, shape ({copies},), "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    chosen = chosen.astype(np.int64)
    unsigned = chosen.view(np.uint64)  # negative actions become huge, so one bound does
    if unsigned[worst := unsigned.argmax()] >= actions:
        raise ValueError(f"action {chosen[worst]} is not one of 0 to {actions - 1}")
    return chosen
