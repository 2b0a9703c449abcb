"""The features that a search maps, each kind with the starts that suit it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .._kernels.kernel import Kernel
from .._kernels.laplace import LearnedKernel
from .._kernels.mapping import KernelMap
from .._kernels.ridge import fit_kernel_ridge
from .._stats.linalg import require_square_matrices
from .._stats.ridge import class_quantiles, principal_components
from .._stats.sampling import sample_rows
from .._stats.scaling import standardise
from .._utils.threads import both
from .._utils.typing import Array
from .progress import Progress
from .search.evolution import KERNEL_STEP
from .search.start import (
    N_COMPONENTS,
    kernel_candidates,
    kernel_directions,
    regression_candidates,
)

# The multiples of the default gamma that are tried, as paths leading away from it.
# Both are walked, since on noisy labels the error can fall both ways.
_GAMMA_PATHS = ((1 / 3, 1 / 10, 1 / 30), (3.0,))
# A trial of a gamma costs its rows times the square of its landmarks, so it takes half
# the fit's, within these bounds. Fewer would favour kernels that are too wide.
_TRIAL_LANDMARKS = (128, 400)
_TRIAL_ROWS_PER_LANDMARK = 10


@dataclass(frozen=True, kw_only=True)
class Features:
    """Rows in the terms of a search.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features)
        The features.
    basis : ndarray or float
        Each feature's coefficients on the learner's own columns, or its factor where
        it is just one of them.
    initial : ndarray or None
        The user's start, as a map on these features.
    candidates : list of ndarray
        Without one, the maps to choose a start from.
    step : float
        Scales the steps that lead away from the start, where rows are few.
    """

    values: Array
    basis: Array | float = 1.0
    initial: Array | None = None
    candidates: list[Array] = field(default_factory=list)
    step: float = 1.0

    def on_columns(self, A: Array) -> Array:
        """Express a map of the features on the learner's own columns."""
        return A @ self.basis if np.ndim(self.basis) == 2 else A * self.basis


def standardised_features(
    X: Array, ranks: Array, weights: Array, n_dims: int, initial: Array | None
) -> Features:
    """Put columns of any units on one scale, which outliers have no say in."""
    values, _, factors = standardise(X, weights)
    features = Features(values=values, basis=factors)
    if initial is not None:
        spreads = 1 / np.where(factors > 0, factors, np.inf)
        return replace(features, initial=initial * spreads)
    require_square_matrices(min(X.shape), 6)
    candidates = regression_candidates(values, ranks, weights, n_dims)
    return replace(features, candidates=candidates)


def kernel_components(
    kernel_map: KernelMap,
    X: Array,
    ranks: Array,
    weights: Array,
    n_dims: int,
    initial: Array | None,
) -> Features:
    """Take the kernel ridge score, and then directions to set beside it."""
    target = class_quantiles(ranks, weights)[ranks]
    ridge = partial(fit_kernel_ridge, kernel_map, X, target, weights)
    if isinstance(kernel := kernel_map.kernel.name, LearnedKernel):
        fit, others = both(ridge, lambda: _telling_axes(kernel, kernel_map, n_dims))
        basis = np.vstack([kernel_directions(fit, n_dims)[0], others])
    else:
        basis = kernel_directions(ridge(), n_dims)
    if initial is not None:
        # Its outputs become features too, so that the search starts exactly there.
        spread = np.sqrt(kernel_map.values(X, initial.T).var(axis=0).sum())
        basis = np.vstack([initial / (spread or 1.0), basis])
    values = kernel_map.values(X, basis.T)
    values -= values.mean(axis=0)
    if initial is not None:
        return Features(
            values=values, basis=basis, initial=np.eye(len(initial), len(basis))
        )
    candidates = kernel_candidates(values, n_dims)
    return Features(values=values, basis=basis, candidates=candidates, step=KERNEL_STEP)


def _telling_axes(kernel: LearnedKernel, mapping: KernelMap, n_dims: int) -> Array:
    """Interpolate the learned distance's own axes by the kernel, widest first.

    Its principal components would mostly repeat the score, bent in several ways.
    """
    points = kernel.directions(mapping.kernel.training[mapping.landmarks])
    points = points @ principal_components(points)[1][:, : max(n_dims, N_COMPONENTS)]
    nystrom = mapping.nystrom_basis()
    return (points.T @ nystrom) @ nystrom.T / (np.sqrt(points.var(axis=0).sum()) or 1.0)


def with_best_gamma(
    kernel: Kernel,
    rows: Array,
    ranks: Array,
    weights: Array,
    n_landmarks: int,
    progress: Progress,
    rng: np.random.Generator,
) -> Kernel:
    """Move the kernel's gamma for as long as the leave-one-out ridge error falls."""
    n_landmarks = int(np.clip(n_landmarks // 2, *_TRIAL_LANDMARKS))
    rows = rows[sample_rows(len(rows), _TRIAL_ROWS_PER_LANDMARK * n_landmarks, rng)]
    landmarks = rows[sample_rows(len(rows), n_landmarks, rng)]
    X, ranks, weights = kernel.training[rows], ranks[rows], weights[rows]
    target = class_quantiles(ranks, weights)[ranks]

    def error_of(trial: Kernel) -> float:
        return fit_kernel_ridge(KernelMap(trial, landmarks), X, target, weights).error

    best, least = kernel, error_of(kernel)
    for path in _GAMMA_PATHS:
        for factor in path:
            trial = replace(kernel, gamma=(kernel.gamma or 1.0) * factor)
            if progress.out_of_time() or (error := error_of(trial)) >= least:
                break
            best, least = trial, error
    return best
