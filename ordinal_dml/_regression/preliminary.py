"""The kernel ridge regression of the classes, from which the kernel learners start."""

from functools import partial

import numpy as np
import pandas as pd

from .._input.groups import sample_groups
from .._input.training import TrainingSet
from .._stats.held_out import HoldOut
from .._stats.ridge import RidgeFit, class_quantiles, kernel_directions
from .._utils.threads import both, spread
from .._utils.typing import Array
from .kernel import Kernel
from .laplace import LearnedKernel
from .learning import canonical_rows, distinct_rows, learn_kernel
from .left_out import LeftOut, left_out_score
from .mapping import KernelMap, fit_kernel_ridge

# More of each come closer to leaving one row out, and cost time.
_N_FOLDS, _FOLD_LANDMARKS = 4, 400
# More rows steady the score a little, and each costs the square of the landmarks.
_RIDGE_ROWS = 20_000
# Their spread beside the score's. More makes neighbours more alike, and the vote worse.
_OTHER_AXES = 0.5


def fit_class_ridge(mapping: KernelMap, training: TrainingSet, rows: Array) -> RidgeFit:
    """Regress the mid-quantiles of these rows' classes on the kernel."""
    ranks, weights = training.labels.ranks[rows], training.relative_weights[rows]
    target, hold_out = class_quantiles(ranks, weights)[ranks], training.hold_out
    return fit_kernel_ridge(
        mapping, training.X[rows], target, weights, hold_out.of_rows(rows)
    )


def scores_as_new(fit: RidgeFit, training: TrainingSet, rows: Array) -> Array:
    """Return each row's score by a kernel and a ridge that never saw its label.

    Leaving out a high label lowers the mean of the others. Where the score is weak,
    that alone would sort the rows by class, so the mean is held fixed.
    """
    X, ranks = training.X[rows], training.labels.ranks[rows]
    weights, hold_out = training.relative_weights[rows], training.hold_out.of_rows(rows)
    target = class_quantiles(ranks, weights)[ranks]
    if training.is_memorised:
        return _out_of_fold(X, ranks, target, weights, hold_out)
    return fit.left_out - hold_out.mean_shifts(target, weights)


def _out_of_fold(
    X: Array, ranks: Array, target: Array, weights: Array, hold_out: HoldOut
) -> Array:
    order = canonical_rows(X, ranks, weights, len(X))
    units = order if hold_out.groups is None else hold_out.groups[order]
    folds = pd.factorize(units)[0] % _N_FOLDS
    scores = np.full(len(X), np.average(target, weights=weights))

    def score_fold(fold: int) -> None:
        seen, held = order[folds != fold], order[folds == fold]
        known = weights[seen], hold_out.of_rows(seen)
        kernel = Kernel(X[seen], learn_kernel(X[seen], ranks[seen], *known))
        mapping = KernelMap(kernel, distinct_rows(X[seen], _FOLD_LANDMARKS))
        fit = fit_kernel_ridge(mapping, X[seen], target[seen], *known)
        scores[held] += mapping.values(X[held], fit.coefficients[:, np.newaxis])[:, 0]
        scores[held] += fit.intercept - np.average(target[seen], weights=weights[seen])

    spread(score_fold, np.unique(folds) if folds.any() else [])
    return scores


def score_and_axes(
    mapping: KernelMap, training: TrainingSet, n_axes: int, rng: np.random.Generator
) -> tuple[Array, RidgeFit, Array]:
    """Return the features' coefficients, the ridge fit, and the rows that it saw.

    The score comes first, with a variance of 1. A named kernel's other axes are its
    principal components. Those of the learned kernel would mostly repeat the score.
    """
    rows = sample_groups(training.groups, training.weighted_rows, _RIDGE_ROWS, rng)
    ridge = partial(fit_class_ridge, mapping, training, rows)
    if not isinstance(kernel := mapping.kernel.name, LearnedKernel):
        fit = ridge()
        return kernel_directions(fit, n_axes), fit, rows
    points = landmark_points(kernel, mapping, training)
    fit, axes = both(ridge, partial(mapping.interpolated_axes, points, n_axes))
    return np.vstack([kernel_directions(fit, 0), _OTHER_AXES * axes]), fit, rows


def landmark_points(
    kernel: LearnedKernel, mapping: KernelMap, training: TrainingSet
) -> Array:
    """Place the landmarks for a map's other axes, which must not show their labels."""
    place = kernel.scaled if training.is_memorised else kernel.directions
    return place(mapping.landmark_rows)


def left_out_ridge(fit: RidgeFit, training: TrainingSet, rows: Array) -> LeftOut:
    """Record the shifts of a kernel ridge score, once it has a variance of 1."""
    shifts = (scores_as_new(fit, training, rows) - fit.fitted) / (
        np.sqrt(fit.explained) or 1.0
    )
    return left_out_score(training.X, rows, shifts, training.relative_weights[rows])
