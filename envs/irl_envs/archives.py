"""NumPy's files, read without pickle and within a limit."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from irl_envs.arrays import Array

MAX_BYTES = 4 << 30  # of a file that a user brings, once it is unpacked


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} holds {size:,} bytes, and the limit is {MAX_BYTES >> 30} GiB")


def read_npz(path: Path) -> dict[str, Array]:
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
    check_size(path, size)
    with _naming_damage(path), np.load(path, allow_pickle=False) as stored:
        return {name: np.asarray(stored[name]) for name in stored}


def read_npy(path: Path) -> Array:
    check_size(path, path.stat().st_size)
    with _naming_damage(path):
        # Mapping refuses a header that promises more than the file holds.
        return np.array(np.lib.format.open_memmap(path, "r"))  # type: ignore[no-untyped-call,unused-ignore]


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    from_zip = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
    from_header = ValueError, TypeError, SyntaxError, tokenize.TokenError, MemoryError
    try:
        yield
    except (*from_zip, *from_header, OSError) as error:
        if isinstance(error, OSError) and error.filename:  # it is missing, or may not be read
            raise
        raise ValueError(
            f"{path} is damaged, or holds more than plain arrays, such as a pickle ({error})"
        ) from None
