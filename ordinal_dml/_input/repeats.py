"""Treat a repeated row and a row of higher weight alike."""

import numpy as np
import pandas as pd

from .._search._copies import find_copies
from .._utils.typing import Array

# At least this share of an aggregated table's rows are taken to count a single case.
_SINGLE_CASES = 0.1
# Where this share of the rows equal a row of another class, equal rows are separate
# cases. A lower share would take a few mislabelled copies for that.
_SHARED_CELLS = 0.2


def merged_weights(
    X: Array, codes: Array, weights: Array, groups: Array | None
) -> Array:
    """Move the weight of each repeat to the first row of its cells, class and group."""
    rows = np.flatnonzero(weights)
    tags = codes if groups is None else groups * (codes.max() + 1) + codes
    cells = X[rows]
    cells += 0.0  # makes -0.0 equal to 0.0
    firsts = find_copies(cells, tags[rows].astype(np.int64))[0]
    return np.bincount(rows[firsts], weights[rows], len(X))


def case_shares(X: Array, codes: Array, weights: Array) -> Array | None:
    """Return the share of each row's weight that is one case; None if that is all.

    Only the ratios of the weights count. A table is taken to be aggregated if many rows
    have the cells of another, and no two of those share their class.
    """
    rows = np.flatnonzero(weights)
    if not np.ptp(weights[rows]):
        return None
    X, codes = X[rows] + 0.0, codes[rows].astype(np.int64)
    cells = find_copies(X, 0 * codes)[0]
    if (np.bincount(cells)[cells] > 1).mean() < _SHARED_CELLS or find_copies(X, codes)[
        1
    ].any():
        return None
    one_case = np.quantile(weights[rows], _SINGLE_CASES, method="lower")
    return one_case / np.maximum(weights, one_case)


def repeat_shares(weights: Array, codes: Array) -> Array | None:
    """Return the share of each weight that is one row, if only a minority repeat.

    These are merged weights, of which only the ratios count. None says that no rows
    repeat, or that most do, as in a weighted survey or a table that was copied whole.
    """
    if not np.ptp(weights):
        return None
    # Within each class, or a class weight would count as repeats.
    counts = weights / pd.Series(weights).groupby(codes).transform("min").to_numpy()
    is_whole = np.allclose(counts, counts.round(), rtol=0, atol=1e-6)
    return 1 / counts if is_whole and 0.5 < np.mean(counts < 1.5) < 1 else None
