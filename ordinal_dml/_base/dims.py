"""Resolve ``num_dims`` into the number of rows of a map."""

from dataclasses import dataclass

import numpy as np

from .._regression.kernel import Kernel
from .._regression.mapping import KernelMap, LinearMap
from .._stats.axes import scaled_deviations, with_rows
from .._stats.sampling import subsample_rows
from .._stats.scaling import clip_outliers, standardise
from .._utils.memory import require_map
from .._utils.typing import Array

# More rows keep more of a wide table's distance, and make every model and query larger.
_MOST_DEFAULT_DIMS = 512
# A precomputed kernel has a column per row, which would make a map far too tall.
_PRECOMPUTED_DIMS = 16
# An output that spreads this much less than the widest one is only rounding.
_NO_SPREAD = 1e-6
_FIRST_LOOK_ROWS = 100


@dataclass(frozen=True)
class Dims:
    """The rows of a map: exactly ``count`` if the user gave it, else up to it."""

    count: int
    is_given: bool

    def fitted(
        self, L: Array, X: Array, rows: Array, mapping: LinearMap | KernelMap
    ) -> Array:
        """Give a map its final height. ``rows`` are those of X that have weight.

        A default map loses the outputs in which the training rows do not differ, but
        keeps two for plots.
        """
        L = L[: self.count]
        if self.is_given:
            return with_rows(L, self.count)
        L = L[L.any(axis=1)]
        if len(L):
            points = mapping.apply(
                X[rows[subsample_rows(len(rows), _FIRST_LOOK_ROWS)]], L
            )
            least = _NO_SPREAD * np.ptp(clip_outliers(points), axis=0).max()
            is_kept = np.ptp(points, axis=0) > least
            if not is_kept.all():  # a rare value may have escaped the first look
                spreads = np.ptp(mapping.apply(X, L[~is_kept])[rows], axis=0)
                is_kept[~is_kept] = spreads > least
            L = L[is_kept]
        return with_rows(L, max(len(L), min(self.count, 2)))


def linear_dims(
    num_dims: float | None, X: Array, weights: Array, *, scaled: bool
) -> Dims:
    """Resolve a count, a share of the variance of the rows with weight, or None."""
    if num_dims is None:
        n_rows = int(np.count_nonzero(weights))
        return Dims(min(X.shape[1], n_rows, _MOST_DEFAULT_DIMS), is_given=False)
    if num_dims >= 1:
        count = min(int(num_dims), X.shape[1])
        require_map(count, X.shape[1])
        return Dims(count, is_given=True)
    X, weights = X[weights > 0], weights[weights > 0]
    some = subsample_rows(len(X))
    X, weights = (standardise(X, weights).values if scaled else X)[some], weights[some]
    held = np.cumsum(
        np.linalg.svd(scaled_deviations(X, weights), compute_uv=False) ** 2
    )
    return Dims(int(np.searchsorted(held, num_dims * held[-1])) + 1, is_given=True)


def kernel_dims(
    num_dims: float | None, X: Array, weights: Array, kernel: Kernel | None
) -> Dims:
    """Resolve ``num_dims``, which with a kernel may exceed the columns of X."""
    if num_dims is not None and num_dims >= 1:
        return Dims(min(int(num_dims), max(X.shape)), is_given=True)
    dims = linear_dims(num_dims, X, weights, scaled=kernel is None)
    if dims.is_given:
        return dims
    is_precomputed = kernel is not None and kernel.name == "precomputed"
    count = min(dims.count, _PRECOMPUTED_DIMS) if is_precomputed else dims.count
    return Dims(max(count, 2), is_given=False)
