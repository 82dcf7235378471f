"""Minari's datasets. Needs the `minari` extra."""

import errno
import json
import os
import shutil
from collections.abc import Iterable
from itertools import repeat
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from irl_demos import files
from irl_demos.exchange.parts import as_array
from irl_demos.exchange.raw import RawEpisode, store_world
from irl_demos.recording import Recording
from irl_envs.extras import require
from irl_envs.foreign import HARMLESS_WRAPPERS
from irl_envs.spec import WorldSpec
from irl_envs.world import World

METADATA = "metadata.json"
EPISODE_BYTES = 25_000  # at most, of HDF5's own structures


def data_folder(path: Path) -> Path | None:
    return next((one for one in (path / "data", path) if (one / METADATA).is_file()), None)


def folder_of(dataset: Any) -> Path:
    return Path(dataset.storage.data_path).parent


def named_world(path: Path) -> WorldSpec | None:
    """Only the id and the options are taken: the code that a dataset names is never imported."""
    data = data_folder(path)
    text = data and _metadata(data).get("env_spec")
    if not text:
        return None
    try:
        spec = json.loads(text)
        options = {name: value for name, value in spec["kwargs"].items() if name != "render_mode"}
        limit = {"max_episode_steps": spec["max_episode_steps"]}
        wrappers = [wrapper["name"] for wrapper in spec.get("additional_wrappers", ())]
        found = WorldSpec(spec["id"], options | (limit if spec["max_episode_steps"] else {}))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} has a damaged env_spec ({error!r})") from None
    for name in wrappers:
        if name not in [*HARMLESS_WRAPPERS, "FlattenObservation"]:
            raise ValueError(f"{path} was played through the wrapper {name}; pass that env")
    return found


def read(path: Path, world: World) -> list[RawEpisode]:
    minari, data = require("minari", "minari"), data_folder(path) or path
    if not {"observation_space", "action_space"} <= _metadata(data).keys():
        raise ValueError(
            f"{path} states no spaces, so Minari would run the code that it names. If you trust "
            "it, open it with Minari, and pass that to irl.import_recording"
        )
    try:
        return from_dataset(minari.MinariDataset(data), world)
    except (OSError, KeyError, TypeError, AssertionError, RuntimeError, ImportError) as error:
        raise ValueError(f"Minari cannot read {path} ({error!r})") from None


def from_dataset(dataset: Any, world: World) -> list[RawEpisode]:
    notes = dataset.storage.get_episode_metadata(dataset.episode_indices)
    return from_episodes(dataset.iterate_episodes(), world, list(notes))


def from_episodes(
    episodes: Iterable[Any], world: World, notes: Iterable[Any] | None = None
) -> list[RawEpisode]:
    found = []
    for episode, note in zip(episodes, notes or repeat({}), strict=False):
        ending = "terminated" if np.any(episode.terminations[-1:]) else "truncated"
        ending = "quit" if np.any((episode.infos or {}).get("quit", False)) else ending
        seed, options = (note.get(key, getattr(episode, key, None)) for key in ("seed", "options"))
        actions = np.asarray(episode.actions)
        found.append(
            RawEpisode(
                as_array(episode.observations, world),
                actions.ravel() if actions.size == len(actions) else actions,
                np.ravel(np.asarray(episode.rewards, getattr(episode.rewards, "dtype", float))),
                ending,
                int(seed) if isinstance(seed, Integral) and int(seed) >= 0 else None,
                str(note.get("player", "unknown")),
                options=options or None,
            )
        )
    return found


def to_minari(recording: Recording) -> list[Any]:
    """Episodes for `minari.create_dataset_from_buffers`. Unknown rewards are NaN."""
    buffer = require("minari.data_collector", "minari").EpisodeBuffer
    buffers = []
    for episode in recording:
        last = np.arange(len(episode)) == len(episode) - 1
        buffers.append(
            buffer(
                seed=episode.seed,
                observations=episode.observations,
                actions=episode.actions,
                rewards=np.full(len(episode), np.nan)
                if episode.rewards is None
                else episode.rewards,
                terminations=last & (episode.ending == "terminated"),
                truncations=last & (episode.ending != "terminated"),
                infos={"quit": np.append(False, last)} if episode.ending == "quit" else {},
            )
        )
    return buffers


def write(recording: Recording, world: World | None, path: Path, force: bool) -> None:
    minari = require("minari", "minari")
    require("h5py", "minari")
    if world is None:
        raise ValueError(
            "Minari stores a world's spaces, and this recording has none; give --world"
        )
    with files.writing_folder(path, f"data/{METADATA}", force=force) as folder:
        # HDF5 brings the whole process down if it runs out of room.
        needed = sum(2 * e.observations.nbytes + 40 * len(e) + EPISODE_BYTES for e in recording)
        if shutil.disk_usage(folder).free < needed:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        spec = world.env.spec if world.spec else None
        storage = require("minari.dataset.minari_storage", "minari").MinariStorage.new(
            folder / "data",
            world.env.observation_space,
            world.env.action_space,
            spec if spec and isinstance(spec.entry_point, str) else None,  # else it is no JSON
            jpeg_encoding=False,  # it would change observations that look like pictures
        )
        storage.update_metadata(
            {"dataset_id": path.resolve().name, "minari_version": minari.__version__}
        )
        storage.update_episodes(to_minari(recording))
        storage.update_episode_metadata({"player": episode.player} for episode in recording)
        store_world(recording, folder)


def _metadata(data: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((data / METADATA).read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{data / METADATA} is damaged ({error})") from None
