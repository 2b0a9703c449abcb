"""How much each column, taken alone, tells about an ordered label."""

import numpy as np

from .._utils.typing import Array
from .ridge import class_quantiles

# More bins see finer shapes, and more noise.
_N_BINS = 5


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
