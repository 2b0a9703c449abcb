"""Kernel ridge regression with the kernel exp(-distance / width), on landmarks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from .._stats.ridge import RidgeFit, fit_ridge
from .._storage.packing import stored_as
from .._utils.blocks import row_blocks
from .._utils.typing import Array
from ._decay import Landmarks, decayed

# The width in median distances between landmarks. Wider is smoother.
_WIDTH_FACTORS = {"euclidean": 3.0, "manhattan": 2.0}
# Keeps the landmarks' kernel positive definite where two nearly coincide.
JITTER = 1e-7
# A block stays in the cache from its distances to its exponentials.
_BLOCK_VALUES = 2**15
# Gaps in one uninterruptible call: about 0.05 s.
_CALL_BUDGET = 10**8


@stored_as("kernel score")
@dataclass(frozen=True)
class KernelScore:
    """A smooth function of the features.

    Attributes
    ----------
    stretch : ndarray
        What the features are multiplied by first: a matrix, or a factor each.
    distance : {"euclidean", "manhattan"}
        The distance between stretched samples.
    landmarks : ndarray of shape (n_landmarks, n_dims)
        The kernel's centres, stretched.
    width, coefficients, intercept
        The score is ``exp(-distances / width) @ coefficients + intercept``.
    """

    stretch: Array
    distance: str
    landmarks: Array
    width: float
    coefficients: Array
    intercept: float = 0.0

    @cached_property
    def _panels(self) -> Landmarks:
        return Landmarks(self.landmarks)

    def _distances(self, points: Array) -> Array:
        is_euclidean = self.distance == "euclidean"
        sums = self._panels.gaps(points, is_euclidean)
        return np.sqrt(sums, out=sums) if is_euclidean else sums

    def kernel(self, X: Array) -> Array:
        """Return the samples' kernel values against the landmarks."""
        return decayed(self._distances(_stretched(X, self.stretch)), -1 / self.width)

    def predict(self, X: Array) -> Array:
        """Return the score."""
        scores = np.empty(len(X))
        settings = self.distance == "euclidean", -1 / self.width, self.coefficients
        for rows in row_blocks(len(X), _CALL_BUDGET / (self.landmarks.size + 1)):
            points = _stretched(X[rows], self.stretch)
            scores[rows] = self._panels.kernel_sums(points, *settings)
        return scores + self.intercept

    def gradients(self, X: Array) -> Array:
        """Return a Euclidean score's gradients in the stretched features.

        A landmark's own cusp counts as flat.
        """
        points = _stretched(X, self.stretch)
        distances = self._distances(points)
        pulls = self.kernel(X) * (self.coefficients / self.width)
        pulls /= np.where(distances > 1e-9 * self.width, distances, np.inf)
        return pulls @ self.landmarks - pulls.sum(axis=1, keepdims=True) * points


def _stretched(X: Array, stretch: Array) -> Array:
    return X @ stretch if stretch.ndim == 2 else X * stretch


def fit_kernel_score(
    X: Array,
    target: Array,
    weights: Array,
    groups: Array | None = None,
    *,
    landmarks: Array,
    stretch: Array,
    distance: str,
) -> tuple[KernelScore, RidgeFit]:
    """Return the score, and the ridge fit that holds its leave-one-out values."""
    centres = _stretched(landmarks, stretch)
    score = KernelScore(stretch, distance, centres, 1.0, np.zeros(len(centres)))
    between = score._distances(centres)
    apart = between[between > 1e-9 * between.max()]
    width = _WIDTH_FACTORS[distance] * float(np.median(apart)) if len(apart) else 1.0
    score = replace(score, width=width)

    gram = decayed(between, -1 / width) + JITTER * np.eye(len(centres))
    factor = cholesky(gram, lower=True, check_finite=False)
    basis = dtrtri(factor, lower=True)[0].T
    values = np.empty((len(X), len(centres)))
    for rows in row_blocks(len(X), _BLOCK_VALUES / len(centres)):
        values[rows] = score.kernel(X[rows])
    fit = fit_ridge(values, target, weights, groups, basis)
    return replace(score, coefficients=fit.coefficients, intercept=fit.intercept), fit
