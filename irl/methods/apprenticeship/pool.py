"""The policies found so far, their feature expectations, and the solver that finds more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from irl.agents import default_agent, learner
from irl.agents.task import Responder, Task
from irl.catalogue import AGENTS
from irl.expectations import Expectations
from irl.planning import plan
from irl.policies import RandomPolicy, StorablePolicy
from irl.settings import settings_from
from irl_envs import checks
from irl_envs.arrays import Floats
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World

PLANNER = "planner"


@dataclass(frozen=True)
class Settings:
    solver: str | None = None  # by default the planner where there is a table, else an agent
    solver_settings: dict[str, Any] = field(default_factory=dict)  # `steps` is per round
    rounds: int | None = None  # at most; by default 200 with the planner, and else 30
    # Stop at this share of a random policy's distance; by default 0.001, or 0.02 with an agent.
    tolerance: float | None = None
    episodes: int | None = None  # to measure a policy; by default 256 if batched, and else 32

    def __post_init__(self) -> None:
        if self.solver is not None:
            checks.one_of("solver", self.solver, [PLANNER, *AGENTS])
        if not isinstance(self.solver_settings, dict):
            raise ValueError("solver_settings must map names to values, like {'steps': 50000}")
        if self.rounds is not None:
            checks.whole("rounds", self.rounds)
        if self.tolerance is not None:
            checks.number("tolerance", self.tolerance, 0, 1)
        if self.episodes is not None:
            checks.whole("episodes", self.episodes, 2, 1_000_000)


class Planner:
    def __init__(self, model: TabularMDP) -> None:
        self._model = model

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Planning needs no head start."""

    def respond(self, weights: Floats) -> StorablePolicy:
        return plan(self._model, weights).policy


class Pool:
    """Begins with the random policy. Points, errors and directions are in units of `scale`.

    Each feature is divided by its largest size, so that its unit of measure does not matter.
    """

    def __init__(self, world: World, aim: Expectations, settings: Settings, seed: int) -> None:
        counting = aim.counting
        if counting.discount == 1:
            raise ValueError("matching feature expectations needs a discount below 1")
        name = settings.solver or (default_agent(world) if world.model is None else PLANNER)
        self.exact = name == PLANNER
        self.rounds = int(settings.rounds or (200 if self.exact else 30))
        usual = 0.001 if self.exact else 0.02
        self.tolerance = usual if settings.tolerance is None else settings.tolerance
        self._world, self._counting, self._expert = world, counting, aim.expert
        self._episodes = int(settings.episodes or (256 if world.batched else 32))
        self._rng = np.random.default_rng([seed, 3])
        self.policies: list[StorablePolicy] = []
        self.points, self.errors = np.zeros((2, 0, len(world.feature_names)))
        self.scale: Floats
        self.add(RandomPolicy(world.n_actions))
        self._solver = partial(_solver, name, world, counting.discount, settings, seed)

    @cached_property
    def solver(self) -> Responder:
        return self._solver()

    def weights(self, direction: Floats) -> Floats:
        """The reward, of unit length, that is largest for policies furthest in this direction."""
        weights = direction / self.scale
        return np.asarray(weights / (np.linalg.norm(weights) or 1))

    def respond(self, direction: Floats) -> Floats:
        """Add the best response, and return its point."""
        return self.add(self.solver.respond(self.weights(direction)))

    def add(self, policy: StorablePolicy) -> Floats:
        model = self._world.model
        if model is None:
            seed = int(self._rng.integers(2**63))
            count, largest = self._counting.sample(policy, self._world, self._episodes, seed)
        else:
            count = self._counting.exact(policy, model)
        if not self.policies:
            if model is not None:
                largest = abs(model.features).max(axis=0).toarray().ravel()
            self.scale = self._units(largest)
        self.policies.append(policy)
        self.points = np.vstack([self.points, count.mean / self.scale])
        self.errors = np.vstack([self.errors, count.error / self.scale])
        return np.asarray(self.points[-1])

    def _units(self, largest: Floats) -> Floats:
        world, counting = self._world, self._counting
        if world.model is None:
            # Random play may hardly meet a feature that the demonstrator lives on.
            steps = 1 if counting.per_step else counting.shares @ counting.lengths
            largest = np.maximum(largest, np.abs(self._expert) / steps)
        stated = getattr(world.features, "units", world.hook("feature_units", largest))
        return np.where(stated > 0, stated, 1)


def _solver(name: str, world: World, discount: float, settings: Settings, seed: int) -> Responder:
    if name == PLANNER:
        if settings.solver_settings:
            raise ValueError("the planner takes no solver_settings; name an agent as the solver")
        return Planner(world.require_model("the planner").discounted(discount))
    module = learner(name)
    task = Task(world, np.zeros(len(world.feature_names)), discount, seed, lambda _: None)
    solver: Responder = module.Responder(
        task, settings_from(module.Settings, settings.solver_settings)
    )
    return solver
