"""Fixed points of a Bellman backup, and gradients through them.

Each round backs up every state once, and then sweeps the backup's tangent, which is a much
smaller linear system with no exponentials. For the hard backup this is modified policy iteration;
for the others it is an inexact Newton's method. The adjoint solves the transposed tangent.

Where the model mixes fast, what remains after a few sweeps is an error shared by all states, and
one shift removes it. Sweeps begin that way. If the error does not fall fast, as on maps, they go
on in place and to and fro, which carries values a long way in each sweep, and the tangent then
covers only the states that are still moving. Where even that stalls, as on a cycle at a discount
near 1, the tangent is solved by sparse LU.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from irl.planning import kernels
from irl.planning.blocks import Blocks
from irl.planning.kernels import BOLTZMANN, CHANGED, DRIFT, HARD, LARGEST, MOVED, SOFT
from irl_envs.arrays import Floats, Sparse
from irl_envs.tabular.model import TabularMDP

ROUNDING = 4e-15  # the least relative move that sweeps can be asked to reach
_MOST_SWEEPS = 64  # of one tangent
_FORCING = 0.05  # a tangent is swept until it moves by this share of what the backup did
_AT_REST = 1e-6  # a state that moves by this share of the largest move is left out of the tangent
_FAST_SWEEP, _FAST_ROUND = 0.85, 0.5  # the slowest falls of the error at which shifting goes on
# Rounds without a new least move, after which the tangent is trusted less. A contraction's tangent
# is seldom to blame.
_PATIENCE = {HARD: 100, SOFT: 100, BOLTZMANN: 6}
_STALL_ROUNDS = 16  # in which the largest move is expected to halve
_SLOW_DISCOUNT = 0.999  # up to this, the sweeps of those rounds are enough
_DIVERGED = 1e300  # differences of larger values can overflow
_NOTHING = np.empty((0, 0))


def table_of(matrix: Sparse, model: TabularMDP) -> kernels.Table:
    """`matrix` holds rows of the model's transitions."""
    indices = (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
    )
    return indices[0].view(np.uint32), indices[1].view(np.uint32), matrix.data, model.terminal


