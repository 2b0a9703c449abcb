"""Plain linear SVOR, solved exactly without any N x N matrix.

Newton's method on a smoothed problem finds the few terms near their margin. An
interior point method then solves for those, with the others fixed at a bound.
"""

from dataclasses import replace

import numpy as np

from ..._utils.blocks import check_cancelled
from ..._utils.memory import require_memory
from ._interior import InteriorPoint
from ._newton import SmoothedProblem, fixed_pulls, sort_terms
from .problem import Hinges, Solution, relative_gap

MAX_ITER = 2000
# Below this, rounding decides whether a gap can be reached.
SMALLEST_GAP = 1e-10
# A start from every 8th row is near enough to save most steps on all rows.
_THINNING = 8
# So few terms cost the interior point method less than more Newton steps would.
_TERMS_PER_UNKNOWN = 10
_NARROWEST_BAND = 1e-5
_MAX_NEWTON_STEPS = 30
_MAX_INTERIOR_STEPS = 400
_FEASIBLE = 1e-8


def solve_linear(Z: np.ndarray, hinges: Hinges, tol: float, max_iter: int) -> Solution:
    """Minimise |v|² / 2 plus the hinges of the scores ``Z @ v``, to a relative gap."""
    return _LinearSolver(Z, hinges, tol, max_iter).solve()


class _LinearSolver:
    def __init__(self, Z: np.ndarray, hinges: Hinges, tol: float, max_iter: int):
        self.Z, self.hinges, self.tol, self.max_iter = Z, hinges, tol, max_iter
        self.n_dims = Z.shape[1]
        self.size = self.n_dims + hinges.n_thresholds
        self.n_iter = 0

    def solve(self) -> Solution:
        start, band = np.zeros(self.size), np.inf
        if self.hinges.n_terms >= _TERMS_PER_UNKNOWN * self.size:
            band = 2 * self._approach(self.Z, self.hinges, start, final=True)
            # Newton may leave a threshold so far off that the terms in its band cannot
            # balance it. At its best place they always can.
            scores = self.Z @ start[: self.n_dims]
            start[self.n_dims :] = self.hinges.best_thresholds(scores)

        best = self._solve_near_margin(start, band)
        while (
            best.gap > max(self.tol, SMALLEST_GAP)
            and band < np.inf
            and self._may_step()
        ):
            band = 8 * band if band < 1 else np.inf
            best = min(best, self._solve_near_margin(start, band), key=lambda s: s.gap)
        return replace(best, n_iter=self.n_iter)

    def _may_step(self) -> bool:
        check_cancelled()
        return self.n_iter < self.max_iter

    def _approach(
        self, Z: np.ndarray, hinges: Hinges, point: np.ndarray, final: bool
    ) -> float:
        """Move the point close to the optimum; return the band that it ended with."""
        band = 1.0
        if len(Z) > 25 * _THINNING * self.size:
            thinned, rows = hinges.thinned(_THINNING)
            band = self._approach(Z[rows], thinned, point, final=False)
        problem = SmoothedProblem(Z, hinges, point)
        few_enough = max(_TERMS_PER_UNKNOWN * self.size, hinges.n_terms / 200)
        few_enough *= 1 if final else 4
        while True:
            last = False
            for _ in range(_MAX_NEWTON_STEPS):
                if not self._may_step():
                    return band
                self.n_iter += 1
                fall = problem.step(band)
                last = problem.n_inside <= few_enough or band < _NARROWEST_BAND
                if fall < (0.02 if last else 0.3) * problem.n_inside + 0.01:
                    break
            if last:
                return band
            band /= 4

    def _solve_near_margin(self, start: np.ndarray, band: float) -> Solution:
        """Free the terms within the band, and then those that were wrongly fixed."""
        states = np.empty(self.hinges.n_terms, dtype=np.int8)
        scores = self.Z @ start[: self.n_dims]
        sort_terms(scores, start[self.n_dims :], self.hinges, band, states)
        point, dual = start, 0.0
        while self._may_step() and not states.all():
            point, dual = self._solve_free_terms(states, start, min(band, 1.0))
            scores = self.Z @ point[: self.n_dims]
            if not dual or not sort_terms(
                scores, point[self.n_dims :], self.hinges, 0, states
            ):
                break
            # A start that proved far off must not be hugged.
            band = max(band, np.abs(point - start).max() / 100)
        direction = point[: self.n_dims]
        thresholds = self.hinges.best_thresholds(scores)
        primal = float(direction @ direction) / 2 + self.hinges.loss(scores, thresholds)
        return Solution(
            direction, scores, thresholds, primal, relative_gap(primal, dual), 0
        )

    def _solve_free_terms(
        self, states: np.ndarray, start: np.ndarray, band: float
    ) -> tuple[np.ndarray, float]:
        """Return the best point and its dual value, or 0 if no dual was feasible."""
        hinges, n_dims = self.hinges, self.n_dims
        A, costs = self._free_rows(np.flatnonzero(states == 0))
        by_row, by_threshold, fixed_cost = fixed_pulls(states, hinges)
        pull = np.concatenate([by_row @ self.Z, -by_threshold])
        point = start.copy()
        method = InteriorPoint(A, costs, pull, point, n_dims, band)

        best_point, best_multipliers, best_error = start, None, np.inf
        for _ in range(_MAX_INTERIOR_STEPS):
            if not self._may_step():
                break
            self.n_iter += 1
            if not method.step():
                break
            # At the optimum the objective is at least half the multipliers' sum.
            scale = (fixed_cost + method.multipliers[: len(costs)].sum()) / 2
            error = method.complementarity / scale + method.infeasibility
            if error < best_error:
                best_point, best_error = point.copy(), error
                feasible = method.infeasibility < _FEASIBLE
                best_multipliers = method.multipliers.copy() if feasible else None
            exhausted = (
                method.complementarity < 1e-20 * scale or error > 1e6 * best_error
            )
            # Without feasible multipliers there would be no certificate.
            is_close = error < max(self.tol / 100, 1e-15)
            if exhausted or (is_close and best_multipliers is not None):
                break
        if best_multipliers is None:
            return best_point, 0.0
        direction = (pull + best_multipliers @ A)[:n_dims]
        total = fixed_cost + best_multipliers[: len(costs)].sum()
        return best_point, total - direction @ direction / 2

    def _free_rows(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix of these terms, with the order constraints below it."""
        n_constraints = (self.hinges.n_thresholds - 1) * self.hinges.explicit
        require_memory(
            len(terms) * (2.0 * self.size + 20),
            f"Solving for {len(terms):,} margin terms",
            "Use fewer rows, features or landmarks, or constraints='explicit'.",
        )
        rows, thresholds, signs = self.hinges.describe(terms)
        A = np.zeros((len(terms) + n_constraints, self.size))
        np.multiply(
            self.Z[rows], signs[:, np.newaxis], out=A[: len(terms), : self.n_dims]
        )
        A[np.arange(len(terms)), self.n_dims + thresholds] = -signs
        lower = np.arange(n_constraints)
        A[len(terms) + lower, self.n_dims + lower] = -1.0
        A[len(terms) + lower, self.n_dims + lower + 1] = 1.0
        return A, self.hinges.costs[rows]
