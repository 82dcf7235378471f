"""Break each command that writes, and check what it leaves. POSIX only.

    python scripts/break_writers.py [COMMAND ...] [--faults FAULT ...] [--signals 4] [--disk FOLDER]

Each command writes a new output, and then replaces an older one that lies among a stranger's files.

- At each file-system call in turn, the call fails; it and all later ones fail; Ctrl-C comes; or
  the files are copied as kill -9 would leave them. These are Python's calls, and not those within
  HDF5, Arrow and safetensors.
- `--signals` real Ctrl-Cs and kills fall at random moments of longer runs.
- With `--disk`, an empty folder on a disk of about 200 MB, each also runs out of room there.

Afterwards the output must be all old or all new, or for a command that adds, in between. It must be
new if the status was 0, and repeating the command must complete it.
"""

import argparse
import builtins
import contextlib
import errno
import fcntl
import functools
import importlib.util
import io
import itertools
import os
import pkgutil
import re
import shutil
import signal
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock

import irl
from irl.agents import checkpoints
from irl.cli import run
from irl.loading import locate
from irl_demos import files, store
from irl_demos.folder import DRAFT


class Writer(NamedTuple):
    command: str
    old: str  # further arguments that give another result
    out: str = "out"
    longer: str = ""  # further arguments for a run that takes real signals
    adds: bool = False  # it keeps each finished part
    needs: str = "irl"


WRITERS = {
    "record": Writer(
        "record puddle --by=random --episodes=2",
        "--seed=1",
        longer="--episodes=300",
        adds=True,
    ),
    "teach": Writer("teach puddle --set=map=S..G --no-suggest --episodes=2", "--seed=1", adds=True),
    "import": Writer("import {}.npz --world=puddle", ""),
    "fit": Writer("fit {}", ""),
    "edit": Writer("edit fit puddle<=0.5", "--seed=1"),
    "train": Writer("train puddle --with=steps=1000", "--seed=1"),
    "cluster": Writer("cluster {} --intentions=2", "--intentions=3"),
    "quickstart": Writer("quickstart", ""),
    "compare": Writer("compare {} --methods=mlirl --seeds=1", "", "out.html"),
    "sweep": Writer("sweep {}.toml --workers=0", "", adds=True),
    "plot": Writer("plot {}", "", "out.png"),
    "watch": Writer("watch {} --episodes=1", "", "out.gif"),
    "export-csv": Writer("export {} --to=csv", ""),
    "export-npz": Writer("export {} --to=npz", ""),
    "export-npy": Writer("export {} --to=npy", ""),
    "export-minari": Writer("export {} --to=minari", "", needs="minari"),
    "export-imitation": Writer("export {} --to=imitation", "", needs="imitation"),
    "export-course": Writer("export {}-agent --to=course", ""),
    "train-dqn": Writer("train car --with=steps=2000", "--seed=1", longer="--with=steps=30000"),
    "train-ppo": Writer(
        "train car --agent=ppo --with=steps=3000", "--seed=1", longer="--with=steps=60000"
    ),
}
# These write nothing and are slow, so while calls are broken each returns its first answer.
REMEMBERED = (
    "typer.main.get_command",
    "irl.fit",
    "irl.edit",
    "irl.cluster",
    "irl.compare",
    "irl.evaluate",
    "irl.methods.fit",
    "irl.plots.figure_of",
    "irl.plots.picture",
    "irl.plots.report.section",
    "irl.teaching._Learner._learn",
    "irl.teaching._invitation",
)
CHANGING = {"open", "mkdir", "rename", "replace", "unlink", "rmdir", "fsync", "flock"}
LOOKING = {"stat", "lstat", "listdir", "scandir"}
FAULTS = ("fails", "fails from then on", "Ctrl-C", "kill -9")
ARENA = "arena"


