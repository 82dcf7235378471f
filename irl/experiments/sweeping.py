"""A grid of jobs, of which each one that finishes is kept in a folder."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from irl.experiments.grids import points_of, read_grid
from irl.experiments.jobs import MEASURES, Job, Outcome
from irl.experiments.running import outcomes
from irl.loading import load
from irl.methods import world_to_fit
from irl_demos import files, store
from irl_demos.files import PathLike
from irl_demos.recording import Recording
from irl_demos.spreadsheets import as_text, write_csv
from irl_envs.features import OwnFunction
from irl_envs.making import in_place_of, make_world
from irl_envs.world import World

TABLE, JOBS, RESULTS = "results.csv", "jobs", "results"
OWNER = ".irlkit-grid"  # the path of the grid's file, from the folder
_COLUMNS = (*MEASURES, "converged", "result", "error")  # after the axes


def sweep(
    grid: PathLike | Mapping[str, Any],
    folder: PathLike,
    *,
    workers: int | None = None,
    address: str | None = None,
    force: bool = False,
    on_job: Callable[[str], None] = lambda _: None,
) -> list[dict[str, Any]]:
    """Run the jobs that `folder` lacks, and write all into its results.csv. Returns those rows.

    Args:
        grid: a TOML file, or the same as a dict.
        workers: processes; by default one for each core. With 0, jobs run in this process.
        address: of a Dask scheduler to run them on.
        force: take over the folder of another grid, with its jobs, and replace its results.csv.
    """
    if isinstance(grid, Mapping):
        points, home = points_of(grid), Path()
    else:
        points, home = read_grid(Path(grid)), Path(grid).parent
    folder, planner = Path(folder), _Planner(home)
    with files.claiming_folder(folder):
        if refusal := _refusal(grid, folder, force):
            raise FileExistsError(refusal)
        planned = {key: (point, job) for point in points for key, job in [planner.job(point)]}
        files.write_bytes(folder / OWNER, _owner(grid, folder), force=True)
        rows = _run(planned, folder, workers, address, on_job)
        header = [*dict.fromkeys(name for point in points for name in point), *_COLUMNS]
        cells = ([_cell(row.get(name)) for name in header] for row in rows)
        write_csv(folder / TABLE, header, cells, force=_is_table(folder / TABLE))
    return [{name: row.get(name) for name in header} for row in rows]


def default_folder(grid: Path, parent: Path) -> Path:
    """The first of NAME, NAME-2 and so on that is this grid's folder, or else a new one."""

    def suits(folder: Path) -> bool:
        if (folder / OWNER).exists():
            return (folder / OWNER).read_bytes() == _owner(grid, folder)
        return not folder.exists() or (folder.is_dir() and not _refusal(grid, folder, False))

    return next(filter(suits, files.numbered(parent / grid.stem)))


def _refusal(grid: PathLike | Mapping[str, Any], folder: Path, force: bool) -> str | None:
    """Why this grid may not write into an existing folder."""
    table, owner = folder / TABLE, folder / OWNER
    if table.exists() and not _is_table(table):
        return f"{table} is not as a sweep wrote it, and would be lost; choose another path"
    if owner.exists():
        if force or owner.read_bytes() == _owner(grid, folder):
            return None
        return (
            f"{folder} holds the sweep of another grid; choose another path, "
            f"or use --force (force=True) to replace its {TABLE}"
        )
    swept = table.exists() or "job" in map(store.kind_of, (folder / JOBS).glob("*"))
    if files.contents(folder) and not swept:
        return f"{folder} holds something other than a sweep; choose another path"
    return None


def _owner(grid: PathLike | Mapping[str, Any], folder: Path) -> bytes:
    """A grid is known by its file, so that it keeps its folder when it is edited."""
    if isinstance(grid, Mapping):
        return b""
    file = Path(grid).resolve()
    with suppress(ValueError):  # on Windows no relative path leads to another drive
        file = Path(os.path.relpath(file, folder.resolve()))
    return os.fsencode(file.as_posix())


def _is_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline().rstrip().endswith(",".join(_COLUMNS).encode())


