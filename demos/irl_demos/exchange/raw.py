"""Play as it was read, before it is checked; and the world that an exported folder carries."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from irl_demos import files, store
from irl_demos.folder import header_of
from irl_demos.recording import Recording
from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.spec import WorldSpec

DONE = "done"  # an ending, where the source does not tell the world's from the time limit's


class RawEpisode(NamedTuple):
    observations: Array  # (T + 1, ...), or (T, ...) if the final state is missing
    actions: Array  # (T,) any numbers; NaN where a cell is blank
    rewards: Floats | None = None  # (T,) all NaN if they are unknown
    ending: str | None = None
    seed: int | None = None
    player: str = "unknown"
    rows: Ints | None = None  # of each observation in a table, counted as a spreadsheet does
    columns: tuple[str, ...] = ()  # the table's names for the observation's numbers
    typed: bool = True  # False if the source cannot keep the observations' dtype
    flags: Bools | None = None  # the rows that the source marks as an ending
    final_row: bool = True  # False where the layout has no row for each final state
    options: dict[str, Any] | None = None  # that `reset` was given
    may_count_from_one: tuple[str, ...] = ()  # of "states" and "actions"

    def place(self, index: int, step: Any, column: str = "") -> str:
        """Where a step stands in the source, if this is its episode of that `index`."""
        if self.rows is None:
            return f"episode {index}, step {step}" + f", {column}" * bool(column)
        row = self.rows[np.clip(step, 0, len(self.rows) - 1)]
        return f"row {row}" + f", column {column}" * bool(column)

    def ended_within(self, max_steps: int) -> bool:
        """Whether the source says that the world, and not the time limit, ended it."""
        return self.ending in ("terminated", DONE) and len(self.actions) < max_steps


def no_action(actions: Array) -> Array:
    """What stands in the row of a final state, in an array that cannot hold NaN."""
    return np.array([-1]).astype(actions.dtype if actions.dtype.kind in "iu" else int)[0, ...]


def blank(actions: Array) -> Bools:
    return np.asarray(np.isnan(actions) | (actions == no_action(actions)))


def store_world(recording: Recording, folder: Path) -> None:
    store.write(folder / files.SIGNATURE, header_of(recording.world, recording.feature_names))


def stored_world(folder: Path) -> WorldSpec | None:
    file = folder / files.SIGNATURE
    return store.world_of(store.read(file)) if file.exists() else None
