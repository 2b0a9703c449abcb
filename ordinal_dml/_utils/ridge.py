"""Weighted ridge regression, with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass

import numpy as np

from .blocks import row_blocks
from .typing import Array

# Relative to the widest component. A finer grid measured no better.
_RELATIVE_PENALTIES = np.logspace(-7, 1, 25)
_BLOCK_ROWS = 3072


@dataclass(frozen=True)
class RidgeFit:
    """A fit, and the principal components of its features.

    Attributes
    ----------
    coefficients, intercept
        A prediction is ``X @ coefficients + intercept``.
    penalty : float
        The chosen weight of the squared coefficients.
    left_out : ndarray of shape (n_samples,)
        Each row's prediction by a fit to the others.
    error : float
        The weighted mean squared error of ``left_out``.
    variances, axes : ndarray
        The non-zero principal components, widest first; axes are columns.
    """

    coefficients: Array
    intercept: float
    penalty: float
    left_out: Array
    error: float
    variances: Array
    axes: Array


def class_quantiles(ranks: Array, weights: Array, n_ranks: int = 0) -> Array:
    """Return each rank's mid-quantile, a code in which order alone counts."""
    totals = np.bincount(ranks, weights, n_ranks)
    return (np.cumsum(totals) - totals / 2) / totals.sum()


def principal_components(X: Array) -> tuple[Array, Array]:
    """Return the columns' non-zero sums of squares and axes, widest first."""
    n_rows, n_columns = X.shape
    values, vectors = np.linalg.eigh(X.T @ X if n_rows >= n_columns else X @ X.T)
    kept = np.flatnonzero(values > 1e-12 * max(values[-1], 0.0))[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, vectors if n_rows >= n_columns else X.T @ vectors / np.sqrt(values)


def fit_ridge(X: Array, target: Array, weights: Array) -> RidgeFit:
    """Fit with a free intercept and positive weights, overwriting X.

    RidgeCV would hide the decomposition, which the callers need too.
    """
    total, roots = weights.sum(), np.sqrt(weights)
    origin = X[0].copy()
    X -= origin  # makes a constant column exactly zero
    centre, level = weights @ X / total, weights @ target / total
    X -= centre
    X *= roots[:, np.newaxis]
    centred_target = (target - level) * roots

    values, axes = principal_components(X)
    penalties = _RELATIVE_PENALTIES * values.max(initial=0.0)
    inverse = 1 / (values[:, np.newaxis] + penalties)
    on_axes = (centred_target @ X @ axes)[:, np.newaxis] * inverse
    residuals = np.empty((len(X), len(penalties)))
    for rows in row_blocks(len(X), _BLOCK_ROWS):
        scores = X[rows] @ axes
        leverage = scores**2 @ inverse + weights[rows, np.newaxis] / total
        residuals[rows] = centred_target[rows, np.newaxis] - scores @ on_axes
        residuals[rows] /= np.maximum(1 - leverage, 1e-12)
    errors = (residuals**2).sum(axis=0) / total
    best = errors.argmin()
    coefficients = axes @ on_axes[:, best]
    return RidgeFit(
        coefficients=coefficients,
        intercept=float(level - (origin + centre) @ coefficients),
        penalty=float(penalties[best]),
        left_out=target - residuals[:, best] / roots,
        error=float(errors[best]),
        variances=values / total,
        axes=axes,
    )
