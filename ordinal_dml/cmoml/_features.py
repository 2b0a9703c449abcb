"""The features that a search maps, the start on them, and the plain distance."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._input.training import TrainingSet
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap, LinearMap
from .._regression.preliminary import Preliminary
from .._stats.axes import principal_components, row_span, with_rows
from .._stats.ridge import RidgePath, score_and_components
from .._stats.sampling import subsample_rows
from .._stats.scaling import clip_outliers, standardise
from .._stats.scores import class_quantiles
from .._utils.blocks import row_blocks
from .._utils.memory import require_square_matrices
from .._utils.typing import Array
from ._gradient import regression_start
from ._sample import Sample

# More kernel components slow every count, and carry little variance.
_N_COMPONENTS = 32
# More landmarks follow a precomputed kernel more closely, and cost their cube.
_MOST_LANDMARKS = 1000
# More rows steady the spread of a distance little, and slow every step.
_SPREAD_ROWS = 2000
_BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class Features:
    """A sample's rows in the terms of a search.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features)
        The features.
    mapping : LinearMap or KernelMap
        What the learner's own columns are: those of X, or the kernel's.
    basis : ndarray or float
        Each feature's coefficients on the learner's own columns, or its factor where
        it is just one of them.
    left_out : LeftOut or None
        How the training rows were moved in ``values``.
    """

    values: Array
    mapping: LinearMap | KernelMap
    basis: Array | float = 1.0
    left_out: LeftOut | None = None

    @property
    def n_columns(self) -> int:
        """The number of the learner's own columns from which the features are made."""
        return np.shape(self.basis)[-1] if np.ndim(self.basis) else self.values.shape[1]

    def as_transformer(self, A: Array) -> Array:
        """Express a map of the leading features on the learner's own columns."""
        if isinstance(self.basis, np.ndarray) and self.basis.ndim == 2:
            return self.mapping.widened(A @ self.basis[: A.shape[1]])
        return self.mapping.widened(A * self.basis)

    def left_out_under(self, A: Array) -> LeftOut | None:
        """Return how the training rows move under a map of the features."""
        return self.left_out and self.left_out.mapped(A)

    def points(self, X: Array, A: Array, training: Array) -> Array:
        """Place rows as the fitted learner will, under a map of the features."""
        points = self.mapping.apply(X, self.as_transformer(A))
        left_out = self.left_out_under(A)
        return left_out.move(points, X, training) if left_out else points


def standardised_features(
    training: TrainingSet, sample: Sample, n_dims: int, initial: Array | None
) -> tuple[Features, Array]:
    """Put the columns on one scale. Return them, and the start as a map on them."""
    values, _, factors = standardise(training.X[sample.rows], sample.weights)
    if initial is not None:
        spreads = 1 / np.where(factors > 0, factors, np.inf)
        return Features(values, LinearMap(), factors), initial * spreads
    require_square_matrices(min(values.shape), 6)
    codes = training.labels.codes[sample.rows]
    target = class_quantiles(codes, sample.weights)[codes]
    # A rare level or a long tail has a small variance for its range. Standardised, it
    # would count for too much among the rows that have it.
    ranges = np.ptp(values, axis=0)
    scaling = 1 / np.sqrt(np.where(ranges > 0, ranges, np.inf))
    fit = RidgePath(values * scaling, target, sample.weights).best_fit()
    axes = scaling * score_and_components(fit, n_dims)
    start = regression_start(axes[0], axes[1:], fit.unexplained)
    if (span := row_span(values)) is None:
        return Features(values, LinearMap(), factors), start
    return Features(values @ span.T, LinearMap(), span * factors), start @ span.T


def kernel_components(
    training: TrainingSet,
    sample: Sample,
    mapping: KernelMap,
    n_dims: int,
    *,
    initial: Array | None,
    left_out: LeftOut | None,
    leaves_out: bool,
) -> tuple[Features, Array]:
    """Take a kernel ridge score and axes beside it. Return them, and the start.

    With ``leaves_out``, training rows get their left-out positions. An ``initial`` map
    may bring its own, as ``left_out``.
    """
    X, ridge = training.X[sample.rows], Preliminary(mapping, training)
    basis = ridge.score_and_axes(max(n_dims, _N_COMPONENTS))
    if initial is not None:
        # Its outputs become features too, so that the search starts exactly there.
        initial = initial[:, mapping.landmarks]
        spread = np.sqrt(mapping.values(X, initial.T).var(axis=0).sum()) or 1.0
        # A second, fitted score would undo the start's left-out positions.
        basis = np.vstack([initial / spread, basis[1:] if left_out else basis])
        left_out = left_out and left_out.mapped(np.eye(len(initial)) / spread)
        start = spread * np.eye(len(initial), len(basis))
    else:
        left_out, axes = ridge.left_out() if leaves_out else None, np.eye(len(basis))
        start = regression_start(axes[0], axes[1 : n_dims + 1], ridge.fit.unexplained)
    values = mapping.values(X, basis.T)
    values -= values.mean(axis=0)
    if left_out:
        left_out.move(values, X, training.X)
    return Features(values, mapping, basis, left_out), start


