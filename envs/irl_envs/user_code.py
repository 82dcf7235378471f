"""Code that the user has named, as FILE.py or as MODULE."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

_FILE_MODULE = "irl_user_file"


def imported(place: str) -> ModuleType:
    """It sees its neighbours as a script would, but they never hide an installed package."""
    is_file = place.endswith(".py")
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    if not is_file:
        return importlib.import_module(place)
    spec: Any = importlib.util.spec_from_file_location(_FILE_MODULE, place)
    # Dataclasses look their module up while it runs. Afterwards it must be gone, so that its
    # functions are sent to a sweep's workers whole, and not by a name that those cannot import.
    module = sys.modules[_FILE_MODULE] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[_FILE_MODULE]
    return module