def make_inputs():
    for name, seed, episodes in (("old", 1, 3), ("new", 2, 2)):
        recording = irl.record("puddle", "boltzmann", episodes=episodes, seed=seed, path=name)
        irl.export(recording, f"{name}.npz", to="npz")
        Path(f"{name}.toml").write_text(f'recording = "{name}"\nmethod = "mlirl"\nseeds = 2')
    irl.fit(recording).save("fit")
    shutil.copy(locate("bomberman-apprentice"), "old-agent")
    shutil.copy(locate("bomberman-champion"), "new-agent")


def scripted_keys():
    """A script presses the keys, and finished episodes are not held for review."""
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    import pygame

    from irl_demos import person, window

    def press(*_):
        for kind in (pygame.KEYDOWN, pygame.KEYUP):
            event = pygame.event.Event(kind, key=pygame.K_RIGHT, scancode=pygame.KSCAN_RIGHT)
            pygame.event.post(event)

    person.REVIEW_SECONDS, window.Window.wait = 0, press
    person.Person.retry = lambda *_: False


@contextlib.contextmanager
def remembering():
    def remember(function, answers):
        def remembered(*arguments, **options):
            if not any(answer is not None for answer in answers):
                answers[:] = [function(*arguments, **options)]
            return answers[0]

        return remembered

    with contextlib.ExitStack() as stack:
        for name in REMEMBERED:
            function = pkgutil.resolve_name(name)
            stack.enter_context(mock.patch(name, remember(function, [])))
        yield


@contextlib.contextmanager
def intercepting(names, around):
    """Make the calls of these names that concern the arena through `around`."""

    def wrap(function):
        def wrapper(first=".", *arguments, **options):
            call = functools.partial(function, first, *arguments, **options)
            relative = options.get("dir_fd") is not None or isinstance(first, int)
            # If unlocking failed, a real command's end would do it, but this process goes on.
            unlocking = function.__name__ == "flock" and arguments == (fcntl.LOCK_UN,)
            if inside or unlocking or not (relative or ARENA in str(first)):
                return call()
            inside.append(True)
            try:
                return around(call)
            finally:
                inside.clear()

        return wrapper

    inside = []
    with contextlib.ExitStack() as stack:
        for module in (os, io, builtins, fcntl):
            for name in vars(module).keys() & names:
                stack.enter_context(mock.patch.object(module, name, wrap(getattr(module, name))))
        yield


def command(arguments):
    """Returns the exit status, and what it said."""
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        return run(arguments), said.getvalue()


def broken(arguments, fault, number):
    """The command with the call of that number broken; None if it does not make so many."""
    calls = itertools.count()

    def around(call):
        current = next(calls)
        if current < number or (current > number and fault != "fails from then on"):
            return call()
        if fault == "Ctrl-C":
            with contextlib.suppress(OSError):
                call()
            raise KeyboardInterrupt
        code = errno.EIO if fault == "fails" else errno.EACCES
        raise OSError(code, os.strerror(code))

    with intercepting(CHANGING if fault == "Ctrl-C" else CHANGING | LOOKING, around):
        status, said = command(arguments)
    return (status, f"{fault} at call {number}\n{said}") if next(calls) > number else None


def forked(arguments, meanwhile=lambda _: None):
    """The command in a copy of this process."""
    with tempfile.TemporaryFile("w+") as said:
        if not (child := os.fork()):
            status = 130
            try:
                os.dup2(said.fileno(), 1), os.dup2(said.fileno(), 2)
                status = run(arguments)
            except Exception:
                status = 1
                traceback.print_exc()
            finally:
                os._exit(status)
        meanwhile(child)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said.seek(0)
        return status, said.read()


