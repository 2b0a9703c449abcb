"""What makes an ensemble's members differ, and how much each one counts."""

import numpy as np
from scipy.stats import rankdata

from .._neighbors.index import NeighborIndex
from .._neighbors.votes import CANDIDATE_SIZES, best_size, size_error
from .._utils.linalg import sample_rows, spaced_rows
from .._utils.typing import Array

_N_QUANTILES = 200
_N_BINS = 5
_PROBED_ROWS = 2000
_LEAST_FEATURES = 4


def feature_quantiles(X: Array) -> Array:
    """Return evenly spaced quantiles of each column, from minimum to maximum."""
    levels = np.linspace(0, 1, min(len(X), _N_QUANTILES))
    quantiles = np.quantile(X[spaced_rows(len(X))], levels, axis=0, method="nearest")
    quantiles[0], quantiles[-1] = X.min(axis=0), X.max(axis=0)
    return quantiles


def rescaled(X: Array, quantiles: Array, evened: bool) -> Array:
    """Scale by the training range; ``evened`` averages that with the quantile level."""
    ranges = quantiles[-1] - quantiles[0]
    varies = ranges > 1e-14 * np.abs(quantiles[0])
    scaled = (X - quantiles[0]) / np.where(varies, ranges, np.inf)
    if evened:
        for column in np.flatnonzero(varies):
            knots, repeats = np.unique(quantiles[:, column], return_counts=True)
            levels = (np.cumsum(repeats) - repeats / 2) / len(quantiles)
            scaled[:, column] += np.interp(X[:, column], knots, levels)
        scaled /= 2
    return scaled


def relevance_factors(X: Array, codes: Array) -> Array:
    """Stretch the columns whose fifths differ most in their mean class.

    The low powers keep every column in play, for what it tells along with others.
    """
    target = rankdata(codes) / (len(X) + 1) - 0.5
    explained = np.empty(X.shape[1])
    for column, values in enumerate(X.T):
        bins = (rankdata(values) * _N_BINS / (len(X) + 1)).astype(int)
        sizes, sums = np.bincount(bins), np.bincount(bins, target)
        by_chance = (np.count_nonzero(sizes) - 1) / len(X)
        explained[column] = (
            sums**2 @ (1 / sizes.clip(1)) / (target @ target) - by_chance
        )
    relevance = explained.clip(0) + 2 / len(X)
    return relevance**0.3 / np.sqrt(
        np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    )


def stratified_rows(codes: Array, share: float, rng: np.random.Generator) -> Array:
    """Draw this share of each class, and at least one row of it."""
    shuffled = rng.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    sizes = np.bincount(codes)
    places = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    quotas = np.maximum(np.round(share * sizes), 1)
    return np.sort(by_class[places < np.repeat(quotas, sizes)])


def feature_count(wanted: float, n_features: int) -> int:
    """Resolve a number of features, or a share of them that leaves at least four."""
    if isinstance(wanted, float | np.floating):
        wanted = max(round(wanted * n_features), _LEAST_FEATURES)
    return min(int(wanted), n_features)


def size_and_error(
    index: NeighborIndex, codes: Array, fitted_rows: Array, rng: np.random.Generator
) -> tuple[int, float]:
    """Return the best number of voters, and their error on rows outside the fit."""
    left_out = np.setdiff1d(np.arange(len(codes)), fitted_rows)
    left_out = left_out[sample_rows(len(left_out), _PROBED_ROWS, rng)]
    probed = np.union1d(left_out, sample_rows(len(codes), _PROBED_ROWS, rng))
    distances, neighbors = index.query_others(probed, max(CANDIDATE_SIZES))
    votes, truth = codes[neighbors], codes[probed]
    k = best_size(distances, votes, truth, "kernel")
    judged = np.isin(probed, left_out if len(left_out) else probed)
    return k, size_error(distances[judged], votes[judged], truth[judged], "kernel", k)


def member_weights(errors: Array, n_rows: int) -> Array:
    """Favour members of low held-out error, the more so the more rows measured it."""
    errors = errors + 1e-3 / n_rows
    weights = (errors.min() / errors) ** (2 * np.sqrt(min(n_rows, 10_000) / 500))
    return weights / weights.sum()
