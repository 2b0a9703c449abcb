"""Plain kernel SVOR in the dual: SMO on one shrunken working set after another."""

import numpy as np

from ..._utils.blocks import check_cancelled
from ._smo import optimize_terms
from .gram import Gram
from .problem import Hinges

# A larger set needs fewer rounds, but each step scans all of it.
_WORKING_SET = 400
# This many free terms may have their kernel copied, however small the cache is.
_MOST_FREE_TERMS = 2000
# A set with a smaller share of free terms is shrunk, though its kernel is at hand.
_LEAST_FREE_SHARE = 0.7
# Steps times terms in one call, which bounds the wait for Ctrl-C.
_WORK_PER_CALL = 50_000_000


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
