"""The features on which LODML and KODML learn their metric."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import orth

from .._input.training import TrainingSet
from .._regression.learning import PILOT_ROWS
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap
from .._regression.preliminary import left_out_ridge, score_and_axes
from .._stats.axes import row_span
from .._stats.held_out import ONE_ROW
from .._stats.penalty import narrow_direction
from .._stats.ridge import class_quantiles, fit_ridge
from .._stats.sampling import lexical_order, subsample_rows
from .._stats.scaling import standardise
from .._utils.memory import require_memory
from .._utils.typing import Array

# With fewer rows for each axis, the metric memorises their labels. More axes slow every
# step, and carry little variance.
_ROWS_PER_AXIS, _MOST_AXES = 16, 32
# More rows tell little more of so small a metric, and their neighbours cost the square.
_MOST_ROWS = 5000
# With alpha="auto", the metric has at most this many axes. Every step decomposes it, so
# more cost their cube, and gain little.
_AUTO_AXES = 64


def fixed_order(points: Array, training: TrainingSet, rows: Array) -> Array:
    """Sort these rows, so that no tie or rounding depends on their given order."""
    return lexical_order(
        points, training.relative_weights[rows], training.labels.ranks[rows]
    )


def scaled_columns(
    X: Array, ranks: Array, weights: Array
) -> tuple[Array, Callable[[Array], Array]]:
    """Return standardised features, and what expresses a map of them on the columns.

    They include a narrow direction if the labels follow one.
    """
    X, _, factors = standardise(X, weights)
    if (span := row_span(X)) is not None:
        return X @ span.T, lambda A: A @ span * factors
    some = subsample_rows(len(X), PILOT_ROWS)
    target = class_quantiles(ranks, weights)[ranks]
    narrow = narrow_direction(X[some], target[some], weights[some], ONE_ROW)
    if narrow is None:
        return X, lambda A: A * factors
    return np.c_[
        X, X @ narrow
    ], lambda A: (A[:, :-1] + np.outer(A[:, -1], narrow)) * factors


def kernel_rows(mapping: KernelMap, training: TrainingSet) -> tuple[Array, Array]:
    """Return the rows that have weight, in a fixed order, and their kernel values."""
    rows = training.weighted_rows
    require_memory(
        6.0 * len(rows) * len(mapping.landmarks),
        f"A kernel on {len(rows):,} rows and {len(mapping.landmarks):,} landmarks",
        "Set n_landmarks to a smaller number.",
    )
    K = mapping.values(training.X[rows])
    order = fixed_order(K, training, rows)
    return rows[order], K[order]


def left_out_components(
    mapping: KernelMap, training: TrainingSet, rng: np.random.Generator
) -> tuple[Array, Array, Array, LeftOut]:
    """Take the left-out kernel ridge score, and the axes to set beside it.

    Return some rows, their features, the features' coefficients on the kernel's
    columns, and how the rows were moved.
    """
    rows = training.apart(rng)
    rows = rows[fixed_order(training.X[rows], training, rows)]
    if len(rows) > _MOST_ROWS:
        rows = training.with_every_class(rows[subsample_rows(len(rows), _MOST_ROWS)])
    n_axes = int(np.clip(len(rows) // _ROWS_PER_AXIS, 2, _MOST_AXES))
    basis, fit, seen = score_and_axes(mapping, training, n_axes, rng)
    left_out, X = left_out_ridge(fit, training, seen), training.X[rows]
    return (
        rows,
        left_out.move(mapping.values(X, basis.T), X, training.X),
        basis,
        left_out,
    )


def informative_span(features: Array, ranks: Array, weights: Array) -> Array | None:
    """Return a regression's direction and the widest axes; None for few features."""
    if features.shape[1] <= _AUTO_AXES:
        return None
    fit = fit_ridge(features.copy(), class_quantiles(ranks, weights)[ranks], weights)
    axes = np.c_[fit.coefficients, fit.axes[:, : _AUTO_AXES - 1]]
    if not axes.any():
        return None
    return orth(axes / np.linalg.norm(axes, axis=0).clip(1e-300)).T
