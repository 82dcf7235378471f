"""Feature expectations, counted in the same way for a demonstrator and for any policy.

Episodes that end within the discount's horizon give the usual μ = E Σ_t γ^t φ_t. In longer play
that sum would ignore all but the first moments, so there every step counts alike, and μ is a mean
per step. Where a demonstration was cut short, policies are counted only as far as it went.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from irl.play import Play, kept
from irl.policies import RandomPolicy, StorablePolicy
from irl_demos.matching import tabular_steps
from irl_demos.recording import Recording
from irl_demos.replay import replay_infos
from irl_envs import checks
from irl_envs.arrays import Array, Bools, Floats, Ints, Sparse
from irl_envs.batch import dense_features
from irl_envs.copies import own_batch
from irl_envs.rollout import rollout
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World

FADED = 0.05  # play outlasts the discount when its last step would count less than this
NEGLIGIBLE = 1e-9  # an exact count stops where steps count less than this
BLOCKS = 8  # a single long episode is cut into these to estimate its sampling error
MAX_COPIES = 256


def outlasts(lengths: Array, terminated: Bools, discount: float) -> bool:
    """Whether these episodes never end, or go on for longer than the discount looks ahead."""
    return bool(not terminated.any() or discount ** (lengths.mean() - 1) < FADED)


class Count(NamedTuple):
    mean: Floats  # (K,)
    error: Floats  # (K,) the standard error; 0 where the count is exact or rests on one sample


@dataclass(frozen=True, eq=False, repr=False)
class Counting:
    """All that counting alike needs to know of E demonstrations."""

    discount: float
    lengths: Ints  # (E,)
    terminated: Bools  # (E,)
    shares: Floats  # (E,) sums to 1
    states: Ints  # in a tabular world, where each demonstrated step began; otherwise empty

    @classmethod
    def without_demonstrations(cls, world: World, discount: float) -> Self:
        """Per episode in a model with endings, and otherwise per step."""
        ends = world.model is not None and world.model.terminal.any()
        lengths = np.array([1 if ends else world.max_steps])
        return cls(discount, lengths, np.array([ends]), np.ones(1), np.zeros(0, np.int64))

    @property
    def per_step(self) -> bool:
        used = self.shares > 0
        return outlasts(self.lengths[used], self.terminated[used], self.discount)

    @property
    def unit(self) -> str:
        return "per step" if self.per_step else "per episode, discounted"

    @property
    def divisor(self) -> float:
        """What an episode's weighted sum of features is divided by."""
        return float(self.shares @ self.lengths) if self.per_step else 1.0

    def sample(
        self, policy: StorablePolicy, world: World, episodes: int, seed: int
    ) -> tuple[Count, Floats]:
        """By play. Also returns the largest size (K,) of each feature in any step."""
        if self.lengths.max() > world.max_steps:
            raise ValueError(
                f"a demonstration has {self.lengths.max():,} steps, but episodes in this world "
                f"end after {world.max_steps:,}; raise its time limit"
            )
        # The share of the demonstrations that were not cut short before each step.
        cut = np.bincount(self.lengths, self.shares * ~self.terminated)
        weights = (1 - cut.cumsum()).clip(0) / self.divisor
        fading = 1 if self.per_step else self.discount
        sums = np.zeros((episodes + 1, len(world.feature_names)))  # idle copies use the last row
        largest = np.zeros(sums.shape[1])
        batch = own_batch(world, min(episodes, MAX_COPIES), seed, None)
        for tick in rollout(batch, policy, world.n_actions, seed, episodes):
            features = dense_features(batch)
            times = batch.steps - 1
            counts = weights.take(times, mode="clip") * fading**times
            sums[tick.episodes] += counts[:, None] * features
            if isinstance(policy, RandomPolicy):
                largest = np.maximum(largest, np.abs(features).max(axis=0))
        error = sums[:-1].std(axis=0) / math.sqrt(max(episodes - 1, 1))
        return Count(sums[:-1].mean(axis=0), error), largest

    def exact(self, policy: StorablePolicy, model: TabularMDP) -> Count:
        """By following the probabilities from where the demonstrations started."""
        chances = np.full((model.n_states, model.n_actions), 1 / model.n_actions)
        if not isinstance(policy, RandomPolicy):
            chances = np.eye(model.n_actions)[policy.act(np.arange(model.n_states))]
        chances[model.terminal] = 0
        pairs = np.flatnonzero(chances)
        choices = sparse.csr_array(
            (chances.flat[pairs], (pairs // model.n_actions, pairs)), (model.n_states, chances.size)
        )
        onward = sparse.csr_array(self.discount * (choices @ model.transitions).T)
        states, masses, horizons = self._starts(model)
        # Horner's rule: a start that is followed for h steps joins the sum in its last h turns.
        visits, followed = np.zeros((2, model.n_states))
        order = np.argsort(-horizons, kind="stable")
        turns, firsts = np.unique(-horizons[order], return_index=True)
        joining = dict(zip(-turns, np.split(order, firsts[1:]), strict=True))
        for turn in range(horizons.max(), 0, -1):
            if turn in joining:
                np.add.at(followed, states[joining[turn]], masses[joining[turn]])
            visits = followed + onward @ visits
        mean = ((visits @ choices) @ model.outcomes) @ model.features
        return Count(mean, np.zeros_like(mean))

    def _starts(self, model: TabularMDP) -> tuple[Ints, Floats, Ints]:
        """States, their weights, and for how many steps each is followed.

        Counting every step alike is the same as a discounted count that starts anew, with the
        weight 1 − γ, at each demonstrated step. The planner is then still the best response.
        """
        far = math.ceil(math.log(NEGLIGIBLE) / math.log(max(self.discount, NEGLIGIBLE)))
        if not len(self.states):
            masses = model.start * (1 - self.discount if self.per_step else 1)
            return np.arange(model.n_states), masses, np.full(model.n_states, far)
        episodes, times = _places(self.lengths)
        masses = np.where(times == 0, 1, (1 - self.discount) * self.per_step)
        left = np.where(self.terminated[episodes], far, self.lengths[episodes] - times)
        return self.states, masses * self.shares[episodes] / self.divisor, np.minimum(left, far)


class Demonstrated(NamedTuple):
    counting: Counting
    expert: Count
    paths: tuple[Array, ...]  # each episode's positions if the world has them, else observations
    play: Play


def demonstrated(
    recording: Recording, world: World, episode_weights: Floats, discount: float, count: bool = True
) -> Demonstrated:
    """Unless it is to `count`, the expert has no features, and the world needs none."""
    paths = tuple(episode.observations for episode in recording)
    positions: tuple[Floats, ...] = ()
    actions = np.concatenate([episode.actions for episode in recording]).astype(np.int64)
    features: Floats | Sparse = np.zeros((len(actions), 0))
    if world.model is None:
        states: Ints = np.zeros(0, np.int64)
        finals = kept(np.array([episode.observations[-1] for episode in recording]))
        seen = np.concatenate([kept(episode.observations[:-1]) for episode in recording])
        if count:
            features, positions = observed(recording, world)
            paths = positions or paths
    else:
        steps = tabular_steps(recording, world.model)
        states = seen = steps.states
        finals = steps.next_states[np.cumsum([len(episode) for episode in recording]) - 1]
        features = world.model.features_of(*steps[1:]) if count else features
    counting = Counting(
        discount,
        np.array([len(episode) for episode in recording]),
        np.array([episode.ending == "terminated" for episode in recording]),
        episode_weights / episode_weights.sum(),
        states,
    )
    expert = _count_steps(counting, features) if count else Count(np.zeros(0), np.zeros(0))
    visited = np.concatenate([path[1:] for path in positions]) if positions else None
    by_step = seen, actions, sparse.csr_array(features), visited
    # A table knows where episodes end, even if the recording does not say.
    ended = world.model.terminal[finals] if world.model else counting.terminated
    play = Play(counting.lengths, ended, finals, *by_step)
    return Demonstrated(counting, expert, paths, play)


def observed(recording: Recording, world: World) -> tuple[Floats | Sparse, tuple[Floats, ...]]:
    """Like `replayed`, but from the observations alone where those are enough."""
    of_arrivals = world.hook("features_of")
    if not world.features and (of_arrivals is None or all(e.seed is not None for e in recording)):
        return replayed(recording, world)
    parts = []
    for episode in recording:
        before, after = episode.observations[:-1], episode.observations[1:]
        ends = np.arange(len(episode), 0, -1) == (episode.ending == "terminated")
        compute = world.features or (lambda *step: of_arrivals(step[2]))
        parts.append(sparse.csr_array(compute(before, episode.actions, after, ends)))
    return sparse.vstack(parts, format="csr"), ()


def replayed(recording: Recording, world: World) -> tuple[Floats, tuple[Floats, ...]]:
    """φ of all steps (steps, K), and each episode's (T + 1, 2) positions if the env has them."""
    features, paths = [], []
    for index, episode in enumerate(recording):
        path = []
        for step, info in enumerate(replay_infos(world, episode)):
            if step and "features" not in info:
                raise ValueError(f"{world.name} reports no info['features'] in episode {index}")
            if step:
                features.append(np.array(info["features"], np.float64))
            path.append(world.hook("position"))
        if path[0] is not None:
            paths.append(np.array(path, np.float32))
    return checks.finite("info['features']", features), tuple(paths)


def _count_steps(counting: Counting, features: Floats | Sparse) -> Count:
    episodes, times = _places(counting.lengths)
    fading = 1 if counting.per_step else counting.discount**times
    weights = counting.shares[episodes] * fading / counting.divisor
    groups, sizes = episodes, counting.shares
    if counting.per_step and (len(sizes) == 1 or not counting.terminated.all()):
        groups = episodes if len(sizes) > 1 else times * min(BLOCKS, len(times)) // len(times)
        sizes = np.bincount(groups, weights).astype(np.float64)
    adding = sparse.csr_array((weights, (groups, np.arange(len(groups)))))
    sums = adding @ sparse.csr_array(features)
    mean, count = sums.sum(axis=0), np.count_nonzero(sizes)
    # Σ (sum − size · mean)² over the groups, expanded so that sparse features stay sparse.
    scatter = (sums * sums).sum(axis=0) - 2 * mean * (sizes @ sums) + mean**2 * (sizes @ sizes)
    scatter[scatter < 1e-14 * mean**2] = 0  # rounding error
    return Count(mean, np.sqrt(scatter * (count / (count - 1) if count > 1 else 0)))


def _places(lengths: Ints) -> tuple[Ints, Ints]:
    """The episode of each step, and its time within that episode."""
    episodes = np.repeat(np.arange(len(lengths)), lengths)
    return episodes, np.arange(len(episodes)) - (lengths.cumsum() - lengths)[episodes]
