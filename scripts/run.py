"""Run a command in the project's own environment, which is created or updated when needed.

    python scripts/run.py irl quickstart
    python scripts/run.py pytest
    python scripts/run.py --imitation irl fit car-yellow --method gail -o runs/gail

`--imitation` uses a second environment, with the imitation library and the Gymnasium that it pins.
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
# The folder, the versions and the extras of each environment.
USUAL = ".venv", "constraints.txt", "dev"
IMITATION = ".venv-imitation", "constraints-imitation.txt", "imitation,test"


def install(folder: str, constraints: str, extras: str) -> Path:
    """Bring an environment in line with the project's files; return the folder of its programs."""
    home = ROOT / folder
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", constraints))
    wanted = hashlib.sha256(recipe + bytes(ROOT)).hexdigest()
    stamp = home / "installed.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return programs
    print(f"Installing irlkit into {home} ...", file=sys.stderr)
    if not shutil.which("pip", path=programs):
        venv.create(home, with_pip=True, symlinks=os.name != "nt")
    pip = [str(programs / "python"), "-m", "pip", "install", "--quiet", "-c", constraints]
    if subprocess.call([*pip, "-e", f".[{extras}]"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's messages are above.")
    stamp.write_text(wanted)
    return programs


def main(command: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before pip can check
        sys.exit(f"irlkit needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    environment = USUAL
    if command[:1] == ["--imitation"]:
        environment, command = IMITATION, command[1:]
    if not command:
        sys.exit(__doc__)
    programs = install(*environment)
    program = shutil.which(command[0], path=programs)
    if program is None:
        sys.exit(f"There is no command {command[0]!r} in {programs}.")
    with subprocess.Popen([program, *command[1:]]) as child:
        while child.returncode is None:
            try:
                child.wait()
            except KeyboardInterrupt:
                continue  # the child got it too, and may have an episode to save
    sys.exit(child.returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
