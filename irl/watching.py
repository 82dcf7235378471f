"""Replays of recordings, fits and agents, in a window or as a GIF."""

import logging
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from irl.demonstrators import record
from irl.evaluation import world_of
from irl_demos import files
from irl_demos.matching import check_world, tabular_steps
from irl_demos.recording import Recording
from irl_demos.replay import replay
from irl_envs import checks
from irl_envs.arrays import Array
from irl_envs.making import drawable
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
    if not isinstance(source, Recording):
        source = record(world, source, episodes=count or PLAYED_EPISODES, seed=seed)
    recording = source.subset(range(len(source))[:count])
    if not recording.episodes:
        raise ValueError("the recording has no episodes to show")
    check_world(recording, world)
    if world.model is not None:
        tabular_steps(recording, world.model)
    pace = checks.positive("fps", world.env.metadata.get("render_fps", 30) if fps is None else fps)
    return _frames(world, recording, pace)


def _frames(world: World, recording: Recording, fps: float) -> Iterator[Frame]:
    for number, episode in enumerate(recording, 1):
        for step in replay(world, episode):
            caption = (
                f"Episode {number} of {len(recording)}",
                f"Step {step} of {len(episode)}",
                f"Played by {episode.player}",
            )
            seconds = END_SECONDS if step == len(episode) else 1 / fps
            yield Frame(np.asarray(world.env.render()), seconds, caption)


def _show(frames: Iterator[Frame], name: str) -> int:
    import pygame  # slow to import, and a clip does not need it

    from irl_demos.window import Line, Window

    shown, paused = 0, False
    keys = [Line(), Line("p or space", "quiet", "pause"), Line("escape", "quiet", "quit")]
    with Window(f"irlkit: {name}", "write a clip instead, with -o clip.gif") as window:
        for picture, seconds, (title, *caption) in frames:
            window.set_picture(picture)
            shown += 1
            while True:
                window.draw([Line(title, "title"), *map(Line, caption), *keys])
                window.wait(30 if paused else 1 / seconds)
                for event in pygame.event.get():
                    key = event.key if event.type == pygame.KEYDOWN else None
                    if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                        return shown
                    paused ^= key in (pygame.K_p, pygame.K_SPACE)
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
