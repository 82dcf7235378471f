"""Puddle-v0."""

import os
from collections.abc import Mapping

from irl_envs import checks
from irl_envs.grid import Grid
from irl_envs.puddle.maps import CLASSIC, map_text, read_map
from irl_envs.puddle.rules import REWARDS, puddle_model
from irl_envs.tabular.simulator import TabularEnv


class PuddleEnv(TabularEnv):
    """Walk from a start to a goal and keep out of the puddles.

    The observation is `row * width + col`; the actions are up, right, down and left.

    Args:
        map: a map's text, the path of a file, or "random:HxW:SEED".
        features: "type" (ground, puddle, goal) or "cell" (one per cell).
        slip: the chance that a move veers sideways.
        rewards: true rewards by cell type, in place of ground -0.1, puddle -10 and goal 10.
        discount: what planners, methods and agents use unless told otherwise.
        max_steps: the time limit; by default twice the number of cells, and at least 100.
    """

    id = "Puddle-v0"

    def __init__(
        self,
        map: str | os.PathLike[str] = CLASSIC,
        features: str = "type",
        slip: float = 0.0,
        rewards: Mapping[str, float] | None = None,
        discount: float = 0.95,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        cells = read_map(map)
        slip = checks.number("slip", slip, 0, 1)
        per_cell = checks.one_of("features", features, ("type", "cell")) == "cell"
        if not isinstance(rewards, Mapping | None):
            raise ValueError(f"rewards must map cell types to numbers, like {REWARDS}")
        rewards = REWARDS | {
            checks.one_of("cell type", name, REWARDS): checks.number(f"the {name} reward", value)
            for name, value in (rewards or {}).items()
        }
        model = puddle_model(cells, slip, per_cell, rewards, discount)
        super().__init__(model, max_steps, render_mode)
        self.grid = Grid.of_cells(cells)
        self.options = {
            "map": map_text(cells),
            "features": features,
            "slip": slip,
            "rewards": rewards,
            "discount": self.discount,
            "max_steps": max_steps and self.max_steps,
        }
