"""Find the columns that nearly repeat another, such as two dates of one stay.

What matters in them is often their small difference, which quantiles would blur.
"""

import numpy as np

from .._stats.scaling import standardise
from .._utils.typing import Array

# A lower correlation would also deny skewed columns their quantiles, for little gain.
_LEAST_CORRELATION = 0.99
# Among fewer rows chance gives such correlations. More columns take too much memory.
_LEAST_ROWS, _MOST_COLUMNS = 30, 3000


def nearly_collinear(columns: dict[int, Array]) -> list[int]:
    """List the columns that nearly repeat another. NaN is a missing value."""
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return []
    X = np.column_stack(list(columns.values()))
    is_known = np.isfinite(X)
    if len(X) < _LEAST_ROWS:
        return []
    X = standardise(
        np.where(is_known, X, X[is_known.argmax(axis=0), range(X.shape[1])])
    ).values
    # Each pair is judged on the rows that have both cells.
    known, X = is_known.astype(float), X * is_known
    counts, sums = (known.T @ known).clip(1), X.T @ known
    squares = ((X**2).T @ known - sums**2 / counts).clip(0)
    spreads = np.sqrt(squares * squares.T)
    correlations = np.abs(X.T @ X - sums * sums.T / counts) / np.where(
        spreads > 0, spreads, np.inf
    )
    is_pair = (correlations > _LEAST_CORRELATION) & (correlations < 1 - 1e-12)
    is_pair &= (counts >= _LEAST_ROWS) & ~np.eye(len(columns), dtype=bool)
    return [j for j, found in zip(columns, is_pair.any(axis=1), strict=True) if found]
