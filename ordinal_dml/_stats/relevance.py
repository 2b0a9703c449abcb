"""How much each column, taken alone, tells about an ordered label."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control

from .._utils.blocks import row_blocks
from .._utils.typing import Array
from .sampling import subsample_rows
from .scores import class_quantiles

# More bins see finer shapes, and more noise.
_N_BINS = 5
# A higher rate finds weaker columns, and takes more others for informative.
_FALSE_DISCOVERIES = 0.1
# The part of that rate which is spent on bends. Most effects are monotone.
_BENT_SHARE = 0.2
# How often any pair of columns without effect may be taken for an interaction.
_FALSE_PAIRS = 0.05
# The pairs of more columns would take too long. They are tested in blocks.
_MOST_PAIRED_COLUMNS, _PAIRED_BLOCK = 3000, 256
# With more columns than this for each row, a fit on them all only costs time.
MOST_COLUMNS_PER_ROW = 10
# More screened columns keep weaker effects, and slow every later step.
_MOST_SCREENED = 600
_BLOCK_VALUES = 2**16


def explained_shares(X: Array, codes: Array, weights: Array) -> Array:
    """Return the share of the label's variance between each column's fifths.

    What chance alone would explain is taken off.
    """
    target = class_quantiles(codes, np.ones(len(codes)))[codes]
    target -= np.average(target, weights=weights)
    variance = weights @ target**2 or 1.0
    explained = np.empty(X.shape[1])
    for column, values in enumerate(X.T):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        mid_ranks = np.cumsum(counts) - (counts - 1) / 2
        bins = (mid_ranks * _N_BINS / (len(X) + 1)).astype(int)[places]
        totals, sums = np.bincount(bins, weights), np.bincount(bins, weights * target)
        used = totals > 0
        between = (sums[used] ** 2 / totals[used]).sum()
        explained[column] = between / variance - (used.sum() - 1) / len(X)
    return explained.clip(0)


def significant_columns(
    X: Array, target: Array, weights: Array, n_tested: int = 0
) -> Array:
    """Mark the columns that affect the target beyond chance, alone or in a pair.

    ``n_tested`` is the number of columns from which these were screened, if they were.
    """
    shares = weights / weights.sum()
    p = _p_values(X, target, shares) * max(n_tested / X.shape[1], 1)
    is_significant = false_discovery_control(p.clip(max=1)) <= _FALSE_DISCOVERIES
    if max(X.shape[1], n_tested) > _MOST_PAIRED_COLUMNS:
        return is_significant
    return is_significant | _interacting_columns(
        _centred(X, shares), _centred(target, shares), shares
    )


def is_very_wide(n_rows: int, n_columns: int) -> bool:
    """Tell a table, such as one of gene expression, that must be screened first."""
    return n_columns > max(MOST_COLUMNS_PER_ROW * n_rows, _MOST_PAIRED_COLUMNS)


def screened_columns(
    X: Array, target: Array, weights: Array, *, strict: bool = True
) -> Array:
    """List the best columns of a very wide table: if ``strict``, only significant ones.

    Where none is significant, evenly spread columns are taken instead.
    """
    blocks = row_blocks(X.shape[1], _BLOCK_VALUES / len(X))
    shares = weights / weights.sum()
    p = np.concatenate([_p_values(X[:, block], target, shares) for block in blocks])
    n_found = np.count_nonzero(
        false_discovery_control(p.clip(max=1)) <= _FALSE_DISCOVERIES
    )
    if not n_found:
        return np.arange(len(p))[subsample_rows(len(p), _MOST_SCREENED)]
    count = min(n_found, _MOST_SCREENED) if strict else _MOST_SCREENED
    return np.sort(np.argsort(p, kind="stable")[:count])


def _centred(values: Array, shares: Array) -> Array:
    values = values - values[0]
    values -= shares @ values
    return values


def _p_values(X: Array, target: Array, shares: Array) -> Array:
    """Test each column for a rise or a fall of the target, and for a bend."""
    target, n_rows = _centred(target, shares), 1 / (shares @ shares)

    def of_line(F: Array) -> Array:
        spreads = np.sqrt(shares @ F**2 * (shares @ target**2))
        correlations = shares * target @ F / np.where(spreads > 0, spreads, np.inf)
        return 2 * ndtr(-np.abs(correlations) * np.sqrt(n_rows))

    line = _centred(X, shares)
    line /= np.abs(line).max(axis=0).clip(1e-300)
    bend = _centred(line**2, shares)
    bend *= np.abs(bend).max(axis=0) > 1e-9  # two equally common values have no bend
    return np.minimum(of_line(line) / (1 - _BENT_SHARE), of_line(bend) / _BENT_SHARE)


def _interacting_columns(X: Array, target: Array, shares: Array) -> Array:
    """Mark the centred columns whose product with another follows the target."""
    n_columns, X = X.shape[1], X.astype(np.float32)
    pulls = X * (shares * target * len(X)).astype(np.float32)[:, np.newaxis]
    least, squares = ndtri(_FALSE_PAIRS / n_columns**2) ** 2, X**2
    is_paired = np.zeros(n_columns, dtype=bool)
    for block in row_blocks(n_columns, _PAIRED_BLOCK):
        own, later = pulls[:, block].T, slice(block.start, None)
        variances = (own**2 @ squares[:, later]).clip(1e-18)
        is_pair = np.triu((own @ X[:, later]) ** 2 > float(least) * variances, 1)
        is_paired[block] |= is_pair.any(axis=1)
        is_paired[later] |= is_pair.any(axis=0)
    return is_paired
