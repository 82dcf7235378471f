"""The one recording path, for people and for scripts."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from irl_demos.episode import Episode
from irl_demos.files import PathLike
from irl_demos.folder import RecordingFolder
from irl_demos.recording import Recording
from irl_demos.replay import episode_of, episode_seed, play
from irl_envs.rollout import Policy, Tick
from irl_envs.world import World

KEEP, REDO, PAUSE, QUIT = "keep", "redo", "pause", "quit"


class Interruption(Exception):
    """Raised from a policy's `act` to end the episode with KEEP, REDO or QUIT."""

    def __init__(self, command: str) -> None:
        self.command = command


class Supervisor:
    """Decides what becomes of each episode. This one, for scripts, keeps them all."""

    def begin(self, played: int) -> None:
        """An episode is about to start, after `played` that were kept."""

    def demonstrations(self, episode: Episode) -> list[Episode]:
        """The parts of an episode that are to be saved."""
        return [episode]

    def saved(self, episodes: Sequence[Episode]) -> None:
        """These are now all the new episodes on disk."""

    def review(self, episode: Episode) -> str:
        """The episode has ended and is saved: KEEP it, REDO it, or keep it and QUIT."""
        return KEEP

    def retry(self, error: OSError) -> bool:
        """Whether to try again to save an episode."""
        return False


def record_episodes(
    world: World,
    policy: Policy,
    player: str,
    episodes: int,
    seed: int,
    *,
    path: PathLike | None = None,
    force: bool = False,
    supervisor: Supervisor | None = None,
    on_kept: Callable[[Episode], object] | None = None,
) -> Recording:
    """Play and return new episodes. With a `path`, each is on disk before the next begins."""
    supervisor = supervisor or Supervisor()
    kept: list[Episode] = []
    played, command = 0, None
    spec = world.spec  # before play leaves traces, which might pass for changes to the env
    with (
        nullcontext((None, 0))
        if path is None
        else RecordingFolder(path).adding(spec, world.feature_names, seed, force)
    ) as (folder, number):
        while played < episodes and command != QUIT:
            supervisor.begin(played)
            own_seed = episode_seed(seed, number)
            ticks, command = _play_until_interrupted(world, policy, own_seed)
            if command == REDO or not ticks:
                continue
            episode = episode_of(ticks, world, own_seed, player)
            parts = supervisor.demonstrations(episode)
            files = _save_all(folder, parts, number, supervisor)
            kept += parts
            supervisor.saved(kept)
            command = command or supervisor.review(episode)
            if command == REDO:
                for file in files:
                    file.unlink()
                del kept[len(kept) - len(parts) :]
                supervisor.saved(kept)
                continue
            played, number = played + bool(parts), number + len(parts)
            if on_kept:
                on_kept(episode)
    return Recording(tuple(kept), spec, world.feature_names)


def _play_until_interrupted(
    world: World, policy: Policy, seed: int
) -> tuple[list[Tick], str | None]:
    ticks = []
    try:
        for tick in play(world, policy, seed):
            ticks.append(tick)
    except Interruption as interruption:
        return ticks, interruption.command
    return ticks, None


def _save_all(
    folder: RecordingFolder | None, parts: Sequence[Episode], first: int, supervisor: Supervisor
) -> list[Path]:
    return [_save(folder, part, n, supervisor) for n, part in enumerate(parts, first) if folder]


def _save(folder: RecordingFolder, episode: Episode, number: int, supervisor: Supervisor) -> Path:
    while True:
        try:
            return folder.add(episode, number)
        except OSError as error:
            if not supervisor.retry(error):
                raise
