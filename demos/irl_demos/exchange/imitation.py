"""The imitation library's trajectories. Needs the `imitation` extra, except to take them in.

What they have no field for (the ending, the seed and the player) goes into the last step's info.
"""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from irl_demos import files
from irl_demos.exchange.parts import as_array
from irl_demos.exchange.raw import DONE, RawEpisode, store_world
from irl_demos.recording import Recording
from irl_envs.arrays import Array
from irl_envs.extras import require
from irl_envs.world import World

MARK = "dataset_info.json"


def to_trajectories(recording: Recording) -> list[Any]:
    """The library takes rewards for all episodes or for none, so unknown ones are then NaN."""
    types = require("imitation.data.types", "imitation")
    rewarded = any(episode.rewards is not None for episode in recording)
    trajectories = []
    for episode in recording:
        own = {"ending": episode.ending, "seed": episode.seed, "player": episode.player}
        last = {"TimeLimit.truncated": episode.ending == "truncated", "irlkit": own}
        infos = np.array([*({} for _ in range(len(episode) - 1)), last])
        parts = episode.observations, episode.actions, infos, episode.ending != "quit"
        rewards = np.full(len(episode), np.nan) if episode.rewards is None else episode.rewards
        trajectories.append(
            types.TrajectoryWithRew(*parts, rewards) if rewarded else types.Trajectory(*parts)
        )
    return trajectories


def from_trajectories(trajectories: Iterable[Any], world: World) -> list[RawEpisode]:
    found = []
    for one in trajectories:
        observations = one.obs.unwrap() if hasattr(one.obs, "unwrap") else one.obs
        info = {} if one.infos is None else one.infos[len(one.infos) - 1]
        raw = _raw(
            as_array(observations, world), one.acts, getattr(one, "rews", None), one.terminal, info
        )
        # The library's loader widens every dtype, so a narrower one of the world's is restored.
        narrowed = raw.observations.astype(world.env.observation_space.dtype)
        found.append(raw._replace(typed=not np.array_equal(narrowed, raw.observations)))
    return found


def read(path: Path) -> list[RawEpisode]:
    """Not through the library's loader, which unpickles files and infos, and changes dtypes."""
    datasets = require("datasets", "imitation")
    try:
        table = datasets.load_from_disk(str(path.resolve())).data
        return [
            _raw(
                _array(table["obs"][row].values),
                _array(table["acts"][row].values),
                _array(table["rews"][row].values) if "rews" in table.column_names else None,
                table["terminal"][row].as_py(),
                json.loads(table["infos"][row][-1].as_py()),
            )
            for row in range(len(table))
        ]
    except (OSError, KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise ValueError(f"{path} does not hold imitation's trajectories ({error!r})") from None


def write(recording: Recording, _: World | None, path: Path, force: bool) -> None:
    serialize = require("imitation.data.serialize", "imitation")
    with files.writing_folder(path, MARK, force=force) as folder, quiet_datasets():
        serialize.save(folder, to_trajectories(recording))
        store_world(recording, folder)


@contextmanager
def quiet_datasets() -> Iterator[None]:
    """The library's store draws progress bars, and sets up logging for the whole program."""
    datasets = require("datasets", "imitation")
    was_quiet = datasets.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    logging.root.addHandler(occupied := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(occupied)
        if not was_quiet:
            datasets.enable_progress_bars()


def _raw(
    observations: Array, actions: Array, rewards: Any, terminal: bool, info: Mapping[str, Any]
) -> RawEpisode:
    """`terminal` is also set at a time-out; the info may tell the two apart."""
    ending, timed_out = DONE if terminal else "truncated", info.get("TimeLimit.truncated")
    if terminal and isinstance(timed_out, bool | np.bool_):
        ending = "truncated" if timed_out else "terminated"
    own = info.get("irlkit", {})
    seed = own.get("seed")
    return RawEpisode(
        observations,
        np.asarray(actions),
        rewards,
        str(own.get("ending", ending)),
        seed if isinstance(seed, int) and seed >= 0 else None,
        str(own.get("player", "unknown")),
    )


def _array(values: Any) -> Array:
    """An Arrow array of nested lists, in its own dtype."""
    shape = [len(values)]
    while hasattr(values, "flatten"):
        shape.append(len(values[0]))
        values = values.flatten()
    return np.array(values.to_numpy(zero_copy_only=False)).reshape(shape)
