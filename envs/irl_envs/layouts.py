"""Grids of characters as people type and save them: puddle maps and car tracks."""

import re
import unicodedata
from pathlib import Path

from irl_envs.texts import open_text

_BYTES_PER_CHARACTER = 4  # at most


def read_text(path: Path, most: int) -> str:
    """At most one character more than `most`. A far larger file is refused unread."""
    if path.stat().st_size > _BYTES_PER_CHARACTER * most:
        raise ValueError(f"{path} is too large; the limit is {most:,} characters")
    with open_text(path) as file:
        return file.read(most + 1)


def grid_rows(text: str, name: str, cells: str, legend: str) -> dict[int, str]:
    """Rows of equal length by line number, in upper case, made only of `cells`."""
    rows: dict[int, str] = {}
    width = 0
    # NFKC undoes what editors do to typed text: "…" for three dots, and unbreakable spaces.
    for number, line in enumerate(unicodedata.normalize("NFKC", text).splitlines(), 1):
        words = line.split()
        row = "".join(words) if all(len(word) == 1 for word in words) else line.strip()
        if not row:
            continue
        if stray := re.search(f"[^{re.escape(cells + cells.lower())}]", row):
            raise ValueError(f"{name}, line {number}: {stray[0]!r} is not a cell; {legend}")
        width = width or len(row)
        if len(row) != width:
            raise ValueError(
                f"{name}, line {number}: this row has {len(row)} cells, but the first has {width}"
            )
        rows[number] = row.upper()
    return rows
