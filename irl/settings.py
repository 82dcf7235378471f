"""Settings dataclasses of methods and agents, built from keyword arguments."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from irl_envs import checks

Settings = TypeVar("Settings")


def settings_from(kind: type[Settings], options: Mapping[str, Any]) -> Settings:
    """A mistyped name gets a suggestion; the dataclass checks the values."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{checks.one_of("setting", name, names): value for name, value in options.items()})


def as_json(settings: Any) -> dict[str, Any]:
    values = dataclasses.asdict(settings)
    return {
        name: value.item() if hasattr(value, "item") else value for name, value in values.items()
    }
