"""The scores on ranks, under one line of weights or under a stack of them."""

import numpy as np

from .._utils.typing import Array


def mean_error(true: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean absolute error."""
    return weights @ np.abs(true - predicted) / weights.sum(axis=-1)


def macro_error(true: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean of that error over the true classes that have weight."""
    order = np.argsort(true, kind="stable")
    firsts = np.unique(true[order], return_index=True)[1]
    totals, errors = (
        np.add.reduceat(each[..., order], firsts, axis=-1)
        for each in (weights, weights * np.abs(true - predicted))
    )
    means = errors / np.where(totals > 0, totals, 1.0)
    return means.sum(axis=-1) / np.count_nonzero(totals, axis=-1)


def kappa(true: Array, predicted: Array, weights: Array) -> Array:
    """Return the quadratically weighted kappa; NaN if all ranks are the same."""
    shares = weights / weights.sum(axis=-1, keepdims=True)
    true, predicted = true - true.min(), predicted - true.min()
    squares = shares @ true**2
    by_chance = (
        squares + shares @ predicted**2 - 2 * (shares @ true) * (shares @ predicted)
    )
    by_chance = np.where(by_chance > 1e-14 * squares, by_chance, np.nan)
    # Rounded, so that a constant prediction scores exactly 0.
    return 1 - np.round(shares @ (true - predicted) ** 2 / by_chance, 14)


def probability_errors(true: Array, above: Array) -> Array:
    """Return each row's squared error of P(y > c), summed over the cuts c."""
    return ((above - (true[:, np.newaxis] > np.arange(above.shape[1]))) ** 2).sum(
        axis=1
    )


def ordered_pairs(true: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """Return the weight of each row's rightly ordered pairs, and that of all its pairs.

    Only rows of different ranks are a pair, and equal scores count a half. Each pair is
    met once, at the highest bit in which its two ranks differ.
    """
    places, ordered = np.unique(scores, return_inverse=True)[1], np.zeros(len(true))
    n_places = places.max() + 1
    for bit in range(int(true.max()).bit_length()):
        cells, cell = np.unique(
            (true >> bit + 1) * n_places + places, return_inverse=True
        )
        is_high, group = (true >> bit & 1).astype(bool), cells // n_places
        for side in (is_high, ~is_high):
            others = np.bincount(cell, weights * ~side)
            totals = np.bincount(group, others)
            below = np.cumsum(others) - others / 2 - (np.cumsum(totals) - totals)[group]
            ordered += (
                side * (below if side is is_high else totals[group] - below)[cell]
            )
    totals = np.bincount(true, weights)
    return weights * ordered, weights * (totals.sum() - totals)[true]


def class_quantiles(ranks: Array, weights: Array) -> Array:
    """Return each rank's mid-quantile, a code in which order alone counts."""
    totals = np.bincount(ranks, weights)
    return (np.cumsum(totals) - totals / 2) / totals.sum()
