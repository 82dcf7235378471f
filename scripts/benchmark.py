"""Time every feature at its usual size and at 10× that, with peak memory (docs/benchmarks.md).

    python scripts/benchmark.py [WORD ...]      # only the cases whose names have one of the words
    python scripts/benchmark.py --peers         # then also the longer races against other tools

Each figure comes from a process of its own. A command's time includes starting Python; a call's
leaves out imports and preparing its input. Cases whose extra is missing are skipped. POSIX only.
"""

import argparse
import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
SCALES = (1, 10)
REPEATS, REPEATED_SECONDS = 5, 2.5  # quick cases are run again, and the median counts
# The `benchmark` extra pins an old Stable-Baselines3, so no environment can hold all the peers.
WITH_IMITATION = importlib.util.find_spec("imitation") is not None
RACES = (
    [["benchmark_planning.py"], ["benchmark_maxent.py"]]
    if WITH_IMITATION
    else [["benchmark_car.py", "stepping", "dqn", "fit"], ["bomberman_benchmark.py"]]
)


def run(command):
    """Its seconds, peak megabytes and output; or None if it lacks an extra."""
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
            printed = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - began
        errors.seek(0)
        if child.returncode and "pip install" in (complaint := errors.read()):
            return None
        if child.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{complaint}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), printed


def measure(name, scale):
    def once():
        # A child inherits its parent's peak memory, so this process never imports the cases.
        found = run([sys.executable, __file__, "--case", name, str(scale)])
        if found and found[2].startswith("run\t"):
            found = run([sys.executable, *found[2].rstrip("\n").split("\t")[1:]])
            return found and found[:2]
        return found and (float(found[2].split()[-1]), found[1])

    known = set(Path().glob("input-*"))
    runs = [once()]
    if runs[0] is None:
        return None
    if set(Path().glob("input-*")) != known:  # its peak included making the input
        runs = [once()]
    while len(runs) < REPEATS and sum(seconds for seconds, _ in runs) < REPEATED_SECONDS / 2:
        runs.append(once())
    return median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def in_child(name, scale):
    from benchmark_cases import CASES, Seconds

    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory(dir=".", prefix="out-") as folder:
        case = CASES[name][0](int(scale), Path(folder, "out"))
        if isinstance(case, list):
            print("run", *case, sep="\t")
            return
        began = time.perf_counter()
        result = case()
        print(result if isinstance(result, Seconds) else time.perf_counter() - began)


def main(words):
    listing = (
        "from benchmark_cases import CASES\nfor n, c in CASES.items(): print(n, c[1], sep='|')"
    )
    names = subprocess.check_output([sys.executable, "-c", listing], cwd=HERE, text=True)
    print("| Case | Usual size | Seconds | MB | At 10× | MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, size in (line.split("|") for line in names.splitlines()):
            if words and not any(word in name for word in words):
                continue
            found = [measure(name, scale) for scale in (SCALES if size else SCALES[:1])]
            if found[0]:
                cells = [f"{seconds:.3g} | {peak:,.0f}" for seconds, peak in found]
                print(f"| {name} | {size} | {' | '.join([*cells, '|'][:2])} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.case:
        in_child(*arguments.case)
        sys.exit()
    main(arguments.words)
    for script, *parts in RACES * arguments.peers:
        subprocess.run([sys.executable, HERE / script, *parts], check=True)
