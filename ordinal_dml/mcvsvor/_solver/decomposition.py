"""Plain kernel SVOR in the dual: SMO on shrunken working sets of a cached kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import dsymv

from ..._utils.blocks import check_cancelled, row_blocks
from ._smo import add_stored_rows, optimize_terms, stored_square
from .problem import Hinges

# A block stays in the cache between its evaluation and its use.
_BLOCK_VALUES = 2**16
# A larger set needs fewer rounds, but each step scans all of it.
_WORKING_SET = 400
# This many free terms may have their kernel copied, however small the cache is.
_MOST_FREE_TERMS = 2000
# A set with a smaller share of free terms is shrunk, though its kernel is at hand.
_LEAST_FREE_SHARE = 0.7
# Steps times terms in one call, which bounds the wait for Ctrl-C.
_WORK_PER_CALL = 50_000_000


class Gram:
    """The kernel among the training rows. The least recently used rows are evicted.

    ``evaluate(rows)`` gives these rows of it, and ``among(rows)`` the square matrix
    among them. ``is_cheap`` says that this takes less time than scattered reads.
    """

    def __init__(
        self,
        evaluate: Callable[[slice | np.ndarray], np.ndarray],
        among: Callable[[np.ndarray], np.ndarray],
        size: int,
        cache_bytes: float,
        is_cheap: bool = False,
    ):
        self._evaluate, self._among, self.size = evaluate, among, size
        capacity = int(cache_bytes // 8)
        n_slots = min(capacity // self.size, self.size)
        self._store = np.empty((n_slots, self.size))
        self.spare = capacity - self._store.size
        self.complete = n_slots == self.size
        self._prefer_store = not is_cheap or self.size < 500
        # The first sweep fills the slots in order.
        self._slot_of = np.full(self.size, -1)
        self._row_in = np.arange(n_slots)
        self._last_used = np.zeros(n_slots, dtype=np.int64)
        self._clock = 0

    def sweep(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield every row once, in blocks, filling the cache. It must come first."""
        n_slots = len(self._store)
        for block in self._blocks(0, n_slots):
            yield block, self._compute(block, self._store[block])
        self._slot_of[:n_slots] = self._row_in
        for block in self._blocks(n_slots, self.size):
            yield block, self._compute(block)

    def whole(self) -> np.ndarray:
        """Return the complete stored matrix itself; changes to it stay."""
        self._prefer_store = True
        return self._store

    def square(self, rows: np.ndarray) -> np.ndarray:
        """Return the kernel among these rows."""
        if self.complete and self._prefer_store:
            square = np.empty((len(rows), len(rows)))
            stored_square(self._store, rows, square)
            return square
        return np.ascontiguousarray(self._among(rows))

    def combine(self, weights: np.ndarray, remember: bool = True) -> np.ndarray:
        """Return ``weights @ K``, touching only the rows whose weight is not zero."""
        rows = np.flatnonzero(weights)
        if self.complete and 2 * len(rows) > self.size:
            return dsymv(1.0, self._store.T, weights)
        slots = self._slot_of[rows]
        stored, missing = slots >= 0, rows[slots < 0]
        total = np.zeros(self.size)
        add_stored_rows(self._store, slots[stored], weights[rows[stored]], total)
        self._clock += 1
        if remember:
            self._last_used[slots[stored]] = self._clock
        for block in self._blocks(0, len(missing)):
            values = self._compute(missing[block])
            total += weights[missing[block]] @ values
            if remember:
                self._remember(missing[block], values)
        return total

    def _blocks(self, first: int, stop: int) -> Iterator[slice]:
        return row_blocks(slice(first, stop), max(_BLOCK_VALUES // self.size, 4))

    def _compute(
        self, rows: slice | np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        values = self._evaluate(rows)
        if out is not None:
            out[:] = values
        return values

    def _remember(self, rows: np.ndarray, values: np.ndarray) -> None:
        count = min(len(rows), len(self._store))
        if not count:
            return
        slots = np.argpartition(self._last_used, count - 1)[:count]
        self._slot_of[self._row_in[slots]] = -1
        self._row_in[slots], self._slot_of[rows[:count]] = rows[:count], slots
        self._store[slots], self._last_used[slots] = values[:count], self._clock


class DualSolver:
    """Holds the multipliers, so that a changed problem is solved from where it was.

    ``scores`` are always current for all rows, and the caller may add to them.
    """

    def __init__(self, gram: Gram, hinges: Hinges):
        self._gram, self._hinges = gram, hinges
        self._rows, self._thresholds, self._signs = hinges.describe(
            np.arange(hinges.n_terms)
        )
        bounds = self._signs * hinges.costs[self._rows]
        self._lower, self._upper = np.minimum(bounds, 0.0), np.maximum(bounds, 0.0)
        self._multipliers = np.zeros(hinges.n_terms)
        self._order = np.zeros(hinges.n_thresholds)
        self.scores = np.zeros(gram.size)
        self.n_steps = 0
        self._terms, self._square = np.zeros(0, dtype=np.intp), np.zeros((0, 0))
        # Violators can make a working set half as large again as its free terms.
        self._most_free = max(_MOST_FREE_TERMS, int(np.sqrt(gram.spare) / 1.5))

    def coefficients(self) -> np.ndarray:
        """Return each row's sum of signed multipliers."""
        return np.bincount(self._rows, self._multipliers, self._gram.size)

    def multiplier_sum(self) -> float:
        """Return the linear part of the dual objective."""
        return float(self._signs @ self._multipliers)

    def solve(self, tol: float, max_steps: int) -> None:
        """Continue until every term is within ``tol``, or the steps are used up."""
        while self.n_steps < max_steps:
            check_cancelled()
            gradients = self.scores[self._rows] - self._signs
            can_rise = self._multipliers < self._upper
            can_fall = self._multipliers > self._lower
            as_taker, as_giver = self._violations(gradients, can_rise, can_fall)
            worst = as_taker.max()
            if not worst > tol:
                return
            free = can_rise & can_fall
            if not self._still_serves(np.maximum(as_taker, as_giver), free):
                self._terms = self._working_set(as_taker, as_giver, free)
                del self._square  # or two would be held at once
                self._square = self._gram.square(self._rows[self._terms])
            n_steps = self._optimize(
                gradients[self._terms],
                max(tol, 0.1 * worst),
                min(_WORK_PER_CALL // len(self._terms), max_steps - self.n_steps),
            )
            if not n_steps:
                return
            self.n_steps += n_steps

    def _violations(
        self, gradients: np.ndarray, can_rise: np.ndarray, can_fall: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return how badly each term violates with its best partner, in both roles."""
        rising = np.where(can_rise, gradients, np.inf)
        falling = np.where(can_fall, gradients, -np.inf)
        starts = self._hinges.offsets[:-1]
        lowest = np.minimum.reduceat(rising, starts)
        highest = np.maximum.reduceat(falling, starts)
        if self._hinges.explicit:
            # A threshold may take from any lower one, and from those tied to it.
            block = np.concatenate([[0], np.cumsum(self._order[:-1] <= 0)])
            last = np.searchsorted(block, block, side="right") - 1
            highest = np.maximum.accumulate(highest)[last]
            lowest = np.minimum.accumulate(lowest[::-1])[::-1][
                np.searchsorted(block, block)
            ]
        return highest[self._thresholds] - rising, falling - lowest[self._thresholds]

    def _still_serves(self, violations: np.ndarray, free: np.ndarray) -> bool:
        """Tell whether the last working set is mostly free, and has the worst pair."""
        if free[self._terms].sum() <= _LEAST_FREE_SHARE * len(self._terms):
            return False
        outside = np.delete(violations, self._terms).max(initial=-np.inf)
        return bool(outside < violations.max())

    def _working_set(
        self, as_taker: np.ndarray, as_giver: np.ndarray, free: np.ndarray
    ) -> np.ndarray:
        """Shrink to the free terms and each threshold's worst violators."""
        if len(free) <= _WORKING_SET:
            return np.arange(len(free))
        chosen = np.zeros(len(free), dtype=bool)
        free_terms = np.flatnonzero(free)
        n_violators = max(_WORKING_SET, len(free_terms) // 2)
        if len(free_terms) > self._most_free:
            # A part of them is settled in a few steps, so keep the round cheap.
            n_violators = _WORKING_SET // 2
        else:
            chosen[free_terms] = True
        quota = n_violators // (2 * self._hinges.n_thresholds) + 1
        for first, stop in zip(self._hinges.offsets, self._hinges.offsets[1:]):
            for violations in (as_taker[first:stop], as_giver[first:stop]):
                terms = np.flatnonzero(violations > -np.inf)  # ties slow the partition
                if len(terms) > quota:
                    terms = terms[np.argpartition(violations[terms], -quota)[-quota:]]
                chosen[first + terms] = True
        return np.flatnonzero(chosen)

    def _optimize(self, gradients: np.ndarray, tol: float, max_steps: int) -> int:
        terms = self._terms
        rows, multipliers = self._rows[terms], self._multipliers[terms]
        n_steps = optimize_terms(
            self._square,
            np.searchsorted(terms, self._hinges.offsets),
            self._lower[terms],
            self._upper[terms],
            gradients,
            multipliers,
            self._order,
            self._hinges.explicit,
            tol,
            max_steps,
        )
        changes = np.bincount(
            rows, multipliers - self._multipliers[terms], self._gram.size
        )
        self._multipliers[terms] = multipliers
        self.scores += self._gram.combine(changes)
        return n_steps
