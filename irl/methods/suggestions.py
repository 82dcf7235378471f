"""Where the next demonstration would teach most."""

from collections.abc import Sequence

import numpy as np

from irl.planning.judging import policy_values
from irl_demos.episode import Episode
from irl_envs.arrays import Ints
from irl_envs.tabular.model import TabularMDP

_FAMILIAR = 0.1  # what a new state teaches if the policy's step from it meets nothing new
_FORESIGHT = 0.99  # the discount on lessons further along the way


def suggest_start(model: TabularMDP, episodes: Sequence[Episode], actions: Ints) -> int:
    """The state from which the current policy, `actions` (S,), passes most that is still open.

    A state is open if it was seldom demonstrated; more so if the policy there does what the
    demonstrator never did, or steps on a feature that the demonstrator never met.
    """
    shown = np.zeros((model.n_states, model.n_actions))
    for episode in episodes:
        np.add.at(shown, (episode.observations[:-1], episode.actions), 1)
    visits, states = shown.sum(axis=1), np.arange(model.n_states)
    unmet = model.feature_totals(shown) == 0
    novel = model.action_rewards(1.0 * unmet)[states, actions] != 0
    disputed = (visits > 0) & (shown[states, actions] == 0)
    lessons = (_FAMILIAR + novel + disputed) / (1 + visits) ** 2
    by_action = np.broadcast_to(lessons[:, None], shown.shape)
    ahead = policy_values(model.discounted(_FORESIGHT), actions, by_action)
    return int(np.where(model.reachable & ~model.terminal, ahead, -np.inf).argmax())
