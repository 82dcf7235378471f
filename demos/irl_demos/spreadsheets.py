"""CSV files for spreadsheets, in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from irl_demos import files

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, unless an apostrophe leads."""
    risky = text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text


def from_text(cell: str) -> str:
    return cell.removeprefix("'")


def write_csv(
    path: files.PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]], force: bool
) -> None:
    """Cells of `rows` that are text must have passed through `as_text`."""
    with (
        files.writing(path, force=force) as file,
        io.TextIOWrapper(file, "utf-8", errors="replace", newline="") as text,
    ):
        writer = csv.writer(text)
        writer.writerow(map(as_text, header))
        writer.writerows(rows)
