"""Bomberman: recorded play, a reward beside the report's, and reward and value over a position."""

from functools import cache
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from irl.plots import style
from irl.plots.charts import _bars
from irl.policies import MixturePolicy
from irl.results import Result
from irl.rewards import Reward, reward_for
from irl_demos.recording import Recording
from irl_demos.replay import replay_infos
from irl_envs.arrays import Array, Bools, Floats
from irl_envs.bomberman.report import FEATURES
from irl_envs.bomberman.state import (
    BOMB_TILE,
    COIN,
    CRATE,
    GAME,
    NOWHERE,
    SOLID,
    STRIDE,
    WAIT,
    WALL,
    burning,
)
from irl_envs.rollout import rollout
from irl_envs.world import World

PICTURED_STEP, MOST_ROUNDS = 90, 50
EVENTS = (
    *("bomb_dropped", "crate_destroyed", "coin_collected", "attack", "killed_opponent"),
    *("got_killed", "killed_self", "invalid_action"),
)
CRATE_COLOUR, TAKEN_COLOUR = "#c8a165", "#b4b8c0"
HORIZON = 6  # long enough for a bomb to go off


def panels(source: Recording | Result, world: World) -> style.Panels:
    """Of a recording, its own rounds; else over a position from one of rule-based's."""
    if isinstance(source, Recording):  # only a seed tells what the board was
        return {} if any(e.seed is None for e in source) else _played_panels(source, world)
    if not (source.reward is None or source.reward):
        return {}
    policy: Any = source.policy.lead if isinstance(source.policy, MixturePolicy) else source.policy
    reward = source.reward or Reward(np.asarray(world.true_weights), world.feature_names)
    weights = reward_for(world.feature_names, reward, 1).weights

    def rewards(ax: Axes) -> None:
        games = position(world)
        cells = reward_cells(world, games, weights)
        board_map(games, cells, "Best reward for one action, if the player stood there", ax=ax)

    def values(ax: Axes) -> None:
        games = position(world)
        board_map(games, value_cells(world, games, policy), "Value, if it stood there", ax=ax)

    found: style.Panels = {"reward": rewards}
    # A clone has neither a trained critic nor action values.
    if hasattr(policy, "q") and getattr(source, "method", "") != "lookahead":
        found["value"] = values
    return found | {"weights": lambda ax: beside_table_2(reward, ax=ax)}


def _played_panels(recording: Recording, world: World) -> style.Panels:
    @cache
    def played() -> tuple[Array, Floats]:
        """The games before each step, (steps,), and the steps' features, (steps, K)."""
        env: Any = world.env.unwrapped
        games, features = [], []
        for episode in recording.episodes[:MOST_ROUNDS]:
            for step, info in enumerate(replay_infos(world, episode)):
                games += [env.batch.situations()] * (step < len(episode))
                features += [info["features"]] if step else []
        return np.concatenate(games, dtype=GAME), np.array(features)

    rounds = min(len(recording), MOST_ROUNDS)
    span = f"the first {rounds} rounds" if rounds < len(recording) else "all rounds"

    def visits(ax: Axes) -> None:
        games, features = played()
        visit_map(games, features[:, FEATURES.index("got_killed")] > 0, f"Visits in {span}", ax=ax)

    def events(ax: Axes) -> None:
        counts = played()[1].sum(axis=0) / rounds
        style.axes(ax, f"Events in {span}").set_xlabel("mean per round")
        _bars(ax, {"mean": counts}, FEATURES, np.array([FEATURES.index(n) for n in EVENTS]))
        ax.bar_label(cast(Any, ax.containers[0]), fmt="%.3g", fontsize=8, padding=2)
        ax.margins(x=0.12)

    return {"demonstrator": visits, "events": events}


def visit_map(games: Array, fatal: Bools, title: str, *, ax: Axes | None = None) -> Axes:
    """How often the first player stood on each tile, and where its `fatal` steps began."""
    ax, size, cells = style.axes(ax, title), games["size"][0], games["cell"][:, 0]
    visits = np.bincount(cells, minlength=STRIDE**2)
    shown = np.ma.masked_where(games["tiles"][0] & WALL, visits).reshape(STRIDE, STRIDE)
    image = ax.imshow(shown[:size, :size], style.COUNTS, vmin=0)
    ax.figure.colorbar(image, ax=ax, label="steps", shrink=0.75).ax.tick_params(labelsize=9)
    if fatal.any():
        y, x = np.divmod(cells[fatal], STRIDE)
        ax.scatter(x, y, 60, style.SERIES[1], marker="X", label="died", edgecolors=style.INK)
        ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, 0))
    ax.set_axis_off()
    return ax