def state(out):
    """What a user finds at and beside `out` on opening it, with a checksum of each file."""
    with contextlib.suppress(FileNotFoundError):
        locate(out)
    found = set()
    for file in out.parent.rglob("*"):
        name = file.relative_to(out.parent)
        spare = file.suffix in (".checkpoint", ".interrupted") or DRAFT in str(name)
        if file.is_dir() or spare or any(part.startswith(".") for part in name.parts):
            continue
        if (kind := store.kind_of(file)) not in (None, "job"):
            stored = store.read(file)
            content = stored.info.get("seed"), store.checksum(stored.arrays)
        elif file.name == "results.csv":  # times never repeat: here, in a job, or in a report
            content = tuple(re.findall(r"results/[\w-]+", file.read_text()))
        elif file.suffix == ".html":
            content = hash(re.sub("<td>.*?</td>", "", file.read_text()))
        else:
            content = kind or hash(file.read_bytes())
        found.add((re.sub(r"-\w{8}\.safetensors", "", str(name)), content))
    return found


class Trial:
    """One command, which writes a new output or replaces an old one."""

    def __init__(self, name, replace, arena, longer=False):
        self.name, self.writer, self.replace = name, WRITERS[name], replace
        self.out, self.saved = arena / self.writer.out, Path("saved")
        self.arguments = self._arguments("new", self.writer.longer * longer)
        for folder in (arena, self.saved):
            shutil.rmtree(folder, ignore_errors=True)
        arena.mkdir()
        (arena / "notes.txt").write_text("a stranger's")
        if replace:
            # Quickstart has no options, so it needs another recording to give another result.
            with mock.patch("irl.cli.quickstart.RECORDING", "old"):
                self._run_here(self._arguments("old", self.writer.old))
            for folder in (self.out, self.out / "data"):
                if folder.is_dir():
                    (folder / "notes.txt").write_text("a stranger's")
        shutil.copytree(arena, self.saved)
        self.old, self._repeated = state(self.out), set()

    def _arguments(self, source, more):
        words = f"{self.writer.command.format(source)} {more}".split()
        return [*words, "-o", str(self.out), *["--force"] * self.replace]

    def _run_here(self, arguments):
        status, said = command(arguments)
        assert status == 0, said

    def rehearse(self):
        """Learn what the new output is, and load all that the copies of this process will need."""
        self._run_here(self.arguments)
        self.new = state(self.out)
        assert self.new != self.old
        assert {one for one in self.old if "notes" in one[0]} < self.new
        self.reset()

    def reset(self, source=None):
        shutil.rmtree(self.out.parent)
        shutil.copytree(source or self.saved, self.out.parent)

    def check(self, status, said):
        """Returns a word for what was left."""
        if f"weights so far are in {self.out}.\n" in said and not self.replace:
            assert not irl.load(self.out).converged
            self.out.unlink()
        names = (re.sub("[0-9a-f]{8,}", "", str(file)) for file in self.out.parent.rglob("*"))
        litter = tuple(sorted(names))
        undone = (self.out / files.JOURNAL).exists()
        left = state(self.out)
        outcome = "new" if left == self.new else "old" if left == self.old else "a part"
        story = f"{self.name}: status {status}, {outcome}: {left ^ self.old}\n{said}"
        # A Ctrl-C that falls within a finaliser, or a callback from C, is printed and not raised.
        assert "Traceback" not in said or "\nKeyboardInterrupt" in said, story
        # Ctrl-C is an ordinary way to end teaching, and its fit is saved after its recording.
        taught = self.name == "teach" and (
            not status or all("fit" in name for name, _ in left ^ self.new)
        )
        assert status or outcome == "new" or taught, story
        if outcome == "a part" and not taught:
            assert self.writer.adds, story
            assert self.old <= left <= self.old | self.new, story
        if outcome != "new" and litter not in self._repeated:
            self._repeated.add(litter)
            checkpoint = Path(f"{self.out}.checkpoint").exists()
            status, said = command(self.arguments)
            assert status == 0, f"{story}\nand then: {said}"
            assert ("Resuming" in said) == checkpoint, said
            if checkpoint:  # a resumed training takes another course
                assert irl.load(self.out).seed == 0, story
            elif outcome == "a part" and self.name != "sweep":  # more episodes were added
                assert irl.load(self.out).episodes, story
            else:
                assert state(self.out) == self.new, story
        self.reset()
        return "undone" if undone else outcome