def _run(
    planned: Mapping[str, tuple[dict[str, Any], Job]],
    folder: Path,
    workers: int | None,
    address: str | None,
    on_job: Callable[[str], None],
) -> list[dict[str, Any]]:
    missing = [key for key in planned if not (folder / JOBS / key).exists()]
    on_job(f"Of {len(planned):,} jobs, {len(missing):,} are still to run.")
    failures = {}
    finishing = outcomes([planned[key][1] for key in missing], workers, address)
    for done, (number, outcome) in enumerate(finishing, 1):
        key = missing[number]
        point = planned[key][0]
        method = point["method"] or outcome.method
        if outcome.error:
            failures[key] = outcome.measures | {"error": outcome.error}
        else:
            _keep(outcome, method, folder, key)
        named = ", ".join(
            f"{n}={v}" for n, v in (point | {"method": method}).items() if v is not None
        )
        on_job(
            f"{done} of {len(missing)}: {named}" + f" FAILED: {outcome.error}" * bool(outcome.error)
        )
    return [
        point | (failures.get(key) or store.read(folder / JOBS / key).info)
        for key, (point, _) in planned.items()
    ]


def _keep(outcome: Outcome, method: str | None, folder: Path, key: str) -> None:
    """The job's own file comes last, since it marks the job as finished."""
    row: dict[str, Any] = {"method": method} | outcome.measures
    if outcome.result is not None:
        outcome.result.save(folder / RESULTS / key, force=True)
        row |= {
            "converged": getattr(outcome.result, "converged", None),
            "result": f"{RESULTS}/{key}",
        }
    store.write(folder / JOBS / key, store.Stored("job", row, {}), force=True)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return as_text(value) if isinstance(value, str) else value


class _Planner:
    """Opens recordings and makes worlds here, so that workers need none of our files."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._recordings: dict[str, tuple[Recording, str]] = {}
        self._worlds: dict[str, tuple[World, str]] = {}

    def job(self, point: Mapping[str, Any]) -> tuple[str, Job]:
        """Also a key, which changes with anything that the job's outcome depends on."""
        name, options, settings = (
            point["recording"],
            *(self._under(point, p) for p in ("set.", "with.")),
        )
        if name not in self._recordings:
            recording = load(self._located(name))
            self._recordings[name] = recording, _digest(_played(recording))
        recording, played = self._recordings[name]
        which = json.dumps([name, point.get("world"), options])
        if which not in self._worlds:
            other = point.get("world")
            source = in_place_of(recording.world, other) if other else recording.world
            source = self._located(source) if str(source).endswith(".npz") else source
            world = world_to_fit(recording, source and make_world(source, **options), False)
            self._worlds[which] = world, _digest(_rules(world))
        world, rules = self._worlds[which]
        method = point["method"]
        choices = method, point["seed"], point.get("episodes"), point.get("agent")
        named = {key: _contents(value) for key, value in sorted(settings.items())}
        if Path(str(settings.get("expert"))).is_file():
            settings["expert"] = load(settings["expert"])
        key = _digest([metadata.version("irlkit"), played, rules, choices, named])
        return f"{method or 'default'}-{key}", Job(recording, world, *choices, settings)

    def _under(self, point: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        chosen = (name for name in point if name.startswith(prefix))
        return {name.removeprefix(prefix): self._located(point[name]) for name in chosen}

    def _located(self, value: Any) -> Any:
        """Paths are relative to the sweep's file."""
        if not isinstance(value, str) or not 0 < len(value) < 250 or "\n" in value:
            return value
        file = value.rpartition(":")[0] if ".py:" in value else value
        return str(self._home / value) if (self._home / file).exists() else value


def _played(recording: Any) -> Any:
    if not isinstance(recording, Recording):
        raise ValueError(f"a sweep fits recordings, not this {type(recording).__name__.lower()}")
    return [
        [e.ending, e.player, e.true_return, store.checksum({"s": e.observations, "a": e.actions})]
        for e in recording
    ]


def _rules(world: World) -> Any:
    """A feature function counts by its name and the text of its file, wherever that lies."""
    spec, own = world.spec, {}
    if isinstance(world.asked_features, OwnFunction):
        place, _, name = world.asked_features.name.rpartition(":")
        own["features"] = [name, _contents(getattr(sys.modules.get(place), "__file__", place))]
    if spec is None:
        return [world.name, own]
    return [spec.id, spec.options | spec.local | own, store.checksum(spec.arrays)]


def _contents(value: Any) -> Any:
    file = isinstance(value, str) and len(value) < 250 and Path(value).is_file()
    return hashlib.sha256(Path(value).read_bytes()).hexdigest() if file else value


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
