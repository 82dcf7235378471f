"""Play from and for other programs. Each format is a module; `checking` makes episodes of all."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from irl_demos import files
from irl_demos.exchange import arrays, csv_reading, imitation, minari
from irl_demos.exchange.checking import checked_episodes
from irl_demos.exchange.raw import RawEpisode, stored_world
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.archives import check_size
from irl_envs.making import make_world
from irl_envs.spec import WorldSpec
from irl_envs.world import World, WorldLike

_PICKLES, _WORKBOOKS = (".pkl", ".pickle", ".pt", ".pth"), (".xls", ".xlsx", ".ods", ".numbers")


def import_recording(
    source: Any,
    world: WorldLike | None = None,
    *,
    columns: Sequence[str] = (),
    shift: int = 0,
    final_state: bool = True,
    check: bool = True,
) -> Recording:
    """Make a recording from play that another program wrote.

    Args:
        source: a CSV, NPZ or NPY file; a folder that Minari or imitation wrote; or, in memory, a
            Minari dataset, its episodes, or imitation's trajectories.
        world: where it was played. Minari datasets and our own exported folders name theirs.
        columns: the columns of a CSV that make the observation, in order.
        shift: 1 if the action taken in a row's state stands in the next row; -1 if in the last.
        final_state: False leaves out a last action whose outcome is not in the file, unless a
            replay shows that it ended the episode.
        check: replay each step in the world, where that can be done.
    """
    world = make_world(world_in(source) if world is None else world)
    if start := getattr(world.given_env.action_space, "start", 0):
        raise ValueError(
            f"{world.name} numbers its actions from {start}, so the numbers in a file would be "
            "ambiguous; wrap it so that they start at 0"
        )
    shift = checks.whole("shift", shift, -1, 1)
    raw = _read(source, world, columns)
    if not raw:
        raise ValueError("there are no episodes to import")
    episodes = checked_episodes(raw, world, shift, final_state, check)
    return Recording(episodes, world.spec, world.feature_names)


def world_in(source: Any) -> WorldSpec:
    """The world that a Minari dataset or an exported folder names; a ValueError if none."""
    folder = minari.folder_of(source) if hasattr(source, "storage") else source
    found = None
    if isinstance(folder, str | os.PathLike) and Path(folder).is_dir():
        files.recover(Path(folder))
        found = stored_world(Path(folder)) or minari.named_world(Path(folder))
    elif isinstance(folder, str | os.PathLike):
        Path(folder).stat()  # a missing file is the first thing to say
    if found is None:
        raise ValueError("this play does not name its world; give it with --world (world=)")
    return found


def _read(source: Any, world: World, columns: Sequence[str]) -> list[RawEpisode]:
    if hasattr(source, "storage"):
        return minari.from_dataset(source, world)
    if not isinstance(source, str | os.PathLike):
        items = list(source) if isinstance(source, Iterable) else [source]
        if all(hasattr(item, "acts") for item in items):
            return imitation.from_trajectories(items, world)
        if all(hasattr(item, "terminations") for item in items):
            return minari.from_episodes(items, world)
        raise ValueError(
            "import a path, a Minari dataset or imitation's trajectories; "
            "for arrays, use irl.Recording.from_arrays"
        )
    path = Path(source)
    if path.is_dir():
        files.recover(path)
        check_size(path, sum(file.stat().st_size for file in path.rglob("*") if file.is_file()))
        if (path / imitation.MARK).exists():
            return imitation.read(path)
        if minari.data_folder(path):
            return minari.read(path, world)
        raise ValueError(f"{path} is a folder, but not one that Minari or imitation wrote")
    suffix = path.suffix.lower()
    if suffix in _PICKLES:
        raise ValueError(f"{path} is a pickle, which could run code; save it as NPZ or CSV")
    if suffix in _WORKBOOKS:
        raise ValueError(f"{path} is a workbook; save its sheet as CSV")
    if suffix in (".npz", ".npy"):
        return arrays.read(path, world)
    check_size(path, path.stat().st_size)
    return csv_reading.read(path, world, columns)
