"""Place each training row where it would be if it were new.

A score that was fitted to the labels places a training row partly by its own label. A
new row is placed by its features alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._search._copies import find_copies
from .._storage.packing import stored_as
from .._utils.typing import Array

# With fewer rows, the others are too few to place any row.
_LEAST_ROWS = 4


@stored_as("left-out positions")
@dataclass(frozen=True)
class LeftOut:
    """How far the training rows move when their labels are left out.

    Attributes
    ----------
    rows : ndarray of shape (n_moved,)
        Distinct training rows, sorted by their bytes.
    shifts : ndarray of shape (n_moved,)
        Each one's left-out score, minus its fitted score.
    axis : ndarray of shape (n_dims,)
        The movement of a point for each unit of the score.
    """

    rows: Array
    shifts: Array
    axis: Array

    def mapped(self, A: Array) -> "LeftOut":
        """Return the movements after the points are mapped by A."""
        return replace(self, axis=A[:, : len(self.axis)] @ self.axis)

    def move(self, points: Array, X: Array, training: Array) -> Array:
        """Move the points of those samples in X that equal a training row, in place."""
        known, given = _as_bytes(training[self.rows]), _as_bytes(X)
        places = np.searchsorted(known, given).clip(max=len(known) - 1)
        found = np.flatnonzero(known[places] == given)
        points[found, : len(self.axis)] += np.outer(
            self.shifts[places[found]], self.axis
        )
        return points


def left_out_score(X: Array, rows: Array, shifts: Array, weights: Array) -> LeftOut:
    """Record these rows' shifts along the first axis. Equal rows share their mean."""
    copies = find_copies(X[rows] + 0.0, np.zeros(len(rows), np.int64))[0]
    firsts = np.flatnonzero(copies == np.arange(len(rows)))
    firsts = firsts[np.argsort(_as_bytes(X[rows[firsts]]))]
    means = (
        np.bincount(copies, weights * shifts)[firsts]
        / np.bincount(copies, weights)[firsts]
    )
    return LeftOut(rows[firsts], means * (len(rows) >= _LEAST_ROWS), np.ones(1))


def _as_bytes(X: Array) -> Array:
    """View each row as one value. Adding zero makes -0.0 equal to 0.0."""
    return np.add(X, 0.0, order="C").view(f"V{X.itemsize * X.shape[1]}")[:, 0]