def injected(trial, fault):
    yield from itertools.takewhile(
        bool, (broken(trial.arguments, fault, number) for number in itertools.count())
    )
    trial.reset()


def killed(trial):
    copies = []

    def around(call):
        result = call()
        copies.append(shutil.copytree(trial.out.parent, Path("copies", str(len(copies)))))
        return result

    with intercepting(CHANGING, around):
        command(trial.arguments)
    for copy in copies:
        trial.reset(copy)
        yield -signal.SIGKILL, f"kill -9 after call {copy.name}"
    shutil.rmtree("copies")


def break_calls(name, replace, faults=FAULTS):
    trial, outcomes = Trial(name, replace, Path(ARENA)), Counter()
    with remembering():
        trial.rehearse()
        for fault in faults:
            for result in killed(trial) if fault == "kill -9" else injected(trial, fault):
                outcomes[fault, trial.check(*result)] += 1
    return outcomes


def send_signals(name, replace, count, rng):
    trial, outcomes = Trial(name, replace, Path(ARENA), longer=True), Counter()
    trial.rehearse()
    began = time.perf_counter()
    trial.check(*forked(trial.arguments))
    seconds = time.perf_counter() - began
    for number in range(count):
        sent = (signal.SIGINT, signal.SIGKILL)[number % 2]

        def send(child, sent=sent):
            time.sleep(rng.uniform(0.1, 1) * seconds)
            os.kill(child, sent)

        outcomes[sent.name, trial.check(*forked(trial.arguments, send))] += 1
    return outcomes


def fill_disk(name, replace, disk):
    """Leave room for nothing, and then for a half of what it writes."""
    trial, outcomes, ballast = Trial(name, replace, disk / ARENA), Counter(), disk / "ballast"
    trial.rehearse()
    command(trial.arguments)
    size = sum(file.stat().st_size for file in trial.out.parent.rglob("*") if file.is_file())
    trial.reset()
    for room in (0, size // 2):
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
        status, said = command(trial.arguments)
        ballast.unlink()
        assert (room and not status) or "No space left" in said, said
        outcomes["full disk", trial.check(status, said)] += 1
    shutil.rmtree(trial.out.parent)
    return outcomes


def main(names, faults, signals, disk):
    os.environ["OMP_NUM_THREADS"] = "1"  # the threads of torch do not survive a fork
    checkpoints.SECONDS_BETWEEN, rng, total = 0.2, Random(0), Counter()
    make_inputs()
    scripted_keys()
    for name in names or WRITERS:
        if not importlib.util.find_spec(WRITERS[name].needs):
            print(f"{name}: left out, since {WRITERS[name].needs} is not installed")
            continue
        for replace in (False, True):
            outcomes = break_calls(name, replace, faults) if faults else Counter()
            if signals:
                outcomes += send_signals(name, replace, signals, rng)
            if disk:
                outcomes += fill_disk(name, replace, disk)
            print(f"{name}, {'replacing' if replace else 'new'}: {summary(outcomes)}", flush=True)
            total += outcomes
    print(f"Nothing lost in {total.total():,} trials: {summary(total)}")


def summary(outcomes):
    def tally(part):
        counts = Counter()
        for key, count in outcomes.items():
            counts[key[part]] += count
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())

    return f"{tally(0)}; left: {tally(1)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("commands", nargs="*", help=", ".join(WRITERS))
    parser.add_argument("--faults", nargs="*", choices=FAULTS, default=FAULTS)
    parser.add_argument("--signals", type=int, default=4, help="for each command and output")
    parser.add_argument("--disk", type=lambda text: Path(text).resolve())
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(given.commands, given.faults, given.signals, given.disk)
