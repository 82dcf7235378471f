"""Recording demonstrations, by a person, by a named script or by any policy."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irl.evaluation import player_in
from irl.planning import plan
from irl.policies import RandomPolicy, SampledPolicy
from irl_demos.episode import HUMAN, Episode
from irl_demos.files import PathLike
from irl_demos.recorder import record_episodes
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.making import make_world
from irl_envs.rollout import Policy
from irl_envs.world import World, WorldLike

BETA = 2.0


def _optimal(world: World, _: float) -> Policy:
    """Chooses at random among equally good actions, so that episodes show all the best routes."""
    return SampledPolicy(plan(world.require_model("the optimal demonstrator"), None).optimal)


def _boltzmann(world: World, beta: float) -> Policy:
    q = plan(world.require_model("the boltzmann demonstrator"), None).q
    return SampledPolicy(np.exp(beta * (q - q.max(axis=1, keepdims=True))))


DEMONSTRATORS: dict[str, Callable[[World, float], Policy]] = {
    "optimal": _optimal,
    "boltzmann": _boltzmann,
    "random": lambda world, _: RandomPolicy(world.n_actions),
}


def players_of(world: World) -> list[str]:
    """The names that `by` may take in this world."""
    return list(dict.fromkeys([HUMAN, *world.demonstrators, *DEMONSTRATORS]))


def script(world: World, by: Any, beta: float = BETA) -> Policy:
    """The policy of any player but a person."""
    if isinstance(by, str) and by in DEMONSTRATORS and by not in world.demonstrators:
        return DEMONSTRATORS[by](world, checks.number("beta", beta, 0))
    return player_in(world, by, players_of(world))


def player_name(by: Any) -> str:
    """What an episode calls any player but a person."""
    name = Path(by).resolve().name if isinstance(by, str | Path) else type(by).__name__.lower()
    return f"script:{name}"


def original_player(recording: Recording, world: World) -> str | None:
    """Who played all of the recording, if that is a name which `by` may take in this world."""
    names = {episode.player.removeprefix("script:") for episode in recording}
    return names.pop() if len(names) == 1 and names <= set(players_of(world)) else None


def record(
    world: WorldLike,
    by: Any = HUMAN,
    *,
    episodes: int = 10,
    seed: int = 0,
    path: PathLike | None = None,
    force: bool = False,
    beta: float = BETA,
    keys: Mapping[str, str] | None = None,
    real_time: bool | None = None,
    on_kept: Callable[[Episode], object] | None = None,
) -> Recording:
    """Play episodes and return them.

    Args:
        by: "human", "optimal", "boltzmann", "random", one of the world's own
            demonstrators, a policy, fit or agent, or in Bomberman a course agent's folder.
        path: a recording to create or add to. Each episode is on disk before the next begins.
        force: replace the recording at `path`.
        beta: how strongly "boltzmann" favours better actions: P(a) is proportional to exp(β Q(a)).
        keys: other controls for a person, such as {"up": "i", "redo": "r,button2"}.
        real_time: False lets a person play a real-time world turn by turn.
        on_kept: called after each of a script's episodes.
    """
    world = make_world(world)
    episodes, seed = checks.whole("episodes", episodes), checks.whole("seed", seed, 0)
    if by == HUMAN:
        from irl_demos.person import record_person  # pygame is slow to import

        return record_person(
            world, episodes, seed, path=path, force=force, keys=keys, real_time=real_time
        )
    policy = script(world, by, beta)
    return record_episodes(
        world, policy, player_name(by), episodes, seed, path=path, force=force, on_kept=on_kept
    )
