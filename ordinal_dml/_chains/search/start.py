"""The supervised start: a regression direction plus all the others, shrunken."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._stats.axes import with_rows
from ..._stats.ridge import class_quantiles, fit_ridge
from ..._stats.sampling import sample_rows, subsample_rows
from .refine import Neighbors, refine

# From nearly the regression's direction alone, to nearly the plain distance.
_RESIDUAL_WEIGHTS = 2.0 ** np.arange(-5, 3)
# Higher keeps more of the plain distance on few rows, at the cost of training chains.
_DISTRUST = 3.0
# More rows steady the choice and the refinement, and cost time faster than linearly.
_START_ROWS = 3000
# More kernel components slow every count, and carry little variance.
N_COMPONENTS = 32


def best_start(
    X: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    candidates: list[np.ndarray],
    count: Callable[[np.ndarray, np.ndarray], np.ndarray],
    neighbors: Neighbors,
    rng: np.random.Generator | None = None,
    **options: Any,
) -> np.ndarray:
    """Take the candidate with most chains on a sample of the rows, and refine it.

    Without ``rng`` the sample is fixed, so that all seeds search from the same start.
    ``count(rows, maps)`` gives the chains among those rows under each map. The
    ``options`` are those of ``refine``.
    """
    rows = np.arange(len(X))[subsample_rows(len(X), _START_ROWS)]
    if rng is not None:
        rows = sample_rows(len(X), _START_ROWS, rng)
    best = candidates[count(rows, np.array(candidates)).argmax()]
    return refine(X[rows], ranks[rows], weights[rows], best, neighbors, **options)


def kernel_candidates(X: np.ndarray, n_dims: int) -> list[np.ndarray]:
    """Propose maps on the rows' values along the ``kernel_directions``."""
    axes = np.eye(X.shape[1])
    return blends(X, axes[0], axes[1 : n_dims + 1], n_dims)


def regression_candidates(
    X: np.ndarray, ranks: np.ndarray, weights: np.ndarray, n_dims: int
) -> list[np.ndarray]:
    """Propose maps on standardised features."""
    target = class_quantiles(ranks, weights)[ranks]
    candidates = []
    for scaling in _scalings(X):
        fit = fit_ridge(X * scaling, target, weights)
        if len(fit.variances):
            others = fit.axes.T[:n_dims] / np.sqrt(fit.variances.sum())
            candidates += blends(
                X, fit.coefficients * scaling, others * scaling, n_dims
            )
    return candidates


def blends(
    X: np.ndarray, direction: np.ndarray, others: np.ndarray, n_dims: int
) -> list[np.ndarray]:
    """Join a direction to others of unit total variance, at a range of weights.

    The training count overrates a direction fitted to few rows, so the fewer rows per
    feature, the more the others must weigh.
    """
    direction = direction / ((X @ direction).std() or 1.0)
    least = min(_DISTRUST * np.sqrt(X.shape[1] / len(X)), 1.0)
    subsample = X[subsample_rows(len(X), 1000)] @ np.vstack([direction, others]).T
    spread = subsample.T @ subsample
    maps = []
    for weight in _RESIDUAL_WEIGHTS[least <= _RESIDUAL_WEIGHTS]:
        factors = np.r_[1.0, np.full(len(others), weight)]
        widest = np.linalg.eigh(spread * np.outer(factors, factors))[1][:, ::-1].T
        maps.append(
            with_rows(widest * factors @ np.vstack([direction, others]), n_dims)
        )
    return maps


def _scalings(standard: np.ndarray) -> list[np.ndarray]:
    """Return the distinct multipliers that give equal variances and equal ranges."""
    ranges = np.ptp(standard, axis=0)
    even = 1.0 * (ranges > 0)
    by_range = even / np.where(ranges > 0, ranges, 1.0)
    by_range /= by_range.max() or 1.0
    return [even] if np.allclose(by_range, even, rtol=0.05) else [even, by_range]
