"""Find wild cells, such as a 999 for "unknown", and keep them out of our scales."""

import numpy as np

from .linalg import spaced_rows
from .typing import Array

# A cell is wild if it lies this many times farther from the median than the bulk does.
# That is 20 standard deviations of normal data; less would also clip honest long tails.
_WILD_FACTOR = 10.0
# The share of a column's cells that may be wild.
_WILD_SHARE = 0.05
# With fewer cells off the median, there is no bulk to compare with.
_LEAST_CELLS = 8
_PROBED_ROWS = 400


def tame_range(X: Array) -> tuple[Array, Array]:
    """Return each column's lowest and highest value that is not wild."""
    return _ranges(X)[1]


def tamed(X: Array) -> Array:
    """Move wild cells to the ends of their column's range; without any, return X."""
    whole, tame = _ranges(X)
    return X if np.array_equal(whole, tame) else X.clip(*tame)


def _ranges(X: Array) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    probe = np.sort(X[spaced_rows(len(X), _PROBED_ROWS)].T)
    median = probe[:, probe.shape[1] // 2]
    # Cells at the median are left out, or a mostly constant column would have no bulk.
    deviations = np.sort(np.abs(probe - median[:, np.newaxis]))
    n_off = np.count_nonzero(deviations, axis=1)
    places = -1 - np.ceil(_WILD_SHARE * n_off).astype(int).clip(max=probe.shape[1] - 1)
    bulk = deviations[np.arange(len(probe)), places]
    reach = np.where(n_off >= _LEAST_CELLS, _WILD_FACTOR * bulk, np.inf)

    whole = _column_range(X)
    low, high = whole[0].copy(), whole[1].copy()
    for column in np.flatnonzero(np.maximum(high - median, median - low) > reach):
        values = X[:, column]
        values = values[np.abs(values - median[column]) <= reach[column]]
        low[column], high[column] = values.min(), values.max()
    return whole, (low, high)


def _column_range(X: Array) -> tuple[Array, Array]:
    """Reduce 64 rows at a time, which numpy does several times faster than one."""
    n_folded = len(X) // 64 * 64
    if not n_folded:
        return X.min(axis=0), X.max(axis=0)
    folded = X[:n_folded].reshape(-1, 64 * X.shape[1])
    ends = np.r_[folded.min(axis=0), folded.max(axis=0)].reshape(128, -1)
    ends = np.vstack([ends, X[n_folded:]])
    return ends.min(axis=0), ends.max(axis=0)
