"""Monte Carlo tree search over one player's actions (UCT; with a guide, PUCT at the root).

Every simulation begins by imagining the hidden coins and all dice anew, so the search knows what a
player knows. A node is a sequence of own actions. Opponents are taken to be rule-based, and beyond
the tree so is the player.
"""

import numpy as np

from irl_envs.arrays import Array, Floats, Ints
from irl_envs.bomberman.boards import imagine
from irl_envs.bomberman.opponents import RULE_BASED, UNSCRIPTED, advance
from irl_envs.bomberman.records import copy_of, new_record
from irl_envs.bomberman.state import (
    BOMB,
    CRATE_DESTROYED,
    MOVES,
    NOWHERE,
    OFFSETS,
    SCRATCH,
    WAIT,
    Record,
    enterable,
)
from irl_envs.jit import kernel

ACTIONS = BOMB + 1
# In points of score. Within a short look-ahead, these stand in for what they lead to later.
DEATH, CRATE_WORTH, FADING = 3.0, 0.05, 0.95
CURIOSITY, TRUST = 0.7, 4.0  # the constants of UCT and of PUCT


@kernel
def search(
    games: Array, seat: int, priors: Floats, seeds: Ints, simulations: int, depth: int
) -> Floats:
    """(B, A) how often each action was tried. `priors` (B, A) are a guide's chances, or zeros."""
    scratch = new_record(SCRATCH)
    tried = np.zeros((len(games), ACTIONS))
    for copy in range(len(games)):
        if games[copy].done or games[copy].cell[seat] == NOWHERE:
            continue
        children = np.zeros((simulations + 1, ACTIONS), np.int64)
        visits, totals = np.zeros(children.shape), np.zeros(children.shape)
        for simulation in range(simulations):
            game = copy_of(games[copy])
            imagine(game, scratch, seeds[copy] + simulation)
            tree = children, visits, totals, priors[copy]
            _simulate(game, scratch, seat, tree, simulation + 1, depth)
        for action in range(ACTIONS):
            tried[copy, action] = visits[0, action]
    return tried


@kernel
def _simulate(
    game: Record,
    scratch: Record,
    seat: int,
    tree: tuple[Ints, Floats, Floats, Floats],
    new_node: int,
    depth: int,
) -> None:
    children, visits, totals, prior = tree
    path, rewards = np.empty((depth, 2), np.int64), np.zeros(depth)
    game.script[:] = RULE_BASED
    node, in_tree = 0, 0
    for step in range(depth):
        if node != new_node:
            action = _select(game, seat, visits[node], totals[node], prior, step == 0)
            path[step, 0], path[step, 1], in_tree = node, action, step + 1
            children[node, action] = children[node, action] or new_node
            node, game.action[seat] = children[node, action], action
        game.script[seat] = UNSCRIPTED if step < in_tree else RULE_BASED
        before = game.score[seat]
        advance(game, scratch)
        dead = game.cell[seat] == NOWHERE
        crates = game.events[seat, CRATE_DESTROYED]
        rewards[step] = game.score[seat] - before + CRATE_WORTH * crates - DEATH * dead
        if dead or game.done:
            break
    value = 0.0
    for step in range(depth - 1, -1, -1):
        value = rewards[step] + FADING * value
        if step < in_tree:
            visits[path[step, 0], path[step, 1]] += 1
            totals[path[step, 0], path[step, 1]] += value


@kernel
def _select(
    game: Record, seat: int, visits: Floats, totals: Floats, prior: Floats, root: bool
) -> int:
    chosen, best, count = WAIT, -np.inf, visits.sum()
    guided = root and prior.sum() > 0
    for action in range(ACTIONS):
        if action < MOVES and not enterable(game, game.cell[seat] + OFFSETS[action]):
            continue
        if (action == BOMB and not game.armed[seat]) or (guided and prior[action] == 0):
            continue
        if guided:  # an untried action starts at the mean of those tried
            bound = (totals[action] + totals.sum() / max(count, 1)) / (visits[action] + 1)
            bound += TRUST * prior[action] * np.sqrt(count + 1) / (visits[action] + 1)
        elif visits[action]:
            bound = totals[action] / visits[action]
            bound += CURIOSITY * np.sqrt(np.log(count) / visits[action])
        else:
            bound = np.inf
        if bound > best:
            chosen, best = action, bound
    return chosen
