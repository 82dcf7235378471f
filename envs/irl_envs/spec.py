"""What a file keeps of a world, so that it can be rebuilt and recognised."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from irl_envs.arrays import Array
from irl_envs.paths import located, same_but_for_folders

TABULAR_ID = "TabularMDP"
# Options that change how play is valued or how long it lasts, but not what an action does.
VIEWPOINT_OPTIONS = frozenset(
    {"features", "feature_names", "feature_rows", "reward", "rewards", "weights", "discount"}
    | {"max_steps", "max_episode_steps", "shape", "start", "action_names", "resolution"}
)


@dataclass(frozen=True, eq=False)
class WorldSpec:
    id: str  # a versioned Gymnasium id, or TABULAR_ID
    options: dict[str, Any]  # JSON values
    arrays: dict[str, Array] = field(default_factory=dict, repr=False)
    # The options that name files, with absolute paths. They serve this process and are not stored.
    local: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        # Options look the same before and after saving: tuples and arrays become lists.
        plain = json.loads(json.dumps(self.options, default=_plain))
        object.__setattr__(self, "options", plain)

    @property
    def arguments(self) -> dict[str, Any]:
        """The options, with paths that lead to their files from the working folder."""
        return dict(located(self.options)) | self.local

    def difference(self, other: "WorldSpec", ignoring: Collection[str] = ()) -> str | None:
        """The first way in which `other` differs, in words."""
        if self.id != other.id:
            return f"the world was {self.id} and is now {other.id}"
        for name in sorted((self.options.keys() | other.options.keys()) - set(ignoring)):
            was, now = self.options.get(name), other.options.get(name)
            if not same_but_for_folders(was, now):
                brief = len(f"{was}{now}") < 60 and "\n" not in f"{was}{now}"
                return f"{name} was {was!r} and is now {now!r}" if brief else f"the {name} differs"
        for key in sorted(self.arrays.keys() | other.arrays.keys()):
            name = key.partition(".")[0]
            same = np.array_equal(self.arrays.get(key, ()), other.arrays.get(key, ()))
            if not same and name not in ignoring:
                return f"the {name} array differs"
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode()
    raise TypeError(f"{value!r} cannot be stored")
