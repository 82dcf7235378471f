"""Bellman backups and linear sweeps over blocks of states. All planning and likelihoods use them.

    Q(s, a) = r(s, a) + γ Σ_s′ P(s′ | s, a) V(s′),    π(a | s) ∝ exp Q(s, a)

    HARD        V(s) = max_a Q(s, a)
    SOFT        V(s) = log Σ_a exp Q(s, a)
    BOLTZMANN   V(s) = Σ_a π(a | s) Q(s, a)

A sweep reads values from `source` and writes them to `target`, which may be the same array. It
covers the `blocks` that it is given: block b is `states[edges[b]:edges[b + 1]]`, and is reported
on in row b of `report`. Indices are unsigned, which spares numba a test at every access.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from irl_envs.arrays import Array, Bools, Floats, Ints
from irl_envs.jit import kernel

uint64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
HARD, SOFT, BOLTZMANN = range(3)
# Columns of a report: the largest move and value, the sum of moves, and the best actions changed.
MOVED, LARGEST, DRIFT, CHANGED = range(4)
TURN_AFTER = 4  # sweeps of a tangent; turning after each would halve their gain on short cycles
_NEGLIGIBLE = -40.0  # exp of this is lost when added to 1
_MERGE_WITHIN = 8  # entries of a tangent's row that are searched for the same successor

# Plain tuples, since numba takes far longer to recognise named ones at each call.
Table = tuple[Array, Array, Floats, Bools]  # CSR indptr, successors and chances; terminal
# What a backup leaves for each state: the best action (HARD), or else dV/dQ (S, A); and what the
# value would be along that slope if the values ahead were 0.
Slopes = tuple[Array, Floats, Floats]
# V(s) = constants[s] + Σ entries[j] V(columns[j]), for j from starts[s] up to ends[s]
Tangent = tuple[Array, Array, Array, Floats, Floats]  # starts, ends, columns, entries, constants


@kernel
def back_up(
    blocks: Ints,
    edges: Ints,
    states: Array,
    report: Floats,
    source: Floats,
    target: Floats,
    backwards: bool,
    table: Table,
    rewards: Floats,
    discount: float,
    backup: int,
    found: Slopes,
    advantages: Floats,
) -> None:
    """One backup of each state.

    `advantages` (S, A), unless empty, gets Q less its maximum for HARD, and otherwise log π.
    """
    indptr, successors, chances, _ = table
    choices, slopes, intercepts = found
    actions, one = uint64(rewards.shape[1]), uint64(1)
    q = np.empty(actions)
    for block in blocks:
        low, high = uint64(edges[block]), uint64(edges[block + 1])
        moved, largest, drift = 0.0, 0.0, 0.0
        for index in range(high - low):
            state = uint64(states[high - one - index if backwards else low + index])
            best, choice = -np.inf, uint64(0)
            outcome = uint64(indptr[state * actions])
            for action in range(actions):
                ahead, end = 0.0, uint64(indptr[state * actions + action + one])
                while outcome < end:
                    ahead += chances[outcome] * source[successors[outcome]]
                    outcome += one
                q[action] = worth = rewards[state, action] + discount * ahead
                choice = action if worth > best else choice
                best = worth if worth > best else best

            value = level = best
            if backup == HARD:
                choices[state] = choice
            else:
                total, shortfall = 0.0, 0.0
                for action in range(actions):
                    gap = q[action] - best
                    slopes[state, action] = odds = np.exp(gap) if gap > _NEGLIGIBLE else 0.0
                    total += odds
                    shortfall += odds * gap
                if backup == SOFT or len(advantages):
                    level = best + np.log(total)
                intercept = value = level if backup == SOFT else best + shortfall / total
                for action in range(actions):
                    slopes[state, action] *= (
                        1.0 if backup == SOFT else 1 + q[action] - value
                    ) / total
                    intercept -= slopes[state, action] * (q[action] - rewards[state, action])
                intercepts[state] = intercept
            if len(advantages):
                for action in range(actions):
                    advantages[state, action] = q[action] - level
            change = value - source[state]
            target[state] = value
            moved = abs(change) if abs(change) > moved else moved
            largest = abs(value) if abs(value) > largest else largest
            drift += change
        report[block, MOVED], report[block, LARGEST], report[block, DRIFT] = moved, largest, drift


@kernel
def back_up_through(
    blocks: Ints,
    edges: Ints,
    states: Array,
    report: Floats,
    source: Floats,
    target: Floats,
    table: Table,
    rewards: Floats,
    discount: float,
    backup: int,
    found: Slopes,
    advantages: Floats,
) -> None:
    """A backup for each step of `advantages` (T, S, A), from the last to the first.

    The values go to and fro between `source` and `target`; there must be only one block.
    """
    for step in range(len(advantages) - 1, -1, -1):
        back_up(
            blocks, edges, states, report, source, target, False,
            table, rewards, discount, backup, found, advantages[step],
        )  # fmt: skip
        source, target = target, source


@kernel
def linearise(
    blocks: Ints,
    edges: Ints,
    states: Array,
    report: Floats,
    table: Table,
    rewards: Floats,
    discount: float,
    backup: int,
    found: Slopes,
    most_looping: float,
    tangent: Tangent,
    written: Array,
) -> None:
    """Write the tangent of the last backup, solving for loops that weigh at most `most_looping`.

    For HARD, each row keeps its place (see `homes`), and is left alone if it is already `written`
    for the best action.
    """
    indptr, successors, chances, _ = table
    choices, slopes, intercepts = found
    starts, ends, columns, entries, constants = tangent
    actions, one = uint64(rewards.shape[1]), uint64(1)
    for block in blocks:
        report[block, CHANGED] = 0
        if edges[block] == edges[block + 1]:
            continue
        filled = uint64(indptr[states[edges[block]] * actions])  # clear of all other blocks
        for index in range(uint64(edges[block]), uint64(edges[block + 1])):
            state, first, end = uint64(states[index]), uint64(0), actions
            if backup == HARD:
                if written[state] == choices[state]:
                    continue
                written[state] = first = uint64(choices[state])
                filled, end = uint64(starts[state]), first + one
            report[block, CHANGED] += 1
            begun, looping = filled, 0.0
            for action in range(first, end):
                slope = discount if backup == HARD else discount * slopes[state, action]
                if slope == 0:
                    continue
                row = state * actions + action
                searched = min(filled, begun + uint64(_MERGE_WITHIN))
                for outcome in range(uint64(indptr[row]), uint64(indptr[row + one])):
                    there, weight = successors[outcome], slope * chances[outcome]
                    if there == state and abs(looping + weight) <= most_looping:
                        looping += weight
                        continue
                    slot = begun
                    while slot < searched and columns[slot] != there:
                        slot += one
                    if slot < searched:
                        entries[slot] += weight
                    else:
                        columns[filled], entries[filled] = there, weight
                        filled += one
            constant = rewards[state, first] if backup == HARD else intercepts[state]
            if looping != 0:
                constant /= 1 - looping
                for slot in range(begun, filled):
                    entries[slot] /= 1 - looping
            starts[state], ends[state], constants[state] = begun, filled, constant


@kernel
def homes(indptr: Array, actions: int) -> Array:
    """(S,) where each state's row of a tangent starts, with room for any one of its actions."""
    starts, total = np.empty((len(indptr) - 1) // actions, np.uint32), 0
    for state in range(len(starts)):
        starts[state], longest = total, 0
        for row in range(uint64(state * actions), uint64((state + 1) * actions)):
            longest = max(longest, int(indptr[row + uint64(1)] - indptr[row]))
        total += longest
    return starts


@kernel
def relax(
    blocks: Ints,
    edges: Ints,
    states: Array,
    report: Floats,
    source: Floats,
    target: Floats,
    backwards: bool,
    tangent: Tangent,
    sweeps: int,
    enough: float,
    too_much: float,
) -> None:
    """Up to `sweeps` sweeps of a tangent, to and fro, while its moves stay between the bounds."""
    starts, ends, columns, entries, constants = tangent
    one = uint64(1)
    for block in blocks:
        low, high = uint64(edges[block]), uint64(edges[block + 1])
        for sweep in range(sweeps):
            moved, drift = 0.0, 0.0
            downwards = backwards != (sweep // TURN_AFTER % 2 == 1)
            for place in range(high - low):
                state = states[high - one - place if downwards else low + place]
                value, slot, end = constants[state], uint64(starts[state]), uint64(ends[state])
                while slot < end:
                    value += entries[slot] * source[columns[slot]]
                    slot += one
                change = value - source[state]
                moved = abs(change) if abs(change) > moved else moved
                drift += change
                target[state] = value
            report[block, MOVED], report[block, DRIFT] = moved, drift
            if not enough < moved < too_much:
                break


@kernel
def transposed(states: Array, tangent: Tangent, terminal: Bools) -> Table:
    """A tangent's entries as a table with one action, in which every step runs backwards."""
    starts, ends, columns, entries, _ = tangent
    indptr = np.zeros(len(terminal) + 2, np.uint32)
    for state in states:
        for slot in range(starts[state], ends[state]):
            indptr[columns[slot] + 2] += 1
    for row in range(len(terminal)):
        indptr[row + 2] += indptr[row + 1]
    successors, chances = np.empty(indptr[-1], np.uint32), np.empty(indptr[-1])
    for state in states:
        for slot in range(starts[state], ends[state]):
            place = indptr[columns[slot] + 1]
            successors[place], chances[place] = state, entries[slot]
            indptr[columns[slot] + 1] += 1
    return indptr[:-1], successors, chances, terminal


@kernel
def flow(table: Table, amounts: Floats, discount: float) -> Floats:
    """(S,) what arrives in each state that goes on, of `amounts` (S, A) sent along the actions."""
    indptr, successors, chances, terminal = table
    states, actions = amounts.shape
    arrived = np.zeros(states)
    for state in range(states):
        for action in range(actions):
            if amounts[state, action] != 0:
                row, sent = uint64(state * actions + action), discount * amounts[state, action]
                for outcome in range(uint64(indptr[row]), uint64(indptr[row + uint64(1)])):
                    arrived[successors[outcome]] += sent * chances[outcome]
    for state in range(states):
        if terminal[state]:
            arrived[state] = 0.0
    return arrived


@kernel
def flow_through(
    table: Table,
    policies: Floats,
    places: Ints,
    added: Floats,
    discount: float,
    here: Floats,
    totals: Floats,
) -> None:
    """Move what is `here` (S,) through `policies` (T, S, A), and sum it into `totals` (S, A).

    More is `added` (U, A) on the way, at the rising `places` (U,), each t*S + s.
    """
    steps, states, actions = policies.shape
    amounts, next_place = np.empty((states, actions)), 0
    for step in range(steps):
        for state in range(states):
            for action in range(actions):
                amounts[state, action] = here[state] * policies[step, state, action]
        while next_place < len(places) and places[next_place] < (step + 1) * states:
            for action in range(actions):
                amounts[places[next_place] - step * states, action] += added[next_place, action]
            next_place += 1
        for state in range(states):
            for action in range(actions):
                totals[state, action] += amounts[state, action]
        arrived = flow(table, amounts, discount)
        for state in range(states):
            here[state] = arrived[state]


@kernel
def bandwidth(table: Table, most: int) -> int:
    """The furthest that a step can go in the numbering of states, or `most` if that is less."""
    indptr, successors, _, terminal = table
    actions, widest = (len(indptr) - 1) // len(terminal), 0
    for state in range(len(terminal)):
        if not terminal[state]:
            for outcome in range(indptr[state * actions], indptr[(state + 1) * actions]):
                widest = max(widest, abs(int(successors[outcome]) - state))
            if widest >= most:
                return most
    return widest
