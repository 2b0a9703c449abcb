"""Learn a kernel's distance from the gradients of a pilot fit.

The mean outer product of the gradients shows the directions in which the label moves,
as in recursive feature machines.
"""

import numpy as np

from .._input.training import TrainingSet
from .._search._copies import find_copies
from .._stats.axes import principal_components
from .._stats.curves import even_scales
from .._stats.held_out import ONE_ROW, HoldOut
from .._stats.penalty import narrow_direction
from .._stats.relevance import (
    MOST_COLUMNS_PER_ROW,
    is_very_wide,
    screened_columns,
    significant_columns,
)
from .._stats.ridge import RidgeFit, class_quantiles
from .._stats.sampling import lexical_order, subsample_rows
from .._stats.scaling import standardise
from .._utils.typing import Array
from .kernel import Kernel
from .laplace import KernelScore, LaplaceKernel, LearnedKernel
from .mapping import KernelMap, fit_kernel_ridge

# The pilot fit only has to show the directions in which the label moves.
PILOT_ROWS = 2500
PILOT_LANDMARKS = 300
# More landmarks follow the kernel more closely, and slow both fit and prediction.
_LANDMARKS_PER_DEGREE, LEAST_LANDMARKS = 3.0, 200
# At 0.5 the distance would follow the pilot's gradients fully, and so its noise too.
_POWER = 0.35
# More rows would steady the columns' quantiles little.
_SCALED_ROWS = 20_000
# With fewer rows for each, columns are screened first. More rows let the gradients find
# effects that no screening looks for.
_FEW_ROWS_PER_COLUMN = 10


def learn_kernel(
    X: Array, ranks: Array, weights: Array, hold_out: HoldOut = ONE_ROW
) -> LearnedKernel:
    """Learn the kernel from rows of positive weight, whatever their units or order."""
    n_rows, columns = len(X), None
    if is_very_wide(*X.shape):
        target = class_quantiles(ranks, weights)[ranks]
        columns = screened_columns(X, target, weights)
        X = X[:, columns]
    rows = canonical_rows(X, ranks, weights, _SCALED_ROWS)
    X, ranks, weights = X[rows], ranks[rows], weights[rows]
    some = subsample_rows(len(X), PILOT_ROWS)
    target = class_quantiles(ranks, weights)[ranks][some]
    known = target, weights[some], hold_out.of_rows(rows[some])

    values, _, factors = standardise(X[some], weights[some])
    if (trend := narrow_direction(values, *known)) is not None:
        trend = trend * factors
        X = np.c_[X, X @ trend]
    scales = even_scales(X, weights)
    X = scales.effects(X[some])
    landmarks = X[distinct_rows(X, PILOT_LANDMARKS)]
    terms, pilot = _best_terms(landmarks, X, *known)
    return LearnedKernel(
        terms=[term.with_width_for(landmarks) for term in terms],
        shares=np.full(len(terms), 1 / len(terms)),
        scales=scales,
        trend=trend,
        n_landmarks=landmarks_needed(pilot, n_rows) if pilot else 0,
        columns=columns,
    )


def _best_terms(
    landmarks: Array, X: Array, target: Array, weights: Array, hold_out: HoldOut
) -> tuple[list[LaplaceKernel], RidgeFit | None]:
    """Learn the terms on all columns or the significant ones, by left-out error."""
    units = 1.0 * (np.ptp(X, axis=0) > 0)
    choices = [units]
    if len(X) < _FEW_ROWS_PER_COLUMN * units.sum():
        # Among so many columns, the gradients would mostly follow chance.
        significant = units * significant_columns(X, target, weights)
        if significant.sum() < units.sum():
            is_hopeless = units.sum() > MOST_COLUMNS_PER_ROW * len(X)
            choices = [significant] if is_hopeless else [significant, units]
    if not choices[0].any():
        return _plain_terms(units), None
    trials = (learn_terms(u, landmarks, X, target, weights, hold_out) for u in choices)
    return min(trials, key=lambda trial: round(trial[1].error, 12))


