"""The features as one member sees them: some of the columns, rescaled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._stats._interpolate import interpolate
from .._stats.outliers import inlier_range
from .._stats.relevance import explained_shares
from .._stats.sampling import subsample_rows
from .._stats.scaling import varies
from .._storage.packing import stored_as
from .._utils.typing import Array

# More would trace a skewed column more finely, and enlarge every member.
_N_QUANTILES = 200


@stored_as("view")
@dataclass(frozen=True)
class View:
    """A choice of columns, and their scaling.

    Attributes
    ----------
    columns : ndarray
        The columns that are kept.
    quantiles : ndarray of shape (n_quantiles, n_features) or None
        Those of all training columns. None leaves the values as they are.
    evened : bool
        Whether a value's place in the range is averaged with its quantile level.
    factors : ndarray or float
        What the scaled columns are multiplied by.
    clipped : bool
        Whether values beyond the training range act as its ends. Far from all rows a
        kernel fades, and its votes would drift back to the middle class.
    """

    columns: Array
    quantiles: Array | None
    evened: bool = False
    factors: Array | float = 1.0
    clipped: bool = True

    def of(self, X: Array) -> Array:
        """Return these samples as the member sees them."""
        X = X.take(self.columns, axis=1)
        if self.quantiles is None:
            return X
        quantiles = self.quantiles[:, self.columns]
        if self.clipped:
            X = X.clip(quantiles[0], quantiles[-1])
        ranges = quantiles[-1] - quantiles[0]
        is_varied = varies(ranges, quantiles[0])
        scaled = (X - quantiles[0]) / np.where(is_varied, ranges, np.inf)
        if self.evened:
            scaled = (scaled + interpolate(X, *self._levels) * is_varied) / 2
        return scaled * self.factors

    @cached_property
    def _levels(self) -> tuple[Array, Array, Array]:
        """The columns' knots, their quantile levels, and where each column's start."""
        assert self.quantiles is not None
        found = [
            np.unique(self.quantiles[:, j], return_counts=True) for j in self.columns
        ]
        levels = [(n.cumsum() - n / 2) / len(self.quantiles) for _, n in found]
        return (
            np.concatenate([knots for knots, _ in found]),
            np.concatenate(levels),
            np.cumsum([0, *map(len, levels)], dtype=np.intp),
        )


def feature_quantiles(X: Array) -> Array:
    """Return evenly spaced quantiles of each column, leaving out outliers."""
    levels = np.linspace(0, 1, min(len(X), _N_QUANTILES))
    quantiles = np.quantile(X[subsample_rows(len(X))], levels, axis=0, method="nearest")
    quantiles[0], quantiles[-1] = low, high = inlier_range(X)
    return quantiles.clip(low, high)


def relevance_factors(X: Array, codes: Array, weights: Array) -> Array:
    """Stretch the columns whose fifths differ most in their mean class.

    The low powers keep every column in play, for what it tells along with others.
    """
    relevance = explained_shares(X, codes, weights) + 2 / len(X)
    spreads = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    return relevance**0.3 / np.sqrt(spreads)
