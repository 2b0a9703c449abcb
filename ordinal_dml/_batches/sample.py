"""Rows with weights, of which those in one group are not independent."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from .._utils.typing import Array


@dataclass(frozen=True)
class Sample:
    """Each row's weight, and the number of its group."""

    weights: Array
    groups: Array

    def part(self, rows: Array) -> "Sample":
        """Return some of the rows."""
        return Sample(self.weights[rows], self.groups[rows])

    @property
    def size(self) -> float:
        """How many equal, independent rows would tell as much, at the least."""
        totals = np.bincount(self.groups, self.weights)
        return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0

    def mean(self, values: Array) -> float:
        """Return the weighted mean."""
        total = self.weights.sum()
        return float(self.weights @ values / total) if total else np.nan

    def margin(self, values: Array, risk: float) -> float:
        """Return how far the true mean may lie from that, at this risk."""
        if (size := self.size) < 2:
            return np.inf
        sums = np.bincount(self.groups, self.weights * (values - self.mean(values)))
        error = np.sqrt(sums @ sums * size / (size - 1)) / self.weights.sum()
        return float(student.isf(risk / 2, size - 1) * error)


def sample_of(n_rows: int, weights: Array | None, groups: Array | None) -> Sample:
    """Fill in equal weights, and a group for each row."""
    return Sample(
        np.ones(n_rows) if weights is None else weights / weights.max(),
        np.arange(n_rows) if groups is None else groups,
    )
