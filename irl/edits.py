"""Edits as users type them: "crash=0", "yellow>=0.5", "crash*0.5", several with commas between."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from irl_envs import checks
from irl_envs.arrays import Floats

Edits: TypeAlias = str | Mapping[str, float] | Iterable[str]
Bounds: TypeAlias = dict[str, tuple[float | None, float | None]]

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_EDIT = re.compile(rf"([^<>=*]+)(==?|<=?|>=?|\*=?)\s*({_NUMBER})\s*(?:[,;]|$)\s*")
_TYPOGRAPHY = str.maketrans({"≤": "<=", "≥": ">=", "×": "*", "−": "-"})


def read_edits(edits: Iterable[Edits], names: tuple[str, ...], values: Floats) -> Bounds:
    """The lowest and highest value allowed for each edited feature. Scaling is of `values`."""
    bounds: Bounds = {}
    for name, sign, number in (one for edit in edits for one in _parts(edit)):
        checks.one_of("feature", name, names)
        number = checks.number(f"the value for {name}", number)
        if sign == "*":
            number *= float(values[names.index(name)])
        low, high = bounds.get(name, (None, None))
        if sign != "<":
            low = max(number, -math.inf if low is None else low)
        if sign != ">":
            high = min(number, math.inf if high is None else high)
        if low is not None and high is not None and low > high:
            raise ValueError(f"{name} cannot be both at least {low:g} and at most {high:g}")
        bounds[name] = low, high
    return bounds


def _parts(edit: Edits) -> list[tuple[str, str, float]]:
    if isinstance(edit, Mapping):
        return [(name, "=", value) for name, value in edit.items()]
    if not isinstance(edit, Iterable):
        raise ValueError(f"an edit is text, such as 'crash=0', not {edit!r}")
    if not isinstance(edit, str):
        return [part for one in edit for part in _parts(one)]
    text = edit.translate(_TYPOGRAPHY)
    parts: list[tuple[str, str, float]] = []
    while text or not parts:
        if not (found := _EDIT.match(text)):
            raise ValueError(
                f"{edit!r} is not an edit; write NAME=0, NAME>=0.5, NAME<=0.5 or NAME*2, with a "
                "decimal point, and in quotes on the command line"
            )
        parts.append((found[1].strip(), found[2][0], float(found[3])))
        text = text[found.end() :]
    return parts
