"""The features on which LODML and KODML learn their metric."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import orth

from .._input.groups import with_every_class
from .._input.training import TrainingSet
from .._regression.learning import PILOT_ROWS
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap
from .._regression.penalty import narrow_trend
from .._regression.preliminary import Preliminary
from .._stats.axes import row_span
from .._stats.ridge import RidgePath
from .._stats.sampling import subsample_rows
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


def scaled_columns(sample: TrainingSet) -> tuple[Array, Callable[[Array], Array]]:
    """Return standardised features, and what expresses a map of them on the columns.

    They include a narrow direction if the labels follow one.
    """
    X, _, factors = standardise(sample.X, sample.relative_weights)
    if (span := row_span(X)) is not None:
        return X @ span.T, lambda A: A @ span * factors
    trend = narrow_trend(
        sample.with_columns(X).take(subsample_rows(len(X), PILOT_ROWS))
    )
    if trend is None:
        return X, lambda A: A * factors
    mixing = np.vstack([np.eye(len(factors)), trend.direction])
    return X @ mixing.T, lambda A: A @ mixing * factors


def kernel_rows(mapping: KernelMap, training: TrainingSet) -> tuple[Array, Array]:
    """Return the rows that have weight, in a fixed order, and their kernel values."""
    rows = training.weighted_rows
    require_memory(
        6.0 * len(rows) * len(mapping.landmarks),
        f"A kernel on {len(rows):,} rows and {len(mapping.landmarks):,} landmarks",
        "Set n_landmarks to a smaller number.",
    )
    K = mapping.values(training.X[rows])
    order = training.take(rows).with_columns(K).in_order(np.arange(len(K)))
    return rows[order], K[order]


def left_out_components(
    mapping: KernelMap, training: TrainingSet, rng: np.random.Generator
) -> tuple[Array, Array, Array, LeftOut]:
    """Take the left-out kernel ridge score, and the axes to set beside it.

    Return some rows, their features, the features' coefficients on the kernel's
    columns, and how the rows were moved.
    """
    rows = training.in_order(training.apart(rng))
    some = rows[subsample_rows(len(rows), _MOST_ROWS)]
    rows = training.in_order(with_every_class(some, training.labels.codes, rows))
    ridge, X = Preliminary(mapping, training), training.X[rows]
    basis = ridge.score_and_axes(int(np.clip(len(X) // _ROWS_PER_AXIS, 2, _MOST_AXES)))
    left_out = ridge.left_out()
    features = left_out.move(mapping.values(X, basis.T), X, training.X)
    return rows, features, basis, left_out


def informative_span(features: Array, sample: TrainingSet) -> Array | None:
    """Return a regression's direction and the widest axes; None for few features."""
    if features.shape[1] <= _AUTO_AXES:
        return None
    fit = RidgePath(features.copy(), sample.target, sample.relative_weights).best_fit()
    axes = np.c_[fit.coefficients, fit.axes[:, : _AUTO_AXES - 1]]
    if not axes.any():
        return None
    return orth(axes / np.linalg.norm(axes, axis=0).clip(1e-300)).T
