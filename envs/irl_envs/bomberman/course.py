"""A course agent, a folder with `callbacks.py`, as a player. This runs the folder's code."""

import contextlib
import importlib
import logging
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from irl_envs.arrays import Array, Ints
from irl_envs.bomberman.boards import SCENARIOS, TIMINGS, Rules
from irl_envs.bomberman.game import action_number, course_state
from irl_envs.bomberman.state import EVENTS, FUSE, KILL_SCORE, NOWHERE, REACH, SEATS, WAIT

_PACKAGE = "agent_code"


class CoursePlayer:
    """Each copy of the game has a `self` of its own, which is set up once and lasts all rounds.

    There is no time limit, so that results do not depend on the machine.
    """

    remembers = True

    def __init__(self, folder: Path, size: int) -> None:
        self._folder = folder = folder.resolve()
        self._size = size
        self._modules = _course_modules(folder, size)
        self._selves: dict[int, SimpleNamespace] = {}
        self._rounds: dict[int, int] = {}
        with self._as_in_the_course(0):
            self._callbacks = importlib.import_module(f"{_PACKAGE}.{folder.name}.callbacks")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy imports the folder anew, and keeps what the agent remembers."""
        memory = {"_selves": self._selves, "_rounds": self._rounds}
        return type(self), (self._folder, self._size), memory

    def begin(self, copies: int, rng: np.random.Generator) -> None:
        """Its random numbers follow from its seat's dice, so that a recording replays."""

    def choose(self, games: Array, seat: int, copies: Ints) -> Ints:
        actions = np.full(len(games), WAIT)
        for index, (game, copy) in enumerate(zip(games, copies.tolist(), strict=True)):
            if game["done"] or game["cell"][seat] == NOWHERE:
                continue
            if copy not in self._selves:
                self._set_up(copy)
            self._rounds[copy] += int(game["step"] == 0)
            state = course_state(game, seat, self._rounds[copy])
            with self._as_in_the_course(int(game["dice"][seat]) + int(game["step"])):
                actions[index] = action_number(self._callbacks.act(self._selves[copy], state))
        return actions

    def _set_up(self, copy: int) -> None:
        logger = logging.getLogger(f"{_PACKAGE}.{self._folder.name}")
        logger.handlers = logger.handlers or [logging.NullHandler()]
        agent = SimpleNamespace(train=False, logger=logger)
        with self._as_in_the_course(0):
            self._callbacks.setup(agent)
        self._selves[copy], self._rounds[copy] = agent, 0

    @contextlib.contextmanager
    def _as_in_the_course(self, seed: int) -> Iterator[None]:
        """Give the agent its folder, its modules and seeded global generators; then undo all."""
        hidden = {name: sys.modules[name] for name in self._modules if name in sys.modules}
        sys.modules.update(self._modules)
        loaded = len(sys.modules)
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            with contextlib.chdir(self._folder):
                yield
        except Exception as error:
            raise ValueError(f"the agent in {self._folder} failed: {error!r}") from error
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002
            if len(sys.modules) != loaded:
                new = list(sys.modules.items())[loaded:]
                self._modules |= {n: module for n, module in new if n.startswith(f"{_PACKAGE}.")}
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)


def _course_modules(folder: Path, size: int) -> dict[str, ModuleType]:
    """The package that holds the agent, and the two modules of constants that agents import."""
    contents: dict[str, dict[str, Any]] = {
        _PACKAGE: {"__path__": [str(folder.parent)]},
        "events": {name.upper(): name.upper() for name in EVENTS},
        "settings": {
            "COLS": size,
            "ROWS": size,
            "MAX_AGENTS": SEATS,
            "MAX_STEPS": Rules.max_steps,
            "BOMB_POWER": REACH,
            "BOMB_TIMER": FUSE,
            "EXPLOSION_TIMER": TIMINGS["current"][0],
            "REWARD_KILL": KILL_SCORE,
            "REWARD_COIN": 1,
            "TIMEOUT": 0.5,
            "SCENARIOS": {
                name: {"CRATE_DENSITY": density, "COIN_COUNT": coins}
                for name, (density, coins) in SCENARIOS.items()
            },
        },
    }
    modules = {name: ModuleType(name) for name in contents}
    for name, module in modules.items():
        vars(module).update(contents[name])
    return modules
