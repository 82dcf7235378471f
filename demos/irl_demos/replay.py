"""Playing episodes, afresh or again, in a single Gymnasium env."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from irl_demos.episode import Ending, Episode
from irl_envs.batch import EnvBatch
from irl_envs.rollout import Policy, Tick, rollout
from irl_envs.world import World


def episode_seed(seed: int, number: int) -> int:
    """Depends on the episode's number, so adding to a recording never repeats its episodes."""
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def play(world: World, policy: Policy, seed: int) -> Iterator[Tick]:
    """One episode in the world's own env, which `env.reset(seed=seed)` can repeat."""
    return rollout(EnvBatch(world.env, seed), policy, world.n_actions, seed, episodes=1)


def episode_of(ticks: Sequence[Tick], world: World, seed: int, player: str) -> Episode:
    last = ticks[-1]
    ending: Ending = (
        "terminated" if last.terminated[0] else "truncated" if last.truncated[0] else "quit"
    )
    return Episode(
        np.concatenate([ticks[0].observations, *(tick.next_observations for tick in ticks)]),
        np.concatenate([tick.actions for tick in ticks]),
        ending,
        np.concatenate([tick.rewards for tick in ticks]) if world.has_reward else None,
        seed,
        player,
    )


def replay(world: World, episode: Episode) -> Iterator[int]:
    """Put the world's env into each of the episode's T + 1 states in turn, yielding t."""
    return (step for step, _ in enumerate(replay_infos(world, episode)))


def replay_infos(world: World, episode: Episode) -> Iterator[dict[str, Any]]:
    """The same, yielding the info with which the env arrived in each state."""
    env = world.env
    observation, info = env.reset(seed=episode.seed)
    for step, recorded in enumerate(episode.observations):
        if episode.seed is None:
            world.place(recorded)
        elif not np.array_equal(observation, recorded):
            raise ValueError(
                f"the replay departs from the recording at step {step}: {world.name} gave "
                f"{observation}, but {recorded} was recorded. Has the world changed?"
            )
        yield info
        if step < len(episode) and episode.seed is not None:
            observation, *_, info = env.step(int(episode.actions[step]))
