"""What a fit was asked to match, and what it reached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from irl.counting import Counting
from irl_demos import store
from irl_envs.arrays import Array, Floats


class Edited(NamedTuple):
    """One feature's edit, and what came of it."""

    feature: str
    low: float | None  # the bounds that were asked for
    high: float | None
    least: float  # the range that the solver's policies reach
    most: float
    met: bool


@dataclass(frozen=True, eq=False, repr=False)
class Expectations:
    """Feature expectations, each (K,) and in `counting.unit`."""

    names: tuple[str, ...]
    counting: Counting
    expert: Floats  # the demonstrator's, a blend of two, or a vector that was typed in
    error: Floats  # the standard error of `expert`
    reached: Floats | None = None  # by the fit's policy, where the method measured it
    alone: Floats | None = None  # by the one policy that was trained on the fit's reward
    edits: tuple[Edited, ...] = ()

    def __repr__(self) -> str:
        return f"Expectations(features={len(self.names)}, unit={self.counting.unit!r})"

    @property
    def target(self) -> Floats:
        """The expert's, with each edited feature moved to the nearest value that was asked for."""
        target = self.expert.copy()
        for edit in self.edits:
            index = self.names.index(edit.feature)
            target[index] = target[index].clip(edit.low, edit.high)
        return target

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = dict(vars(self.counting))
        info = {
            "discount": arrays.pop("discount"),
            "unit": self.counting.unit,
            "edits": [edit._asdict() for edit in self.edits],
        }
        vectors = {name: getattr(self, name) for name in ("expert", "error", "reached", "alone")}
        known = {name: vector for name, vector in vectors.items() if vector is not None}
        return info, store.prefixed("counting", arrays) | known

    @classmethod
    def from_saved(
        cls, names: Sequence[str], info: dict[str, Any], arrays: dict[str, Array]
    ) -> Self:
        return cls(
            tuple(names),
            Counting(info["discount"], **store.under("counting", arrays)),
            arrays["expert"],
            arrays["error"],
            arrays.get("reached"),
            arrays.get("alone"),
            tuple(Edited(**edit) for edit in info["edits"]),
        )
