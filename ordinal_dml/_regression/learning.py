"""Learn a kernel's distance from the gradients of a pilot fit.

The mean outer product of the gradients shows the directions in which the label moves,
as in recursive feature machines.
"""

from dataclasses import replace

import numpy as np

from .._input.training import TrainingSet
from .._search._copies import find_copies
from .._stats.axes import principal_components
from .._stats.curves import even_scales
from .._stats.relevance import (
    MOST_COLUMNS_PER_ROW,
    is_very_wide,
    screened_columns,
    significant_columns,
)
from .._stats.sampling import sample_rows, subsample_rows
from .._utils.typing import Array
from .kernel import Kernel
from .laplace import LaplaceKernel, LearnedKernel
from .mapping import KernelMap
from .penalty import narrow_trend

# The pilot fit only has to show the directions in which the label moves.
PILOT_ROWS, _PILOT_LANDMARKS = 2500, 300
# More landmarks follow the kernel more closely, and slow both fit and prediction.
_LANDMARKS_PER_DEGREE, LEAST_LANDMARKS, MOST_LANDMARKS = 3.0, 200, 500
# At 0.5 the distance would follow the pilot's gradients fully, and so its noise too.
_POWER = 0.35
# With fewer rows for each, columns are screened first. More rows let the gradients find
# effects that no screening looks for.
_FEW_ROWS_PER_COLUMN = 10


def learn_kernel(training: TrainingSet) -> Kernel:
    """Learn the kernel, whatever the columns' units and the rows' order."""
    pilot, columns = training.take(training.spread_rows(PILOT_ROWS)), None
    X, target, weights = pilot.X, pilot.target, pilot.relative_weights
    if is_very_wide(len(training.weighted_rows), X.shape[1]):
        columns = screened_columns(X, target, weights)
        X = X[:, columns]
    if trend := narrow_trend(pilot.with_columns(X)):
        X = np.c_[X, X @ trend.direction]
    scales = even_scales(X, weights)
    X = scales.effects(X)
    choices = [units := 1.0 * (np.ptp(X, axis=0) > 0)]
    if len(X) < _FEW_ROWS_PER_COLUMN * units.sum():
        # Among so many columns, the gradients would mostly follow chance.
        significant = units * significant_columns(X, target, weights)
        if significant.sum() < units.sum():
            is_hopeless = units.sum() > MOST_COLUMNS_PER_ROW * len(X)
            choices = [significant] if is_hopeless else [significant, units]
    pilot, n_rows = pilot.with_columns(X), len(training.weighted_rows)
    if choices[0].any():
        trials = (learn_terms(pilot, each, n_rows) for each in choices)
        kernel = min(trials, key=lambda trial: round(trial[1], 12))[0]
    else:
        kernel = _mean_of(units, units, X[distinct_rows(X, _PILOT_LANDMARKS)], 0)
    direction = trend.direction if trend else None
    kernel = replace(kernel, scales=scales, trend=direction, columns=columns)
    return Kernel(training.X, kernel)


def learn_terms(
    pilot: TrainingSet, units: Array, n_rows: int
) -> tuple[LearnedKernel, float]:
    """Return the kernel for a fit on so many rows, and the pilot fit's error.

    Its Euclidean term gets the whole outer product, and follows oblique trends. The
    Manhattan one gets its diagonal, and adds up effects of single columns. ``units``
    put the columns on comparable scales, and a unit of 0 leaves one out.
    """
    landmarks = pilot.X[distinct_rows(pilot.X * units, _PILOT_LANDMARKS)]
    plain = LaplaceKernel(units, "euclidean").with_width_for(landmarks)
    kernel = LearnedKernel([plain], np.ones(1))
    mapping = KernelMap(Kernel(landmarks, kernel), np.arange(len(landmarks)))
    fit = mapping.fit_ridge(pilot)
    (score,) = kernel.term_scores(landmarks, fit)
    # Noisy labels allow only a smooth score, which few landmarks can carry.
    degrees = fit.shares.sum() * np.sqrt(n_rows / len(pilot))
    n_landmarks, oblique = int(_LANDMARKS_PER_DEGREE * degrees), units
    gradients = score.gradients(pilot.X) * np.sqrt(pilot.relative_weights)[:, None]
    if gradients.any():
        gradients /= np.abs(gradients).max()
        values, axes = principal_components(gradients)
        oblique = units[:, np.newaxis] * axes * values**_POWER
        units = units * (gradients**2).sum(axis=0) ** _POWER
    return _mean_of(oblique, units, landmarks, n_landmarks), fit.error


def _mean_of(
    euclidean: Array, manhattan: Array, rows: Array, n_landmarks: int
) -> LearnedKernel:
    """Join the terms of these two projections, with the widths that suit the rows."""
    terms = LaplaceKernel(euclidean, "euclidean"), LaplaceKernel(manhattan, "manhattan")
    fitted = [term.with_width_for(rows) for term in terms]
    return LearnedKernel(fitted, np.full(2, 0.5), n_landmarks=n_landmarks)


def choose_landmarks(
    kernel: Kernel,
    training: TrainingSet,
    n_landmarks: int | str | None = "auto",
    rng: np.random.Generator | None = None,
    n_auto: int = MOST_LANDMARKS,
    exact_up_to: int = 0,
) -> Array:
    """Draw so many rows, or all for None. "auto" is ``n_auto``, or all of few rows.

    A learned kernel takes only as many as the labels need, the same for every seed.
    """
    rows = training.weighted_rows
    if isinstance(n_landmarks, str):
        n_landmarks = None if len(rows) <= exact_up_to else n_auto
        if n_landmarks and isinstance(kernel.name, LearnedKernel):
            n_landmarks = min(max(kernel.name.n_landmarks, LEAST_LANDMARKS), n_auto)
            rng = None
    if n_landmarks is None:
        return rows
    if rng is not None:
        return rows[sample_rows(len(rows), n_landmarks, rng)]
    rows = training.spread_rows()
    return np.sort(rows[distinct_rows(kernel.training[rows], n_landmarks)])


def distinct_rows(X: Array, at_most: int) -> Array:
    """List evenly spread rows, of which no two are equal."""
    n_earlier = find_copies(X + 0.0, np.zeros(len(X), np.int64))[1]
    rows = np.flatnonzero(n_earlier == 0)
    return rows[subsample_rows(len(rows), at_most)]
