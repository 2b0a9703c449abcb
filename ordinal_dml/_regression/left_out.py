"""Place each training row where it would be if it were new.

A score that was fitted to the labels places a training row partly by its own label. A
new row is placed by its features alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth
from scipy.spatial import KDTree

from .._search._copies import find_copies
from .._stats.scaling import standardise
from .._storage.packing import stored_as
from .._utils.typing import Array

# With fewer rows, the others are too few to place any row.
_LEAST_ROWS = 4
# A shift fades within this share of the way to the next row, and of one standard
# deviation. More would also move new rows; less would make the map steeper.
_RADIUS = 0.05
# A float32 copy of a row lies closer than this, in standard deviations.
_ROUNDING = 1e-4
# More would set the rows further apart, and slow the search.
_SEARCHED_DIMS = 4


@stored_as("left-out positions")
@dataclass(frozen=True)
class LeftOut:
    """How far the training rows move when their labels are left out.

    Attributes
    ----------
    rows : ndarray of shape (n_moved,)
        Distinct training rows.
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
        """Move the points of those samples in X that lie at a training row, in place.

        The shift fades with the distance from that row, so the map is continuous.
        """
        if "_surroundings" not in vars(self):  # derived, so never stored
            vars(self)["_surroundings"] = Surroundings(training[self.rows])
        found, places, shares = vars(self)["_surroundings"].locate(X)
        shifts = shares * self.shifts[places]
        points[found, : len(self.axis)] += np.outer(shifts, self.axis)
        return points


class Surroundings:
    """A small ball around each of some rows, in standardised columns.

    A projection on a few axes finds the one ball in which a sample can lie. It only
    shortens distances, so it misses none.
    """

    def __init__(self, X: Array):
        _, self._origin, self._factors = standardise(X)
        mixing = np.random.default_rng(0).standard_normal((X.shape[1], _SEARCHED_DIMS))
        self._axes = orth(mixing) * self._factors[:, np.newaxis]
        self._rows = X
        self._tree = KDTree((X - self._origin) @ self._axes, balanced_tree=False)

    def locate(self, X: Array) -> tuple[Array, Array, Array]:
        """Return the samples in a ball, their rows, and the shares of the shifts."""
        tree, projected = self._tree, (X - self._origin) @ self._axes
        distances, places = tree.query(projected, distance_upper_bound=_RADIUS)
        found = np.flatnonzero(distances < _RADIUS)
        places, radii = places[found], np.full(len(found), _ROUNDING)
        gaps = np.linalg.norm((X[found] - self._rows[places]) * self._factors, axis=1)
        is_open = (gaps > _ROUNDING / 2) & (gaps < _RADIUS)  # the radius matters
        to_next = tree.query(tree.data[places[is_open]], [2])[0][:, 0]
        radii[is_open] = np.clip(_RADIUS * to_next, _ROUNDING, _RADIUS)
        return found, places, np.interp(gaps / radii, [0.5, 1], [1, 0])


def left_out_score(X: Array, rows: Array, shifts: Array, weights: Array) -> LeftOut:
    """Record these rows' shifts along the first axis. Equal rows share their mean."""
    copies = find_copies(X[rows] + 0.0, np.zeros(len(rows), np.int64))[0]
    firsts = np.flatnonzero(copies == np.arange(len(rows)))
    means = (
        np.bincount(copies, weights * shifts)[firsts]
        / np.bincount(copies, weights)[firsts]
    )
    return LeftOut(rows[firsts], means * (len(rows) >= _LEAST_ROWS), np.ones(1))
