"""One HTML file with all its plots and clips inside."""

import base64
import io
from collections.abc import Callable, Sequence
from importlib import resources
from itertools import compress
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from irl.plots.figures import figure_of, picture, ranked
from irl.results import Agent, Fit
from irl.summaries import weights_text
from irl.watching import frames_of, write_clip
from irl_demos import files
from irl_demos.recording import Recording
from irl_envs.world import World

CLIP_EPISODES, CLIP_FRAMES, CLIP_WIDTH = 2, 160, 360


class Section(NamedTuple):
    title: str
    facts: dict[str, str]
    plot: str  # a PNG and a GIF, in base 64; empty where there is none
    clip: str


def section(
    title: str, source: Recording | Fit | Agent, world: World | None, figure: Figure | None = None
) -> Section:
    facts = _facts(source, world)

    def attempt(what: str, draw: Callable[[], bytes]) -> str:
        """Many worlds have no map or cannot render, and the rest of the page still stands."""
        try:
            return base64.b64encode(draw()).decode()
        except ValueError as error:
            facts[f"no {what}"] = str(error)
            return ""

    def clip() -> bytes:
        file = io.BytesIO()
        write_clip(frames_of(source, world, CLIP_EPISODES), file, CLIP_FRAMES, CLIP_WIDTH)
        return file.getvalue()

    plot = attempt("plot", lambda: picture(figure or figure_of(source, world, ()), "png"))
    return Section(title, facts, plot, attempt("clip", clip))


def write(
    path: files.PathLike,
    title: str,
    sections: Sequence[Section],
    table: Sequence[Sequence[str]] = (),
    notes: Sequence[str] = (),
    *,
    force: bool = False,
) -> None:
    layout = resources.files("irl.plots").joinpath("report.html").read_text("utf-8")
    page = jinja2.Environment(autoescape=True).from_string(layout)
    text = page.render(title=title, sections=sections, table=table, notes=notes)
    files.write_bytes(path, text.encode(errors="replace"), force=force)


def _facts(source: Recording | Fit | Agent, world: World | None) -> dict[str, str]:
    if isinstance(source, Recording):
        players = sorted({episode.player for episode in source})
        return {
            "episodes": f"{len(source):,}, with {source.steps:,} steps",
            "played by": ", ".join(players),
        }
    facts = {"method": source.method if isinstance(source, Fit) else source.algorithm}
    if isinstance(source, Fit):
        facts["outcome" if source.converged else "did not converge"] = source.message
    if source.reward:
        weights = compress(source.reward.as_dict().items(), ranked(source.reward, world))
        facts["reward"] = weights_text(dict(weights))
    chosen = {name: value for name, value in source.settings.items() if value not in (None, {})}
    listed = ", ".join(f"{name}={value}" for name, value in chosen.items())
    return facts | {"seed": str(source.seed), "settings": listed or "the defaults"}
