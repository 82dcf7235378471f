"""Pictures of recordings, fits and agents."""

import io
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irl.counting import replayed
from irl.demonstrators import record
from irl.evaluation import world_of
from irl.planning import plan
from irl.plots import maps, style
from irl.plots.charts import curves, expectation_bars, weight_bars
from irl.policies import MixturePolicy, TablePolicy
from irl.results import Agent, Fit
from irl.rewards import reward_for
from irl_demos import store
from irl_demos.matching import check_world, tabular_steps
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Array
from irl_envs.grid import GOAL, HAZARD, START, WALL
from irl_envs.world import World, WorldLike

__all__ = ["curves", "expectation_bars", "plot", "weight_bars"]

FORMATS = ("png", "svg", "pdf")
Panels = dict[str, Callable[[Axes], object]]


def plot(
    source: Recording | Fit | Agent,
    path: store.PathLike | None = None,
    *,
    world: WorldLike | None = None,
    show: Sequence[str] | None = None,
    force: bool = False,
) -> Figure:
    """Draw all that there is to see, or the panels in `show`, and save to `path` if it is given.

    The panels are reward, true, value, visits, demonstrator, apprentice, expectations, weights
    and history.
    """
    suffix = "png" if path is None else Path(path).suffix[1:].lower()
    checks.one_of("picture format", suffix, FORMATS)
    if not isinstance(source, Recording | Fit | Agent):
        raise ValueError(f"plot takes a recording, a fit or an agent, not {type(source).__name__}")
    known = world is not None or source.world is not None or isinstance(source, Recording)
    place = world_of(source, world) if known else None
    if isinstance(source, Recording) and place:
        if not source.episodes:
            raise ValueError("the recording has no episodes to draw")
        check_world(source, place)
    panels = _map_panels(source, place) if place and place.grid else {}
    if place and place.name == "ToyCar-v0":
        panels = _track_panels(source, place)
    if not isinstance(source, Recording):
        panels |= _chart_panels(source, place)
        if place and place.name == "Bomberman-v0":
            from irl.plots.boards import board_panels  # loads the game's kernels

            panels |= board_panels(source, place)
    if not panels:
        raise ValueError("this recording's world has no map to draw on; use `irl watch` to see it")
    names = [checks.one_of("panel", name, panels) for name in show or panels]

    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = Figure(
        (style.PANEL_INCHES[0] * columns, style.PANEL_INCHES[1] * rows + 0.2), layout="constrained"
    )
    for index, name in enumerate(names, 1):
        panels[name](figure.add_subplot(rows, columns, index))
    if place and place.grid and any(ax.images for ax in figure.axes):
        figure.supxlabel(_key(place, figure), fontsize=9, color=style.WALL_COLOUR)
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=suffix, dpi=110)
        store.write_bytes(path, picture.getvalue(), force=force)
    return figure


def _map_panels(source: Recording | Fit | Agent, world: World) -> Panels:
    grid, model = maps.grid_of(world), world.require_model("a heatmap")
    paths: Sequence[Array] = source.demonstrations if isinstance(source, Fit) else ()
    if isinstance(source, Recording):
        tabular_steps(source, model)
        paths = [episode.observations for episode in source]

    def true(ax: Axes) -> None:
        maps.heatmap(grid, maps.reward_cells(world, None), "True reward", "reward", ax=ax)
        maps.draw_policy(ax, world, plan(model, None).actions)

    def visits(ax: Axes) -> None:
        cells = maps.visit_cells(world, paths)
        maps.heatmap(grid, cells, "Demonstrated visits", "visits", signed=False, ax=ax)
        maps.draw_paths(ax, grid, paths)

    truth: Panels = {"true": true} if world.has_reward else {}
    seen: Panels = {"visits": visits} if paths else {}
    if isinstance(source, Recording):
        return seen | truth
    policy = source.policy.lead if isinstance(source.policy, MixturePolicy) else source.policy
    actions = policy.act(np.arange(model.n_states))
    weights = reward_for(world.feature_names, source.reward, 1).weights if source.reward else None

    def reward(ax: Axes) -> None:
        title = "Recovered reward" if isinstance(source, Fit) else "Reward trained on"
        maps.heatmap(grid, maps.reward_cells(world, weights), title, "reward", ax=ax)
        maps.draw_policy(ax, world, actions)
        if paths:
            maps.draw_doubt(ax, world, paths)
            maps.draw_paths(ax, grid, paths)

    def value(ax: Axes) -> None:
        assert isinstance(policy, TablePolicy)
        cells = policy.values[grid.states]
        maps.heatmap(grid, cells, "Value", "discounted reward to come", ax=ax)
        maps.draw_policy(ax, world, actions)

    panels: Panels = {"reward": reward} | (truth if source.reward else {})
    return panels | ({"value": value} if isinstance(policy, TablePolicy) else {}) | seen


