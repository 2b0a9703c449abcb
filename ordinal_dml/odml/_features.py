"""The features on which LODML and KODML learn their metric."""

from dataclasses import dataclass

import numpy as np

from .._input.training import TrainingSet
from .._regression.learning import PILOT_ROWS
from .._regression.left_out import LeftOut, left_out_ridge
from .._regression.mapping import KernelMap
from .._regression.preliminary import score_and_axes
from .._stats.axes import row_span
from .._stats.held_out import ONE_ROW
from .._stats.penalty import narrow_direction
from .._stats.ridge import class_quantiles
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.memory import require_memory
from .._utils.typing import Array
from ._steps import fixed_order

# With fewer rows for each axis, the metric memorises their labels. More axes slow every
# step, and carry little variance.
_ROWS_PER_AXIS, _MOST_AXES = 16, 32
# More rows tell little more of so small a metric, and their neighbours cost the square.
_MOST_ROWS = 5000


@dataclass(frozen=True)
class ColumnBasis:
    """The columns times ``factors``, and then any ``narrow`` direction of those.

    For a wide table, the features are those numbers within the rows' ``span``.
    """

    factors: Array
    narrow: Array | None = None
    span: Array | None = None

    def on_columns(self, A: Array) -> Array:
        """Express a map of these features on the columns."""
        if self.narrow is not None:
            A = A[:, :-1] + np.outer(A[:, -1], self.narrow)
        return (A if self.span is None else A @ self.span) * self.factors


def scaled_columns(
    X: Array, training: TrainingSet, rows: Array
) -> tuple[Array, ColumnBasis]:
    """Standardise these rows, and add a narrow direction if the labels follow one."""
    ranks, weights = training.labels.ranks[rows], training.relative_weights[rows]
    X, _, factors = standardise(X, weights)
    if (span := row_span(X)) is not None:
        return X @ span.T, ColumnBasis(factors, span=span)
    some, target = (
        subsample_rows(len(X), PILOT_ROWS),
        class_quantiles(ranks, weights)[ranks],
    )
    narrow = narrow_direction(X[some], target[some], weights[some], ONE_ROW)
    return X if narrow is None else np.c_[X, X @ narrow], ColumnBasis(factors, narrow)


@dataclass(frozen=True)
class KernelFeatures:
    """Training rows in the terms of the descent.

    Attributes
    ----------
    rows : ndarray of shape (n_rows,)
        The training rows, in a fixed order.
    points : ndarray of shape (n_rows, n_columns)
        The points among which their targets and impostors are found.
    values : ndarray of shape (n_rows, n_features)
        Their features.
    basis : ndarray of shape (n_features, n_landmarks)
        Each feature's coefficients on the kernel's columns.
    left_out : LeftOut or None
        How the rows were moved in ``values``.
    """

    rows: Array
    points: Array
    values: Array
    basis: Array
    left_out: LeftOut | None = None


def nystrom_features(mapping: KernelMap, training: TrainingSet) -> KernelFeatures:
    """Take all of the kernel's features, on which the penalty is a plain trace."""
    rows = training.weighted_rows
    require_memory(
        6.0 * len(rows) * len(mapping.landmarks),
        f"A kernel on {len(rows):,} rows and {len(mapping.landmarks):,} landmarks",
        "Set n_landmarks to a smaller number.",
    )
    K, basis = mapping.values(training.X[rows]), mapping.nystrom_basis()
    order = fixed_order(K, training, rows)
    return KernelFeatures(rows[order], K[order], K[order] @ basis, basis.T)


def left_out_components(
    mapping: KernelMap, training: TrainingSet, rng: np.random.Generator
) -> KernelFeatures:
    """Take the left-out kernel ridge score, and the axes to set beside it."""
    rows = training.apart(rng)
    rows = rows[fixed_order(training.X[rows], training, rows)]
    if len(rows) > _MOST_ROWS:
        rows = training.with_every_class(rows[subsample_rows(len(rows), _MOST_ROWS)])
    n_axes = int(np.clip(len(rows) // _ROWS_PER_AXIS, 2, _MOST_AXES))
    basis, fit, seen = score_and_axes(mapping, training, n_axes, rng)
    left_out = left_out_ridge(fit, training, seen)
    X = training.X[rows]
    values = left_out.move(mapping.values(X, basis.T), X, training.X)
    return KernelFeatures(rows, values, values, basis, left_out)
