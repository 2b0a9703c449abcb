"""Correct the guide by what it got wrong on a sample's nearest cases."""

import numpy as np

from .._neighbors.votes import vote_weights
from .._utils.typing import Array

# Fewer cases follow finer detail, and more noise.
N_LOCAL_CASES = 15
# The share of the correction that few rows get; it gives way to the fitted one.
_PRIOR_SHARE = 0.45
_HALFWAY_ROWS = 2000


def local_correction(
    distances: Array, rows: Array, residuals: Array, weights: Array | None
) -> Array:
    """Return the weighted mean residual of the nearest cases, given nearest first."""
    distances, rows = distances[:, :N_LOCAL_CASES], rows[:, :N_LOCAL_CASES]
    votes = vote_weights(
        distances, "kernel", None if weights is None else weights[rows]
    )
    return (votes * residuals[rows]).sum(axis=1)


def correction_share(
    corrections: Array, residuals: Array, target: Array, weights: Array, n_rows: int
) -> float:
    """Decide how much of the correction to apply, from some rows' own residuals.

    The metric has seen these rows' labels, which flatters the correction most where
    labels are noisy. So its share shrinks with what the guide fails to explain.
    """
    fitted = weights @ (corrections * residuals) / (weights @ corrections**2 or 1.0)
    variance = weights @ (target - np.average(target, weights=weights)) ** 2
    explained = max(1 - weights @ residuals**2 / (variance or 1.0), 0.0)
    trust = n_rows / (n_rows + _HALFWAY_ROWS)
    share = trust * np.clip(fitted, 0, 1) + (1 - trust) * _PRIOR_SHARE
    return float(explained**1.5 * share)
