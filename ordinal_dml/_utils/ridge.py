"""Ridge regression with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from .typing import Array

_RELATIVE_PENALTIES = np.logspace(-7, 1, 25)
_BLOCK_ROWS = 3072


@dataclass(frozen=True)
class RidgeFit:
    """Coefficients, and their leave-one-out mean squared error."""

    coefficients: Array
    error: float


def mid_quantiles(ranks: Array) -> Array:
    """Code each class by its centred mid-quantile, so that order alone counts."""
    counts = np.bincount(ranks)
    return ((np.cumsum(counts) - counts / 2) / len(ranks) - 0.5)[ranks]


def principal_components(X: Array) -> tuple[Array, Array]:
    """Return the centred columns' non-zero sums of squares and axes, widest first."""
    n_rows, n_columns = X.shape
    values, vectors = np.linalg.eigh(X.T @ X if n_rows >= n_columns else X @ X.T)
    kept = np.flatnonzero(values > 1e-12 * max(values[-1], 0.0))[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, vectors if n_rows >= n_columns else X.T @ vectors / np.sqrt(values)


def fit_ridge(X: Array, target: Array, values: Array, axes: Array) -> RidgeFit:
    """Fit centred data from its ``principal_components``.

    RidgeCV would repeat that decomposition, which the callers need anyway.
    """
    if not len(values):
        return RidgeFit(np.zeros(X.shape[1]), float(target.var()))
    inverse = 1 / (values[:, np.newaxis] + values[0] * _RELATIVE_PENALTIES)
    scores = np.empty((len(X), len(values)))
    leverage = np.empty((len(X), len(_RELATIVE_PENALTIES)))
    for rows in gen_batches(len(X), _BLOCK_ROWS):  # in blocks, to let Ctrl-C in
        scores[rows] = X[rows] @ axes
        leverage[rows] = scores[rows] ** 2 @ inverse + 1 / len(X)
    weights = (target @ scores)[:, np.newaxis] * inverse
    residuals = (target[:, np.newaxis] - scores @ weights) / np.maximum(
        1 - leverage, 1e-12
    )
    errors = (residuals**2).mean(axis=0)
    best = errors.argmin()
    return RidgeFit(axes @ weights[:, best], errors[best])
