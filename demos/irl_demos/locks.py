"""Locks that keep two commands from writing one output. They end with their process."""

import errno
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

UNSUPPORTED = (errno.EINVAL, errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
TURN_SECONDS = 60

_held: set[tuple[int, Path]] = set()  # by thread, so that a command can call what locks again


@contextmanager
def on_file(path: Path) -> Iterator[None]:
    """Be the only writer of a file, or raise BlockingIOError."""
    with _made(path.parent), _locked(lock_of(path), _busy(path)):
        yield


@contextmanager
def on_folder(folder: Path, seed: int | None = None) -> Iterator[None]:
    """Be the only writer of a folder, or raise BlockingIOError.

    Recorders give their `seed`. They can add to one folder together, unless they have the same
    seed, with which they would play the same episodes.
    """
    whole = folder / ".irlkit-writer-all.lock"
    with _made(folder), ExitStack() as stack:
        with turn(folder):
            if seed is None:
                stack.enter_context(_locked(whole, _busy(folder)))
            else:
                same = f"another command is recording into {folder}; give this one another --seed"
                stack.enter_context(_locked(folder / f".irlkit-writer-{seed}.lock", same))
            for rival in [*folder.glob(".irlkit-writer-*.lock" if seed is None else whole.name)]:
                with _locked(rival, _busy(folder)):
                    pass
        yield


@contextmanager
def turn(folder: Path) -> Iterator[None]:
    """Wait for, and then exclude, other commands' short changes to a folder."""
    with _made(folder), _locked(folder / ".irlkit-turn.lock", _busy(folder), TURN_SECONDS):
        yield


def lock_of(path: Path) -> Path:
    return path.parent / f".irlkit-{zlib.crc32(os.fsencode(path.name)):08x}.lock"


def _busy(path: Path) -> str:
    return f"another command is writing {path}; wait for it, or choose another path"


@contextmanager
def _locked(file: Path, refusal: str, seconds: float = 0) -> Iterator[None]:
    import filelock  # slow to import, and reading needs none

    file = file.parent.resolve() / file.name
    if (key := (threading.get_ident(), file)) in _held:
        yield
        return
    lock = filelock.FileLock(file)
    try:
        lock.acquire(timeout=seconds)
    except filelock.Timeout:
        raise BlockingIOError(refusal) from None
    except OSError as error:
        if error.errno not in UNSUPPORTED:  # a mount without locks can still be written
            raise OSError(error.errno, error.strerror, str(file.parent)) from None
    try:
        _held.add(key)
        yield
    finally:
        _held.discard(key)
        try:
            with suppress(OSError):  # before the release, or it might be another command's by then
                file.unlink()
        finally:
            with suppress(OSError):
                lock.release()


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Create a folder for a lock, and remove it again if nothing else was put there."""
    missing = [one for one in (folder, *folder.parents) if not one.exists()]
    try:
        if missing:
            folder.mkdir(parents=True, exist_ok=True)
        elif not folder.is_dir():
            raise FileExistsError(f"{folder} is a file, but a folder is needed there")
        yield
    finally:
        for one in missing:
            with suppress(OSError):
                one.rmdir()
