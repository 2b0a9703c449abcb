"""Within-class scatter, and the whitening that turns MCVSVOR into plain SVOR."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._stats.axes import covariance, principal_axes, with_rows
from ..._utils.blocks import row_blocks

# Larger blocks would raise the peak memory, and smaller ones the overhead.
_BLOCK_VALUES = 2**20
# In units of the margin, a direction this short is the solver's rounding.
NO_DIRECTION = 1e-6


class Classes:
    """Weighted rows, sorted by class."""

    def __init__(self, sizes: np.ndarray, weights: np.ndarray):
        self.sizes, self.weights = sizes, weights
        self.starts = np.cumsum(sizes) - sizes
        self.totals = np.add.reduceat(weights, self.starts)
        self.total = float(self.totals.sum())
        self.slices = [slice(a, a + n) for a, n in zip(self.starts, sizes)]

    @property
    def codes(self) -> np.ndarray:
        """The number of each row's class."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def balanced(self) -> Classes:
        """Return the rows, reweighted so that all classes weigh the same."""
        factors = self.total / (len(self.sizes) * self.totals)
        return Classes(self.sizes, self.weights * np.repeat(factors, self.sizes))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Return each class's weighted mean of a vector, or of a matrix's rows."""
        sums = np.array([self.weights[rows] @ values[rows] for rows in self.slices])
        return (sums.T / self.totals).T

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Subtract from each row its class's mean."""
        return values - np.repeat(self.means(values), self.sizes, axis=0)


@dataclass(frozen=True)
class Penalty:
    """The choice between ``shrinkage`` and the paper's ``rho``, with its cost C.

    ``tau`` replaces the scatter's own scale, where outliers have inflated that.
    """

    C: float
    shrinkage: float
    rho: float | None
    tau: float | None = None

    def resolve(self, tau: float, total_weight: float) -> tuple[float, float, float]:
        """Return the scatter's and the identity's weights in A, and the cost.

        The paper's problem is the same one, times ``C`` over the returned cost.
        """
        tau = self.tau or tau
        if self.rho is None:
            return 1 - self.shrinkage, self.shrinkage * tau, self.C
        divisor = total_weight + self.rho / tau
        return total_weight / divisor, self.rho / divisor, self.C / divisor


@dataclass(frozen=True)
class Whitened:
    """Rows ``Z = (X - centre) @ root``, with ``root`` the inverse square root of A."""

    Z: np.ndarray
    centre: np.ndarray
    root: np.ndarray
    spread: np.ndarray
    cost: float

    def direction_of(self, scores: np.ndarray, classes: Classes) -> np.ndarray:
        """Return the shortest direction whose scores come closest to these."""
        cross = (classes.weights * scores) @ self.Z / classes.total
        return np.linalg.pinv(self.spread, 1e-12, hermitian=True) @ cross

    def with_settled_signs(self, L: np.ndarray, classes: Classes) -> np.ndarray:
        """Flip a map's rows so that their outputs skew right, whatever the basis."""
        mapped = self.Z @ np.linalg.solve(self.root, L.T)
        skews = classes.weights @ (mapped * mapped * mapped)
        # Rounding must not decide for an output that is constant here; its level does.
        sizes = np.abs(mapped).max(axis=0)
        skews = np.where(sizes < 1e-9 * sizes.max(), L @ self.centre, skews)
        return L * np.where(skews < 0, -1.0, 1.0)[:, np.newaxis]


def _within_scatter(X: np.ndarray, classes: Classes, means: np.ndarray) -> np.ndarray:
    width = X.shape[1]
    scatter = np.zeros((width, width))
    for rows, mean in zip(classes.slices, means):
        for block in row_blocks(rows, _BLOCK_VALUES / width):
            deviations = X[block] - mean
            deviations *= np.sqrt(classes.weights[block] / classes.total)[:, np.newaxis]
            scatter += deviations.T @ deviations
    return scatter


def scatter_scale(X: np.ndarray, classes: Classes) -> float | None:
    """Return tau, which is tr(S²) / tr(S), or None if there is no scatter."""
    X = X - X[0]
    scatter = _within_scatter(X, classes, classes.means(X))
    trace = np.trace(scatter)
    return float(np.vdot(scatter / trace, scatter)) if trace else None


def whiten(X: np.ndarray, classes: Classes, penalty: Penalty) -> Whitened:
    """Whiten the rows by the shrunken scatter, overwriting X."""
    origin = X[0].copy()
    X -= origin  # makes a constant column exactly zero
    means = classes.means(X)
    scatter = _within_scatter(X, classes, means)
    between = covariance(means, classes.totals)
    if np.trace(scatter) <= 1e-24 * np.trace(between):
        scatter[:] = 0.0

    values, vectors = np.linalg.eigh(scatter)
    values = values.clip(0.0)
    if values.any():
        tau = float(values @ (values / values.sum()))
    else:
        # Without a scatter the unit is 1, unless X is on quite another scale.
        variance = float(np.trace(between)) or 1.0
        tau = min(max(1.0, variance / 1000), variance * 1000)
    on_scatter, on_identity, cost = penalty.resolve(tau, classes.total)
    if not on_identity and values[0] <= 1e-12 * values[-1]:
        raise ValueError(
            "rho=0 needs an invertible within-class scatter, and this one is singular. "
            "Use rho > 0, or shrinkage."
        )
    root = vectors / np.sqrt(on_scatter * values + on_identity) @ vectors.T
    centre = classes.totals @ means / classes.total
    for block in row_blocks(len(X), _BLOCK_VALUES / X.shape[1]):
        X[block] = (X[block] - centre) @ root
    return Whitened(X, origin + centre, root, root @ (scatter + between) @ root, cost)


def learned_map(
    whitened: Whitened, direction: np.ndarray, residual_weight: float, n_dims: int
) -> np.ndarray:
    """Return the score's direction, then the damped others from widest to narrowest."""
    norm = np.linalg.norm(direction)
    if norm < NO_DIRECTION:
        return with_rows(principal_axes(whitened.spread) @ whitened.root, n_dims)
    # A Householder reflection: its rows after the first span the other directions.
    normal = direction / norm
    normal[0] += 1.0 if normal[0] >= 0 else -1.0
    others = np.eye(len(normal))[1:] - np.outer(normal[1:], normal) * (
        2 / (normal @ normal)
    )
    if len(others) and n_dims > 1:
        others = principal_axes(others @ whitened.spread @ others.T) @ others
    rows = np.vstack([direction / norm, residual_weight * others])
    return with_rows(rows[:n_dims] @ whitened.root, n_dims)
