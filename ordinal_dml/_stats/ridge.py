"""Weighted ridge regression, with the penalty chosen by leave-one-out error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from .._utils.blocks import row_blocks
from .axes import nonzero_eigenpairs, principal_components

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
    fitted: np.ndarray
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


def _blocks(n_rows: int) -> list[slice]:
    """Cut rows into tasks of equal size, in pairs."""
    n_tasks = 2 * (1 + n_rows // (2 * _TASK_ROWS))
    return list(row_blocks(n_rows, -(-n_rows // n_tasks)))


def fit_ridge(
    X: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    basis: np.ndarray | None = None,
    choose: Callable[[RidgePath], tuple[int, np.ndarray]] | None = None,
    map_tasks: Callable = map,
    relative_penalties: np.ndarray = _RELATIVE_PENALTIES,
) -> RidgeFit:
    """Fit with a free intercept and positive weights, overwriting X.

    With a ``basis``, the features are ``X @ basis``, which is never formed; the result
    is in terms of X. ``choose`` replaces ``RidgePath.best_for_rows``. RidgeCV would
    hide the decomposition, which callers need too.
    """
    total, roots = weights.sum(), np.sqrt(weights)
    origin, blocks = X[0].copy(), _blocks(len(X))
    level = weights @ target / total
    centred_target = (target - level) * roots

    def shifted_sum(rows: slice) -> np.ndarray:
        X[rows] -= origin  # makes a constant column exactly zero
        return weights[rows] @ X[rows]

    def centred_moments(rows: slice) -> np.ndarray:
        X[rows] -= centre
        if (roots[rows] != 1).any():
            X[rows] *= roots[rows, np.newaxis]
        return centred_target[rows] @ X[rows]

    def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return np.vstack(list(map_tasks(lambda rows: A[rows] @ B, _blocks(len(A)))))

    centre = sum(map_tasks(shifted_sum, blocks)) / total
    moments = sum(map_tasks(centred_moments, blocks))
    if basis is None:
        values, axes = principal_components(X)
    else:
        gram = reduce(np.add, map_tasks(lambda rows: X[rows].T @ X[rows], blocks))
        values, axes = nonzero_eigenpairs(product(product(basis.T, gram), basis))
        axes = product(basis, axes)
    penalties = relative_penalties * values.max(initial=0.0)
    inverse = 1 / (values[:, np.newaxis] + penalties)
    on_axes = (moments @ axes)[:, np.newaxis] * inverse
    paths = RidgePath(
        X,
        centred_target,
        roots / np.sqrt(total),
        axes,
        penalties,
        inverse,
        on_axes,
        map_tasks,
    )

    best, residuals = choose(paths) if choose else paths.best_for_rows()
    coefficients = axes @ on_axes[:, best]
    return RidgeFit(
        coefficients=coefficients,
        intercept=float(level - (origin + centre) @ coefficients),
        penalty=float(penalties[best]),
        fitted=level + X @ coefficients / roots,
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
    penalties: np.ndarray
    inverse: np.ndarray
    on_axes: np.ndarray
    map_tasks: Callable

    def best_for_rows(self, parts: np.ndarray | None = None) -> tuple[int, np.ndarray]:
        """Return the penalty of least leave-one-out error, and its residuals.

        With ``parts``, only that share of each row's weight is left out.
        """
        dtype = np.dtype("float32" if len(self.X) > _MANY_ROWS else "float64")
        axes, inverse = self.axes.astype(dtype), self.inverse.astype(dtype)
        coefficients = self.axes @ self.on_axes

        def left_out(rows: slice) -> np.ndarray:
            scores = self.X[rows].astype(dtype, copy=False) @ axes
            leverages = np.square(scores, out=scores) @ inverse
            shares = 1 - self.intercept[rows, np.newaxis] ** 2 - leverages
            if parts is not None:
                shares = 1 - parts[rows, np.newaxis] * (1 - shares)
            errors = self.target[rows, np.newaxis] - self.X[rows] @ coefficients
            return errors / shares.clip(1e3 * np.finfo(dtype).eps)

        residuals = np.vstack(list(self.map_tasks(left_out, _blocks(len(self.X)))))
        best = int(np.einsum("ij,ij->j", residuals, residuals).argmin())
        return best, residuals[:, best]

    def residuals(self, place: int) -> np.ndarray:
        """Return the residuals under one penalty."""
        return self.target - self.X @ (self.axes @ self.on_axes[:, place])


def kernel_directions(fit: RidgeFit, n_axes: int) -> np.ndarray:
    """Return a kernel ridge's score, and then its leading principal components.

    The score has unit variance, and all the components have that together.
    """
    score = fit.coefficients / (np.sqrt(fit.explained) or 1.0)
    components = fit.axes.T[:n_axes]
    return np.vstack([score, components / (np.sqrt(fit.variances.sum()) or 1.0)])
