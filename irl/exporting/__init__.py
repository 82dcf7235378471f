"""Writing what is stored in forms that other programs use. Each format is a module with `write`."""

import importlib
from pathlib import Path
from typing import Any

from irl_demos.store import PathLike
from irl_envs import checks

FORMATS = {"course": "irl.exporting.course"}


def export(source: Any, path: PathLike, *, to: str, force: bool = False) -> None:
    """Write `source` to `path`. "course" takes a Bomberman fit or agent, and writes a folder."""
    module = importlib.import_module(FORMATS[checks.one_of("format", to, FORMATS)])
    module.write(source, Path(path), force)
