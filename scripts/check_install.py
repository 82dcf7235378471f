"""Install the built wheel outside the checkout, and run it beside a user's own envs/ and demos/.

    python scripts/check_install.py [--git]

`--git` installs the last commit from a git URL instead. Dependencies come from this Python.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ["irl", "irl_demos", "irl_envs", "irl_recordings"]
WHERE = f"""
import envs, demos, {", ".join(PACKAGES)}
assert envs.mine and demos.mine
print({", ".join(f"{name}.__file__" for name in PACKAGES)}, sep="\\n")
"""


def install(folder: Path, from_git: bool) -> Path:
    pip, source = [sys.executable, "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if not from_git:
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, ROOT], check=True)
        [source] = map(str, folder.glob("irlkit-*.whl"))
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", source], check=True)
    return folder / "site"


def check(site: Path, work: Path) -> None:
    assert sorted(path.name for path in site.glob("*") if "-" not in path.name) == [
        "bin",
        *PACKAGES,
    ]
    for name in ("envs", "demos"):
        (work / name).mkdir(parents=True)
        (work / name / "__init__.py").write_text("mine = True\n")

    def run(*command: object) -> str:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (work, site)))}
        return subprocess.check_output([*map(str, command)], cwd=work, env=environment, text=True)

    def irl(*arguments: object) -> dict:
        return json.loads(run(*site.glob("bin/irl*"), *arguments, "--json"))

    files = run(sys.executable, "-c", WHERE).splitlines()
    assert all(Path(file).is_relative_to(site) for file in files), files
    quickstart = irl("quickstart")
    assert quickstart["return"] >= quickstart["demonstrated_return"] - 1e-6, quickstart
    assert irl("fit", "car-careful", "--with", "rounds=4", "-o", "fit")["weights"]["crash"] < 0
    assert irl("eval", "bomberman-champion", "--episodes", 30)["score"] > 6
    irl("plot", quickstart["fit"], "-o", "report.html")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        check(install(folder, "--git" in sys.argv), folder / "work")
    print("The installed irlkit works.")
