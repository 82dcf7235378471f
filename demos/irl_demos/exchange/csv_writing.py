"""A recording as a CSV file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from irl_demos.exchange.csv_reading import CELLS_AT_ONCE, action_numbers
from irl_demos.exchange.table import ROLES, key_of, table_of
from irl_demos.recording import Recording
from irl_demos.spreadsheets import as_text, write_csv
from irl_envs.arrays import Array
from irl_envs.world import World


def write(recording: Recording, world: World | None, path: Path, force: bool) -> None:
    table = table_of(recording)
    size = table["state"][0].size
    names = list(world.observation_names) if world else []
    if len({key_of(name) for name in names} - ROLES.keys()) != size:
        names = [f"state{index}" for index in range(size)] if size > 1 else ["state"]
    actions: Sequence[Any] = range(max(episode.actions.max() for episode in recording) + 1)
    if world and len(action_numbers(world)) == world.n_actions:
        actions = [*map(as_text, world.action_names)]
    header = [name for role in table for name in (names if role == "state" else [role])]
    write_csv(path, header, _rows(table, actions, max(CELLS_AT_ONCE // size, 1)), force)


def _rows(table: Mapping[str, Array], actions: Sequence[Any], at_once: int) -> Iterator[Any]:
    for first in range(0, len(table["action"]), at_once):
        part = {role: column[first : first + at_once] for role, column in table.items()}
        final = part["ending"] != b""
        columns = []
        for role, values in part.items():
            if role == "action":
                steps = zip(values.tolist(), final.tolist(), strict=True)
                columns.append(["" if last else actions[action] for action, last in steps])
            elif values.dtype.kind == "S":
                columns.append([as_text(text.decode()) if text else "" for text in values.tolist()])
            else:
                columns += map(_cells, values.reshape(len(values), -1).T)
        yield from zip(*columns, strict=True)


def _cells(values: Array) -> Any:
    """The shortest texts that read back as the same numbers. Most columns repeat a few."""
    distinct, places = np.unique(values + 0, return_inverse=True)  # + 0 makes numbers of truths
    texts = np.where(np.isnan(distinct), "", distinct.astype(str)).astype(object)
    return texts[places].tolist()
