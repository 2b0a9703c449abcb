"""Weighted ridge regression, with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from .._utils.blocks import row_blocks
from .._utils.threads import spread
from .._utils.typing import Array
from .axes import nonzero_eigenpairs, principal_components
from .held_out import ONE_ROW, HoldOut, held_out_shifts

# Relative to the widest component. A finer grid costs time, and gains nothing.
_RELATIVE_PENALTIES = np.logspace(-7, 1, 25)
# Among more rows a leverage is a small correction, so single precision will do.
_MANY_ROWS = 2000
# Smaller tasks keep more threads busy, and each adds up a square matrix of its own.
_TASK_ROWS = 1024


@dataclass(frozen=True)
class RidgeFit:
    """A fit, and the principal components of its features.

    Attributes
    ----------
    coefficients, intercept
        A prediction is ``X @ coefficients + intercept``.
    penalty : float
        The chosen weight of the squared coefficients.
    fitted, left_out : ndarray of shape (n_samples,)
        Each row's prediction by this fit, and by a fit that left it out.
    error : float
        The weighted mean squared error of ``left_out``.
    explained, unexplained : float
        The variance of the fitted values, and the error as a share of the target's.
    variances, axes : ndarray
        The non-zero principal components, widest first; axes are columns.
    shares : ndarray
        The share of each component's effect that the penalty leaves. Their sum is the
        effective number of coefficients.
    """

    coefficients: Array
    intercept: float
    penalty: float
    fitted: Array
    left_out: Array
    error: float
    explained: float
    unexplained: float
    variances: Array
    axes: Array
    shares: Array


class RidgePath:
    """The fits under a range of penalties, with a free intercept and positive weights.

    X is overwritten. The penalty is on ``|b|²``, or on ``b @ penalty_matrix @ b``.
    RidgeCV would hide the decomposition, which callers need too.
    """

    def __init__(
        self,
        X: Array,
        target: Array,
        weights: Array,
        hold_out: HoldOut = ONE_ROW,
        penalty_matrix: Array | None = None,
        relative_penalties: Array = _RELATIVE_PENALTIES,
    ):
        self._X, self._target, self._hold_out = X, target, hold_out
        self._total, self._roots = weights.sum(), np.sqrt(weights)
        self._level = weights @ target / self._total
        self._centred = (target - self._level) * self._roots
        n_tasks = 2 * (1 + len(X) // (2 * _TASK_ROWS))  # of equal size, in pairs
        blocks = list(row_blocks(len(X), -(-len(X) // n_tasks)))
        self._origin = _centre(X, weights, blocks)
        if penalty_matrix is None:
            self._values, self._axes = principal_components(X)
        else:
            gram = reduce(np.add, spread(lambda rows: X[rows].T @ X[rows], blocks))
            self._values, self._axes = nonzero_eigenpairs(gram, penalty_matrix)
        self.penalties = relative_penalties * self._values.max(initial=0.0)
        self._inverse = 1 / (self._values[:, np.newaxis] + self.penalties)
        self._on_axes = (self._centred @ X @ self._axes)[:, np.newaxis] * self._inverse
        self.coefficients = self._axes @ self._on_axes
        self._row_residuals = self._leave_rows_out(blocks)
        if hold_out.groups is not None:
            self._scores = np.c_[self._roots / np.sqrt(self._total), X @ self._axes]

    def _leave_rows_out(self, blocks: list[slice]) -> Array:
        """Return each row's leave-one-out residual under each penalty."""
        dtype = np.dtype("float32" if len(self._X) > _MANY_ROWS else "float64")
        axes, inverse = self._axes.astype(dtype), self._inverse.astype(dtype)

        def of_rows(rows: slice) -> Array:
            scores = self._X[rows].astype(dtype, copy=False) @ axes
            leverages = self._roots[rows, np.newaxis] ** 2 / self._total
            leverages = leverages + np.square(scores, out=scores) @ inverse
            if (shares := self._hold_out.shares) is not None:
                leverages *= shares[rows, np.newaxis]
            errors = self._centred[rows, np.newaxis] - self._X[rows] @ self.coefficients
            return errors / (1 - leverages).clip(1e3 * np.finfo(dtype).eps)

        return np.vstack(spread(of_rows, blocks))

    def residuals(self, place: int) -> Array:
        """Return the held-out residuals under one penalty, times the weights' roots."""
        if (groups := self._hold_out.groups) is None:
            return self._row_residuals[:, place]
        whitened = self._scores * np.sqrt(np.r_[1, self._inverse[:, place]])
        errors = self._centred - self._X @ self.coefficients[:, place]
        return errors + held_out_shifts(whitened, errors, np.ones(len(errors)), groups)

    def best_fit(self) -> RidgeFit:
        """Return the fit of least held-out error."""
        best = int(np.square(self._row_residuals).sum(axis=0).argmin())
        residuals, place = self.residuals(best), best
        # Rows of one group predict each other, so groups can only call for more.
        while (place := place + 1) < min(best + 3, len(self.penalties)):
            if (trial := self.residuals(place)) @ trial < residuals @ residuals:
                best, residuals = place, trial
        coefficients = self.coefficients[:, best]
        variation = self._centred @ self._centred
        return RidgeFit(
            coefficients=coefficients,
            intercept=float(self._level - self._origin @ coefficients),
            penalty=float(self.penalties[best]),
            fitted=self._level + self._X @ coefficients / self._roots,
            left_out=self._target - residuals / self._roots,
            error=float(residuals @ residuals / self._total),
            explained=float(self._values @ self._on_axes[:, best] ** 2 / self._total),
            unexplained=float(residuals @ residuals / (variation or 1.0)),
            variances=self._values / self._total,
            axes=self._axes,
            shares=self._values * self._inverse[:, best],
        )


def _centre(X: Array, weights: Array, blocks: list[slice]) -> Array:
    """Centre the rows in place, scaled by their weights' roots; return the mean."""
    origin = X[0].copy()

    def shifted_sum(rows: slice) -> Array:
        X[rows] -= origin  # makes a constant column exactly zero
        return weights[rows] @ X[rows]

    def centre_rows(rows: slice) -> None:
        X[rows] -= centre
        if (weights[rows] != 1).any():
            X[rows] *= np.sqrt(weights[rows, np.newaxis])

    centre = sum(spread(shifted_sum, blocks)) / weights.sum()
    spread(centre_rows, blocks)
    return origin + centre


def score_and_components(fit: RidgeFit, n_axes: int) -> Array:
    """Return a ridge regression's score, and then its leading principal components.

    The score has unit variance, and all the components have that together.
    """
    score = fit.coefficients / (np.sqrt(fit.explained) or 1.0)
    components = fit.axes.T[:n_axes]
    return np.vstack([score, components / (np.sqrt(fit.variances.sum()) or 1.0)])