def plain_distance(
    training: TrainingSet, sample: Sample, mapping: LinearMap | KernelMap, scaled: bool
) -> Callable[[Array], Array]:
    """Return the map to the standardised columns, or else to the given ones.

    A precomputed kernel has no columns, so its own distance is taken.
    """
    if isinstance(mapping, KernelMap) and mapping.kernel.name == "precomputed":
        some = subsample_rows(len(mapping.landmarks), _MOST_LANDMARKS)
        fewer = KernelMap(mapping.kernel, mapping.landmarks[some])
        return lambda X: fewer.values(X, fewer.nystrom_basis())
    if not scaled:
        return lambda X: X
    factors = standardise(training.X[sample.rows], sample.weights).factors

    def standardised(X: Array) -> Array:
        points = np.empty_like(X)
        for rows in row_blocks(len(X), _BLOCK_VALUES / X.shape[1]):
            points[rows] = (X[rows] - X[0]) * factors
        return points

    return standardised


def with_plain_axes(
    features: Features, X: Array, plain: Callable[[Array], Array], n_dims: int
) -> tuple[Features, Array]:
    """Return features of X that can express the plain distance, and its map on them."""
    values, mapping, basis = features.values, features.mapping, features.basis
    if not isinstance(mapping, KernelMap):
        if values.shape[1] <= n_dims:
            return features, np.eye(values.shape[1])
        axes = principal_components(values - values.mean(axis=0))[1]
        return features, axes.T[:n_dims]
    # A kernel can only approximate the columns, by interpolating between the landmarks.
    axes = mapping.interpolated_axes(
        clip_outliers(plain(mapping.landmark_rows)), n_dims
    )
    basis = np.eye(len(mapping.landmarks)) if isinstance(basis, float) else basis
    features = replace(
        features,
        values=np.hstack([values, mapping.values(X, axes.T)]),
        basis=np.vstack([basis, axes]),
    )
    return features, np.eye(len(axes), len(basis) + len(axes), len(basis))


class Residual:
    """Adds a little of the plain distance to a learned one.

    A search settles only the strongest directions. The plain distance makes neighbours
    look alike in the others. The squared distance is learned / s + weight² * plain / s,
    where each s is the standard deviation of its term over pairs of rows. Dividing by
    that, and not by the mean, lets one weight serve few columns and many.
    """

    def __init__(self, values: Array, weights: Array, plain: Array, weight: float):
        some = subsample_rows(len(values), _SPREAD_ROWS)
        self._shares = weights[some] / weights[some].sum()
        self._centred = values[some] - self._shares @ values[some]
        self._plain = weight * self._normalised(plain)[0]

    def joined(self, A: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Return the joined map, and what turns a gradient in it into one in A.

        A may lack the last columns, which only the plain distance uses.
        """
        width = A.shape[1]
        A, growth = self._normalised(with_rows(A.T, self._centred.shape[1]).T)
        mixing, joined = np.linalg.qr(np.vstack([A, self._plain]))

        def in_learned_map(gradient: Array) -> Array:
            gradient = mixing[: len(A)] @ gradient
            # What spreads the learned distance also shrinks it, beside the plain one.
            return (gradient - np.vdot(gradient, A) * growth())[:, :width]

        return joined, in_learned_map

    def _normalised(self, A: Array) -> tuple[Array, Callable[[], Array]]:
        """Return the map with s = 1, and the gradient of log(s) / 2 there."""
        Z, shares = self._centred @ A.T, self._shares
        squares = np.einsum("ij,ij->i", Z, Z)
        squares -= shares @ squares
        covariance = (Z.T * shares) @ Z
        variance = 2 * shares @ squares**2 + 4 * np.vdot(covariance, covariance) or 1.0

        def growth() -> Array:
            slopes = 2 * squares[:, np.newaxis] * Z + 4 * Z @ covariance
            return (slopes.T * shares) @ self._centred / variance**0.75

        return A / variance**0.25, growth
