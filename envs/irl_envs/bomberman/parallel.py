"""Bomberman as a PettingZoo parallel env. Needs the extra `pettingzoo`."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from irl_envs import checks
from irl_envs.bomberman.arena import Arena
from irl_envs.bomberman.env import BombermanEnv
from irl_envs.bomberman.game import SEAT_NAMES
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.report import FEATURES, add_features, prepare_features
from irl_envs.bomberman.rules import can_score, is_decided
from irl_envs.bomberman.state import ACTIONS, NOWHERE, SCRATCH, SEATS


class BombermanParallelEnv(ParallelEnv):  # type: ignore[misc,unused-ignore]
    """`players` learners, and `opponents` in other seats. Other options are those of Bomberman-v0.

    A player who dies stays among `agents`, with its actions ignored, until its bomb is spent:
    that bomb may still score.
    """

    metadata = {"name": "bomberman_v0", "render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, players: int | None = None, opponents: Any = (), **options: Any) -> None:
        self._env = BombermanEnv(opponents=opponents, **options)
        room = SEATS - len(self._env.opponents)
        count = room if players is None else checks.whole("players", players, 1, room)
        self.possible_agents = list(SEAT_NAMES[:count])
        self.agents: list[str] = []
        self.feature_names, self.render_mode = FEATURES, self._env.render_mode
        # Each player has spaces of its own, since a space holds the state of its sampling.
        self.observation_spaces = {
            n: deepcopy(self._env.observation_space) for n in self.possible_agents
        }
        self.action_spaces = {n: deepcopy(self._env.action_space) for n in self.possible_agents}
        self.arena: Any = None
        self._painter: Any = None
        self._scratch = np.zeros(1, SCRATCH)[0]

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        if seed is not None or self.arena is None:
            seats = [None for _ in self.possible_agents]
            self.arena = Arena(self._env.rules, [*seats, *self._env.opponents], 1, seed)
        self.arena.deal(self.arena.copies)
        self.agents = list(self.possible_agents)
        return self._observations(), {name: {} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ValueError("no round is being played; call reset")
        game, seats = self.arena.games[0], {name: SEAT_NAMES.index(name) for name in self.agents}
        for name, seat in seats.items():
            if game["cell"][seat] != NOWHERE:
                action = np.asarray(actions.get(name)).tolist()
                game["action"][seat] = checks.whole(f"{name}'s action", action, 0, len(ACTIONS) - 1)
                prepare_features(game, self._scratch, seat)
        self.arena.play(self.arena.games, self.arena.copies, 1)

        observations, decided = self._observations(), is_decided(game)
        rewards, terminated, truncated, infos = {}, {}, {}, {}
        for name, seat in seats.items():
            features = np.zeros(len(FEATURES))
            add_features(game, seat, features)
            ended, dead = not can_score(game, seat), bool(game["cell"][seat] == NOWHERE)
            rewards[name], infos[name] = (
                float(features @ self._env.true_weights),
                {"features": features},
            )
            terminated[name] = ended and (dead or decided)
            truncated[name] = ended and not terminated[name]
            if ended:
                self.agents = [other for other in self.agents if other != name]
        return observations, rewards, terminated, truncated, infos

    def render(self) -> Any:
        if self.render_mode != "rgb_array" or self.arena is None:
            return None
        from irl_envs.bomberman.drawing import Painter  # pygame is slow to import

        names = [*self.possible_agents, *self._env.opponent_names]
        self._painter = self._painter or Painter(self._env.rules.size, names)
        return self._painter.frame(self.arena.games[0])

    def _observations(self) -> dict[str, Any]:
        observe = OBSERVATIONS[self._env.observation]
        return {name: observe(self.arena.games, SEAT_NAMES.index(name))[0] for name in self.agents}


parallel_env = BombermanParallelEnv
