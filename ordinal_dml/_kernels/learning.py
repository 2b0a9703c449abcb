"""Learn a kernel's distance from the gradients of a pilot fit.

The mean outer product of the gradients shows the directions in which the label moves,
as in recursive feature machines.
"""

import numpy as np
from scipy.optimize import nnls

from .._stats.ridge import RidgeFit, principal_components
from .._utils.typing import Array
from .laplace import LaplaceKernel
from .score import fit_kernel_score

# The pilot fit only has to show the directions in which the label moves.
PILOT_ROWS = 2500
PILOT_LANDMARKS = 300
# At 0.5 the distance would follow the pilot's gradients fully, and so its noise too.
_POWER = 0.35
# With this many rows, fitted shares are trusted as much as equal ones.
_HALFWAY_ROWS = 1000


def learn_terms(
    units: Array,
    landmarks: Array,
    X: Array,
    target: Array,
    weights: Array,
    groups: Array | None = None,
) -> tuple[list[LaplaceKernel], RidgeFit]:
    """Return two kernels, whose widths are still to be set, and the pilot fit.

    The Euclidean one gets the whole outer product, and follows oblique trends. The
    Manhattan one gets its diagonal, and adds up effects of single columns. ``units``
    put the columns on comparable scales, and a unit of 0 leaves one out.
    """
    plain = LaplaceKernel(units, "euclidean")
    pilot, fit = fit_kernel_score(plain, landmarks, X, target, weights, groups)
    gradients = pilot.gradients(X) * np.sqrt(weights)[:, np.newaxis]
    if not gradients.any():
        return [plain, LaplaceKernel(units, "manhattan")], fit
    gradients /= np.abs(gradients).max()
    values, axes = principal_components(gradients)
    return [
        LaplaceKernel(units[:, np.newaxis] * axes * values**_POWER, "euclidean"),
        LaplaceKernel(units * (gradients**2).sum(axis=0) ** _POWER, "manhattan"),
    ], fit


def mixing_shares(left_out: Array, target: Array, weights: Array) -> Array:
    """Move from equal shares towards those that fit best, as the rows grow."""
    equal = np.full(left_out.shape[1], 1 / left_out.shape[1])
    roots, level = np.sqrt(weights), np.average(target, weights=weights)
    best = nnls((left_out - level) * roots[:, np.newaxis], (target - level) * roots)[0]
    trust = len(target) / (len(target) + _HALFWAY_ROWS) if best.any() else 0.0
    return (1 - trust) * equal + trust * best / (best.sum() or 1.0)
