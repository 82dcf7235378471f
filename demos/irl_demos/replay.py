"""Playing episodes, afresh or again, in a single Gymnasium env."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from irl_demos.episode import Ending, Episode
from irl_envs.arrays import Floats, Ints
from irl_envs.batch import EnvBatch
from irl_envs.featuring import TOKEN_BOUND
from irl_envs.rollout import Policy, Tick, rollout
from irl_envs.world import World

ROUNDING = 2e-3  # of an entry's range; of 1 where it has none
RESETS = 500  # in search of an episode's start
REPEATED_STEPS = 5000  # in search of chance that the seed does not govern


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
    """Put the world's env into each of the episode's T + 1 states in turn, yielding t.

    Raises:
        ValueError: at the first state that the env cannot be brought into.
    """
    return (step for step, _ in enumerate(_replay(world, episode, stepping=False)))


def replay_infos(world: World, episode: Episode) -> Iterator[dict[str, Any]]:
    """The same, yielding the info with which the env arrived in each state."""
    return _replay(world, episode, stepping=True)


def _replay(world: World, episode: Episode, stepping: bool) -> Iterator[dict[str, Any]]:
    """From the seed; failing that by placing the env, or from any reset that starts alike."""
    env, seed, placing = world.env, episode.seed, False
    observation, info = env.reset(seed=seed or 0)
    for step, recorded in enumerate(episode.observations):
        placing |= seed is None and world.placeable
        if not placing and not np.array_equal(observation, recorded):
            observation = np.array(observation)  # the env may write to it again
            if seed is not None and repeats(world, seed, episode.actions[:step]):
                entry = int(np.argmax(np.ravel(observation) != recorded.ravel()))
                raise ValueError(
                    f"the replay departs from the recording at step {step}: {world.name} gave "
                    f"{world.observation_names[entry]} {observation.flat[entry]}, but "
                    f"{recorded.flat[entry]} was recorded. Has the world changed?"
                )
            placing = world.placeable
            if not placing:
                resets = (env.reset(seed=trial) for trial in range(0 if step else RESETS))
                alike = (one for one in resets if np.array_equal(one[0], recorded))
                if (start := next(alike, None)) is None:
                    raise _unrepeatable(world, episode, step)
                info = start[1]
        if placing:
            if stepping and step and (gaps(observation, recorded) > rounding(world)).any():
                raise _unrepeatable(world, episode, step)
            world.place(recorded)
        yield info
        if step < len(episode) and (stepping or not placing):
            observation, *_, info = env.step(int(episode.actions[step]))


def _unrepeatable(world: World, episode: Episode, step: int) -> ValueError:
    cause = f"an episode without a seed cannot be replayed in {world.name}"
    if episode.seed is not None:
        cause = f"{world.name} ignores its seed, so its episodes cannot be replayed"
    return ValueError(
        f"{cause} (step {step} came out otherwise). Watching them needs a replay, and so do the "
        "env's own features; features of the observations (features=) and cloning do not"
    )


def repeats(
    world: World, seed: int, actions: Ints, options: Any = None, budget: int = REPEATED_STEPS
) -> bool:
    """Whether these actions from this seed always give the same observations and endings.

    They are played again and again, for about `budget` steps. `options` go to `reset`.
    """
    env = world.env
    first: dict[int, tuple[int, bool]] = {}
    for _ in range(np.clip(budget // (len(actions) + 1), 3, RESETS)):
        observation, ended = env.reset(seed=seed, options=options)[0], False
        for step in range(len(actions) + 1):
            outcome = hash(np.asarray(observation).tobytes()), ended
            if first.setdefault(step, outcome) != outcome:
                return False
            if ended or step == len(actions):
                break
            observation, _, ended, *_ = env.step(int(actions[step]))
    return True


def gaps(first: Any, second: Any) -> Floats:
    """Between two observations, for each entry."""
    return np.asarray(np.abs(np.ravel(first).astype(np.float64) - np.ravel(second)))


def rounding(world: World) -> Any:
    """By how much a file's rounding may have changed each entry of an observation."""
    space: Any = world.env.observation_space
    if not np.issubdtype(space.dtype, np.floating):
        return 0
    ranges = gaps(space.high, space.low)
    return ROUNDING * np.where(ranges < TOKEN_BOUND, ranges, 1)
