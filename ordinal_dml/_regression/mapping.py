"""How a matrix acts on samples, directly or through a kernel, and ridge fits of one."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .._stats.axes import principal_components
from .._stats.held_out import ONE_ROW, HoldOut
from .._stats.ridge import RidgeFit, fit_ridge
from .._utils.threads import both, spread
from .._utils.typing import Array
from .kernel import Kernel
from .laplace import LearnedKernel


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
    # Holds the basis once it is known. In Python 3.11, cached_property would take one
    # lock for all instances, and so stall other threads.
    _basis: list[Array] = field(default_factory=list, init=False, repr=False)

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

    def nystrom_basis(self) -> Array:
        """Return the coefficients whose ``values`` are the kernel's features."""
        if not self._basis:
            self._basis.append(self.kernel.nystrom_basis(self.landmarks))
        return self._basis[0]

    def interpolated_axes(self, points: Array, n_axes: int) -> Array:
        """Return a map that takes the landmarks to the widest axes of these points.

        Its outputs have a total variance of 1 there.
        """
        points = points - points.mean(axis=0)
        points = points @ principal_components(points)[1][:, :n_axes]
        points *= np.where((points**3).sum(axis=0) < 0, -1, 1)  # whatever their order
        basis = self.nystrom_basis()
        return (points.T @ basis) @ basis.T / (np.sqrt(points.var(axis=0).sum()) or 1.0)

    def widened(self, on_landmarks: Array) -> Array:
        """Widen a matrix on the landmarks' columns to all training rows."""
        L = np.zeros((len(on_landmarks), len(self.kernel.training)))
        L[:, self.landmarks] = on_landmarks
        return L


def landmark_count(
    n_landmarks: int | str | None, n_rows: int, *, exact_up_to: int, n_auto: int
) -> int:
    """Resolve ``n_landmarks``. As many landmarks as rows make the kernel exact."""
    if isinstance(n_landmarks, str):
        return n_rows if n_rows <= exact_up_to else n_auto
    return min(n_landmarks or n_rows, n_rows)


def fit_kernel_ridge(
    mapping: KernelMap,
    X: Array,
    target: Array,
    weights: Array,
    hold_out: HoldOut = ONE_ROW,
) -> RidgeFit:
    """Return the fit, whose coefficients and axes act on ``mapping.values``."""
    choose = hold_out.best_penalty
    if isinstance(mapping.kernel.name, LearnedKernel):
        # Its basis is well conditioned, so the features need never be formed.
        K, basis = both(partial(mapping.values, X), mapping.nystrom_basis)
        return fit_ridge(K, target, weights, basis, choose, spread)
    basis = mapping.nystrom_basis()
    fit = fit_ridge(mapping.values(X, basis), target, weights, choose=choose)
    return replace(fit, coefficients=basis @ fit.coefficients, axes=basis @ fit.axes)
