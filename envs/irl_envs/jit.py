"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba on first use and cache on disk.

    The cache misses edits to a callee in another file: keep kernels that call each other together.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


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
