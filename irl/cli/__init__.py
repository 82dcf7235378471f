"""The `irl` command. Commands parse, call the public API and print; each imports what it needs."""

import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import typer

from irl import terminal
from irl.cli import experiments, judging, learning, looking, quickstart, recording, teaching

app = typer.Typer(
    help="Record play, recover the reward behind it, see it, and train agents on it.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (quickstart, recording, teaching, learning, judging, experiments, looking):
    app.add_typer(module.commands)


class _Line(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return terminal.printable(record.getMessage().replace("\n", " "))


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. A user's mistake becomes one line."""
    logger, handler = logging.getLogger("irl"), logging.StreamHandler()
    handler.setFormatter(_Line())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with terminal.guarded(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # imported by pygame
            warnings.showwarning = lambda message, *_, **__: logger.warning("warning: %s", message)
            command = typer.main.get_command(app)
            return command.main(list(arguments) or ["--help"], "irl", standalone_mode=False) or 0
    except typer.TyperException as error:
        logger.error("error: %s See `irl --help`.", error.format_message())
        return 2
    except (ValueError, OSError, MemoryError, typer.Abort) as error:
        if os.environ.get("IRL_TRACEBACK"):
            raise
        text = " ".join(str(error).split()) or "out of memory"
        if isinstance(error, typer.Abort):  # Typer takes any EOFError for the end of a prompt
            text = f"a file or stream ended early: {error.__cause__!r}; IRL_TRACEBACK=1 shows where"
        logger.error("error: %s", text)
        return 1
    finally:
        logger.removeHandler(handler)


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # names need not fit a pipe's encoding
    terminal.guard()  # also for a traceback
    # Imports make many objects that live to the end, and searching them for cycles is slow.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()  # likewise at exit
    sys.exit(status)
