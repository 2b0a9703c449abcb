"""Weighted ridge regression, with the penalty chosen by leave-one-out error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from .sampling import subsample_rows

# Relative to the widest component. A finer grid measured no better.
_RELATIVE_PENALTIES = np.logspace(-7, 1, 25)
# More rows choose the penalty more surely, and each costs the square of the features.
_JUDGED_ROWS = 2000
_BLOCK_ROWS = 1024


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
        Each row's prediction by a fit that left it out.
    error : float
        The weighted mean squared error of ``left_out``.
    explained : float
        The variance of the fitted values.
    variances, axes : ndarray
        The non-zero principal components, widest first; axes are columns.
    degrees_of_freedom : float
        The effective number of coefficients.
    """

    coefficients: np.ndarray
    intercept: float
    penalty: float
    left_out: np.ndarray
    error: float
    explained: float
    variances: np.ndarray
    axes: np.ndarray
    degrees_of_freedom: float


def class_quantiles(
    ranks: np.ndarray, weights: np.ndarray, n_ranks: int = 0
) -> np.ndarray:
    """Return each rank's mid-quantile, a code in which order alone counts."""
    totals = np.bincount(ranks, weights, n_ranks)
    return (np.cumsum(totals) - totals / 2) / totals.sum()


def principal_components(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns' non-zero sums of squares and axes, widest first."""
    n_rows, n_columns = X.shape
    values, vectors = _nonzero_eigenpairs(X.T @ X if n_rows >= n_columns else X @ X.T)
    return values, vectors if n_rows >= n_columns else X.T @ vectors / np.sqrt(values)


def _nonzero_eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 1e-12 * max(values[-1], 0.0))[::-1]
    return values[kept], vectors[:, kept]


def fit_ridge(
    X: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    basis: np.ndarray | None = None,
    choose: Callable[[RidgePath], tuple[int, np.ndarray]] | None = None,
    map_tasks: Callable = map,
) -> RidgeFit:
    """Fit with a free intercept and positive weights, overwriting X.

    With a ``basis``, the features are ``X @ basis``, which is never formed; the result
    is in terms of X. ``choose`` replaces ``RidgePath.best_for_rows``. RidgeCV would
    hide the decomposition, which callers need too.
    """
    total, roots = weights.sum(), np.sqrt(weights)
    origin = X[0].copy()
    X -= origin  # makes a constant column exactly zero
    centre, level = weights @ X / total, weights @ target / total
    X -= centre
    if (roots != 1).any():
        X *= roots[:, np.newaxis]
    centred_target = (target - level) * roots

    if basis is None:
        values, axes = principal_components(X)
    else:
        blocks = (X[rows] for rows in gen_batches(len(X), _BLOCK_ROWS))
        gram = sum(map_tasks(lambda block: block.T @ block, blocks))
        values, axes = _nonzero_eigenpairs(basis.T @ gram @ basis)
        axes = basis @ axes
    penalties = _RELATIVE_PENALTIES * values.max(initial=0.0)
    inverse = 1 / (values[:, np.newaxis] + penalties)
    on_axes = (centred_target @ X @ axes)[:, np.newaxis] * inverse
    paths = RidgePath(
        X, centred_target, roots / np.sqrt(total), axes, inverse, on_axes, map_tasks
    )

    best, residuals = choose(paths) if choose else paths.best_for_rows()
    coefficients = axes @ on_axes[:, best]
    return RidgeFit(
        coefficients=coefficients,
        intercept=float(level - (origin + centre) @ coefficients),
        penalty=float(penalties[best]),
        left_out=target - residuals / roots,
        error=float(residuals @ residuals / total),
        explained=float(values @ on_axes[:, best] ** 2 / total),
        variances=values / total,
        axes=axes,
        degrees_of_freedom=float(values @ inverse[:, best]),
    )


@dataclass(frozen=True)
class RidgePath:
    """The fits under all penalties, which are the columns of the last two arrays."""

    X: np.ndarray
    target: np.ndarray
    intercept: np.ndarray
    axes: np.ndarray
    inverse: np.ndarray
    on_axes: np.ndarray
    map_tasks: Callable

    def best_for_rows(self) -> tuple[int, np.ndarray]:
        """Return the penalty of least leave-one-out error, and its residuals."""
        judged = subsample_rows(len(self.X), _JUDGED_ROWS)
        X, errors = self.X[judged], self.target[judged, np.newaxis]
        errors = errors - X @ (self.axes @ self.on_axes)
        residuals = errors / self._own_shares(X, self.intercept[judged], self.inverse)
        best = int((residuals**2).sum(axis=0).argmin())
        if len(residuals) == len(self.X):
            return best, residuals[:, best]
        shares = self._own_shares(self.X, self.intercept, self.inverse[:, [best]])
        return best, self.residuals(best) / shares[:, 0]

    def _own_shares(
        self, X: np.ndarray, intercept: np.ndarray, inverse: np.ndarray
    ) -> np.ndarray:
        """Return one less the leverage of these rows, under each penalty."""
        # Among many rows a leverage is a small correction, so few digits will do.
        dtype = np.float32 if len(self.X) > _JUDGED_ROWS else np.float64
        axes, inverse = self.axes.astype(dtype), inverse.astype(dtype)
        leverages = self.map_tasks(
            lambda rows: (X[rows].astype(dtype) @ axes) ** 2 @ inverse,
            gen_batches(len(X), _BLOCK_ROWS),
        )
        shares = 1 - intercept[:, np.newaxis] ** 2 - np.vstack(list(leverages))
        return shares.clip(1e3 * np.finfo(dtype).eps)

    def residuals(self, place: int) -> np.ndarray:
        """Return the residuals under one penalty."""
        return self.target - self.X @ (self.axes @ self.on_axes[:, place])
