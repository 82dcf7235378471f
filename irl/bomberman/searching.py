"""Tree search as an agent, alone or guided by a learned one."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from irl.policies import Randomised, restored_part, stored_part
from irl.results import Agent
from irl_demos import store
from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.batch import Batch
from irl_envs.bomberman.players import WORLD_ID, seat_of, trained_options
from irl_envs.bomberman.search import ACTIONS, search
from irl_envs.making import make_world
from irl_envs.world import World


def with_search(
    guide: Agent | None = None, *, simulations: int = 64, depth: int = 12, temperature: float = 1.0
) -> Agent:
    """An agent that plays out `simulations` futures of `depth` steps before each move.

    A guide's action values Q say where to look first, in proportion to exp(Q / temperature).
    """
    settings = {"simulations": simulations, "depth": depth, "temperature": temperature}
    if guide is None:
        world = make_world(WORLD_ID, observation="report")  # quick to make, and never looked at
        return Agent(
            policy=SearchPolicy(None, simulations, depth, temperature),
            reward=None,
            world=world.spec,
            history={"step": np.zeros(0), "return": np.zeros(0)},
            settings=settings,
            seed=0,
            algorithm="mcts",
            discount=world.discount,
        )
    if not trained_options(guide) or not hasattr(guide.policy, "q"):
        raise ValueError("a guide is a Bomberman agent by ppo, dqn, linear or boosted")
    return replace(
        guide,
        policy=SearchPolicy(guide.policy, simulations, depth, temperature),
        settings=guide.settings | {"search": settings},
        algorithm=f"mcts guided by {guide.algorithm}",
    )


class SearchPolicy(Randomised):
    kind: ClassVar[str] = "search"

    def __init__(self, guide: Any, simulations: int, depth: int, temperature: float) -> None:
        super().__init__()
        self.guide, self._batch = guide, None
        self.simulations = checks.whole("simulations", simulations, 1, 1_000_000)
        self.depth = checks.whole("depth", depth, 1, 1000)
        self.temperature = checks.positive("temperature", temperature)

    def __repr__(self) -> str:
        return f"SearchPolicy(simulations={self.simulations}, guide={self.guide})"

    def attach(self, batch: Batch, rng: np.random.Generator) -> None:
        self._batch, self.rng = batch, rng  # type: ignore[assignment]

    def act(self, observations: Any) -> Ints:
        if self._batch is None:
            raise ValueError("a search looks at the board itself; use irl.evaluate or irl.record")
        view, priors = seat_of(self._batch), np.zeros((len(observations), ACTIONS))
        if self.guide is not None:
            priors[:] = softmax(self.guide.q(observations) / self.temperature, axis=1)
        seeds = self.rng.integers(2**62, size=len(priors))
        tried = search(view.games, view.seat, priors, seeds, self.simulations, self.depth)
        return (tried + self.rng.random(tried.shape)).argmax(axis=1)

    def check(self, world: World) -> None:
        if world.hook("id") != WORLD_ID:
            raise ValueError(f"this search plays {WORLD_ID}, not {world.name}")
        if self.guide is not None:
            self.guide.check(world)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"settings": np.array([self.simulations, self.depth, self.temperature])}
        return arrays | (stored_part("guide", self.guide) if self.guide else {})

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        guide = restored_part("guide", arrays) if store.under("guide", arrays) else None
        return cls(guide, *arrays["settings"].tolist())
