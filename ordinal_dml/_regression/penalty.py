"""Ask a linear ridge regression whether the labels call for an unusual penalty.

A usual penalty hides a signal in a narrow direction, such as the difference of two
correlated columns. Among many columns and few rows, it is too weak.
"""

from dataclasses import dataclass

import numpy as np

from .._input.training import TrainingSet
from .._stats.ridge import RidgeFit, RidgePath
from .._stats.scaling import standardise
from .._utils.typing import Array

# Relative to the widest component. The smallest reach minutes between two dates.
_PENALTIES = np.logspace(-12, 1, 40)
# A smaller gain in left-out error, in its standard errors, may be chance.
_LEAST_EVIDENCE = 2.0
# A distance between standardised columns all but ignores a direction of this variance.
_NARROW_VARIANCE = 0.1
# The share by which such a direction must lower the error to become a column. As a
# column it has seen the labels, which costs accuracy where it adds little.
_LEAST_GAIN = 0.15


@dataclass(frozen=True)
class PenaltyTrial:
    """The best ridge fit, beside the fit with a usual penalty.

    ``gain`` is the share by which the best fit lowers the left-out error, or 0 if that
    may be chance.
    """

    best: RidgeFit
    usual_coefficients: Array
    gain: float


def try_penalties(X: Array, sample: TrainingSet, usual: float) -> PenaltyTrial:
    """Fit on a sample's standardised columns."""
    known = sample.target, sample.relative_weights, sample.hold_out
    path = RidgePath(X.copy(), *known, relative_penalties=_PENALTIES)
    place = min(int(np.searchsorted(path.penalties, usual)), len(_PENALTIES) - 1)
    best = path.best_fit()
    before, after = (
        path.residuals(each) ** 2
        for each in (place, int(np.searchsorted(path.penalties, best.penalty)))
    )
    gains = before - after
    if sample.groups is not None:
        gains = np.bincount(np.unique(sample.groups, return_inverse=True)[1], gains)
    is_clear = gains.sum() > _LEAST_EVIDENCE * gains.std() * np.sqrt(len(gains)) > 0
    gain = gains.sum() / before.sum() if is_clear else 0.0
    return PenaltyTrial(best, path.coefficients[:, place], gain)


@dataclass(frozen=True)
class NarrowTrend:
    """A line that follows a narrow direction, on the columns as they are given.

    ``direction`` is the part of ``slopes`` that a usual penalty hides, with a variance
    of 1. ``shifts`` move each row's score to its left-out score.
    """

    slopes: Array
    direction: Array
    shifts: Array


def narrow_trend(sample: TrainingSet) -> NarrowTrend | None:
    """Return the trend, if the target has one."""
    if sample.X.shape[1] >= len(sample):  # all outside the rows' span is narrow
        return None
    weights = sample.relative_weights
    X, _, factors = standardise(sample.X, weights)
    trial = try_penalties(X, sample, usual := _NARROW_VARIANCE * weights.sum())
    if trial.gain < _LEAST_GAIN or (fit := trial.best).penalty >= usual:
        return None
    direction = fit.coefficients - trial.usual_coefficients
    direction /= np.sqrt(np.average((X @ direction) ** 2, weights=weights))
    shifts = fit.left_out - fit.fitted
    return NarrowTrend(fit.coefficients * factors, direction * factors, shifts)
