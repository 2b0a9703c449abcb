"""How a matrix acts on samples, directly or through a kernel, and ridge fits of one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .._input.training import TrainingSet
from .._stats.axes import descending_eigh, principal_components, scaled_deviations
from .._stats.ridge import RidgeFit, RidgePath
from .._utils.typing import Array
from .kernel import Kernel, require_exact_kernel

# Relative to the largest. Keeping smaller ones would magnify rounding.
_NEGLIGIBLE_EIGENVALUE = 1e-10
# Keeps a learned kernel positive definite where two landmarks nearly coincide.
JITTER = 1e-7


class LinearMap:
    """A matrix acts on the features themselves."""

    def apply(self, X: Array, L: Array) -> Array:
        """Return the samples mapped by ``L``."""
        return X @ L.T

    def widened(self, L: Array) -> Array:
        """Return the matrix, which has all its columns already."""
        return L


@dataclass(frozen=True)
class KernelMap:
    """A matrix acts on kernel values, and is zero outside the landmarks' columns."""

    kernel: Kernel
    landmarks: Array

    def apply(self, X: Array, L: Array) -> Array:
        """Return the samples mapped by ``L``."""
        return self.values(X, L[:, self.landmarks].T)

    def values(self, X: Array, coefficients: Array | None = None) -> Array:
        """Return the kernel against the landmarks, or that times the coefficients."""
        return self.kernel.apply(X, self.landmarks, coefficients)

    @property
    def landmark_rows(self) -> Array:
        """The landmarks' rows of X."""
        return self.kernel.training[self.landmarks]

    def gram(self) -> Array:
        """Return the kernel among the landmarks."""
        require_exact_kernel(len(self.landmarks), 6)
        gram = self.values(self.landmark_rows)
        gram.flat[:: len(gram) + 1] += JITTER * self.kernel.is_learned
        return gram

    def nystrom_basis(self) -> Array:
        """Return the coefficients whose ``values`` are the kernel's features.

        Directions in which an indefinite kernel is negative are dropped.
        """
        if self.kernel.name == "linear":
            # The landmarks' differences, which a shift of X leaves alone.
            centred = scaled_deviations(self.landmark_rows) * len(self.landmarks) ** 0.5
            vectors, lengths, _ = np.linalg.svd(centred, full_matrices=False)
            vectors -= vectors.mean(axis=0)
            kept = lengths > _NEGLIGIBLE_EIGENVALUE * lengths[0]
        else:
            values, vectors = descending_eigh(self.gram())
            kept = values > _NEGLIGIBLE_EIGENVALUE * np.abs(values).max()
            lengths = np.sqrt(np.abs(values))
        if not kept.any():
            return np.zeros((len(vectors), 1))
        return vectors[:, kept] / lengths[kept]

    def interpolated_axes(self, points: Array, n_axes: int) -> Array:
        """Return a map that takes the landmarks to the widest axes of these points.

        Its outputs have a total variance of 1 there.
        """
        points = points - points.mean(axis=0)
        points = points @ principal_components(points)[1][:, :n_axes]
        points *= np.where((points**3).sum(axis=0) < 0, -1, 1)  # whatever their order
        points /= np.sqrt(points.var(axis=0).sum()) or 1.0
        if self.kernel.is_learned:  # positive definite
            return cho_solve(cho_factor(self.gram()), points).T
        basis = self.nystrom_basis()
        return (points.T @ basis) @ basis.T

    def widened(self, on_landmarks: Array) -> Array:
        """Widen a matrix on the landmarks' columns to all training rows."""
        L = np.zeros((len(on_landmarks), len(self.kernel.training)))
        L[:, self.landmarks] = on_landmarks
        return L

    def fit_ridge(self, sample: TrainingSet) -> RidgeFit:
        """Regress the target on the kernel. Coefficients and axes act on ``values``."""
        known = sample.target, sample.relative_weights, sample.hold_out
        if self.kernel.is_learned:  # well conditioned, so no features need be formed
            gram = self.gram()
            return RidgePath(self.values(sample.X), *known, gram).best_fit()
        basis = self.nystrom_basis()
        fit = RidgePath(self.values(sample.X, basis), *known).best_fit()
        return replace(
            fit, coefficients=basis @ fit.coefficients, axes=basis @ fit.axes
        )
