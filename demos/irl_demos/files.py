"""The one way in which anything reaches the disk: whatever happens, it is whole or as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def refuse_to_overwrite(path: Path, force: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the path of a file to write")
    if path.exists() and not force:
        raise FileExistsError(f"{path} already exists; use --force (force=True) to replace it")


def write_bytes(path: PathLike, data: bytes, *, force: bool = False) -> None:
    with writing(path, force=force) as file:
        file.write(data)


@contextmanager
def writing(path: PathLike, *, force: bool = False) -> Iterator[BinaryIO]:
    path = Path(path)
    refuse_to_overwrite(path, force)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(_hidden_name())
    try:
        with _blaming(path):
            with partial.open("xb") as file:
                yield file
            flush(partial)
            partial.replace(path)
            flush(path.parent)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing_folder(path: Path, mark: str, *, force: bool = False) -> Iterator[Path]:
    """`force` replaces a folder only if the file `mark` shows it to be of the same kind."""
    path = path.resolve()
    if path.exists() and (path.is_file() or any(path.iterdir())):
        if not (path / mark).exists():
            raise FileExistsError(f"{path} holds something else, which would be lost")
        if not force:
            raise FileExistsError(f"{path} already exists; use --force (force=True) to replace it")
    with scratch_folder(path.parent, path) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        flush_all(new)
        if path.exists():
            for other in [file for file in path.iterdir() if not (new / file.name).exists()]:
                copy = shutil.copytree if other.is_dir() else shutil.copy2
                copy(other, new / other.name)
            path.rename(old)
        new.rename(path)
    flush(path.parent)


@contextmanager
def scratch_folder(parent: Path, purpose: Path) -> Iterator[Path]:
    """A hidden folder in which to prepare `purpose`, on the same disk."""
    scratch = parent / _hidden_name()
    try:
        with _blaming(purpose):
            scratch.mkdir(parents=True)
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def flush(path: Path) -> None:
    """Wait until a file's bytes, or the names in a folder, are on the disk."""
    if path.is_dir() and os.name != "posix":
        return
    handle = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def flush_all(folder: Path) -> None:
    for path in folder.rglob("*"):
        flush(path)


def _hidden_name() -> str:
    return f".{secrets.token_hex(8)}.partial"


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Errors name the path that the user gave, and not the hidden one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
