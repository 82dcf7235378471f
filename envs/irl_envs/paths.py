"""Paths as files keep them: never absolute, since that would tell who made the file and where."""

import os
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

_RELATIVE = "./", "../"


def portable(value: Any) -> Any:
    """A JSON value, with each absolute path in it made relative to the working folder.

    Where the way there would spell out the whole path, or the user's name, only its end is kept.
    """
    return _each_text(_relative, value)


def located(value: Any) -> Any:
    """Undoes `portable` in any folder below the one that was worked in."""
    return _each_text(_found, value)


def _each_text(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(change, part) for name, part in value.items()}
    if isinstance(value, list):
        return [_each_text(change, part) for part in value]
    return change(value) if isinstance(value, str) else value


def _found(text: str) -> str:
    if not text.startswith(_RELATIVE) or os.path.exists(text):  # noqa: PTH110 - takes long text
        return text
    above = (os.path.normpath(folder / text) for folder in Path.cwd().parents)
    return next(filter(os.path.exists, above), text)


def _relative(value: str) -> str:
    if not (Path(value).is_absolute() and _is_on_disk(value)):
        return value
    path, here = Path(value), Path.cwd()
    shared = next((one for one in (here, *here.parents) if path.is_relative_to(one)), None)
    near = shared and shared != shared.parent and shared not in Path.home().parents
    way = Path(os.path.relpath(path) if near else path.name).as_posix()
    return way if way.startswith("../") else f"./{way}"  # a bare name may mean something else


def same_but_for_folders(one: Any, other: Any) -> bool:
    """Whether two JSON values are equal, if paths may have been written from different folders."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return all(same_but_for_folders(one[name], other[name]) for name in one)
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return all(map(same_but_for_folders, one, other))
    if _is_path(one) and _is_path(other):
        ends = ([part for part in PurePath(p).parts[::-1] if part != ".."] for p in (one, other))
        return all(a == b for a, b in zip(*ends, strict=False))
    return bool(one == other)


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and (value.startswith(_RELATIVE) or Path(value).is_absolute())


def _is_on_disk(text: str) -> bool:
    """Other text may begin with a slash too. The file may be yet to come, or be FILE.py:NAME."""
    folder = Path(text).parent
    return folder != folder.parent and os.path.isdir(folder)  # noqa: PTH112 - takes long text
