"""Covariances and their axes, on NumPy and SciPy alone."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh

# Matrices over this many columns cost less than finding the span of the rows.
_FEW_COLUMNS = 200


def descending_eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return eigenvalues, largest first, and their vectors in columns."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def scaled_deviations(X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the centred rows, each times the root of its share of the weight."""
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    centred = X - X[0]  # makes a constant column exactly zero
    centred -= shares @ centred
    centred *= np.sqrt(shares)[:, np.newaxis]
    return centred


def covariance(X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the (weighted) population covariance of the columns."""
    centred = scaled_deviations(X, weights)
    return centred.T @ centred


def principal_axes(spread: np.ndarray) -> np.ndarray:
    """Return a covariance's orthonormal axes in rows, widest first.

    Signs, and the axes without variance, are fixed by the covariance alone.
    """
    values, vectors = descending_eigh(spread)
    flat = values <= 1e-12 * max(values[0], 0.0)
    reference = np.sin(np.arange(1.0, len(values) + 1) ** 2)
    if flat.sum() > 1:
        generic = np.random.default_rng(0).standard_normal((len(values), flat.sum()))
        null = vectors[:, flat]
        vectors[:, flat] = null @ np.linalg.qr(null.T @ generic)[0]
    return (vectors * np.where(reference @ vectors < 0, -1.0, 1.0)).T


def with_rows(L: np.ndarray, n_rows: int) -> np.ndarray:
    """Cut a map to this many rows, or pad it with zero rows."""
    resized = np.zeros((n_rows, L.shape[1]))
    resized[: len(L)] = L[:n_rows]
    return resized


def row_span(X: np.ndarray) -> np.ndarray | None:
    """Return orthonormal rows that span centred ones; None unless X is wide and short.

    A score gains nothing outside that span, and matrices over it are small.
    """
    if X.shape[1] <= max(len(X), _FEW_COLUMNS):
        return None
    axes = principal_components(X)[1].T
    signs = np.where(axes @ np.sin(np.arange(X.shape[1]) ** 2.0) < 0, -1.0, 1.0)
    return axes * signs[:, np.newaxis] if len(axes) else None


def row_coordinates(X: np.ndarray) -> np.ndarray:
    """Return points with the rows' distances, in at most as many columns as rows."""
    if X.shape[1] <= 2 * len(X):  # the span would cost more than it saves
        return X
    X = X - X.mean(axis=0)
    return X if (span := row_span(X)) is None else X @ span.T


def principal_components(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns' non-zero sums of squares and axes, widest first."""
    n_rows, n_columns = X.shape
    values, vectors = nonzero_eigenpairs(X.T @ X if n_rows >= n_columns else X @ X.T)
    return values, vectors if n_rows >= n_columns else X.T @ vectors / np.sqrt(values)


def nonzero_eigenpairs(
    matrix: np.ndarray, metric: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return them largest first; the vectors are orthonormal under any ``metric``."""
    values, vectors = np.linalg.eigh(matrix) if metric is None else eigh(matrix, metric)
    kept = np.flatnonzero(values > 1e-12 * max(values[-1], 0.0))[::-1]
    return values[kept], vectors[:, kept]


def importance_rotation(Z: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Return the rotation that sorts columns by variance, each rising with rank."""
    axes = principal_axes(covariance(Z))
    trend = axes @ ((ranks - ranks.mean()) @ (Z - Z[0]))
    return axes * np.where(trend < 0, -1.0, 1.0)[:, np.newaxis]
