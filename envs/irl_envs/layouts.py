"""Grids of characters as people type and save them: puddle maps and car tracks."""

import re
import unicodedata
from pathlib import Path


def read_text(path: Path, most: int) -> str:
    """At most one character more than `most`, so that a huge file is refused quickly."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(most + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None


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
