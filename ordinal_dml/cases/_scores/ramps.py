"""The ramps that the additive score's curves are built of."""

from dataclasses import dataclass

import numpy as np

from ..._stats.curves import Curves
from ..._stats.outliers import inliers_of_sorted
from ..._stats.scaling import varies
from ..._utils.typing import Array

# More ramps follow finer bends, and a fit costs the square of their total number. So
# wide tables get fewer, and at last only lines.
_MOST_RAMPS = 12
_MOST_FEATURES = 600
# However far outliers lie, their ramp counts as this share of the others' range.
_OUTLIER_WIDTH = 0.15


@dataclass(frozen=True)
class Ramps:
    """A feature's basis: a line, and a ramp between each two knots.

    Column i of ``shapes`` holds the heights of basis function i at the knots.
    """

    knots: Array
    shapes: Array

    def design(self, values: Array) -> Array:
        """Return the basis functions at these values."""
        if len(self.knots) == 1:
            return np.empty((len(values), 0))
        rises = (values[:, np.newaxis] - self.knots[:-1]) / np.diff(self.knots)
        return rises.clip(0, 1) @ np.diff(self.shapes, axis=0)


def place_ramps(X: Array, units: Array) -> list[Ramps]:
    """Return each feature's basis; ``units`` put the features on one scale."""
    columns = np.sort(X.T)
    n_bending = int((np.count_nonzero(np.diff(columns), axis=1) > 1).sum())
    count = int(np.clip(_MOST_FEATURES // max(n_bending, 1) - 1, 1, _MOST_RAMPS))
    return [_ramps(*pair, count) for pair in zip(columns, units, strict=True)]


def _ramps(values: Array, unit: float, count: int) -> Ramps:
    inliers = inliers_of_sorted(values)
    low, high = inliers[[0, -1]]
    if not unit or not varies(high - low, low):
        return Ramps(values[:1], np.empty((1, 0)))
    knots = inliers[np.r_[True, np.diff(inliers) > 1e-9 * (high - low)]]
    if len(knots) > count + 1:
        # Even steps in the mean of rank and value, so that a thin tail gets knots too.
        ranks = np.searchsorted(inliers, knots) + np.searchsorted(
            inliers, knots, "right"
        )
        places = ranks / (2 * len(inliers)) + (knots - low) / (high - low)
        wanted = np.linspace(places[0], places[-1], count + 1)
        edges = (places[1:] + places[:-1]) / 2
        knots = knots[np.unique(np.searchsorted(edges, wanted + 1e-9))]
    widths = np.diff(knots)
    room = [_OUTLIER_WIDTH * (high - low)]
    if len(beyond := values[values < low]):
        knots, widths = np.r_[beyond[-1], knots], np.r_[room, widths]
    if len(beyond := values[values > high]):
        knots, widths = np.r_[knots, beyond[0]], np.r_[widths, room]
    widths = widths * unit
    rises = widths[:, np.newaxis]
    if len(widths) > 1:
        rises = np.c_[rises, np.diag(np.sqrt(widths * widths.sum()))]
    return Ramps(knots, np.cumsum(np.vstack([0 * rises[:1], rises]), axis=0))


def curves_of(bases: list[Ramps], coefficients: Array) -> Curves:
    """Add up each feature's basis functions."""
    edges = np.cumsum([basis.shapes.shape[1] for basis in bases])[:-1]
    pairs = zip(bases, np.split(coefficients, edges), strict=True)
    return Curves(
        np.concatenate([basis.knots for basis in bases]),
        np.concatenate([basis.shapes @ part for basis, part in pairs]),
        np.cumsum([0, *(len(basis.knots) for basis in bases)], dtype=np.intp),
    )
