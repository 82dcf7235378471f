"""Replays of recordings, fits and agents, in a window or as a GIF."""

import logging
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from irl.demonstrators import player_name, script
from irl.evaluation import world_of
from irl_demos import files
from irl_demos.matching import check_world, tabular_steps
from irl_demos.recording import Recording
from irl_demos.replay import episode_seed, play, replay
from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.batch import Batch
from irl_envs.making import drawable
from irl_envs.rollout import Policy
from irl_envs.world import World, WorldLike

PLAYED_EPISODES = 3
MAX_GIF_FRAMES, MAX_GIF_WIDTH = 1500, 800  # all frames of a GIF are in memory at once
END_SECONDS = 0.8  # how long an episode's last frame stays


class Frame(NamedTuple):
    picture: Array
    seconds: float
    caption: tuple[str, ...]


def watch(
    source: Any,
    path: files.PathLike | None = None,
    *,
    world: WorldLike | None = None,
    episodes: int | None = None,
    seed: int = 0,
    fps: float | None = None,
    force: bool = False,
) -> int:
    """Replay a recording or play a policy, in a window or into the GIF `path`. Returns the frames.

    By default all episodes of a recording are shown, and three of a policy.
    """
    if path is not None:
        checks.one_of("clip format", Path(path).suffix[1:].lower(), ["gif"])
    place = world_of(source, world)
    if path is None:
        return _show(frames_of(source, place, episodes, seed, fps), place.name)
    with files.claiming(path, force):
        frames = frames_of(source, place, episodes, seed, fps)
        with files.writing(path, force=force) as file:
            count = write_clip(frames, file)
    if next(frames, None) is not None:
        logging.getLogger("irl").warning("The clip stops after %d frames.", count)
    return count


def frames_of(
    source: Any, world: World | None, episodes: int | None, seed: int = 0, fps: float | None = None
) -> Iterator[Frame]:
    world = drawable(world_of(source, world))
    count = None if episodes is None else checks.whole("episodes", episodes)
    pace = checks.positive("fps", world.env.metadata.get("render_fps", 30) if fps is None else fps)
    if not isinstance(source, Recording):
        policy, seed = script(world, source), checks.whole("seed", seed, 0)
        return _played(world, policy, player_name(source), count or PLAYED_EPISODES, seed, pace)
    recording = source.subset(range(len(source))[:count])
    if not recording.episodes:
        raise ValueError("the recording has no episodes to show")
    check_world(recording, world)
    if world.model is not None:
        tabular_steps(recording, world.model)
    return _replayed(world, recording, pace)


def _replayed(world: World, recording: Recording, fps: float) -> Iterator[Frame]:
    for number, episode in enumerate(recording, 1):
        for step in replay(world, episode):
            caption = (
                f"Episode {number} of {len(recording)}",
                f"Step {step} of {len(episode)}",
                f"Played by {episode.player}",
            )
            seconds = END_SECONDS if step == len(episode) else 1 / fps
            yield Frame(np.asarray(world.env.render()), seconds, caption)


def _played(
    world: World, policy: Policy, player: str, episodes: int, seed: int, fps: float
) -> Iterator[Frame]:
    """Drawn during play, since an env that ignores its seed could not repeat it."""
    filmed = _Filmed(world, policy)
    for number in range(episodes):
        title, by = f"Episode {number + 1} of {episodes}", f"Played by {player}"
        for step, tick in enumerate(play(world, filmed, episode_seed(seed, number))):
            yield Frame(filmed.picture, 1 / fps, (title, f"Step {step}", by))
            if tick.terminated[0] or tick.truncated[0]:
                last = np.asarray(world.env.render())
                yield Frame(last, END_SECONDS, (title, f"Step {step + 1}", by))


class _Filmed:
    """A policy that keeps a picture of the state in which it last acted."""

    def __init__(self, world: World, policy: Policy) -> None:
        self._world, self._policy = world, policy

    def attach(self, batch: Batch, rng: np.random.Generator) -> None:
        if hasattr(self._policy, "attach"):
            self._policy.attach(batch, rng)

    def act(self, observations: Array) -> Ints:
        self.picture = np.array(self._world.env.render())
        return self._policy.act(observations)


def _show(frames: Iterator[Frame], name: str) -> int:
    import pygame  # slow to import, and a clip does not need it

    from irl_demos import keyboard
    from irl_demos.window import Line, Window

    shown, paused = 0, False
    with Window(f"irlkit: {name}", "write a clip instead, with -o clip.gif") as window:
        pause = f"{keyboard.labels()[pygame.KSCAN_P]} or space"
        keys = [Line(), Line(pause, "quiet", "pause"), Line("escape", "quiet", "quit")]
        for picture, seconds, (title, *caption) in frames:
            window.set_picture(picture)
            shown += 1
            while True:
                window.draw([Line(title, "title"), *map(Line, caption), *keys])
                window.wait(30 if paused else 1 / seconds)
                for event in pygame.event.get():
                    key = keyboard.position_of(event) if event.type == pygame.KEYDOWN else None
                    if event.type == pygame.QUIT or key == pygame.KSCAN_ESCAPE:
                        return shown
                    paused ^= key in (pygame.KSCAN_P, pygame.KSCAN_SPACE)
                if not paused:
                    break
    return shown


def write_clip(
    frames: Iterator[Frame], file: BinaryIO, most: int = MAX_GIF_FRAMES, width: int = MAX_GIF_WIDTH
) -> int:
    images, milliseconds = [], []
    for picture, seconds, _ in islice(frames, most):
        image = Image.fromarray(picture)
        image = image.reduce(math.ceil(max(image.size) / width))
        images.append(image.quantize(method=Image.Quantize.FASTOCTREE))
        milliseconds.append(max(20, round(1000 * seconds)))  # browsers slow down shorter frames
    images[0].save(
        file,
        "GIF",
        save_all=True,
        append_images=images[1:],
        duration=milliseconds,
        loop=0,
        optimize=False,
    )
    return len(images)
