"""A grid of jobs, of which each one that finishes is kept in a folder."""

import hashlib
import json
import sys
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from irl.experiments.grids import points_of, read_grid
from irl.experiments.jobs import MEASURES, Job, Outcome
from irl.experiments.running import outcomes
from irl.loading import load
from irl.methods import default_method, world_to_fit
from irl_demos import store
from irl_demos.files import PathLike
from irl_demos.recording import Recording
from irl_demos.spreadsheets import as_text, write_csv
from irl_envs.features import OwnFunction
from irl_envs.making import in_place_of, make_world
from irl_envs.world import World

TABLE, JOBS, RESULTS = "results.csv", "jobs", "results"


def sweep(
    grid: PathLike | Mapping[str, Any],
    folder: PathLike,
    *,
    workers: int | None = None,
    address: str | None = None,
    on_job: Callable[[str], None] = lambda _: None,
) -> list[dict[str, Any]]:
    """Run the jobs that `folder` lacks, and write all into its results.csv. Returns those rows.

    Args:
        grid: a TOML file, or the same as a dict.
        workers: processes; by default one for each core. With 0, jobs run in this process.
        address: of a Dask scheduler to run them on.
    """
    if isinstance(grid, Mapping):
        points, home = points_of(grid), Path()
    else:
        points, home = read_grid(Path(grid)), Path(grid).parent
    folder, planner = Path(folder), _Planner(home)
    if not (folder / JOBS).is_dir() and (folder.is_file() or any(folder.glob("*"))):
        raise FileExistsError(f"{folder} holds something other than a sweep; choose another path")
    planned = {key: (point, job) for point in points for key, job in [planner.job(point)]}
    (folder / JOBS).mkdir(parents=True, exist_ok=True)
    missing = [key for key in planned if not (folder / JOBS / key).exists()]
    on_job(f"Of {len(planned):,} jobs, {len(missing):,} are still to run.")
    failures = {}
    finishing = outcomes([planned[key][1] for key in missing], workers, address)
    for done, (number, outcome) in enumerate(finishing, 1):
        key = missing[number]
        if outcome.error:
            failures[key] = outcome.measures | {"error": outcome.error}
        else:
            _keep(outcome, folder, key)
        named = ", ".join(f"{name}={value}" for name, value in planned[key][0].items())
        on_job(
            f"{done} of {len(missing)}: {named}" + f" FAILED: {outcome.error}" * bool(outcome.error)
        )
    rows = [
        point | {"method": job.method} | (failures.get(key) or store.read(folder / JOBS / key).info)
        for key, (point, job) in planned.items()
    ]
    axes = dict.fromkeys(name for point in points for name in point)
    header = [*axes, *MEASURES, "converged", "result", "error"]
    cells = ([_cell(row.get(name)) for name in header] for row in rows)
    write_csv(folder / TABLE, header, cells, force=True)
    return [{name: row.get(name) for name in header} for row in rows]


def _keep(outcome: Outcome, folder: Path, key: str) -> None:
    """The job's own file comes last, since it marks the job as finished."""
    row: dict[str, Any] = dict(outcome.measures)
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
        method, fitted = point["method"] or default_method(world), point.get("episodes")
        choices = method, point["seed"], fitted, point.get("agent")
        named = {key: _contents(value) for key, value in sorted(settings.items())}
        if Path(str(settings.get("expert"))).is_file():
            settings["expert"] = load(settings["expert"])
        key = _digest([metadata.version("irlkit"), played, rules, choices, named])
        return f"{method}-{key}", Job(recording, world, *choices, settings)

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
    return [spec.id, spec.options | own, store.checksum(spec.arrays)] if spec else [world.name, own]


def _contents(value: Any) -> Any:
    file = isinstance(value, str) and len(value) < 250 and Path(value).is_file()
    return hashlib.sha256(Path(value).read_bytes()).hexdigest() if file else value


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
