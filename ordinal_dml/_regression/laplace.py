"""Kernels exp(-distance / width) on a learned distance, stored as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._stats.curves import Curves
from .._stats.ridge import RidgeFit
from .._stats.sampling import subsample_rows
from .._storage.packing import stored_as
from .._utils.blocks import row_blocks
from .._utils.threads import spread
from .._utils.typing import Array
from ._decay import Landmarks, decayed

# The width in median distances between landmarks. Wider is smoother.
_WIDTH_FACTORS = {"euclidean": 3.0, "manhattan": 2.0}
# The distances from more rows would steady their median little.
_WIDTH_ROWS = 64
# Differences in one uninterruptible call: about 0.05 s.
_CALL_BUDGET = 10**8
# Smaller blocks stay in a faster cache, and make threads wait more for the interpreter.
BLOCK_VALUES = 2**16


@stored_as("laplace kernel")
@dataclass(frozen=True)
class LaplaceKernel:
    """One such kernel, which is positive definite.

    Attributes
    ----------
    projection : ndarray
        What the features are multiplied by first: a matrix, or a factor each.
    distance : {"euclidean", "manhattan"}
        The distance between the projected rows.
    width : float
        The distance at which the kernel has fallen to 1 / e.
    """

    projection: Array
    distance: str
    width: float = 1.0

    def project(self, X: Array) -> Array:
        """Return the points between which the distance is taken."""
        return X @ self.projection if self.projection.ndim == 2 else X * self.projection

    def spanned(self, X: Array) -> Array:
        """Return those points without the work on columns that do not count."""
        if self._used is None:
            return self.project(X)
        X, projection = X[:, self._used], self.projection[self._used]
        return X @ projection if projection.ndim == 2 else X * projection

    @cached_property
    def _used(self) -> Array | None:
        used = np.flatnonzero(
            self.projection.reshape(len(self.projection), -1).any(axis=1)
        )
        return used if 0 < len(used) < len(self.projection) else None

    def laid_out(self, points: Array) -> Landmarks:
        """Lay out projected rows for fast distance computations."""
        return Landmarks(points, self.distance == "euclidean")

    def with_width_for(self, X: Array) -> "LaplaceKernel":
        """Return the kernel with the width that suits these rows."""
        points = self.project(X)
        between = self.laid_out(points).distances(
            points[subsample_rows(len(X), _WIDTH_ROWS)]
        )
        apart = between[between > 1e-9 * between.max()]
        if not len(apart):
            return replace(self, width=1.0)
        return replace(
            self, width=_WIDTH_FACTORS[self.distance] * float(np.median(apart))
        )


@stored_as("learned kernel")
@dataclass(frozen=True, eq=False)
class LearnedKernel:
    """A weighted mean of Laplace kernels, on columns that ``scales`` maps first.

    A ``trend`` adds one more column, ``X @ trend``, for a signal in a narrow direction.
    ``n_landmarks`` is how many the labels were found to need.
    Of a very wide table, it reads only the ``columns`` that passed a screening.
    Called on two rows it gives their kernel value, which is how pydml evaluates it.
    """

    terms: list[LaplaceKernel]
    shares: Array
    scales: Curves | None = None
    trend: Array | None = None
    n_landmarks: int = 0
    columns: Array | None = None

    def against(self, basis: Array) -> Callable[[Array], Array]:
        """Return the function from samples to their kernel values on these rows."""
        basis = self.scaled(basis)
        laid_out = [term.laid_out(term.spanned(basis)) for term in self.terms]

        def evaluate(X: Array) -> Array:
            X, values = self.scaled(X), np.zeros((len(X), len(basis)))
            parts = zip(self.terms, self.shares, laid_out, strict=True)
            for term, share, landmarks in parts:
                landmarks.add_kernel(term.spanned(X), -1 / term.width, share, values)
            return values

        return evaluate

    def read_columns(self) -> Array:
        """List the columns on which it depends."""
        projections = np.column_stack([term.projection for term in self.terms])
        is_read = np.count_nonzero(projections, axis=1) > 0
        if self.trend is not None:
            is_read = is_read[:-1] | (self.trend != 0)
        return (
            np.flatnonzero(is_read) if self.columns is None else self.columns[is_read]
        )

    def directions(self, X: Array) -> Array:
        """Return the rows in all terms' spaces, each with a total variance of 1."""
        points = [term.spanned(self.scaled(X)) for term in self.terms]
        points = [each - each.mean(axis=0) for each in points]
        return np.hstack([p / (np.sqrt(p.var(axis=0).sum()) or 1.0) for p in points])

    def term_scores(self, landmarks: Array, fit: RidgeFit) -> list["KernelScore"]:
        """Split a regression on scaled landmarks into a score for each term."""
        line = fit.coefficients, fit.intercept
        return [KernelScore(t, t.project(landmarks), *line) for t in self.terms]

    def __call__(self, x: Array, z: Array) -> float:
        """Return the kernel value of two rows."""
        difference = np.subtract(*self.scaled(np.array([x, z], dtype=np.float64)))
        value = 0.0
        for term, share in zip(self.terms, self.shares, strict=True):
            order = 2 if term.distance == "euclidean" else 1
            distance = np.linalg.norm(term.project(difference), order)
            value += share * np.exp(-distance / term.width)
        return float(value)

    def scaled(self, X: Array) -> Array:
        """Return the columns as the terms see them."""
        if self.columns is not None:
            X = X[:, self.columns]
        if self.trend is not None:
            X = np.c_[X, (X * self.trend).sum(axis=1)]
        return X if self.scales is None else self.scales.effects(X)


@stored_as("kernel score")
@dataclass(frozen=True)
class KernelScore:
    """The kernel against projected ``landmarks``, times coefficients, plus a level."""

    kernel: LaplaceKernel
    landmarks: Array
    coefficients: Array
    intercept: float

    @cached_property
    def _panels(self) -> Landmarks:
        return self.kernel.laid_out(self.landmarks)

    def predict(self, X: Array) -> Array:
        """Return the score."""
        scores, kernel = np.empty(len(X)), self.kernel
        settings = -1 / kernel.width, self.coefficients
        for rows in row_blocks(len(X), _CALL_BUDGET / (self.landmarks.size + 1)):
            scores[rows] = self._panels.kernel_sums(kernel.project(X[rows]), *settings)
        return scores + self.intercept

    def gradients(self, X: Array) -> Array:
        """Return a Euclidean score's gradients in the projected features.

        A landmark's own cusp counts as flat.
        """
        points, width = self.kernel.project(X), self.kernel.width
        panels, slopes = self._panels, self.coefficients / width

        def of_rows(rows: slice) -> Array:
            distances = panels.distances(points[rows])
            pulls = decayed(distances.copy(), -1 / width) * slopes
            pulls /= np.where(distances > 1e-9 * width, distances, np.inf)
            totals = pulls.sum(axis=1, keepdims=True)
            return pulls @ self.landmarks - totals * points[rows]

        blocks = row_blocks(len(X), BLOCK_VALUES / len(self.landmarks))
        return np.vstack(spread(of_rows, blocks))
