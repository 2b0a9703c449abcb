"""A kernel's part in the default search: its width, its score and its components."""

from dataclasses import replace

import numpy as np

from .._kernels.kernel import Kernel
from .._utils.linalg import sample_rows
from .._utils.ridge import RidgeFit, fit_ridge, mid_quantiles, principal_components
from .._utils.typing import Array
from .progress import Progress

_N_COMPONENTS = 32
# Nearest the default first, in case time runs out.
_GAMMA_FACTORS = (1.0, 1 / 3, 3.0, 1 / 10, 1 / 30)
_TRIAL_ROWS = 3000
_TRIAL_LANDMARKS = 400


def _kernel_ridge(
    kernel: Kernel, rows: Array, landmarks: Array, ranks: Array
) -> tuple[RidgeFit, Array, Array, Array]:
    """Return the fit on Nystrom features, their basis, and their variances and axes."""
    basis = kernel.nystrom_basis(landmarks)
    features = kernel.apply(kernel.training[rows], landmarks, basis)
    features -= features[0].copy()
    features -= features.mean(axis=0)
    values, axes = principal_components(features)
    fit = fit_ridge(features, mid_quantiles(ranks[rows]), values, axes)
    return fit, basis, values / len(rows), axes


def choose_gamma(
    kernel: Kernel, ranks: Array, progress: Progress, rng: np.random.Generator
) -> float:
    """Pick the multiple of the kernel's gamma of least leave-one-out ridge error."""
    rows = sample_rows(len(ranks), _TRIAL_ROWS, rng)
    landmarks = rows[sample_rows(len(rows), _TRIAL_LANDMARKS, rng)]
    errors = {}
    for factor in _GAMMA_FACTORS:
        trial = replace(kernel, gamma=kernel.gamma * factor)
        errors[trial.gamma] = _kernel_ridge(trial, rows, landmarks, ranks)[0].error
        if progress.out_of_time():
            break
    return min(errors, key=errors.__getitem__)


def score_and_components(
    kernel: Kernel, rows: Array, landmarks: Array, ranks: Array, n_dims: int
) -> Array:
    """Return coefficients on the landmarks' kernel columns, one feature per row.

    The first is the kernel ridge score, of unit variance. The others are the leading
    principal components, on a scale where all components have unit total variance.
    """
    fit, basis, variances, axes = _kernel_ridge(kernel, rows, landmarks, ranks)
    score_variance = variances @ (fit.coefficients @ axes) ** 2
    score = fit.coefficients / (np.sqrt(score_variance) or 1.0)
    components = axes.T[: max(n_dims, _N_COMPONENTS)] / (
        np.sqrt(variances.sum()) or 1.0
    )
    return np.vstack([score, components]) @ basis.T
