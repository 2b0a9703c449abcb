"""Weighted ridge regression, with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass

import numpy as np

from .._utils.blocks import row_blocks
from .._utils.typing import Array
from .held_out import held_out_shifts
from .sampling import subsample_rows

# Relative to the widest component. A finer grid measured no better.
_RELATIVE_PENALTIES = np.logspace(-7, 1, 25)
# More rows choose the penalty more surely, and each costs the square of the features.
_JUDGED_ROWS = 4000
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
        Each row's prediction by a fit to the other groups.
    error : float
        The weighted mean squared error of ``left_out``.
    explained : float
        The variance of the fitted values.
    variances, axes : ndarray
        The non-zero principal components, widest first; axes are columns.
    degrees_of_freedom : float
        The effective number of coefficients.
    """

    coefficients: Array
    intercept: float
    penalty: float
    left_out: Array
    error: float
    explained: float
    variances: Array
    axes: Array
    degrees_of_freedom: float


def class_quantiles(ranks: Array, weights: Array, n_ranks: int = 0) -> Array:
    """Return each rank's mid-quantile, a code in which order alone counts."""
    totals = np.bincount(ranks, weights, n_ranks)
    return (np.cumsum(totals) - totals / 2) / totals.sum()


def principal_components(X: Array) -> tuple[Array, Array]:
    """Return the columns' non-zero sums of squares and axes, widest first."""
    n_rows, n_columns = X.shape
    values, vectors = _nonzero_eigenpairs(X.T @ X if n_rows >= n_columns else X @ X.T)
    return values, vectors if n_rows >= n_columns else X.T @ vectors / np.sqrt(values)


def _nonzero_eigenpairs(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 1e-12 * max(values[-1], 0.0))[::-1]
    return values[kept], vectors[:, kept]


def fit_ridge(
    X: Array,
    target: Array,
    weights: Array,
    groups: Array | None = None,
    basis: Array | None = None,
) -> RidgeFit:
    """Fit with a free intercept and positive weights, overwriting X.

    With a ``basis``, the features are ``X @ basis``, which is never formed; the result
    is in terms of X. RidgeCV would hide the decomposition, which callers need too.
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
        values, axes = _nonzero_eigenpairs(basis.T @ (X.T @ X) @ basis)
        axes = basis @ axes
    penalties = _RELATIVE_PENALTIES * values.max(initial=0.0)
    inverse = 1 / (values[:, np.newaxis] + penalties)
    on_axes = (centred_target @ X @ axes)[:, np.newaxis] * inverse
    paths = _Paths(X, centred_target, roots / np.sqrt(total), axes, inverse, on_axes)

    best, residuals = paths.best_for_rows()
    if groups is not None:
        best, residuals = paths.best_for_groups(groups, best)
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
class _Paths:
    """The fits under all penalties, which are the columns of the last two arrays."""

    X: Array
    target: Array
    intercept: Array
    axes: Array
    inverse: Array
    on_axes: Array

    def best_for_rows(self) -> tuple[int, Array]:
        """Return the penalty of least leave-one-out error, and its residuals."""
        judged = subsample_rows(len(self.X), _JUDGED_ROWS)
        scores = self.X[judged] @ self.axes
        fitted = scores @ self.on_axes
        leverage = np.square(scores, out=scores) @ self.inverse
        leverage += self.intercept[judged, np.newaxis] ** 2
        residuals = (self.target[judged, np.newaxis] - fitted) / (1 - leverage).clip(
            1e-12
        )
        best = int((residuals**2).sum(axis=0).argmin())
        if len(residuals) == len(self.X):
            return best, residuals[:, best]
        # Among this many rows a leverage is a small correction, so few digits will do.
        whitening = (self.axes * np.sqrt(self.inverse[:, best])).astype(np.float32)
        leverage = self.intercept**2
        for rows in row_blocks(len(self.X), _BLOCK_ROWS):
            whitened = self.X[rows].astype(np.float32) @ whitening
            leverage[rows] += np.einsum("ij,ij->i", whitened, whitened)
        return best, self._residuals(best) / (1 - leverage).clip(1e-6)

    def best_for_groups(self, groups: Array, lowest: int) -> tuple[int, Array]:
        """Do so for groups, whose rows flatter each other and so need no less."""
        scores, ones = np.c_[self.intercept, self.X @ self.axes], np.ones(len(self.X))
        best, least = (lowest, ones), np.inf
        for place in range(lowest, self.inverse.shape[1]):
            whitened = scores * np.sqrt(np.r_[1, self.inverse[:, place]])
            residuals = self._residuals(place)
            residuals += held_out_shifts(whitened, residuals, ones, groups)
            if (error := float(residuals @ residuals)) < least:
                best, least = (place, residuals), error
            elif place > best[0] + 1:
                break
        return best

    def _residuals(self, place: int) -> Array:
        return self.target - self.X @ (self.axes @ self.on_axes[:, place])
