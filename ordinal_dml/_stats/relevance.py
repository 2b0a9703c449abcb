"""How much each column, taken alone, tells about an ordered label."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control

from .._utils.typing import Array
from .ridge import class_quantiles

# More bins see finer shapes, and more noise.
_N_BINS = 5
# A higher rate finds weaker columns, and takes more idle ones for telling.
_FALSE_DISCOVERIES = 0.1
# The part of that rate which is spent on bends. Most effects are monotone.
_BENT_SHARE = 0.2
# How often any pair of idle columns may be taken for an interaction.
_FALSE_PAIRS = 0.05
# The pairs of more columns would take too much memory.
_MOST_PAIRED_COLUMNS = 3000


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


def significant_columns(X: Array, target: Array, weights: Array) -> Array:
    """Mark the columns that affect the target beyond chance, alone or in a pair."""
    shares = weights / weights.sum()
    n_rows = 1 / (shares @ shares)

    def centred(values: Array) -> Array:
        values = values - values[0]
        return values - shares @ values

    def p_values(F: Array) -> Array:
        spreads = np.sqrt(shares @ F**2 * (shares @ centred(target) ** 2))
        correlations = shares * target @ F / np.where(spreads > 1e-12, spreads, np.inf)
        return 2 * ndtr(-np.abs(correlations) * np.sqrt(n_rows))

    line = centred(X)
    p = np.minimum(
        p_values(line) / (1 - _BENT_SHARE), p_values(centred(line**2)) / _BENT_SHARE
    )
    is_significant = false_discovery_control(p.clip(max=1)) <= _FALSE_DISCOVERIES
    return is_significant | _interacting_columns(line, centred(target), shares)


def _interacting_columns(X: Array, target: Array, shares: Array) -> Array:
    """Mark the centred columns whose product with another follows the target."""
    n_columns = X.shape[1]
    if n_columns > _MOST_PAIRED_COLUMNS:
        return np.zeros(n_columns, dtype=bool)
    pulls = X * (shares * target)[:, np.newaxis]
    errors = np.sqrt((pulls**2).T @ X**2)
    scores = np.abs(pulls.T @ X) / np.where(errors > 1e-12, errors, np.inf)
    np.fill_diagonal(scores, 0.0)
    return scores.max(axis=1) > -ndtri(_FALSE_PAIRS / n_columns**2)
