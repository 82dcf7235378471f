"""The steps of a demonstrator or of a policy, in one form, so that the two can be compared."""

import copy
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from irl_envs.arrays import Array, Bools, Floats, Ints, Sparse
from irl_envs.batch import Batch, dense_features
from irl_envs.copies import own_batch
from irl_envs.rollout import Policy, rollout
from irl_envs.tabular.simulator import TabularBatch
from irl_envs.world import World

TABULAR_EPISODES, BATCHED_EPISODES, PLAIN_EPISODES = 256, 48, 16
MOST_UNFINISHED_STEPS = 2000  # of an episode that is compared with ones that were cut short
MOST_ENTRIES = 64  # of an observation that is kept; single pixels say nothing to a reader


class Play(NamedTuple):
    """N steps of E episodes, end to end."""

    lengths: Ints  # (E,)
    terminated: Bools  # (E,)
    finals: Array  # (E, ...) the last observation of each
    observations: Array  # (N, ...) before each step; (N, 0) if they are too large to keep
    actions: Ints  # (N,)
    features: Sparse  # (N, K); K is 0 for a method that has none
    positions: Floats | None = None  # (N, 2) after each step, in a world that has them

    @property
    def episodes(self) -> Ints:
        """(N,) the episode of each step."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def starts(self) -> Array:
        return np.asarray(self.observations[self.lasts + 1 - self.lengths])

    @property
    def lasts(self) -> Ints:
        """(E,) each episode's last step."""
        return np.asarray(self.lengths.cumsum() - 1)

    @property
    def unmet(self) -> Bools:
        """(K,) the features that no step has."""
        return np.asarray(abs(self.features).sum(axis=0) == 0)

    def of_episodes(self, chosen: Bools) -> "Play":
        if chosen.all():
            return self
        steps = np.flatnonzero(chosen[self.episodes])
        by_step = (None if column is None else column[steps] for column in self[3:])
        return Play._make([*(column[chosen] for column in self[:3]), *by_step])


def kept(observations: Array) -> Array:
    """Observations (N, ...) as a `Play` holds them."""
    small = observations[0].size <= MOST_ENTRIES
    return observations if small else np.zeros((len(observations), 0))


def play_like(shown: Play, policy: Policy, world: World, seed: int) -> Play:
    """Let a policy play on the demonstrator's terms.

    Where a demonstration was cut short, so is the policy's episode. Where one ended, the policy
    gets about four times as long. With a table, episodes start where the demonstrations did.
    """
    longest = int(shown.lengths.max())
    patience = min(4 * longest + 20, max(world.max_steps, longest))
    limits = np.where(shown.terminated, patience, shown.lengths.clip(max=MOST_UNFINISHED_STEPS))
    batch: Batch
    if world.model is None:
        count = BATCHED_EPISODES if world.batched else PLAIN_EPISODES
        batch = own_batch(world, count, seed, None)
    else:
        count, model = TABULAR_EPISODES, copy.copy(world.model)
        model.start = np.bincount(shown.starts, minlength=model.n_states) / len(shown.lengths)
        batch = TabularBatch(model, count, seed, None, patience)
    copies = len(batch.steps)
    rounds = [
        _one_episode_each(shown, batch, policy, world, seed + number, part)
        for number, part in enumerate(np.resize(limits, (-(-count // copies), copies)))
    ]
    return Play._make(map(_joined, zip(*rounds, strict=True)))


def _joined(parts: Sequence[Any]) -> Any:
    if parts[0] is None:
        return None
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _one_episode_each(
    shown: Play, batch: Batch, policy: Policy, world: World, seed: int, limits: Ints
) -> Play:
    """Each copy plays until its episode ends, or for its own number of `limits` (B,)."""
    featured, steps = shown.features.shape[1] > 0, []
    ticks = rollout(batch, policy, world.n_actions, seed, len(limits))
    for time, tick in enumerate(islice(ticks, limits.max())):
        live = np.flatnonzero((tick.episodes >= 0) & (time < limits))
        if not len(live):
            break
        # A table's features are looked up for all steps at once, below.
        found = (
            dense_features(batch) if featured and not world.model else np.zeros((len(limits), 0))
        )
        columns = [kept(tick.observations), tick.actions, kept(tick.next_observations)]
        columns += [tick.terminated, found]
        if shown.positions is not None and hasattr(batch, "positions"):
            columns.append(batch.positions)
        steps.append([live, *(column[live] for column in columns)])
    episodes, *columns = map(np.concatenate, zip(*steps, strict=True))
    order, lengths = np.argsort(episodes, kind="stable"), np.bincount(episodes)
    before, actions, after, ended, features, *positions = (column[order] for column in columns)
    if featured and world.model:
        features = world.model.features_of(before, actions, after)
    lasts, features = lengths.cumsum() - 1, sparse.csr_array(features)
    return Play(lengths, ended[lasts], after[lasts], before, actions, features, *positions)
