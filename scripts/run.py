"""Run a command in the project's own environment, which is created or updated when needed.

    python scripts/run.py irl quickstart
    python scripts/run.py pytest

Needs nothing but Python 3.11 or later.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def install() -> None:
    """Bring .venv in line with the project's files, unless it already is."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(recipe + bytes(ROOT)).hexdigest()
    stamp = VENV / "installed.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing irlkit into {VENV} ...", file=sys.stderr)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet"]
    if subprocess.call(
        [*pip, "-c", "constraints.txt", "-e", ".[dev]"], cwd=ROOT, stdout=sys.stderr
    ):
        sys.exit("The installation failed; pip's messages are above.")
    stamp.write_text(wanted)


def main(command: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before pip can check
        sys.exit(f"irlkit needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if not command:
        sys.exit(__doc__)
    install()
    program = shutil.which(command[0], path=PROGRAMS)
    if program is None:
        sys.exit(f"There is no command {command[0]!r} in {PROGRAMS}.")
    with subprocess.Popen([program, *command[1:]]) as child:
        while child.returncode is None:
            try:
                child.wait()
            except KeyboardInterrupt:
                continue  # the child got it too, and may have an episode to save
    sys.exit(child.returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
