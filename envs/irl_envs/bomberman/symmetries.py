"""The eight ways to turn and mirror the board, and what they do to games, actions and inputs."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.state import ACTIONS, CELLS, NOWHERE, STRIDE

TURNABLE = ("rich", "report", "planes")  # the observations that can be turned
_CELL_FIELDS = ("cell", "bomb", "trail", "bombing_spots", "locked")
_SWAPS = (  # the words of actions and inputs that each of the three mirrors exchanges
    {"left": "right", "dx>=0": "dx<=0"},
    {"up": "down", "dy>=0": "dy<=0"},
    {"up": "left", "down": "right", "dx>=0": "dy>=0", "dx<=0": "dy<=0", "x_odd": "y_odd"},
)


class Symmetry(NamedTuple):
    """Mirror x, then mirror y, then exchange x and y; each only if set."""

    mirror_x: bool
    mirror_y: bool
    transpose: bool

    def actions(self, actions: Ints) -> Ints:
        """What each action becomes."""
        return self._destinations(ACTIONS)[actions]

    def observations(self, observations: Array, name: str) -> Array:
        """What a batch of `rich`, `report` or `planes` observations becomes."""
        if checks.one_of("observation", name, TURNABLE) == "planes":
            return self._turned(observations)
        return observations[..., self._destinations(OBSERVATIONS[name].names).argsort()]

    def games(self, games: Array) -> Array:
        size = int(games["size"][0])
        board = np.arange(CELLS).reshape(STRIDE, STRIDE)[:size, :size]
        destinations = np.arange(CELLS)
        destinations[self._turned(board)] = board
        turned = games.copy()
        turned["tiles"][:, destinations] = games["tiles"]
        destinations[NOWHERE] = NOWHERE
        for field in _CELL_FIELDS:
            turned[field] = destinations[games[field]]
        turned["surveyed"] = 0
        return turned

    def _turned(self, boards: Array) -> Array:
        boards = boards[..., :: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]
        return boards.swapaxes(-1, -2) if self.transpose else boards

    @cache  # noqa: B019 - there are only eight
    def _destinations(self, names: tuple[str, ...]) -> Ints:
        renamed = [name.split(":") for name in names]
        for applies, swaps in zip(self, _SWAPS, strict=True):
            both = swaps | {second: first for first, second in swaps.items()} if applies else {}
            renamed = [[both.get(word, word) for word in words] for words in renamed]
        return np.array([names.index(":".join(words)) for words in renamed])


SYMMETRIES = tuple(Symmetry(*mirrors) for mirrors in product((False, True), repeat=3))