def landmarks_needed(pilot: RidgeFit, n_rows: int) -> int:
    """Return how many landmarks a fit on so many rows can use.

    Noisy labels allow only a smooth score, which few landmarks can carry.
    """
    growth = np.sqrt(n_rows / len(pilot.fitted))
    return int(_LANDMARKS_PER_DEGREE * pilot.degrees_of_freedom * growth)


def spread_landmarks(kernel: Kernel, rows: Array, at_most: int) -> Array:
    """Take as many of these rows as a learned kernel needs, the same for every seed."""
    assert isinstance(kernel.name, LearnedKernel)
    count = min(max(kernel.name.n_landmarks, LEAST_LANDMARKS), at_most)
    return np.sort(rows[distinct_rows(kernel.training[rows], count)])


def learned_kernel_of(training: TrainingSet) -> Kernel:
    """Learn the kernel from a training set's rows that have weight."""
    rows, X = training.weighted_rows, training.X
    ranks, weights = training.labels.ranks[rows], training.relative_weights[rows]
    return Kernel(
        X, learn_kernel(X[rows], ranks, weights, training.hold_out.of_rows(rows))
    )


def canonical_rows(X: Array, ranks: Array, weights: Array, at_most: int) -> Array:
    """List some of the rows, sorted by their cells."""
    rows = np.arange(len(X))[subsample_rows(len(X), at_most)]
    return rows[lexical_order(X[rows], weights[rows], ranks[rows])]


def distinct_rows(X: Array, at_most: int) -> Array:
    """List evenly spread rows, of which no two are equal."""
    n_earlier = find_copies(X + 0.0, np.zeros(len(X), np.int64))[1]
    rows = np.flatnonzero(n_earlier == 0)
    return rows[subsample_rows(len(rows), at_most)]


def _plain_terms(units: Array) -> list[LaplaceKernel]:
    return [LaplaceKernel(units, "euclidean"), LaplaceKernel(units, "manhattan")]


def learn_terms(
    units: Array,
    landmarks: Array,
    X: Array,
    target: Array,
    weights: Array,
    hold_out: HoldOut,
) -> tuple[list[LaplaceKernel], RidgeFit]:
    """Return two kernels, whose widths are still to be set, and the pilot fit.

    The Euclidean one gets the whole outer product, and follows oblique trends. The
    Manhattan one gets its diagonal, and adds up effects of single columns. ``units``
    put the columns on comparable scales, and a unit of 0 leaves one out.
    """
    plain = _plain_terms(units)
    pilot, fit = fit_kernel_score(plain[0], landmarks, X, target, weights, hold_out)
    gradients = pilot.gradients(X) * np.sqrt(weights)[:, np.newaxis]
    if not gradients.any():
        return plain, fit
    gradients /= np.abs(gradients).max()
    values, axes = principal_components(gradients)
    return [
        LaplaceKernel(units[:, np.newaxis] * axes * values**_POWER, "euclidean"),
        LaplaceKernel(units * (gradients**2).sum(axis=0) ** _POWER, "manhattan"),
    ], fit


def fit_kernel_score(
    kernel: LaplaceKernel,
    landmarks: Array,
    X: Array,
    target: Array,
    weights: Array,
    hold_out: HoldOut = ONE_ROW,
) -> tuple[KernelScore, RidgeFit]:
    """Set the kernel's width by the landmarks; return the score, and its ridge fit."""
    kernel = kernel.with_width_for(landmarks)
    on_landmarks = Kernel(landmarks, LearnedKernel([kernel], np.ones(1)))
    mapping = KernelMap(on_landmarks, np.arange(len(landmarks)))
    fit = fit_kernel_ridge(mapping, X, target, weights, hold_out)
    points = kernel.project(landmarks)
    return KernelScore(kernel, points, fit.coefficients, fit.intercept), fit
