"""Runs the Heidelberg course's engine from a checkout of yours, for comparisons with ours."""

import contextlib
import importlib
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path


@contextlib.contextmanager
def working_copy(checkout: Path):
    """The engine writes logs among its sources, and agents must lie there too; so use a copy."""
    if not (checkout / "environment.py").is_file():
        sys.exit(f"{checkout} is not a checkout of bomberman_rl")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shutil.copytree(checkout, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        sys.path.insert(0, folder)
        logging.disable()  # its logging would otherwise take most of its time
        with contextlib.chdir(folder):
            yield Path(folder)


def course_world(agents: list[str], seed: int, scenario: str = "classic"):
    environment = importlib.import_module("environment")
    options = dict.fromkeys(environment.WorldArgs._fields, False) | {
        "no_gui": True,
        "continue_without_training": True,
        "log_dir": "logs",
        "match_name": None,
        "seed": seed,
        "scenario": scenario,
    }
    return environment.BombeRLeWorld(
        environment.WorldArgs(**options), [(name, False) for name in agents]
    )


def play_round(world) -> int:
    """Returns the number of steps."""
    world.new_round()
    while world.running:
        world.do_step()
    return world.step
