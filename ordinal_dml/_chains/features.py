"""The features that a search maps, each kind with the starts that suit it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .._kernels.laplace import LearnedKernel
from .._kernels.mapping import KernelMap, LinearMap
from .._kernels.ridge import fit_kernel_ridge
from .._stats.linalg import require_square_matrices
from .._stats.ridge import class_quantiles, principal_components
from .._stats.scaling import standardise
from .._utils.threads import both
from .._utils.typing import Array
from .problem import ChainProblem
from .search.evolution import KERNEL_STEP
from .search.start import (
    N_COMPONENTS,
    kernel_candidates,
    kernel_directions,
    regression_candidates,
)


@dataclass(frozen=True, kw_only=True)
class Features:
    """Rows in the terms of a search.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features)
        The features.
    mapping : LinearMap or KernelMap
        What the learner's own columns are: those of X, or the kernel's.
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
    mapping: LinearMap | KernelMap
    basis: Array | float = 1.0
    initial: Array | None = None
    candidates: list[Array] = field(default_factory=list)
    step: float = 1.0

    def as_transformer(self, A: Array) -> Array:
        """Express a map of the features on the learner's own columns."""
        L = A @ self.basis if np.ndim(self.basis) == 2 else A * self.basis
        return self.mapping.widened(L)


def given_features(sample: ChainProblem, initial: Array | None) -> Features:
    """Take the columns as they are, as the paper does."""
    return Features(values=sample.X, mapping=LinearMap(), initial=initial)


def standardised_features(
    sample: ChainProblem, n_dims: int, initial: Array | None
) -> Features:
    """Put columns of any units on one scale, which outliers do not affect."""
    values, _, factors = standardise(sample.X, sample.weights)
    features = Features(values=values, mapping=LinearMap(), basis=factors)
    if initial is not None:
        spreads = 1 / np.where(factors > 0, factors, np.inf)
        return replace(features, initial=initial * spreads)
    require_square_matrices(min(values.shape), 6)
    candidates = regression_candidates(values, sample.ranks, sample.weights, n_dims)
    return replace(features, candidates=candidates)


def kernel_columns(
    sample: ChainProblem, mapping: KernelMap, initial: Array | None
) -> Features:
    """Take the kernel's value against each landmark, as the paper does."""
    initial = None if initial is None else initial[:, mapping.landmarks]
    return Features(values=mapping.values(sample.X), mapping=mapping, initial=initial)


def kernel_components(
    sample: ChainProblem, mapping: KernelMap, n_dims: int, initial: Array | None
) -> Features:
    """Take the kernel ridge score, and then directions to set beside it."""
    X, ranks, weights = sample.X, sample.ranks, sample.weights
    target = class_quantiles(ranks, weights)[ranks]
    ridge = partial(fit_kernel_ridge, mapping, X, target, weights)
    if isinstance(kernel := mapping.kernel.name, LearnedKernel):
        fit, others = both(ridge, lambda: _informative_axes(kernel, mapping, n_dims))
        basis = np.vstack([kernel_directions(fit, n_dims)[0], others])
    else:
        basis = kernel_directions(ridge(), n_dims)
    if initial is not None:
        # Its outputs become features too, so that the search starts exactly there.
        initial = initial[:, mapping.landmarks]
        spread = np.sqrt(mapping.values(X, initial.T).var(axis=0).sum())
        basis = np.vstack([initial / (spread or 1.0), basis])
    values = mapping.values(X, basis.T)
    values -= values.mean(axis=0)
    features = Features(values=values, mapping=mapping, basis=basis)
    if initial is not None:
        return replace(features, initial=np.eye(len(initial), len(basis)))
    candidates = kernel_candidates(values, n_dims)
    return replace(features, candidates=candidates, step=KERNEL_STEP)


def _informative_axes(kernel: LearnedKernel, mapping: KernelMap, n_dims: int) -> Array:
    """Interpolate the learned distance's own axes by the kernel, widest first.

    Its principal components would mostly repeat the score, bent in several ways.
    """
    points = kernel.directions(mapping.kernel.training[mapping.landmarks])
    points = points @ principal_components(points)[1][:, : max(n_dims, N_COMPONENTS)]
    nystrom = mapping.nystrom_basis()
    return (points.T @ nystrom) @ nystrom.T / (np.sqrt(points.var(axis=0).sum()) or 1.0)
