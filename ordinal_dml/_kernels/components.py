"""A kernel ridge score, and the axes to set beside it: the features of a kernel map."""

from functools import partial

import numpy as np

from .._data.groups import sample_groups
from .._data.training import TrainingSet
from .._stats.ridge import RidgeFit, kernel_directions
from .._utils.threads import both
from .._utils.typing import Array
from .laplace import LearnedKernel
from .mapping import KernelMap
from .supervised import fit_class_ridge, kernel_memorises

# More rows steady the score a little, and each costs the square of the landmarks.
_RIDGE_ROWS = 20_000
# Their spread beside the score's. More makes neighbours more alike, and the vote worse.
_OTHER_AXES = 0.5


def score_and_axes(
    mapping: KernelMap, training: TrainingSet, n_axes: int, rng: np.random.Generator
) -> tuple[Array, RidgeFit, Array]:
    """Return the features' coefficients, the ridge fit, and the rows that it saw.

    The score comes first, with a variance of 1. A named kernel's other axes are its
    principal components. Those of the learned kernel would mostly repeat the score.
    """
    rows = sample_groups(training.groups, training.weighted_rows, _RIDGE_ROWS, rng)
    ridge = partial(fit_class_ridge, mapping, training, rows)
    if not isinstance(kernel := mapping.kernel.name, LearnedKernel):
        fit = ridge()
        return kernel_directions(fit, n_axes), fit, rows
    # The kernel's own axes would place memorised rows by their labels.
    memorises = kernel_memorises(len(rows), training.X.shape[1])
    points = (kernel.scaled if memorises else kernel.directions)(mapping.landmark_rows)
    fit, axes = both(ridge, partial(mapping.interpolated_axes, points, n_axes))
    return np.vstack([kernel_directions(fit, 0), _OTHER_AXES * axes]), fit, rows
