"""Put columns on one scale, in which outliers such as a 999 have no say."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .sampling import subsample_rows

# An outlier lies this many times farther from the median than the bulk does. That is
# 20 standard deviations of normal data; less would also clip real long tails.
_OUTLIER_FACTOR = 10.0
# The share of a column's cells that may be outliers.
_OUTLIER_SHARE = 0.05
# With fewer cells off the median, there is no bulk to compare with.
_LEAST_CELLS = 8
# A code, such as -999 for "unknown", lies this many ranges from the other values, which
# are at least this many. It fills at most this share of its column.
_CODE_GAP, _LEAST_OTHER_VALUES, _CODE_SHARE = 5.0, 10, 0.25
# On a scale of whole numbers with this many rows, fewer other values will do.
_LEAST_SCALE_VALUES, _LEAST_SCALE_ROWS = 3, 30
_MOST_CODES = 3  # at each end
# A first look at this many rows clears most columns, which then need no sorting.
_SCREENED_ROWS = 400
# A spread below this share of a column's size is a few units in its last place.
_ROUNDING = 1e-14


def inlier_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's lowest and highest value that is no outlier."""
    return _ranges(X)[1]


def clip_outliers(X: np.ndarray) -> np.ndarray:
    """Move outliers to the ends of their column's range; without any, return X."""
    whole, inliers = _ranges(X)
    return X if np.array_equal(whole, inliers) else X.clip(*inliers)


def inliers_of_sorted(values: np.ndarray) -> np.ndarray:
    """Return the part of one ascending column that holds no outlier."""
    values = without_codes(values)
    deviations = np.abs(values - values[len(values) // 2])
    # Cells at the median are left out, or a mostly constant column would have no bulk.
    if (n_off := np.count_nonzero(deviations)) < _LEAST_CELLS:
        return values
    place = -1 - min(math.ceil(_OUTLIER_SHARE * n_off), len(values) - 1)
    return values[
        deviations <= _OUTLIER_FACTOR * np.partition(deviations, place)[place]
    ]


def without_codes(values: np.ndarray) -> np.ndarray:
    """Return one ascending column without its codes: far values, however common."""
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
    distinct = values[starts[:-1]].astype(float)
    if len(distinct) > 2 * _MOST_CODES + 1:
        inner = distinct[-1 - _MOST_CODES] - distinct[_MOST_CODES]
        if distinct[-1] - distinct[0] <= _CODE_GAP * inner:  # no gap can be wide enough
            return values
    may_go = np.diff(starts) <= np.ceil(_CODE_SHARE * len(values))
    is_scale = len(values) >= _LEAST_SCALE_ROWS and not (distinct % 1).any()
    kept = (0, len(distinct))
    least = _LEAST_SCALE_VALUES if is_scale else _LEAST_OTHER_VALUES
    for first in range(_MOST_CODES + 1):
        for stop in range(len(distinct), len(distinct) - _MOST_CODES - 1, -1):
            if stop - first < least or stop - first >= kept[1] - kept[0]:
                continue
            reach = _CODE_GAP * (distinct[stop - 1] - distinct[first])
            if (
                (not first or distinct[first] - distinct[first - 1] > reach)
                and (
                    stop == len(distinct) or distinct[stop] - distinct[stop - 1] > reach
                )
                and may_go[:first].all()
                and may_go[stop:].all()
            ):
                kept = first, stop
    return values[starts[kept[0]] : starts[kept[1]]]


def clip_codes(X: np.ndarray) -> np.ndarray:
    """Move the codes alone to the ends of their column; without any, return X."""
    whole, others = _ranges(X, without_codes)
    return X if np.array_equal(whole, others) else X.clip(*others)


def _ranges(
    X: np.ndarray, kept: Callable[[np.ndarray], np.ndarray] = inliers_of_sorted
) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    whole = column_range(X)
    low, high = whole[0].copy(), whole[1].copy()
    subsample = np.sort(X[subsample_rows(len(X), _SCREENED_ROWS)].T)
    # Half the range of the middle two fifths is within the bulk, even beside a code.
    median, tail = subsample[:, subsample.shape[1] // 2], subsample.shape[1] * 3 // 10
    lower, upper = median - subsample[:, tail], subsample[:, -1 - tail] - median
    bulk = np.minimum((lower + upper) / 2, 2 * np.minimum(lower, upper))
    farthest = np.maximum(high - median, median - low)
    for column in np.flatnonzero(farthest > _OUTLIER_FACTOR * bulk):
        low[column], high[column] = kept(np.sort(X[:, column]))[[0, -1]]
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


def varies(spread: np.ndarray | float, level: np.ndarray | float) -> np.ndarray:
    """Tell whether a column of about this level spreads by more than rounding."""
    return np.greater(spread, _ROUNDING * np.abs(level))


def unit_factors(spreads: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return what gives each column a spread of 1; for a constant one, 0."""
    return 1 / np.where(varies(spreads, levels), spreads, np.inf)


class Standardised(NamedTuple):
    """Rows ``(X - origin) * factors``, with outliers at the ends of their columns."""

    values: np.ndarray
    origin: np.ndarray
    factors: np.ndarray


def standardise(
    X: np.ndarray, weights: np.ndarray | None = None, clip: bool = True
) -> Standardised:
    """Give each column mean 0 and variance 1, in which its outliers have no say."""
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    X = clip_outliers(X) if clip else X
    values = X - X[0]  # makes a constant column exactly zero
    centre = shares @ values
    values -= centre
    spreads = np.sqrt(np.einsum("i,ij,ij->j", shares, values, values))
    factors = unit_factors(spreads, X[0])
    values *= factors
    return Standardised(values, X[0] + centre, factors)