class Sweeper:
    """Holds the arrays for repeated work on one table; each call overwrites the last one's."""

    def __init__(self, table: kernels.Table, discount: float, backup: int) -> None:
        indptr, successors, _, terminal = self.table = table
        states = len(terminal)
        self.discount, self.backup, self.actions = discount, backup, (len(indptr) - 1) // states
        sloped = states * (backup != HARD)
        self._slopes = np.zeros((sloped, self.actions))
        self._found = (np.empty(states, np.uint32), self._slopes, np.empty(sloped))
        self._written = np.empty(states, np.uint32)
        self._tangent: kernels.Tangent = (
            kernels.homes(indptr, self.actions),
            np.empty(states, np.uint32),
            np.empty(len(successors), np.uint32),
            np.empty(len(successors)),
            np.empty(states),
        )
        self._live = ~terminal
        self._blocks = self._apart = Blocks.of(table, in_place=False)
        self._sample = self._apart.states[:: len(self._apart.states) // 256 + 1]

    @classmethod
    def of(cls, model: TabularMDP, backup: int) -> "Sweeper":
        return cls(table_of(model.transitions, model), model.discount, backup)

    def step(self, rewards: Floats, values: Floats, advantages: Floats = _NOTHING) -> Floats:
        """The values (S,) one step earlier. Fills `advantages` (S, A) if they are given."""
        earlier = np.zeros(len(values))
        problem = (self.table, rewards, self.discount, self.backup, self._found, advantages)
        self._apart.run(kernels.back_up, values, earlier, False, *problem)
        return earlier

    def step_through(self, rewards: Floats, values: Floats, advantages: Floats) -> None:
        """Fill `advantages` (T, S, A) for the T steps before `values`."""
        if self._apart.count == 1:  # a small model's steps are quicker than a call for each
            problem = (self.table, rewards, self.discount, self.backup, self._found, advantages)
            self._apart.run(kernels.back_up_through, values.copy(), np.zeros(len(values)), *problem)
            return
        for piece in advantages[::-1]:
            values = self.step(rewards, values, piece)

    def settle(
        self,
        rewards: Floats,
        tolerance: float,
        rounds: int,
        in_place: bool = False,
        on_round: Callable[[Floats], None] | None = None,
    ) -> Floats | None:
        """The values (S,), or None if `rounds` are too few. They depend on the arguments alone.

        A hard or soft backup is a γ-contraction, so after one that moves no value by more than
        d, none is off by over dγ / (1 − γ). That is brought below `tolerance` times their scale.
        `on_round` is shown the values after each backup.
        """
        share = tolerance * (1 - self.discount or 1e-3)
        problem = (self.table, rewards, self.discount, self.backup, self._found, _NOTHING)
        values = last = self._first_guess(rewards)
        self._sweep_with(in_place)
        least, allowed, waited, sweeps = np.inf, np.inf, 0, _MOST_SWEEPS
        slow, earlier, exact_rounds = _SLOW_DISCOUNT < self.discount < 1, np.inf, 0
        for number in range(rounds):
            blocks, backwards = self._blocks, number % 2 == 1
            new = values.copy()
            blocks.run(
                kernels.back_up, new if blocks.in_place else values, new, backwards, *problem
            )
            moved, largest = blocks.total(MOVED), blocks.total(LARGEST)
            enough = max(share * self.scale(new, largest), ROUNDING * largest)
            if not np.isfinite(blocks.total(DRIFT)) or largest > _DIVERGED:
                return None
            if on_round:
                on_round(new)
            if moved * self.discount <= enough:
                return new

            least, waited = (moved, 0) if moved < least else (least, waited + 1)
            if waited == _PATIENCE[self.backup]:
                least, waited, sweeps = moved, 0, sweeps // 2
            if moved > allowed and not blocks.in_place:
                self._sweep_with(in_place=True)
            allowed = _FAST_ROUND * min(allowed, 4 * moved)
            if slow and number % _STALL_ROUNDS == 0:
                exact_rounds, earlier = (moved > earlier / 2) * _STALL_ROUNDS // 2, moved
            if exact_rounds:
                values, exact_rounds = self._solve_tangent(rewards), exact_rounds - 1
            elif sweeps == 0:
                # The Boltzmann backup is no contraction, and full steps can circle for ever.
                values = (values + new) / 2 if self.backup == BOLTZMANN else new
            elif self._blocks.in_place:
                moving = self._blocks.among(np.abs(new - last) > _AT_REST * moved)
                values, last = new.copy(), new
                self._relax(moving, rewards, values, not backwards, sweeps, moved, enough)
            else:
                values = self._relax_by_shifts(rewards, new, sweeps, moved, enough)
        return None

    def scale(self, values: Floats, largest: float) -> float:
        """The size of value against which errors are measured."""
        if self.backup != HARD:
            return max(largest, 1)
        if self.actions == 1:
            return largest
        # A few states with a huge penalty must not blur the choices in all the others.
        return min(largest, 100 * _middle(np.abs(values[self._sample])))

    def pull_back(self, direct: Floats, tolerance: float, rounds: int) -> Floats | None:
        """dL/dr (S, A) at the last soft or Boltzmann backup, from `direct`: dL/dQ with V held.

        A change in Q(s, a) also moves V(s), and through it every Q before. This one solve follows
        all of that, for any number of features.
        """
        self._linearise(self._apart, direct, 1.0, 0.0)
        table = kernels.transposed(self._apart.states, self._tangent, self.table[3])
        owed = kernels.flow(self.table, direct, self.discount).reshape(-1, 1)
        adjoint = Sweeper(table, self.discount, HARD)
        total = adjoint.settle(owed, tolerance, rounds, self._blocks.in_place)
        return None if total is None else direct + total[:, None] * self._slopes

    @cached_property
    def _in_place(self) -> Blocks:
        return Blocks.of(self.table, in_place=True)

    def _sweep_with(self, in_place: bool) -> None:
        self._blocks = self._in_place if in_place else self._apart
        self._written[:] = self.actions  # no action has this number, so all rows are written anew

    def _first_guess(self, rewards: Floats) -> Floats:
        """What a typical state's best step would be worth if it could be repeated for ever."""
        if self.discount == 1 or self.backup == BOLTZMANN or self.actions == 1:
            return np.zeros(len(rewards))
        typical = _middle(rewards[self._sample].max(axis=1))
        typical += np.log(self.actions) * (self.backup == SOFT)
        return np.asarray(self._live * (typical / (1 - self.discount)))

    def _linearise(self, blocks: Blocks, rewards: Floats, discount: float, looping: float) -> None:
        problem = (self.table, rewards, discount, self.backup, self._found, looping)
        blocks.run(kernels.linearise, *problem, self._tangent, self._written)

    def _relax(
        self,
        blocks: Blocks,
        rewards: Floats,
        values: Floats,
        backwards: bool,
        sweeps: int,
        moved: float,
        enough: float,
    ) -> None:
        """Sweep the tangent in place, after a backup that `moved` the values this far."""
        self._linearise(blocks, rewards, self.discount, min(self.discount + 1e-9, 0.99999))
        low = max(_FORCING * moved, enough / 2)
        high = 4 * moved if self.backup == BOLTZMANN else np.inf  # only its tangent can diverge
        at_once = sweeps if blocks.count == 1 else 1
        for number in range(0, sweeps, at_once):
            turned = backwards != (number // kernels.TURN_AFTER % 2 == 1)
            blocks.run(kernels.relax, values, values, turned, self._tangent, at_once, low, high)
            if not low < blocks.total(MOVED) < high:
                break

    def _solve_tangent(self, rewards: Floats) -> Floats:
        """The exact fixed point of the last backup's tangent."""
        from scipy.sparse.linalg import spsolve  # slow to import, and seldom needed

        self._sweep_with(self._blocks.in_place)  # so that no row is left with its loops solved for
        self._linearise(self._apart, rewards, self.discount, 0.0)
        self._sweep_with(self._blocks.in_place)
        states, terminal = len(rewards), self.table[3]
        indptr, rows, entries, _ = kernels.transposed(self._apart.states, self._tangent, terminal)
        system = sparse.eye_array(states) - sparse.csc_array((entries, rows, indptr), (states,) * 2)
        return np.asarray(spsolve(system.tocsc(), np.where(terminal, 0, self._tangent[4])))

    def _relax_by_shifts(
        self, rewards: Floats, values: Floats, sweeps: int, moved: float, enough: float
    ) -> Floats:
        blocks, other, count = self._apart, np.zeros(len(values)), len(self._apart.states)
        self._linearise(blocks, rewards, self.discount, 0.0)  # a shift needs rows of equal weight
        # The fewer the actions that still change, the more it pays to solve the tangent well.
        low = max(_FORCING * moved * min(1, 10 * blocks.total(CHANGED) / count), enough / 2)
        kept = self.discount  # the share of a shift that is left after a sweep
        if count < len(values):
            bare = (*self._tangent[:4], np.zeros(len(values)))
            blocks.run(kernels.relax, self._live.astype(float), other, False, bare, 1, 0.0, np.inf)
            kept = 1 + blocks.total(DRIFT) / count
        allowed = np.inf
        for _ in range(sweeps if kept < 1 - 1e-9 else 0):
            blocks.run(kernels.relax, values, other, False, self._tangent, 1, 0.0, np.inf)
            values, other, moved = other, values, blocks.total(MOVED)
            if moved > allowed:
                break
            drift = blocks.total(DRIFT) / count
            if abs(drift) > 0.1 * moved:
                values += drift * kept / (1 - kept) * (count == len(values) or self._live)
            if moved <= low:
                return values
            allowed = _FAST_SWEEP * min(allowed, 1.5 * moved)
        self._sweep_with(in_place=True)
        return values


def _middle(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])
