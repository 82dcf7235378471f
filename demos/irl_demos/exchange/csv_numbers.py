"""Numbers in cells, written with a decimal point or a decimal comma."""

import re
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import numpy as np

from irl_demos.spreadsheets import from_text
from irl_envs import checks
from irl_envs.arrays import Floats

_MISSING = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-")
_LIKE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


class NumberReader:
    """1,234 is read as a fraction only if some other cell shows that the comma is decimal."""

    def __init__(self, delimiter: str) -> None:
        self._decimal = {"."} if delimiter == "," else set()
        self._delimiter = delimiter
        self._doubts: dict[str, str] = {}

    def read(
        self, cells: Sequence[str], rows: Sequence[int], column: str, words: Mapping[str, int]
    ) -> Floats:
        """NaN where a cell is blank. `words` may stand for numbers."""
        distinct = dict.fromkeys(cells)
        for mark in {".", ","} - self._decimal:
            for cell in (cell for cell in distinct if mark in cell):
                if not _LIKE_THOUSANDS.fullmatch(cell):
                    self._decimal.add(mark)
                    break
                if mark not in self._doubts:
                    self._doubts[mark] = f"row {rows[cells.index(cell)]}, column {column}: {cell}"
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            pass
        values = {}
        for cell in distinct:
            text = normalize("NFKC", from_text(cell.strip())).casefold()
            try:
                blank = text in _MISSING
                number = "nan" if blank else text.replace(",", ".").replace("−", "-")
                values[cell] = words[text] if text in words else float(number)
            except ValueError:
                names = f", or one of {checks.listing(filter(None, words))}" if words else ""
                raise ValueError(
                    f"row {rows[cells.index(cell)]}, column {column}: "
                    f"{cell[:40]!r} is not a number{names}"
                ) from None
        return np.array([values[cell] for cell in cells], np.float64)

    def check_doubts(self) -> None:
        if "," not in self._decimal and self._delimiter != ";":
            self._decimal.add(".")
        for mark in self._doubts.keys() - self._decimal:
            raise ValueError(
                f"{self._doubts[mark]} could be a fraction or a number of thousands; save the file "
                "without thousands separators, or with more or fewer than three decimals"
            )
