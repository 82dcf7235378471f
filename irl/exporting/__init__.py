"""Writing what is stored in forms that other programs use."""

import pkgutil
from pathlib import Path
from typing import Any

from irl_demos.files import PathLike
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.making import is_known, make_world
from irl_envs.world import WorldLike

# Each takes the source, its world if that is known, a path, and whether to replace what is there.
FORMATS = {
    "csv": "irl_demos.exchange.csv_writing:write",
    "npz": "irl_demos.exchange.arrays:write_npz",
    "npy": "irl_demos.exchange.arrays:write_npy",
    "minari": "irl_demos.exchange.minari:write",
    "imitation": "irl_demos.exchange.imitation:write",
    "course": "irl.exporting.course:write",
}


def export(
    source: Any, path: PathLike, *, to: str, world: WorldLike | None = None, force: bool = False
) -> None:
    """Write a recording as "csv", "npz", "npy", "minari" or "imitation".

    "course" takes a Bomberman fit or agent. `world` is needed only for Minari, and only if the
    recording does not carry it.
    """
    write = pkgutil.resolve_name(FORMATS[checks.one_of("format", to, FORMATS)])
    if to != "course":
        if not isinstance(source, Recording):
            kind = type(source).__name__.lower()
            raise ValueError(f"{to} holds play, so export a recording, and not this {kind}")
        if not source.episodes:
            raise ValueError("the recording has no episodes to export")
    # A CSV takes only names from the world, and does without them where that is the user's own.
    if world is None and (
        to == "minari" or (to == "csv" and source.world and is_known(source.world))
    ):
        world = source.world
    write(source, None if world is None else make_world(world), Path(path), force)
