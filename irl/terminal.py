"""Names come from files and arguments, and must not be able to steer the terminal."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # Gymnasium's warnings have these


def printable(line: str) -> str:
    """One line of plain text, with "?" for each control character."""
    line = _COLOUR.sub("", line).replace("\t", " ")
    return "".join(char if char.isprintable() else "?" for char in line)


@contextmanager
def guarded() -> Iterator[None]:
    """Let only printable lines through standard output and standard error, whoever writes."""
    out: Any = sys.stdout and _Printable(sys.stdout)
    err: Any = sys.stderr and _Printable(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield


def guard() -> None:
    """The same, for the rest of this process."""
    sys.stdout, sys.stderr = (one and _Printable(one) for one in (sys.stdout, sys.stderr))


class _Printable:
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write("\n".join(map(printable, text.split("\n"))))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
