"""Libraries that are not installed with irlkit unless their extra is asked for."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ValueError(
            f"this needs {error.name}, which comes with an extra; "
            f'in irlkit\'s folder, run: pip install ".[{extra}]"'
        ) from None
