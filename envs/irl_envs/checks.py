"""Checks for values that users supply. Each error says what came and what was needed."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from irl_envs.arrays import Floats

# What Python raises when data are not of the form that the code expects.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def listing(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f", ... ({len(names)} in all)" if len(names) > most else "")


def one_of(what: str, name: object, known: Iterable[str]) -> str:
    """Return `name` if it is known; otherwise raise, suggesting the nearest name."""
    known = list(known)
    if isinstance(name, str) and name in known:
        return name
    nearest = difflib.get_close_matches(str(name), known[:10_000], n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ValueError(f"unknown {what} {name!r}.{guess} Choose from: {listing(known, 12)}")


def number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{what} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        bounds = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise ValueError(f"{what} must be {bounds}, not {value}")
    return float(value)


def positive(what: str, value: Any) -> float:
    if number(what, value) <= 0:
        raise ValueError(f"{what} must be above 0, not {value}")
    return float(value)


def whole(what: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    if not isinstance(value, Integral) and not number(what, value).is_integer():
        raise ValueError(f"{what} must be a whole number, not {value!r}")
    number(what, value, low, high)
    return int(value)


def finite(what: str, values: Any, shape: tuple[int, ...] | None = None) -> Floats:
    """A float64 copy of `values`, which must be finite and, if given, of this shape."""
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be an array of numbers ({error})") from None
    if shape is not None and array.shape != shape:
        raise ValueError(f"{what} has shape {array.shape}, but shape {shape} is needed")
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{what}{where} is {array[tuple(where)]}; all values must be finite")
    return array


def distinct_names(what: str, names: Iterable[str], count: int) -> tuple[str, ...]:
    names = tuple(map(str, names))
    if len(names) != count or len(set(names)) != count:
        raise ValueError(f"{what} must be {count} different names, but got: {listing(names)}")
    return names
