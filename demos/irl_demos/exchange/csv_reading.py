"""CSV files as people save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

import numpy as np

from irl_demos.exchange.csv_columns import places_of
from irl_demos.exchange.csv_numbers import NumberReader
from irl_demos.exchange.raw import RawEpisode
from irl_demos.exchange.table import FLAGS, ROLES, TEXTS, episodes_in, key_of
from irl_demos.spreadsheets import from_text
from irl_envs.arrays import Array, Ints
from irl_envs.texts import open_text
from irl_envs.world import World

CELLS_AT_ONCE = 200_000
DELIMITERS = ",;\t| "
HEADER_LINES, LONGEST_LINE = 100, 1 << 20
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0, "": 0}


def read(path: Path, world: World, columns: Sequence[str]) -> list[RawEpisode]:
    with open_text(path, newline="") as file:
        try:
            return _read(file, world, columns)
        except (csv.Error, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None


def action_numbers(world: World) -> dict[str, int]:
    """By each name that cannot be taken for a number."""
    names = (name.strip().casefold() for name in world.action_names)
    return {name: n for n, name in enumerate(names) if not re.fullmatch(r"[-+.,\d]*", name)}


def _read(file: TextIO, world: World, wanted: Sequence[str]) -> list[RawEpisode]:
    delimiter, header_row, header = _find_header(file)
    places = places_of(header, world, wanted)
    file.seek(0)
    numbers, names = NumberReader(delimiter), action_numbers(world)
    parts: dict[str, list[Array]] = {role: [] for role in places}
    numbered, by_name = [], False
    records = _records(_reader(_lines(file), delimiter), header_row, header)
    while chunk := list(islice(records, max(CELLS_AT_ONCE // len(header), 1))):
        rows, cells = zip(*chunk, strict=True)
        columns = list(zip(*cells, strict=True))
        numbered.append(np.array(rows))
        by_name |= any(cell.strip().casefold() in names for cell in {*columns[places["action"][0]]})
        for role, (first, *_) in places.items():
            if role in TEXTS:
                parts[role].append(np.array([from_text(c.strip()) for c in columns[first]], object))
                continue
            words = names if role == "action" else _TRUTHS if role in (*FLAGS, "start") else {}
            read = [numbers.read(columns[n], rows, header[n], words) for n in places[role]]
            parts[role].append(np.column_stack(read) if "state" in role else read[0])
    numbers.check_doubts()
    if not numbered:
        return []
    table = {role: np.concatenate(chunks) for role, chunks in parts.items()}
    all_rows = np.concatenate(numbered)
    if "episode" in table:
        table["episode"] = _episode_numbers(table["episode"], all_rows)
    named = tuple(header[place] for place in places["state"])
    numerals = ("states",) if by_name else ("states", "actions")
    return episodes_in(table, all_rows, columns=named, typed=False, may_count_from_one=numerals)


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise ValueError(f"a line is longer than {LONGEST_LINE:,} characters, the limit")
        yield line


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _find_header(file: TextIO) -> tuple[str, int, list[str]]:
    """The delimiter, number and cells of the first row that names the most known columns."""
    lines, found = list(islice(_lines(file), HEADER_LINES)), []
    for delimiter in DELIMITERS:
        for row, cells in enumerate(_reader(lines, delimiter), 1):
            roles = {ROLES.get(key_of(cell)) for cell in cells if "\0" not in cell} - {None}
            if "action" in roles and len(cells) > 1:
                found.append((len(roles) - (delimiter == " ") * 99, delimiter, row, cells))
    if not found:
        raise ValueError(
            "no row names the columns episode, state and action. Is there a header, and is the "
            "file saved as CSV?"
        )
    _, delimiter, row, cells = max(found, key=lambda one: one[0])
    return delimiter, row, [from_text(cell.strip()) for cell in cells]


def _records(
    reader: Iterator[list[str]], header_row: int, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    for row, cells in enumerate(islice(reader, header_row, None), header_row + 1):
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise ValueError(f"row {row} has {len(cells)} cells, but the header has {width}")
            cells = (cells + [""] * width)[:width]
        if "".join(cells).strip() and cells != header:
            yield row, cells


def _episode_numbers(labels: Array, rows: Ints) -> Array:
    """A blank cell continues the episode above it, as under merged cells; and 2.0 is 2."""
    keys = {
        label: re.sub(r"[.,]0{1,2}$", "", normalize("NFKC", label)).casefold()
        for label in dict.fromkeys(labels.tolist())
    }
    strays = [
        label for label, key in keys.items() if key and not re.fullmatch(r"[-+]?[.,\d]+", key)
    ]
    mixed = 0 < len(strays) < len(keys.keys() - {""})
    if mixed or (labels[0] == "" and len(keys) > 1):
        label = strays[0] if mixed else ""
        row = rows[labels.tolist().index(label)]
        raise ValueError(f"row {row}, column episode: {label[:40]!r} is not an episode's number")
    numbers = {key: number for number, key in enumerate(keys.values())}
    above = np.maximum.accumulate(np.where(labels != "", np.arange(len(labels)), 0))
    return np.array([numbers[keys[label]] for label in labels[above].tolist()])
