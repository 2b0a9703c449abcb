"""The score that a ridge regression with one Laplace kernel gives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._stats.held_out import ONE_ROW, HoldOut
from .._stats.ridge import RidgeFit
from .._storage.packing import stored_as
from .._utils.blocks import row_blocks
from .._utils.threads import spread
from .._utils.typing import Array
from ._decay import Landmarks, decayed
from .kernel import BLOCK_VALUES, Kernel
from .laplace import LaplaceKernel, LearnedKernel
from .mapping import KernelMap, fit_kernel_ridge

# Differences in one uninterruptible call: about 0.05 s.
_CALL_BUDGET = 10**8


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


def fit_kernel_score(
    kernel: LaplaceKernel,
    landmarks: Array,
    X: Array,
    target: Array,
    weights: Array,
    hold_out: HoldOut = ONE_ROW,
) -> tuple[KernelScore, RidgeFit]:
    """Set the kernel's width by the landmarks; return the score, and its ridge fit."""
    kernel = kernel.with_width_for(landmarks)
    on_landmarks = Kernel(landmarks, LearnedKernel([kernel], np.ones(1)))
    mapping = KernelMap(on_landmarks, np.arange(len(landmarks)))
    fit = fit_kernel_ridge(mapping, X, target, weights, hold_out)
    points = kernel.project(landmarks)
    return KernelScore(kernel, points, fit.coefficients, fit.intercept), fit
