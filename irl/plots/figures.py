"""Which panels a recording, a fit or an agent has, and how they are laid out."""

import io
import math
import pkgutil
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irl.planning import plan
from irl.plots import fields, maps, style
from irl.plots.charts import action_bars, curves, expectation_bars, weight_bars
from irl.plots.style import Panels
from irl.policies import MixturePolicy, TablePolicy
from irl.results import Agent, Fit
from irl.rewards import Reward, reward_for, rewarded
from irl_demos.matching import check_world, tabular_steps
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Array, Bools
from irl_envs.features import BuiltIn
from irl_envs.foreign import classic
from irl_envs.grid import GOAL, HAZARD, START, WALL
from irl_envs.world import World

# Worlds with pictures of their own. Each function takes the source and the world, and gives Panels.
WORLD_PANELS = {"ToyCar-v0": "irl.plots.tracks:panels", "Bomberman-v0": "irl.plots.boards:panels"}


def figure_of(source: Recording | Fit | Agent, place: World | None, show: Sequence[str]) -> Figure:
    if isinstance(source, Recording) and place:
        if not source.episodes:
            raise ValueError("the recording has no episodes to draw")
        check_world(source, place)
    reward = None if isinstance(source, Recording) else source.reward
    if place and place.grid:
        place = rewarded(place, reward)[0] if reward else place
        panels = _map_panels(source, place)
    elif place and place.name in WORLD_PANELS and not (reward and reward.features):
        panels = pkgutil.resolve_name(WORLD_PANELS[place.name])(source, place)
    else:
        panels = {}
    panels = panels or _field_panels(source, place)
    if isinstance(source, Recording) and place and not place.grid:
        taken = np.concatenate([episode.actions for episode in source]).astype(np.int64)
        panels["actions"] = lambda ax: action_bars(taken, place.action_names, ax=ax)
    if not isinstance(source, Recording):
        panels |= {n: one for n, one in _chart_panels(source, place).items() if n not in panels}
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
    return figure


def picture(figure: Figure, suffix: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=suffix, dpi=110)
    return file.getvalue()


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

    def played(ax: Axes) -> None:
        cells = maps.visit_cells(world, paths)
        maps.heatmap(grid, cells, "Policy", "demonstrated visits", signed=False, ax=ax)
        maps.draw_policy(ax, world, actions)

    if source.reward is not None and not source.reward:
        return ({"apprentice": played} if paths else {}) | truth
    panels: Panels = {"reward": reward} | (truth if source.reward else {})
    return panels | ({"value": value} if isinstance(policy, TablePolicy) else {}) | seen


def _field_panels(source: Recording | Fit | Agent, world: World | None) -> Panels:
    if isinstance(source, Recording):
        assert world is not None
        seen, names = [episode.observations for episode in source], world.observation_names
        if world.name in WORLD_PANELS or not fields.traceable(seen, world):
            return {}
        if (known := classic(world.env.unwrapped)) and names == known.observation_names:
            seen, names = [known.state_of(path.T).T for path in seen], known.plane
        return {
            "demonstrator": lambda ax: fields.demonstrations(seen, names, "Demonstrator", ax=ax)
        }
    reward, paths = source.reward, source.demonstrations if isinstance(source, Fit) else ()
    if reward and isinstance(reward.features, BuiltIn):
        return {"reward": lambda ax: fields.reward_field(reward, paths, ax=ax)}
    return {}


def _chart_panels(source: Fit | Agent, world: World | None) -> Panels:
    panels: Panels = {}
    if isinstance(source, Fit) and source.expectations.reached is not None:
        panels["expectations"] = lambda ax: expectation_bars(source.expectations, ax=ax)
    if reward := source.reward:
        # The car's scripted drivers and people do not follow the world's own reward.
        comparable = world and world.grid and world.feature_names == reward.names
        truth = world.true_weights if world and comparable else None
        panels["weights"] = lambda ax: weight_bars(
            reward, truth, among=ranked(reward, world), ax=ax
        )
    title = "Learning curve"
    if isinstance(source, Fit) and source.reward:
        title = "Convergence" if source.converged else "Convergence (not reached)"
    panels["history"] = lambda ax: curves(source.history, title, ax=ax)
    return panels


def ranked(reward: Reward, world: World | None) -> Bools:
    """(K,) the weights worth listing: that of a wall or an unreachable cell means nothing."""
    if world and world.model and world.feature_names == reward.names:
        return world.model.attainable
    return np.ones(len(reward), bool)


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
