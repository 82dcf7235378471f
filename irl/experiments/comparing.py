"""Which method suits a recording: each of them over several seeds, beside two yardsticks."""

import importlib.util
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from irl.agents import default_agent
from irl.catalogue import METHODS
from irl.demonstrators import original_player
from irl.evaluation import Estimate
from irl.experiments.jobs import CONTROL, DEMONSTRATOR, MEASURES, Job, Outcome
from irl.experiments.running import outcomes
from irl.experiments.splits import distinct_folds, held_out_count
from irl.methods import default_method, world_to_fit
from irl.plots import report
from irl.results import Agent, Fit
from irl.terminal import printable
from irl_demos.episode import HUMAN
from irl_demos.files import PathLike
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.making import unplayed
from irl_envs.world import World, WorldLike

MAX_SEEDS = 1000
HEADINGS = ("method", "true return", "distance", "agreement", "seconds")
LEGEND = (
    "The intervals are for this recording. A figure without one did not vary, which does not "
    "make it certain.",
    "distance: of feature expectations from the recording's; random play is at 1. The "
    "demonstrator's is the recording's sampling error.",
    "agreement: the share of held-out steps in which the policy would do the same.",
    "constant: an agent that is paid the same for every step. A method that does no better has "
    "learned only whether to hurry.",
)


class Row(NamedTuple):
    name: str
    estimates: dict[str, Estimate | None]  # over the seeds; None where unknown
    results: list[Fit | Agent]  # one for each seed that succeeded
    errors: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    recording: Recording
    world: World
    rows: dict[str, Row]
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def table(self) -> list[list[str]]:
        def cell(row: Row, measure: str) -> str:
            if row.errors and not row.results:
                return "failed"
            return str(row.estimates[measure] or ("unknown" if measure == "return" else "-"))

        body = [[name, *(cell(row, one) for one in MEASURES)] for name, row in self.rows.items()]
        return [list(HEADINGS), *body]

    def lines(self) -> list[str]:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return [
            *("   ".join(map(str.ljust, row, widths)).rstrip() for row in table),
            "",
            *map(printable, self.notes),
        ]

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one HTML file: the table, and the first seed's plots and clip for each row."""
        sections = [report.section(DEMONSTRATOR, self.recording, self.world)]
        sections += [
            report.section(name, row.results[0], self.world)
            for name, row in self.rows.items()
            if row.results
        ]
        title = f"Methods compared on {self.world.name}"
        report.write(path, title, sections, self.table(), self.notes, force=force)


def compare(
    recording: Recording,
    world: WorldLike | None = None,
    *,
    methods: Sequence[str] | None = None,
    seeds: int | Sequence[int] = 3,
    episodes: int | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    workers: int = 0,
    address: str | None = None,
    on_job: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """Fit and measure each method, a constant-reward control and the demonstrator.

    Args:
        methods: by default all that suit the world and are installed.
        seeds: how many, or which.
        episodes: how many to fit; by default four fifths. The rest are held out.
        settings: for some of the methods, such as {"gail": {"steps": 50_000}}.
        workers: processes. By default jobs run here, one at a time, so that times compare.
        address: of a Dask scheduler to run them on.
    """
    place, settings = world_to_fit(recording, world, rewarding=False), settings or {}
    names = applicable(recording, place) if methods is None else list(methods)
    for name in (*names, *settings):
        checks.one_of("method", name, [*METHODS, CONTROL])
    for name in settings.keys() - {*names, CONTROL}:
        raise ValueError(f"there are settings for {name}, which is not among the methods compared")
    if not isinstance(seeds, Sequence):
        seeds = range(checks.whole("seeds", seeds, 1, MAX_SEEDS))
    checks.whole("the number of seeds", len(seeds), 1, MAX_SEEDS)
    seeds = [checks.whole("seed", seed, 0) for seed in seeds]
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"the seeds {seeds} repeat, so one run would count as several")
    count, held = len(recording), held_out_count(len(recording), episodes)
    folds = distinct_folds(count, held, seeds)
    plans: dict[str, tuple[str, str | None]] = {}
    for name in (*names, CONTROL, DEMONSTRATOR):
        plans[name] = name, None
        if name == "lookahead":  # its own policy is a clone, which says nothing of its reward
            plans[f"{name} + {default_agent(place)}"] = name, default_agent(place)
    sent = unplayed(place) if workers or address else place
    labels = [label for label in plans for _ in seeds]
    jobs = [
        Job(recording, sent, method, seed, episodes, agent, settings.get(method, {}), fold)
        for method, agent in plans.values()
        for seed, fold in zip(seeds, folds, strict=True)
    ]
    found: dict[int, Outcome] = {}
    for number, outcome in outcomes(jobs, workers, address):
        found[number] = outcome
        on_job(f"{len(found)} of {len(jobs)}: {labels[number]}, seed {jobs[number].seed}")
    rows = {
        label: _row(label, [found[n] for n, own in enumerate(labels) if own == label], count, held)
        for label in plans
    }
    returns: list[Any] = [episode.true_return for episode in recording]
    if None not in returns:  # seeds only deal the same episodes, so these are the samples
        rows[DEMONSTRATOR].estimates["return"] = _estimate(returns)
    if error := rows[DEMONSTRATOR].estimates["distance"]:
        rows[DEMONSTRATOR].estimates["distance"] = Estimate(error.mean, None, None)
    notes = [
        f"Means ± 95% intervals over {len(seeds)} seeds, each fitted to {count - held} of the "
        f"{count} episodes.",
        *LEGEND,
        *(
            f"{row.name} failed {len(row.errors)}×: {row.errors[0]}"
            for row in rows.values()
            if row.errors
        ),
    ]
    if methods is None and "bc" not in names:
        notes.append('For bc, dagger, gail and airl too, run: pip install ".[imitation]"')
    return Comparison(recording, place, rows, notes)


def applicable(recording: Recording, world: World) -> list[str]:
    """The methods that can run on this recording without a person, the default first."""
    installed = importlib.util.find_spec("imitation") is not None
    has = {
        "": True,
        "table": world.model is not None,
        "resuming": world.resumable and all(episode.seed is not None for episode in recording),
        "imitation": installed,
        "expert": installed and original_player(recording, world) not in (None, HUMAN),
    }
    names = [name for name, method in METHODS.items() if has[method.needs]]
    return sorted(names, key=lambda name: name != default_method(world))


def _estimate(values: Sequence[float], most: float = math.inf) -> Estimate:
    """A mean with Student's interval, where the values are worth at `most` so many samples.

    A few equal values say nothing of how much the next might differ, so they give no interval.
    """
    mean, samples = float(np.mean(values)), min(len(values), most)
    if samples <= 1 or np.ptp(values) <= 1e-9 * max(abs(mean), 1):
        return Estimate(mean, None, None)
    half = float(stdtrit(math.ceil(samples) - 1, 0.975) * np.std(values, ddof=1) / samples**0.5)
    return Estimate(mean, mean - half, mean + half)


def _row(name: str, found: Sequence[Outcome], count: int, held: int) -> Row:
    def estimate(measure: str) -> Estimate | None:
        values = [value for one in found if (value := one.measures[measure]) is not None]
        if not values:
            return None
        # Once each episode has been held out, further seeds test on nothing new.
        return _estimate(values, count / held if measure == "agreement" else math.inf)

    return Row(
        name,
        {measure: estimate(measure) for measure in MEASURES},
        [one.result for one in found if one.result is not None],
        [one.error for one in found if one.error],
    )
