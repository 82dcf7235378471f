"""A fit's check of its own behaviour: its policy plays, and is compared with the demonstrations.

A difference counts if it is both beyond sampling error and large. The true reward plays no part.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtr, bdtrc, stdtrit

from irl.methods.problem import Problem
from irl.play import Play, play_like
from irl.policies import StorablePolicy, as_policy
from irl.verdicts import Likeness, Verdict
from irl_envs.arrays import Bools, Floats, Ints, Sparse
from irl_envs.world import World

LEVEL = 0.02  # the chance of a false alarm in each family of tests
ENOUGH_EPISODES = 3
MOST_DIFFERENCES = 2  # that a verdict names
PLACES = (
    *("top left", "top", "top right"),
    *("left", "middle", "right"),
    *("bottom left", "bottom", "bottom right"),
)


class Comparison(NamedTuple):
    """The means of M measures."""

    player: Floats
    apprentice: Floats
    significant: Bools

    @property
    def gaps(self) -> Floats:
        return self.apprentice - self.player

    def lines(self, names: Sequence[str], sizes: Floats, form: str = ".3g") -> list[str]:
        """For significant gaps that exceed their `sizes`, the largest first."""
        excess = np.abs(self.gaps) / np.maximum(sizes, 1e-12) * self.significant
        return [
            f"{names[m]} is {self.player[m]:{form}} for you and {self.apprentice[m]:{form}} for it"
            for m in np.argsort(-excess)[:MOST_DIFFERENCES]
            if excess[m] > 1
        ]


def check(
    problem: Problem, policy: StorablePolicy, weights: Floats, converged: bool = True
) -> Verdict:
    """The verdict on a policy that was fitted with these `weights`, (K,) or else empty."""
    world, shown = problem.world, problem.play
    played = play_like(shown, as_policy(policy, world), world, problem.seed)
    worse, better = _features(shown, played, world, weights)
    if found := [*_endings(shown, played), *worse]:
        return _verdict(Likeness.UNLIKE, "It does not play like you", found)
    if world.model is not None:
        found = _choices(shown, played, world)
    else:  # a policy that makes fewer mistakes is bound to see other things
        found = [] if better else [*_routes(shown, played), *_observations(shown, played, world)]
    if found and not (converged and len(weights)):  # the features may not be to blame
        return _verdict(Likeness.UNLIKE, "It does not play like you", found)
    if found:
        opening = "These features cannot tell your play from the apprentice's, yet the two differ"
        return _verdict(Likeness.FEATURES_BLIND, opening, found)
    if advice := _advice(shown, played, world, policy):
        return Verdict(Likeness.TOO_LITTLE_PLAY, f"There is too little play to tell. {advice}")
    if better:
        return _verdict(Likeness.ALIKE, "It plays like you, but earns more of this reward", better)
    return Verdict(Likeness.ALIKE, "It plays like you.")


def _verdict(likeness: Likeness, opening: str, differences: Sequence[str]) -> Verdict:
    return Verdict(likeness, f"{opening}: {'; '.join(differences[:MOST_DIFFERENCES])}.")


def _compare(player: Floats, apprentice: Floats, *, events: bool = False) -> Comparison:
    """Welch's t-test of each column of (E, M), with Bonferroni's correction.

    A few episodes can hide a variance, above all that of `events`. Both sides then take the larger.
    """
    sides = player, apprentice
    counts = np.array([[len(side)] for side in sides])
    variances = np.array([side.var(axis=0, ddof=int(len(side) > 1)) for side in sides]) + 1e-30
    freedom = np.full(player.shape[1], counts.sum() - 2)
    if events or len(player) < ENOUGH_EPISODES:
        squares = variances.max(axis=0) / counts
    else:
        squares = variances / counts
        freedom = squares.sum(axis=0) ** 2 / (squares**2 / (counts - 1)).sum(axis=0)
    error = np.sqrt(squares.sum(axis=0))
    critical = stdtrit(freedom, 1 - LEVEL / (2 * max(len(error), 1)))
    mine, its = (side.mean(axis=0) for side in sides)
    return Comparison(mine, its, np.abs(its - mine) > critical * error)


def _by_episode(play: Play, values: Floats | Sparse, per_step: bool = True) -> Floats:
    """(E, M) from values (N, M): their sums, or else terms that average to the mean per step."""
    episodes, lengths = play.episodes, play.lengths[:, None]
    sums = sparse.csr_array((np.ones(len(episodes)), (episodes, np.arange(len(episodes))))) @ values
    sums = sums.toarray() if sparse.issparse(sums) else sums
    if not per_step:
        return np.asarray(sums)
    # The delta method for a ratio. Each episode's own mean would let the short ones dominate.
    mean = sums.sum(axis=0) / lengths.sum()
    return np.asarray(mean + (sums - mean * lengths) / lengths.mean())


def _endings(shown: Play, played: Play) -> list[str]:
    found = _compare(*(1.0 * play.terminated[:, None] for play in (shown, played)), events=True)
    return found.lines(["the share of episodes that reach an ending"], np.array([0.2]), ".0%")


def _features(
    shown: Play, played: Play, world: World, weights: Floats
) -> tuple[list[str], list[str]]:
    """The differences that lower the fitted reward, and those that raise it."""
    # With a feature for each state, two equally good routes would differ in all of them.
    if not len(weights) or (world.model and len(weights) >= world.model.n_states):
        return [], []
    per_step = not shown.terminated.all()
    found = _compare(
        *(_by_episode(play, play.features, per_step) for play in (shown, played)), events=True
    )
    largest = np.maximum(*(abs(p.features).max(axis=0).toarray().ravel() for p in (shown, played)))
    # Large is by a third, and by half a meeting in an episode or by one in 30 steps.
    sizes = np.maximum(
        np.abs([found.player, found.apprentice]).max(axis=0) / 3, largest / (30 if per_step else 2)
    )
    names = [f"{name} per {'step' if per_step else 'episode'}" for name in world.feature_names]
    favoured = found.gaps * weights > 0
    if world.model:  # trading one feature for another is no fault, if the player tends to agree
        sizes[~favoured & _agreed(shown, played, world)] = np.inf
    worse, better = (
        found.lines(names, np.where(left_out, np.inf, sizes)) for left_out in (favoured, ~favoured)
    )
    return worse, better


def _agreed(shown: Play, played: Play, world: World) -> Bools:
    """(K,) whether the player takes the actions by which the apprentice meets each feature."""
    states, rows = np.unique(played.observations, return_inverse=True)
    mine = _first_choices(shown, states, world.n_actions)
    above_chance = mine[rows, played.actions] - mine.mean(axis=1)[rows]
    return np.asarray(above_chance @ (played.features != 0) > 0)


def _choices(shown: Play, played: Play, world: World) -> list[str]:
    """States in which the player has a habit that the apprentice lacks, by a sign test."""
    states = np.intersect1d(shown.observations, played.observations)
    mine, its = (_first_choices(play, states, world.n_actions) for play in (shown, played))
    rows, usual, other = np.arange(len(states)), mine.argmax(axis=1), its.argmax(axis=1)
    times, agreed = mine[rows, usual], mine[rows, other]
    tested = np.count_nonzero(0.5 ** mine.sum(axis=1) < LEVEL)
    chances = bdtr(agreed, times + agreed, 0.5) * max(tested, 1)
    disputed = (chances < LEVEL) & (3 * agreed <= times) & (its[rows, usual] < its.sum(axis=1) / 10)
    names, clearest = world.action_names, np.argsort(chances)
    return [
        f"{_at(world, states[row])} you chose {names[usual[row]]} in {times[row]} of "
        f"{mine[row].sum()} episodes, and it chooses {names[other[row]]}"
        for row in clearest[disputed[clearest]][:MOST_DIFFERENCES]
    ]


def _first_choices(play: Play, states: Ints, actions: int) -> Ints:
    """(len(states), A) counts. An episode counts only its first visit, for independence."""
    steps = np.flatnonzero(np.isin(play.observations, states))
    rows = states.searchsorted(play.observations[steps])
    _, firsts = np.unique(play.episodes[steps] * len(states) + rows, return_index=True)
    pairs = rows[firsts] * actions + play.actions[steps[firsts]]
    return np.bincount(pairs, minlength=len(states) * actions).reshape(-1, actions)


def _routes(shown: Play, played: Play) -> Iterator[str]:
    """Which way round the two go, and where they spend their time."""
    if shown.positions is None or played.positions is None:
        return
    both = np.concatenate([shown.positions, played.positions])
    centre, extent = (both.max(axis=0) + both.min(axis=0)) / 2, np.ptp(both, axis=0) + 1e-9
    laps, places = [], []
    for play, positions in ((shown, shown.positions), (played, played.positions)):
        x, y = ((positions - centre) / extent).T  # y points down
        turned = np.diff(np.unwrap(np.arctan2(y, x)), append=0)
        turned[play.lasts] = 0
        laps.append(_by_episode(play, 1000 * turned[:, None] / (2 * np.pi)))
        ninths = (3 * (y + 0.5)).astype(int) * 3 + (3 * (x + 0.5)).astype(int)
        places.append(_by_episode(play, np.eye(9)[ninths]))
    found = _compare(*laps)
    name = "the number of clockwise laps in 1,000 steps"
    yield from found.lines([name], np.maximum(np.abs(found.player) / 2, 1), ".1f")
    names = [f"the time spent in the {place}" for place in PLACES]
    yield from _compare(*places).lines(names, np.full(9, 0.15), ".0%")


def _observations(shown: Play, played: Play, world: World) -> list[str]:
    mine, its = (1.0 * play.observations.reshape(len(play.actions), -1) for play in (shown, played))
    found = _compare(_by_episode(shown, mine), _by_episode(played, its))
    names = [f"the mean of {name}" for name in world.observation_names[: mine.shape[1]]]
    return found.lines(names, np.maximum(mine.std(axis=0), its.std(axis=0)))


def _advice(shown: Play, played: Play, world: World, policy: StorablePolicy) -> str | None:
    """What to record next, if the demonstrations leave the apprentice guessing."""
    if (missing := ENOUGH_EPISODES - len(shown.lengths)) > 0:
        return f"Record at least {missing} more episode{'s' * (missing > 1)}."
    if world.model is None or not shown.features.shape[1]:
        return None
    agreed = np.count_nonzero(policy.act(shown.observations) == shown.actions)
    if bdtrc(agreed - 1, len(shown.actions), 1 / world.n_actions) > LEVEL:
        return "Your choices could still be random ones. Record more, and play with an aim."
    guessing = abs(played.features) @ shown.unmet > 0
    if np.count_nonzero(guessing) > len(played.lengths) / 2:
        state = np.bincount(played.observations[guessing]).argmax()
        return f"Record what you do {_at(world, state)}, where it meets what you never met."
    # Starts whose every action meets only features that the player never met.
    met = abs(world.model.outcomes @ (abs(world.model.features) @ ~shown.unmet))
    untried = world.model.start * ~met.reshape(world.model.n_states, -1).any(axis=1)
    if untried.sum() > 0.1:
        return f"Record an episode that starts {_at(world, untried.argmax())}."
    return None


def _at(world: World, state: np.integer) -> str:
    if world.model and world.model.shape:
        return "at row {}, column {}".format(*divmod(state, world.model.shape[1]))
    return f"in state {state}"
