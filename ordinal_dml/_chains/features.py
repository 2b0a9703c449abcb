"""The features that a search maps, each kind with the starts that suit it."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._data.training import TrainingSet
from .._kernels.components import score_and_axes
from .._kernels.left_out import LeftOut, left_out_ridge
from .._kernels.mapping import KernelMap, LinearMap
from .._stats.axes import row_span
from .._stats.linalg import require_square_matrices
from .._stats.scaling import standardise
from .._utils.typing import Array
from .problem import ChainProblem
from .search.evolution import KERNEL_STEP
from .search.start import (
    N_COMPONENTS,
    kernel_candidates,
    regression_candidates,
)
from .settings import KernelChainSettings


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
    left_out : LeftOut or None
        How the training rows were moved in ``values``.
    step : float
        Scales the steps that lead away from the start, where rows are few.
    """

    values: Array
    mapping: LinearMap | KernelMap
    basis: Array | float = 1.0
    initial: Array | None = None
    candidates: list[Array] = field(default_factory=list)
    left_out: LeftOut | None = None
    step: float = 1.0

    def as_transformer(self, A: Array) -> Array:
        """Express a map of the features on the learner's own columns."""
        L = A @ self.basis if np.ndim(self.basis) == 2 else A * self.basis
        return self.mapping.widened(L)

    def left_out_under(self, A: Array) -> LeftOut | None:
        """Return how the training rows move under a map of the features."""
        return self.left_out and self.left_out.mapped(A)

    def points(self, X: Array, A: Array, training: Array) -> Array:
        """Place rows as the fitted learner will, under a map of the features."""
        points = self.mapping.apply(X, self.as_transformer(A))
        left_out = self.left_out_under(A)
        return left_out.move(points, X, training) if left_out else points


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
    if values.shape[1] > 2 * len(values) and (span := row_span(values)) is not None:
        values = values @ span.T
        features = replace(features, values=values, basis=span * factors)
    candidates = regression_candidates(values, sample.ranks, sample.weights, n_dims)
    return replace(features, candidates=candidates)


def kernel_columns(
    sample: ChainProblem, mapping: KernelMap, initial: Array | None
) -> Features:
    """Take the kernel's value against each landmark, as the paper does."""
    initial = None if initial is None else initial[:, mapping.landmarks]
    return Features(values=mapping.values(sample.X), mapping=mapping, initial=initial)


def kernel_components(
    sample: ChainProblem,
    training: TrainingSet,
    mapping: KernelMap,
    settings: KernelChainSettings,
    rng: np.random.Generator,
) -> Features:
    """Take the kernel ridge score, and then directions to set beside it."""
    n_dims, initial = settings.n_searched_dims, settings.initial
    left_out = settings.initial_left_out
    basis, fit, rows = score_and_axes(mapping, training, max(n_dims, N_COMPONENTS), rng)
    if initial is not None:
        # Its outputs become features too, so that the search starts exactly there.
        initial = initial[:, mapping.landmarks]
        spread = np.sqrt(mapping.values(sample.X, initial.T).var(axis=0).sum()) or 1.0
        # A second, fitted score would undo the start's left-out positions.
        basis = np.vstack([initial / spread, basis[1:] if left_out else basis])
        left_out = left_out and left_out.mapped(np.eye(len(initial)) / spread)
    elif settings.leaves_out:
        left_out = left_out_ridge(fit, training, rows)
    values = mapping.values(sample.X, basis.T)
    values -= values.mean(axis=0)
    if left_out:
        left_out.move(values, sample.X, training.X)
    features = Features(values=values, mapping=mapping, basis=basis, left_out=left_out)
    if initial is not None:
        return replace(features, initial=spread * np.eye(len(initial), len(basis)))
    candidates = kernel_candidates(values, n_dims)
    return replace(features, candidates=candidates, step=KERNEL_STEP)