def beside_table_2(reward: Reward, *, ax: Axes | None = None) -> Axes:
    """Behaviour does not fix a reward's scale, so each is divided by its largest weight."""
    theirs = reward_for(reward.names, "report", 1).weights
    series = {"this reward": reward.weights, "the report's Table 2": theirs}
    series = {name: values / (np.abs(values).max() or 1) for name, values in series.items()}
    shown = np.flatnonzero((reward.weights != 0) | (theirs != 0))
    ax = style.axes(ax, "Weights")
    _bars(ax, series, reward.names, shown[np.argsort(-reward.weights[shown], kind="stable")])
    ax.tick_params(axis="y", labelsize=8 if len(shown) < 20 else 6)
    ax.set(xlim=(-1.05, 1.05), xlabel="share of the largest")
    ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.4, -0.14), ncols=2)
    return ax


def position(world: World, seed: int = 0) -> Array:
    """One game, (1,): the last by PICTURED_STEP in which the first player lives and is armed."""
    batch: Any = world.batch(1, seed)
    games = None
    for tick in rollout(batch, world.seat("rule-based"), world.n_actions, seed, episodes=1):
        ended = tick.terminated[0] or tick.truncated[0]
        if games is None or (batch.games["armed"][0, 0] and not ended):
            games = batch.situations()
        if batch.steps[0] == PICTURED_STEP:
            break
    return np.asarray(games)


def _moved(world: World, games: Array, weights: Floats | None) -> tuple[Any, Array, Array]:
    """A batch with the first player on each free tile in turn; its observations; those tiles."""
    free = games["tiles"][0] & (SOLID | BOMB_TILE) == 0
    free[games["cell"][0, 1:]] = False
    cells = np.flatnonzero(free)
    moved = games.repeat(len(cells))
    moved["cell"][:, 0], moved["surveyed"], moved["trail"][:, 0] = cells, 0, NOWHERE
    batch: Any = world.batch(len(cells), 0, weights)
    if len(batch.steps) < len(cells):
        raise ValueError("a board's heatmap cannot be drawn with a course agent as an opponent")
    return batch, batch.resume(moved, np.zeros(len(cells), np.int64)), cells


def reward_cells(world: World, games: Array, weights: Floats) -> Floats:
    """(size, size) the best action's reward, with what the player's bomb earns by going off."""
    names, best = world.feature_names, []
    blast = np.where(np.isin(names, ("crate_destroyed", "coin_found")), weights, 0)
    for action in range(world.n_actions):
        batch, _, cells = _moved(world, games, weights)
        step = batch.step(np.full(len(cells), action))
        total, playing = step.rewards, ~(step.terminated | step.truncated)
        for _ in range(HORIZON - 1):
            batch.reset(step.terminated | step.truncated)
            step = batch.step(np.full(len(cells), WAIT))
            total += playing * (batch.features() @ blast)
            playing &= ~(step.terminated | step.truncated)
        best.append(total)
    return _on_board(games, cells, np.max(best, axis=0))


def value_cells(world: World, games: Array, policy: Any) -> Floats:
    _, seen, cells = _moved(world, games, None)
    values = policy.value(seen) if hasattr(policy, "value") else policy.q(seen).max(axis=1)
    return _on_board(games, cells, values)


def _on_board(games: Array, cells: Array, values: Floats) -> Floats:
    board = np.full((games["size"][0],) * 2, np.nan)
    board[np.divmod(cells, STRIDE)] = values
    return board


def board_map(games: Array, cells: Floats, title: str, *, ax: Axes | None = None) -> Axes:
    ax, size = style.axes(ax, title), len(cells)
    ax.title.set_fontsize(10)
    tiles = games["tiles"][0].reshape(STRIDE, STRIDE)[:size, :size]
    ground = np.where(tiles & SOLID, tiles & CRATE != 0, 2)
    ax.imshow(
        ground, ListedColormap([style.WALL_COLOUR, CRATE_COLOUR, TAKEN_COLOUR]), vmin=0, vmax=2
    )
    ax.figure.colorbar(ax.imshow(cells, style.LEVELS), ax=ax, shrink=0.75)
    others = games["cell"][0, 1:]
    marks = {
        "coin": (np.nonzero(tiles & (COIN | CRATE) == COIN), "o", style.PATH_COLOUR),
        "bomb": (np.nonzero(tiles & BOMB_TILE), "X", style.INK),
        "fire": (np.nonzero(tiles & burning(games[0])), "*", style.SERIES[1]),
        "opponent": (np.divmod(others[others != NOWHERE], STRIDE), "^", style.SERIES[3]),
    }
    for name, ((y, x), marker, colour) in marks.items():
        if len(x):
            ax.scatter(x, y, 45, colour, marker=marker, label=name, edgecolors=style.INK)
    ax.scatter([], [], 45, CRATE_COLOUR, marker="s", label="crate")
    ax.legend(
        frameon=False,
        fontsize=8,
        ncols=5,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        columnspacing=0.5,
    )
    ax.set_axis_off()
    return ax
