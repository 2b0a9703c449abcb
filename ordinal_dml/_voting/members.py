"""What makes an ensemble's members differ, and how much each one counts."""

import numpy as np

from .._linalg import spaced_rows
from .._typing import Array

_N_QUANTILES = 200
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


def member_weights(errors: Array, n_rows: int) -> Array:
    """Favour members of low held-out error, the more so the more rows measured it."""
    errors = errors + 1e-3 / n_rows
    weights = (errors.min() / errors) ** (2 * np.sqrt(min(n_rows, 10_000) / 500))
    return weights / weights.sum()
