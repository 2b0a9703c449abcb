"""The supervised start: a regression direction plus all the others, shrunken."""

import numpy as np

from .._utils.linalg import spaced_rows, with_rows
from .._utils.ridge import fit_ridge, mid_quantiles, principal_components
from .._utils.typing import Array

_RESIDUAL_WEIGHTS = 2.0 ** np.arange(-5, 3)
_TRUST = 3.0


def regression_candidates(
    X: Array, spreads: Array, ranks: Array, n_dims: int
) -> list[Array]:
    """Propose maps on standardised features, whose original ``spreads`` are given."""
    target = mid_quantiles(ranks)
    candidates = []
    for scaling in _scalings(X, spreads):
        scaled = X * scaling
        values, axes = principal_components(scaled)
        if len(values):
            direction = fit_ridge(scaled, target, values, axes).coefficients
            others = axes.T[:n_dims] / np.sqrt(values.sum() / len(X))
            candidates += [
                A * scaling for A in blends(scaled, direction, others, n_dims)
            ]
    return candidates


def blends(X: Array, direction: Array, others: Array, n_dims: int) -> list[Array]:
    """Join a direction to others of unit total variance, at a range of weights.

    The training count flatters a direction fitted to few rows, so the fewer rows
    per feature, the more the others must weigh.
    """
    direction = direction / ((X @ direction).std() or 1.0)
    least = min(_TRUST * np.sqrt(X.shape[1] / len(X)), 1.0)
    probe = X[spaced_rows(len(X), 1000)] @ np.vstack([direction, others]).T
    spread = probe.T @ probe
    maps = []
    for weight in _RESIDUAL_WEIGHTS[least <= _RESIDUAL_WEIGHTS]:
        factors = np.r_[1.0, np.full(len(others), weight)]
        widest = np.linalg.eigh(spread * np.outer(factors, factors))[1][:, ::-1].T
        maps.append(
            with_rows(widest * factors @ np.vstack([direction, others]), n_dims)
        )
    return maps


def _scalings(standard: Array, spreads: Array) -> list[Array]:
    """Return the distinct multipliers that give standard, range and original units."""
    ranges = np.ptp(standard, axis=0)
    varies = ranges > 0
    found: list[Array] = []
    for scaling in (np.ones_like(spreads), 1 / np.where(varies, ranges, 1.0), spreads):
        scaling = scaling * varies / (scaling[varies].max(initial=0.0) or 1.0)
        if not any(np.allclose(scaling, other, rtol=0.05) for other in found):
            found.append(scaling)
    return found
