"""Bomberman-v0."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from irl_envs import checks
from irl_envs.adapters import USUAL_MODE, BatchedEnv, BatchedVectorEnv
from irl_envs.arrays import Array, Floats
from irl_envs.batch import Batch
from irl_envs.bomberman import players
from irl_envs.bomberman.arena import Arena
from irl_envs.bomberman.batch import BombermanBatch, Scorer
from irl_envs.bomberman.boards import Rules
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.opponents import SCRIPTS
from irl_envs.bomberman.report import FEATURES, REWARDS
from irl_envs.bomberman.rich import BLOCKS
from irl_envs.bomberman.state import ACTIONS, MOVES
from irl_envs.bomberman.symmetries import SYMMETRIES, TURNABLE

if TYPE_CHECKING:
    from irl_envs.bomberman.drawing import Painter

_RATES = {  # roughly how often these happen per step
    **dict.fromkeys(("coin_collected", "killed_opponent", "got_killed"), 0.01),
    **dict.fromkeys(("crate_destroyed", "attack"), 0.1),
}


class BombermanEnv(BatchedEnv):
    """One learner against up to three opponents. Coins score 1 and kills 5.

    Args:
        scenario: "classic", "loot-crate", "coin-heaven" or "empty".
        opponents: a list, or text with commas, of "rule-based", "coin-collector", "peaceful",
            "random", stored agents, policies, or course agents' folders, whose code is then run.
            A number stands for so many rule-based ones.
        observation: "rich", "report", "planes", "coin-table", "crate-table" or "coin-compass".
        reward: "score", "report" (its Table 2), or weights by the name of a feature.
        crate_density, coins: in place of the scenario's.
        size: tiles a side, with the rim; odd.
        max_steps: the length of a round.
        rules: "current", or "2021" for that year's bomb timing and coin placement.
        discount: what methods and agents use unless told otherwise.
        threads: for many copies at once; by default one per core.
    """

    id = players.WORLD_ID
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5, "idle_action": "wait"}  # noqa: RUF012
    feature_names = FEATURES
    default_method = "lookahead"
    # What a look-ahead weighs by default. The rest are hints on how to play, or repeat these.
    # Kills are so rare that a recording says little about them, and `attack` takes their place.
    outcome_features = (
        *("coin_collected", "crate_destroyed", "attack", "got_killed"),
        *("bomb_dropped", "waited", "invalid_action"),
    )
    # Matching and editing measure features in these units, or rare events would count for nothing.
    feature_units = np.array([_RATES.get(name, 1.0) for name in FEATURES])
    action_names = ACTIONS

    def __init__(
        self,
        scenario: str = "classic",
        opponents: Any = 3,
        observation: str = "rich",
        reward: str | Mapping[str, float] = "score",
        crate_density: float | None = None,
        coins: int | None = None,
        size: int = 17,
        max_steps: int = 400,
        rules: str = "current",
        discount: float = 0.95,
        threads: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.rules = Rules(scenario, crate_density, coins, size, max_steps, rules)
        self.observation = checks.one_of("observation", observation, OBSERVATIONS)
        self.true_weights = _weights(reward)
        self.max_steps = self.rules.max_steps
        self.discount = checks.number("discount", discount, 0, 1)
        self.threads = None if threads is None else checks.whole("threads", threads)
        self.render_mode = render_mode
        self.observation_space = OBSERVATIONS[observation].space(self.rules.size)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))
        self.action_blocks = BLOCKS if observation == "rich" else None

        entries = players.listed(opponents)
        self.opponents = [self._player(entry) for entry in entries]
        self.opponent_names = [Path(e).name if isinstance(e, str) else "policy" for e in entries]
        if any(map(players.is_course_folder, entries)):
            self.max_copies = 1  # such agents expect one game at a time, and gain nothing from more
        self.demonstrators = {name: partial(self._demonstrator, name) for name in SCRIPTS}
        options = asdict(self.rules) | {
            "opponents": entries,
            "observation": observation,
            "reward": reward if isinstance(reward, str) else dict(reward),
            "discount": self.discount,
        }
        self.options = options if all(isinstance(entry, str) for entry in entries) else None

    @staticmethod
    def check_stored(options: Mapping[str, Any]) -> None:
        entries = players.listed(options.get("opponents"))
        for folder in filter(players.is_course_folder, entries):
            raise ValueError(
                f"the stored world has the course agent {folder} as an opponent, and playing it "
                "runs that folder's code. If you trust it, name the opponents again: "
                f"--set opponents={','.join(map(str, entries))}"
            )

    @staticmethod
    def standard(options: Mapping[str, Any]) -> dict[str, Any]:
        """The course's tournament: classic against three rule-based opponents."""
        return {n: options[n] for n in ("observation", "reward", "discount") if n in options}

    @property
    def setting(self) -> str:
        usual = asdict(Rules(self.rules.scenario))
        changes = [f"{n}={value}" for n, value in asdict(self.rules).items() if value != usual[n]]
        scenario = self.rules.scenario + (f" ({', '.join(changes)})" if changes else "")
        others = [f"{count} {name}" for name, count in Counter(self.opponent_names).items()]
        return f"{scenario} against {', '.join(others)}" if others else f"{scenario} alone"

    def make_batch(
        self, copies: int, seed: int, weights: Floats | None, max_steps: int
    ) -> BombermanBatch:
        arena = Arena(self.rules, [None, *self.opponents], copies, seed, self.threads)
        weights = self.true_weights if weights is None else weights
        weights = checks.finite("weights", weights, (len(FEATURES),))
        return BombermanBatch(arena, OBSERVATIONS[self.observation], weights, max_steps)

    def symmetries(self, weights: Floats | None) -> list[tuple[Any, Any]]:
        """For each of the eight, functions that turn this env's observations and actions."""
        checks.one_of("observation for symmetries", self.observation, TURNABLE)
        if np.ptp((self.true_weights if weights is None else weights)[:MOVES]):
            raise ValueError("this reward weighs the four moves unequally, so it has no symmetries")
        return [(partial(s.observations, name=self.observation), s.actions) for s in SYMMETRIES]

    def make_scorer(self, batch: Batch) -> Scorer:
        return Scorer(partial(players.seat_of, batch))

    def seat(self, player: Any) -> Any:
        """Lets a course agent play the learner, or an agent that needs another observation."""
        trained = players.trained_options(player)
        own = {"observation": self.observation, "size": self.rules.size}
        foreign = any(trained.get(name, value) != value for name, value in own.items())
        return self._demonstrator(player) if foreign or players.is_course_folder(player) else player

    def frame(self, batch: BombermanBatch, copy: int) -> Array:
        return self._painter.frame(batch.games[copy])

    def _player(self, entry: Any) -> players.Player:
        return players.make_player(entry, self.observation, self.rules.size)

    def _demonstrator(self, entry: Any) -> players.Demonstrator:
        return players.Demonstrator(self._player(entry))

    @cached_property
    def _painter(self) -> "Painter":
        from irl_envs.bomberman.drawing import Painter  # pygame is slow to import

        return Painter(self.rules.size, ["player", *self.opponent_names])


make_vector_env = partial(BatchedVectorEnv, BombermanEnv)
make_vec = partial(make_vector_env, autoreset_mode=USUAL_MODE)  # for gymnasium.make_vec


def _weights(reward: Any) -> Floats:
    if not isinstance(reward, Mapping):
        reward = REWARDS[checks.one_of("reward", reward, REWARDS)]
    weights = np.zeros(len(FEATURES))
    for name, weight in reward.items():
        feature = FEATURES.index(checks.one_of("feature", name, FEATURES))
        weights[feature] = checks.number(f"the weight of {name}", weight)
    return weights
