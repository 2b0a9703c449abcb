"""The hinge terms of a problem, their loss, and the thresholds that minimise it."""

from dataclasses import dataclass

import numpy as np

_WEIGHT_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Solution:
    """A solver's result; ``coefficients`` give ``scores`` on the training rows."""

    coefficients: np.ndarray
    scores: np.ndarray
    thresholds: np.ndarray
    objective: float
    gap: float
    n_iter: int


class Hinges:
    """The terms over rows sorted by class.

    Threshold j wants rows ``first[j]:split[j]`` below it and ``split[j]:stop[j]``
    above it, each by a margin of 1 and at the row's cost.
    """

    def __init__(self, class_sizes: np.ndarray, costs: np.ndarray, explicit: bool):
        self.class_sizes, self.costs, self.explicit = class_sizes, costs, explicit
        edges = np.concatenate([[0], np.cumsum(class_sizes)]).astype(np.intp)
        self.split = edges[1:-1]
        self.first = edges[:-2] if explicit else np.zeros_like(self.split)
        self.stop = edges[2:] if explicit else np.full_like(self.split, edges[-1])
        self.n_thresholds = len(self.split)
        self.offsets = np.concatenate([[0], np.cumsum(self.stop - self.first)])
        self.n_terms = int(self.offsets[-1])
        self._equal_costs = costs.min() == costs.max()

    def describe(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row, the threshold and the sign of each numbered term."""
        thresholds = np.searchsorted(self.offsets, terms, side="right") - 1
        rows = terms - self.offsets[thresholds] + self.first[thresholds]
        return rows, thresholds, np.where(rows < self.split[thresholds], -1.0, 1.0)

    def thinned(self, step: int) -> tuple["Hinges", np.ndarray]:
        """Keep one row in ``step`` of each class, drawn by cost, at equal costs."""
        edges, drawn, costs = np.cumsum([0, *self.class_sizes]), [], []
        for a, b in zip(edges, edges[1:]):
            count, ends = -((a - b) // step), np.cumsum(self.costs[a:b])
            cost = ends[-1] / count
            drawn.append(a + np.searchsorted(ends, (np.arange(count) + 0.37) * cost))
            costs.append(np.full(count, cost))
        sizes = -(-self.class_sizes // step)
        return Hinges(sizes, np.concatenate(costs), self.explicit), np.concatenate(
            drawn
        )

    def total_cost(self) -> float:
        """Return the loss when all scores and thresholds are zero."""
        return float(sum(self.costs[a:b].sum() for a, b in zip(self.first, self.stop)))

    def loss(self, scores: np.ndarray, thresholds: np.ndarray) -> float:
        """Return the total cost of the hinges."""
        total = 0.0
        for j, threshold in enumerate(thresholds):
            below = slice(self.first[j], self.split[j])
            above = slice(self.split[j], self.stop[j])
            total += self.costs[below] @ np.maximum(scores[below] - (threshold - 1), 0)
            total += self.costs[above] @ np.maximum((threshold + 1) - scores[above], 0)
        return float(total)

    def best_thresholds(self, scores: np.ndarray) -> np.ndarray:
        """Return the mean of the lowest and the highest optimal thresholds."""
        alone = [
            self._optimal_range(scores, j, j + 1) for j in range(self.n_thresholds)
        ]
        return sum(self._pooled(scores, alone, side) for side in (0, 1)) / 2  # type: ignore[return-value]

    def _pooled(
        self, scores: np.ndarray, alone: list[tuple[float, float]], side: int
    ) -> np.ndarray:
        """Pool adjacent thresholds that would otherwise be out of order."""
        thresholds = np.empty(self.n_thresholds)
        block_starts: list[int] = []
        for j in range(self.n_thresholds):
            start, value = j, alone[j][side]
            while block_starts and thresholds[start - 1] > value:
                start = block_starts.pop()
                value = self._optimal_range(scores, start, j + 1)[side]
            block_starts.append(start)
            thresholds[start : j + 1] = value
        return thresholds

    def _optimal_range(
        self, scores: np.ndarray, start: int, stop: int
    ) -> tuple[float, float]:
        """Return the ends of the best common value for these thresholds.

        The loss falls at the total cost of the rows below, and each hinge's knot
        adds its cost to that slope.
        """
        below = [slice(self.first[j], self.split[j]) for j in range(start, stop)]
        above = [slice(self.split[j], self.stop[j]) for j in range(start, stop)]
        knots = np.concatenate(
            [scores[s] + 1 for s in below] + [scores[s] - 1 for s in above]
        )
        n_below = sum(s.stop - s.start for s in below)
        if self._equal_costs:
            knots.partition(n_below)
            return knots[:n_below].max(), knots[n_below]
        costs = np.concatenate([self.costs[s] for s in below + above])
        order = np.argsort(knots)
        fall = costs[:n_below].sum()
        slack = _WEIGHT_TOLERANCE * fall
        places = np.searchsorted(np.cumsum(costs[order]), [fall - slack, fall + slack])
        lowest, highest = knots[order[np.minimum(places, len(order) - 1)]]
        return lowest, highest


def relative_gap(primal: float, dual: float) -> float:
    """Return (primal - dual) / primal; zero multipliers already give dual = 0."""
    return float(np.clip((primal - dual) / primal, 0.0, 1.0)) if primal > 0 else 0.0