def _track_panels(source: Recording | Fit | Agent, world: World) -> Panels:
    from irl.plots import tracks  # pymunk is slow to import

    car: Any = world.env.unwrapped

    def drawn(title: str, paths: Callable[[], Sequence[Array]]) -> Callable[[Axes], Axes]:
        return lambda ax: tracks.paths(car.track, paths(), title, ax=ax)

    def driven(recording: Recording) -> Sequence[Array]:
        return replayed(recording.subset(range(len(recording))[: tracks.MOST_PATHS]), world)[1]

    if isinstance(source, Recording):
        return {"demonstrator": drawn("Demonstrator", lambda: driven(source))}
    panels: Panels = {}
    # Paths belong to the track on which they were driven.
    at_home = source.world and source.world.options.get("track") == car.track.text
    if isinstance(source, Fit) and source.demonstrations and at_home:
        panels["demonstrator"] = drawn("Demonstrator", lambda: source.demonstrations)
    panels["apprentice"] = drawn(
        "Apprentice" if source.reward else "Agent",
        lambda: driven(record(world, source, episodes=tracks.MOST_PATHS)),
    )
    weights = reward_for(world.feature_names, source.reward or car.true_weights, 1).weights
    title = "Recovered reward" if isinstance(source, Fit) else "Reward trained on"
    panels["reward"] = lambda ax: tracks.heatmap(
        car.track, tracks.reward_field(car.track, car.sensors, weights), title, ax=ax
    )
    return panels


def _chart_panels(source: Fit | Agent, world: World | None) -> Panels:
    panels: Panels = {}
    if isinstance(source, Fit) and source.expectations.reached is not None:
        panels["expectations"] = lambda ax: expectation_bars(source.expectations, ax=ax)
    if reward := source.reward:
        # The car's scripted drivers and people do not follow the world's own reward.
        comparable = world and world.grid and world.feature_names == reward.names
        truth = world.true_weights if world and comparable else None
        panels["weights"] = lambda ax: weight_bars(reward, truth, ax=ax)
    title = "Learning curve"
    if isinstance(source, Fit):
        title = "Convergence" if source.converged else "Convergence (not reached)"
    panels["history"] = lambda ax: curves(source.history, title, ax=ax)
    return panels


def _key(world: World, figure: Figure) -> str:
    grid = maps.grid_of(world)
    drawn = {artist.get_gid() for ax in figure.axes for artist in ax.get_children()}
    marks = {START: "S start", GOAL: "G goal", HAZARD: f"~ {grid.hazard}"}
    parts = [text for mark, text in marks.items() if mark in drawn]
    parts += ["grey: wall"] * bool((grid.cells == WALL).any() and not grid.note)
    parts += ["arrows: policy"] * ("policy" in drawn)
    parts += ["yellow: demonstrations"] * ("paths" in drawn)
    parts += ["hatched: little evidence"] * ("doubt" in drawn)
    parts += [f"shown: {grid.note}"] * bool(grid.note)
    per_line = 3 * round(figure.get_figwidth() / style.PANEL_INCHES[0])
    lines = (parts[first : first + per_line] for first in range(0, len(parts), per_line))
    return "\n".join(map("    ".join, lines))
