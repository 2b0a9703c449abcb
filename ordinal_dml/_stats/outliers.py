"""Find outliers, such as a 999 for "unknown", and keep them out of our scales."""

from __future__ import annotations

import numpy as np

from .sampling import subsample_rows

# An outlier lies this many times farther from the median than the bulk does. That is
# 20 standard deviations of normal data; less would also clip honest long tails.
_OUTLIER_FACTOR = 10.0
# The share of a column's cells that may be outliers.
_OUTLIER_SHARE = 0.05
# With fewer cells off the median, there is no bulk to compare with.
_LEAST_CELLS = 8
# A first look at this many rows clears most columns, which then need no sorting.
_SCREENED_ROWS = 400


def inlier_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's lowest and highest value that is no outlier."""
    return _ranges(X)[1]


def clip_outliers(X: np.ndarray) -> np.ndarray:
    """Move outliers to the ends of their column's range; without any, return X."""
    whole, inliers = _ranges(X)
    return X if np.array_equal(whole, inliers) else X.clip(*inliers)


def inliers_of_sorted(values: np.ndarray) -> np.ndarray:
    """Return the part of one ascending column that holds no outlier."""
    (median,), (reach,) = _median_and_reach(values[np.newaxis])
    return values[np.abs(values - median) <= reach]


def _median_and_reach(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return them for ascending columns, which are given as rows."""
    n_cells = columns.shape[1]
    median = columns[:, n_cells // 2]
    # Cells at the median are left out, or a mostly constant column would have no bulk.
    deviations = np.sort(np.abs(columns - median[:, np.newaxis]))
    n_off = np.count_nonzero(deviations, axis=1)
    places = -1 - np.ceil(_OUTLIER_SHARE * n_off).astype(int).clip(max=n_cells - 1)
    bulk = deviations[np.arange(len(columns)), places]
    return median, np.where(n_off >= _LEAST_CELLS, _OUTLIER_FACTOR * bulk, np.inf)


def _ranges(
    X: np.ndarray,
) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    whole = column_range(X)
    low, high = whole[0].copy(), whole[1].copy()
    subsample = np.sort(X[subsample_rows(len(X), _SCREENED_ROWS)].T)
    # Half the interquartile range is within the bulk, whatever the subsample holds.
    median, quarter = subsample[:, subsample.shape[1] // 2], subsample.shape[1] // 4
    bulk = (subsample[:, -1 - quarter] - subsample[:, quarter]) / 2
    farthest = np.maximum(high - median, median - low)
    for column in np.flatnonzero(farthest > _OUTLIER_FACTOR * bulk):
        low[column], high[column] = inliers_of_sorted(np.sort(X[:, column]))[[0, -1]]
    return whole, (low, high)


def column_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns' ends, from 64 rows at a time: several times faster."""
    n_folded = len(X) // 64 * 64
    if not n_folded:
        return X.min(axis=0), X.max(axis=0)
    folded = X[:n_folded].reshape(-1, 64 * X.shape[1])
    ends = np.r_[folded.min(axis=0), folded.max(axis=0)].reshape(128, -1)
    ends = np.vstack([ends, X[n_folded:]])
    return ends.min(axis=0), ends.max(axis=0)
