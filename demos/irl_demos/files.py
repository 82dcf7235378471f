"""The one way in which anything reaches the disk: whatever happens, it is whole or as it was.

One file is written under a hidden name and renamed. Several files need several renames, so these
are first listed in a journal, from which `recover` undoes them if they were not all made.
"""

import itertools
import json
import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from irl_demos import locks

PathLike: TypeAlias = str | os.PathLike[str]

JOURNAL = ".irlkit-replacing"  # a folder with the list of renames, the old files and the new
SIGNATURE = "irlkit.safetensors"  # shows that a folder in another program's format is our export
_RENAMES = "renames.json"


def refuse_to_overwrite(path: Path, force: bool) -> None:
    recover(path.parent)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the path of a file to write")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} is a device or a pipe; give the path of a file to write")
    if _exists(path) and not force:
        raise FileExistsError(f"{path} already exists; use --force (force=True) to replace it")


@contextmanager
def claiming(path: PathLike, force: bool) -> Iterator[None]:
    """Around the work that leads to a file: refuse before that work, and keep other writers out."""
    with locks.on_file(Path(path)):
        refuse_to_overwrite(Path(path), force)
        yield


@contextmanager
def claiming_folder(folder: Path, seed: int | None = None) -> Iterator[None]:
    """Keep other writers out of a folder, except recorders with another `seed`."""
    with locks.on_folder(folder, seed):
        recover(folder)
        yield


def write_bytes(path: PathLike, data: bytes, *, force: bool = False) -> None:
    with writing(path, force=force) as file:
        file.write(data)


@contextmanager
def writing(path: PathLike, *, force: bool = False) -> Iterator[BinaryIO]:
    path = Path(path)
    with claiming(path, force), _blaming(path):
        partial = _hidden(path.parent)
        try:
            with partial.open("xb") as file:
                yield file
            _flush(partial)
            partial.replace(path)
            _flush_folders([path.parent])
        finally:
            with suppress(OSError):
                partial.unlink()


@contextmanager
def writing_folder(path: Path, mark: str, *, force: bool = False) -> Iterator[Path]:
    """An export. `force` replaces a folder only if the file `mark` shows it to be of its kind."""
    with claiming_folder(path):
        if contents(path) and not (path / mark).exists():
            raise FileExistsError(f"{path} holds something else, which would be lost")
        if contents(path) and not force:
            raise FileExistsError(f"{path} already exists; use --force (force=True) to replace it")
        with replacing(path, lambda _: (path / SIGNATURE).exists(), mark=mark) as new:
            yield new


@contextmanager
def replacing(
    folder: Path, ours: Callable[[Path], bool], old: Iterable[Path] = (), *, mark: str = ""
) -> Iterator[Path]:
    """Yield an empty folder to fill. Its files then enter `folder`, all of them or none.

    Args:
        folder: which the caller has claimed. Files that are not in the way stay where they are.
        ours: whether irlkit wrote a file. Any other that has to leave is kept as NAME.bak.
        old: files that leave even if no new one has their name.
        mark: the file without which the folder does not open. It leaves first and enters last,
            so that a program which knows nothing of the journal never reads a mixture.
    """
    scratch = _hidden(folder.absolute())
    try:
        with _blaming(folder):
            (scratch / "new").mkdir(parents=True)
            (scratch / "old").mkdir()
            yield scratch / "new"
            names = [file.relative_to(scratch / "new") for file in _files_in(scratch / "new")]
            names.sort(key=lambda name: (name == Path(mark), name))
            leaving = {file.relative_to(folder) for file in old}
            leaving |= {name for name in names if _exists(folder / name)}
            renames, kept = [], []
            for number, name in enumerate(sorted(leaving, key=lambda name: name != Path(mark))):
                if (folder / name).is_file() and ours(folder / name):
                    renames.append((name, Path(JOURNAL, "old", str(number))))
                else:
                    kept.append((name, unused(folder / f"{name}.bak").relative_to(folder)))
                    renames.append(kept[-1])
            renames += [(Path(JOURNAL, "new", name), name) for name in names]
            _rename_all(folder, scratch, renames)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    for name, backup in kept:
        logging.getLogger("irl").warning(
            "%s is not as irlkit wrote it, so it is kept as %s.", folder / name, backup.name
        )


