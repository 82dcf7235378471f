"""Kill each command that writes, at random moments, and check what it leaves. POSIX only.

    python scripts/break_writers.py [COMMAND ...] [--kills 100] [--disk FOLDER]

Half of the kills fall anywhere in a run, and half just after it has begun to write a file. With
`--disk`, an empty folder on a disk of about 200 MB, each also runs out of room there.
"""

import argparse
import contextlib
import csv
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import irl

# A script presses the keys, and finished episodes are not held for review.
TEACH = """
import sys, pygame
from irl.cli import run
from irl_demos import person, window
person.REVIEW_SECONDS = 0
def press(*_):
    for kind in (pygame.KEYDOWN, pygame.KEYUP):
        pygame.event.post(pygame.event.Event(kind, key=pygame.K_RIGHT))
window.Window.wait = press
sys.exit(run(["teach", "puddle", "--set=map=S...G", "--episodes=30", "-o", sys.argv[-1]]))
"""
TRAIN = """
import sys
from irl.agents import checkpoints
from irl.cli import run
checkpoints.SECONDS_BETWEEN = 0.2
sys.exit(run(sys.argv[1:]))
"""
IRL = ["-m", "irl"]
WRITERS = {
    "record": [*IRL, "record", "car", "--by=careful", "--episodes=60"],
    "teach": ["-c", TEACH],
    "fit": [*IRL, "fit", "puddle-meadow"],
    "train dqn": ["-c", TRAIN, "train", "car", "--with=steps=100000"],
    "train ppo": ["-c", TRAIN, "train", "car", "--agent=ppo", "--with=steps=200000"],
    "sweep": [*IRL, "sweep", "grid.toml", "--workers=0"],
    "export csv": [*IRL, "export", "car-red", "--to=csv"],
    "export minari": [*IRL, "export", "car-red", "--to=minari"],
    "import": [*IRL, "import", "red.npz", "--world=car"],
}
ADDING = ("record", "teach", "sweep")  # these keep each finished part


def start(name, out, *more):
    out.parent.mkdir(exist_ok=True)
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    command = [sys.executable, *WRITERS[name], *more, "-o", str(out)]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def finish(name, out, *more):
    process = start(name, out, *more)
    return process.communicate()[1], process.returncode


def amount(name, out):
    """How much is at `out`, all of which must open: episodes, jobs, or 1 for a result."""
    if name == "sweep":
        jobs = [job for job in (out / "jobs").glob("[!.]*") if irl.load(out / "results" / job.name)]
        if (out / "results.csv").exists():
            with (out / "results.csv").open() as file:
                assert len(list(csv.DictReader(file))) == len(jobs)
        return len(jobs)
    if not out.exists() or (out.is_dir() and not any(out.glob("[!.]*"))):
        return 0
    if name.startswith("export"):
        return len(irl.import_recording(out, "car"))
    if name == "import" and not (out / "recording.safetensors").exists():
        return 0  # it does not open, and so cannot pass as whole
    found = irl.load(out)
    return len(found) if isinstance(found, irl.Recording) else 1


def check_and_go_on(name, out, whole, before=0):
    left = amount(name, out)
    assert left >= before, f"{name} lost finished work"
    assert name in ADDING or left in (0, whole), f"{name} left a part that passes as whole"
    checkpoint = Path(f"{out}.checkpoint").exists()
    if name in ADDING or not left:
        said, status = finish(name, out, *["--force"] * (name == "import"))
        assert status == 0, said
        assert amount(name, out) == whole + left * (name in ("record", "teach"))
        assert ("Resuming" in said) == checkpoint
    return (
        "resumed"
        if checkpoint
        else "nothing"
        if not left
        else "whole"
        if left == whole
        else "a part"
    )


def kill(name, out, seconds, rng, while_writing):
    process = start(name, out)
    time.sleep(rng.uniform(0, seconds) * (name in ADDING or "train" in name or not while_writing))
    while while_writing and process.poll() is None and not writing(out):
        pass
    seen = len([*out.glob("episode-*"), *out.glob("jobs/[!.]*")]) if name in ADDING else 0
    process.send_signal(signal.SIGKILL)
    process.communicate()
    return seen if process.returncode else None


def writing(out):
    with contextlib.suppress(OSError):
        return any(any(folder.glob(".*.partial")) for folder in (out.parent, out, out / "jobs"))


def fill(name, disk, whole, size):
    """Leave room for a half of what it writes; then for nothing, while it replaces a result."""
    out, ballast = disk / "run" / "out", disk / "ballast"
    for room, more in ((size // 2, []), (0, ["--force"] * (name not in ADDING))):
        before = amount(name, out)
        if name == "sweep" and before:
            (out / "results.csv").unlink()
        out.parent.mkdir(exist_ok=True)
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
        process = start(name, out, *more)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(8 if name == "teach" else None)
        process.terminate()  # the window holds an episode until there is room, or it is closed
        said = process.communicate()[1]
        ballast.unlink()
        assert process.returncode == 1, (process.returncode, said)
        assert "No space left" in said.splitlines()[-1], said
        assert "Traceback" not in said, said
        print(f"{name}, full disk: {check_and_go_on(name, out, whole, before)}", flush=True)
    shutil.rmtree(out.parent)


def main(kills, disk, names):
    rng = Random(0)
    Path("grid.toml").write_text('recording = "puddle-meadow"\nseeds = 30')
    irl.export(irl.load("car-red"), "red.npz", to="npz")
    for number, name in enumerate(WRITERS):
        if names and name.split()[0] not in names:
            continue
        finish(name, Path(f"warm{number}", "out"))  # compiles
        out, began = Path(f"whole{number}", "out"), time.perf_counter()
        assert finish(name, out)[1] == 0
        seconds, whole, outcomes = time.perf_counter() - began, amount(name, out), Counter()
        size = sum(file.stat().st_size for file in out.parent.rglob("*") if file.is_file())
        while outcomes.total() < len(range(number, kills, len(WRITERS))):
            shutil.rmtree(out.parent)
            seen = kill(name, out, seconds, rng, outcomes.total() % 2)
            if seen is not None:  # else it had finished
                outcomes[check_and_go_on(name, out, whole, seen)] += 1
        print(f"{name}, killed: {dict(outcomes)}", flush=True)
        if disk:
            fill(name, disk, whole, size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--disk", type=lambda text: Path(text).resolve())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(arguments.kills, arguments.disk, arguments.commands)
