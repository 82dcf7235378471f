"""The final agent of Marks, Pfeil and Richter's report, by any of its learners."""

from typing import Any

from irl.agents import train
from irl.bomberman.switching import switched
from irl.results import Agent
from irl_envs import checks
from irl_envs.bomberman.players import WORLD_ID
from irl_envs.bomberman.report import REWARDS
from irl_envs.making import make_world
from irl_envs.world import World

DISCOUNT = 0.9
# Table 1. Like the tutorial that the report follows, it updates once per step, on one-step targets.
TABLE_1 = {
    "hidden": (64, 64),
    "learning_rate": 1e-4,
    "batch_size": 128,
    "replay": 1_000_000,
    "target_every": 10_000,
    "epsilon": 0.01,
    "steps_per_update": 1,
    "n_step": 1,
    "copies": 16,
}
# Table 2 omits the penalty of section 3.2.3, without which walking to and fro pays.
COIN_REWARD = REWARDS["report"] | {"further_coin": -10.0}


def coin_world(observation: str, **options: Any) -> World:
    """Alone on an open board with nine coins."""
    setting = {"opponents": 0, "crate_density": 0, "max_steps": 100, "discount": DISCOUNT}
    return make_world(WORLD_ID, observation=observation, **setting | options)


def crate_world(observation: str, **options: Any) -> World:
    """Alone among crates, with no coins."""
    setting = {"opponents": 0, "coins": 0, "discount": DISCOUNT}
    return make_world(WORLD_ID, observation=observation, **setting | options)


def report_agent(
    agent: str = "q-learning",
    *,
    steps: int = 1_000_000,
    rules: str = "current",
    learn_switch: bool = False,
    seed: int = 0,
    **settings: Any,
) -> Agent:
    """Train on Table 2 by the report's curriculum: coins, then crates, then opponents.

    The coin model gets a fifth of `steps`. The crate model gets the rest: a quarter of that among
    few crates, a half among many, and a quarter against opponents. `settings` go to `irl.train`.
    """
    fifth = checks.whole("steps", steps, 5) // 5
    views = ("coin-table", "crate-table") if agent == "q-learning" else ("report", "report")
    common = {"agent": agent, "seed": seed, **settings}
    coins = train(coin_world(views[0], rules=rules), COIN_REWARD, steps=fifth, **common)
    lessons = [
        (crate_world(views[1], rules=rules, crate_density=0.3), fifth),
        (crate_world(views[1], rules=rules), 2 * fifth),
    ]
    battle = crate_world(views[1], rules=rules, opponents=3)
    crates = train(battle, "report", steps=4 * fifth, curriculum=lessons, **common)
    return switched(coins, crates, learn=learn_switch, seed=seed, steps=steps)