def recover(folder: Path) -> None:
    """Bring back the old files, if a command died while it replaced some in this folder."""
    journal = folder / JOURNAL
    if not journal.exists():
        return
    with locks.turn(folder):
        if not _exists(journal):  # that command was alive, and has finished
            return
        renames = _read_renames(folder)
        for source, target in reversed(renames):
            _refuse_to_leave(folder, source, target)  # the journal may come from anyone
            if _exists(target) and not _exists(source):
                target.replace(source)
        _flush_folders(source.parent for source, _ in renames)
        shutil.rmtree(journal.replace(_hidden(folder)), ignore_errors=True)


def contents(folder: Path) -> list[Path]:
    """What is in a folder, except for hidden files and empty folders."""
    visible = [one for one in folder.iterdir() if not one.name.startswith(".")]
    return [one for one in visible if not one.is_dir() or any(one.iterdir())]


def numbered(path: Path) -> Iterator[Path]:
    """`path`, path-2, path-3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def unused(path: Path) -> Path:
    """The first of `numbered(path)` that neither exists nor is being written."""
    return next(one for one in numbered(path) if not (_exists(one) or _exists(locks.lock_of(one))))


def _rename_all(folder: Path, scratch: Path, renames: list[tuple[Path, Path]]) -> None:
    """`scratch` is the journal for as long as it has that name."""
    _refuse_to_leave(folder, *(folder / target for _, target in renames))
    (scratch / _RENAMES).write_text(json.dumps(renames, default=Path.as_posix))
    written = _files_in(scratch)
    for file in written:
        _flush(file)
    _flush_folders(file.parent for file in written)
    targets = {folder / target.parent for _, target in renames}
    with locks.turn(folder):
        try:
            scratch.replace(folder / JOURNAL)
            _flush_folders([folder])
            for parent in targets:
                parent.mkdir(parents=True, exist_ok=True)
            for source, target in renames:
                (folder / source).replace(folder / target)
            _flush_folders(targets)
            (folder / JOURNAL).replace(scratch)
        except BaseException:
            with suppress(OSError):  # then the next command to open the folder does it
                recover(folder)
            raise
    _flush_folders([folder])


def _read_renames(folder: Path) -> list[tuple[Path, Path]]:
    file = folder / JOURNAL / _RENAMES
    with suppress(ValueError, TypeError, RecursionError):
        return [(folder / old, folder / new) for old, new in json.loads(file.read_bytes())]
    raise ValueError(f"{file} is damaged; the files that were being replaced are beside it")


def _refuse_to_leave(folder: Path, *paths: Path) -> None:
    for parent in {path if path.name == ".." else path.parent for path in paths}:
        if not parent.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{parent} leads out of {folder}, so its files are not moved")


def _files_in(folder: Path) -> list[Path]:
    """Unlike `rglob`, this does not pass over what it cannot list."""
    return [f for one in folder.iterdir() for f in (_files_in(one) if one.is_dir() else [one])]


def _exists(path: Path) -> bool:
    """Unlike `Path.exists`, this sees a broken link, and never takes an error for a no."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _flush(path: Path) -> None:
    """Wait until a file's bytes, or the names in a folder, are on the disk."""
    handle = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in locks.UNSUPPORTED:
            raise
    finally:
        os.close(handle)


def _flush_folders(folders: Iterable[Path]) -> None:
    """Only a power cut needs this, and Windows and many mounts refuse it, each in its own way."""
    for folder in set(folders):
        with suppress(OSError):
            _flush(folder)


def _hidden(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(8)}.partial"


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Errors name the path that the user gave, and not the hidden one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
