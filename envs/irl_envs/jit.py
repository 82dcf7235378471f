"""The one way in which kernels are compiled."""

import contextlib
import hashlib
import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile with numba on first use and cache on disk.

    A kernel may call kernels of other files, if it imports them by name (`from ... import step`):
    an edit to any of those files then compiles it again.
    """
    _file_digest(function.__code__.co_filename)  # as imported, not as edited before the first call
    compiled: Any = numba.njit(**_OPTIONS)(function)
    # numba caches beside the source, or else in the user's cache folder, and raises if it cannot.
    with contextlib.suppress(RuntimeError):
        compiled._cache = cast(Any, _Cache)(function)
    return cast(Function, compiled)


class _Files(IndexDataCacheFile):  # type: ignore[misc,unused-ignore]
    """A damaged file counts as absent, so its kernel is compiled and saved again."""

    _plain: Any = IndexDataCacheFile

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):  # unpickling damaged bytes can raise anything
            return self._plain._load_index(self)
        return {}

    def _load_data(self, name: str) -> Any:
        with contextlib.suppress(Exception):
            return pickle.loads(zlib.decompress(self._plain._load_data(self, name)))
        return None

    def _save_data(self, name: str, data: Any) -> None:
        # For zlib's checksum: damaged machine code would otherwise unpickle, and then be run.
        self._plain._save_data(self, name, zlib.compress(self._plain._dump(self, data), 0))


class _Cache(FunctionCache):  # type: ignore[misc,unused-ignore]
    """numba's own cache watches only the file in which a kernel is written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call,unused-ignore]
        self._cache_file.__class__ = _Files

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        key = super()._index_key(sig, codegen)  # type: ignore[no-untyped-call,unused-ignore]
        return *key, _sources_digest(self._py_func.__module__)


@cache
def _sources_digest(module: str) -> tuple[bytes, ...]:
    """Covers the files of all kernels that `module` imports, and of those that they import."""
    modules, digests = [module], set()
    for name in modules:
        for value in list(getattr(sys.modules.get(name), "__dict__", {}).values()):
            if is_jitted(value) and value.py_func.__module__ not in modules:
                modules.append(value.py_func.__module__)
                digests.add(_file_digest(value.py_func.__code__.co_filename))
    return tuple(sorted(digests))


@cache
def _file_digest(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest() if Path(file).is_file() else b""


class _Announcer(event.Listener):
    """Explains the pause of a first run, once."""

    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("irl").info("Compiling for this machine; later runs skip this.")

    def on_end(self, _: Any) -> None:
        """Required by numba."""


event.register("numba:compile", _Announcer())
