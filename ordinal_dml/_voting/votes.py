"""From neighbours to class distributions, and from those to decisions."""

import numpy as np

from .._typing import Array

# The kernel reaches a little past the last neighbour, which so keeps a small vote.
_KERNEL_REACH = 1.05
_COST_TOLERANCE = 1e-10
CANDIDATE_SIZES = (3, 5, 7, 10, 15, 20, 30, 40, 50)


def vote_weights(distances: Array, scheme: str) -> Array:
    """Weigh neighbours, given nearest first, so that each row sums to 1."""
    if scheme == "distance":
        # Exact matches take the whole vote.
        weights = np.ones_like(distances)
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    elif scheme == "kernel":
        reach = _KERNEL_REACH * distances[:, -1:]
        weights = 1 - (distances / np.where(reach > 0, reach, 1.0)) ** 2
    else:
        weights = np.ones_like(distances)
    return weights / weights.sum(axis=1, keepdims=True)


def tally(codes: Array, weights: Array, n_columns: int) -> Array:
    """Add up each row's weights by code."""
    cells = codes + n_columns * np.arange(len(codes))[:, np.newaxis]
    totals = np.bincount(cells.ravel(), weights.ravel(), len(codes) * n_columns)
    return totals.reshape(len(codes), n_columns)


def cheapest_class(
    distribution: Array, ranks: Array, costs: Array | None = None
) -> Array:
    """Minimise the expected ``costs[true, predicted]``, by default the rank distance.

    Among equally cheap classes the one nearest the mean rank wins, then the lower.
    """
    mean = (distribution @ ranks)[:, np.newaxis]
    if costs is None:
        below = np.cumsum(distribution, axis=1)
        expected = ranks * (2 * below - 1) - 2 * np.cumsum(distribution * ranks, axis=1)
        tolerance = _COST_TOLERANCE * (ranks[-1] + 1)
    else:
        expected = distribution @ costs
        tolerance = _COST_TOLERANCE * np.abs(costs).max()
    cheapest = expected <= expected.min(axis=1, keepdims=True) + tolerance
    return np.where(cheapest, np.abs(ranks - mean).round(9), np.inf).argmin(axis=1)


def cumulative_error(distribution: Array, codes: Array) -> float:
    """Return the mean squared error of the predicted indicators [y <= c]."""
    truth = codes[:, np.newaxis] <= np.arange(distribution.shape[1])
    return float(((np.cumsum(distribution, axis=1) - truth) ** 2).sum() / len(codes))


def best_size(
    distances: Array, neighbor_codes: Array, codes: Array, scheme: str
) -> int:
    """Pick the number of neighbours with the least leave-one-out cumulative error."""

    def error(k: int) -> float:
        weights = vote_weights(distances[:, :k], scheme)
        votes = tally(neighbor_codes[:, :k], weights, codes.max() + 1)
        return round(cumulative_error(votes, codes), 12)

    return min(sorted({min(k, distances.shape[1]) for k in CANDIDATE_SIZES}), key=error)
