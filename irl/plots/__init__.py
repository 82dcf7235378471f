"""Pictures of recordings, fits and agents."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from irl.evaluation import world_of
from irl.plots import report
from irl.plots.charts import curves, expectation_bars, weight_bars
from irl.plots.figures import figure_of, picture
from irl.results import Agent, Fit
from irl_demos import files
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.world import WorldLike

__all__ = ["curves", "expectation_bars", "plot", "weight_bars"]

FORMATS = ("png", "svg", "pdf", "html")


def plot(
    source: Recording | Fit | Agent,
    path: files.PathLike | None = None,
    *,
    world: WorldLike | None = None,
    show: Sequence[str] | None = None,
    force: bool = False,
) -> Figure:
    """Draw all that there is to see, or the panels in `show`, and save to `path` if it is given.

    The panels are reward, true, value, visits, demonstrator, apprentice, expectations, weights
    and history. An .html file also has a summary and a clip.
    """
    suffix = "png" if path is None else Path(path).suffix[1:].lower()
    checks.one_of("picture format", suffix, FORMATS)
    if not isinstance(source, Recording | Fit | Agent):
        raise ValueError(f"plot takes a recording, a fit or an agent, not {type(source).__name__}")
    known = world is not None or source.world is not None or isinstance(source, Recording)
    place = world_of(source, world) if known else None
    figure = figure_of(source, place, show or ())
    if path is not None and suffix == "html":
        title = type(source).__name__ + (f" in {place.name}" if place else "")
        report.write(path, title, [report.section("", source, place, figure)], force=force)
    elif path is not None:
        files.write_bytes(path, picture(figure, suffix), force=force)
    return figure
