"""One piecewise linear curve for each column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._storage.packing import stored_as
from .._utils.typing import Array
from ._interpolate import interpolate
from .scaling import inlier_range, varies

# More knots trace a skewed column more finely, and enlarge the model. The odd offset
# keeps them off the edges between rows.
_KNOT_LEVELS = (np.arange(64) + 0.377) / 64


@stored_as("curves")
@dataclass(frozen=True)
class Curves:
    """Feature j's curve has the knots and heights at ``starts[j]:starts[j + 1]``."""

    knots: Array
    heights: Array
    starts: Array

    def effects(self, X: Array) -> Array:
        """Return each curve's height; beyond its knots, a curve stays level."""
        return interpolate(X, self.knots, self.heights, self.starts)

    def predict(self, X: Array) -> Array:
        """Return the sum of the curves."""
        return self.effects(X).sum(axis=1)

    def times(self, factor: float) -> "Curves":
        """Return the curves on another scale."""
        return replace(self, heights=factor * self.heights)

    def plus(self, other: "Curves") -> "Curves":
        """Return the sum of two sets of curves, column by column."""
        knots, heights = [], []
        for ours, theirs in zip(self._by_column(), other._by_column(), strict=True):
            knots.append(np.union1d(ours[0], theirs[0]))
            heights.append(np.interp(knots[-1], *ours) + np.interp(knots[-1], *theirs))
        return curves_of(knots, heights)

    def _by_column(self) -> Iterator[tuple[Array, Array]]:
        return zip(
            *(np.split(v, self.starts[1:-1]) for v in (self.knots, self.heights)),
            strict=True,
        )

    def centred(self, X: Array, weights: Array) -> "Curves":
        """Shift each curve so that its mean over these rows is zero."""
        means = np.average(self.effects(X), axis=0, weights=weights)
        return replace(self, heights=self.heights - means.repeat(np.diff(self.starts)))


def curves_of(knots: list[Array], heights: list[Array]) -> Curves:
    """Join the knots and the heights of each column's curve."""
    starts = np.cumsum([0, *map(len, knots)], dtype=np.intp)
    return Curves(np.concatenate(knots), np.concatenate(heights), starts)


def even_scales(X: Array, weights: Array) -> Curves:
    """Map each column to the mean of its place in the range and its quantile.

    That evens out skew. Outliers, and values beyond all rows, act as the ends.
    """
    low, high = inlier_range(X)
    order = np.argsort(X.T, axis=1)
    columns, weights = np.take_along_axis(X.clip(low, high).T, order, 1), weights[order]
    inner = [each.searchsorted(_KNOT_LEVELS * each[-1]) for each in weights.cumsum(1)]
    knots = np.c_[low, np.take_along_axis(columns, np.array(inner), 1), high]
    quantiles = np.array(list(map(mid_quantiles, columns, knots, weights)))
    ranges = np.where(varies(high - low, low), high - low, np.inf)[:, np.newaxis]
    heights = ((knots - knots[:, :1]) / ranges + quantiles * (ranges < np.inf)) / 2
    is_new = np.diff(knots, prepend=-np.inf) > 0
    return Curves(knots[is_new], heights[is_new], np.r_[0, is_new.sum(axis=1).cumsum()])


def mid_quantiles(values: Array, points: Array, weights: Array | None = None) -> Array:
    """Return the share of ascending values below each point; equal ones count half."""
    ends = values.searchsorted(points), values.searchsorted(points, "right")
    if weights is None:
        return (ends[0] + ends[1]) / 2 / len(values)
    totals = np.concatenate([[0], weights.cumsum()])
    return (totals[ends[0]] + totals[ends[1]]) / 2 / totals[-1]
