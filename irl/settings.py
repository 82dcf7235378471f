"""Settings dataclasses of methods and agents, built from keyword arguments."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from irl_envs import checks
from irl_envs.paths import portable

Settings = TypeVar("Settings")
MAX_LAYER = 16_384


def settings_from(kind: type[Settings], options: Mapping[str, Any]) -> Settings:
    """A mistyped name gets a suggestion; the dataclass checks the values."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{checks.one_of("setting", name, names): value for name, value in options.items()})


def make_whole(settings: Any, *names: str, optional: Sequence[str] = ()) -> None:
    """Check that these fields of a frozen dataclass are counts, and turn 1e5 into 100000."""
    for name in (*names, *(name for name in optional if getattr(settings, name) is not None)):
        object.__setattr__(settings, name, checks.whole(name, getattr(settings, name)))


def layer_sizes(hidden: Any) -> tuple[int, ...]:
    sizes = hidden if isinstance(hidden, list | tuple) else [hidden]
    return tuple(checks.whole("hidden", size, 1, MAX_LAYER) for size in sizes)


def as_json(settings: Any) -> dict[str, Any]:
    """A value that JSON cannot hold, such as a policy, is kept as the name of its type."""
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    plain = json.dumps(
        values, default=lambda one: one.item() if hasattr(one, "item") else type(one).__name__
    )
    return dict(portable(json.loads(plain)))
