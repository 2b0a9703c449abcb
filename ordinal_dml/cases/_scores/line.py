"""A straight line, for a narrow direction that the curves would smooth away."""

import numpy as np

from ..._input.training import TrainingSet
from ..._regression.learning import PILOT_ROWS
from ..._stats.curves import Curves, curves_of
from ..._stats.held_out import HoldOut
from ..._stats.outliers import inlier_range
from ..._stats.penalty import narrow_trial
from ..._stats.sampling import subsample_rows
from ..._stats.scaling import standardise
from ..._utils.typing import Array


def fit_line(
    training: TrainingSet, target: Array, is_used: Array
) -> list[tuple[Curves, Array]]:
    """Return the line as curves, with each row's left-out score, if it is needed."""
    rows = training.weighted_rows[
        subsample_rows(len(training.weighted_rows), PILOT_ROWS)
    ]
    values, origin, factors = standardise(
        training.X[rows], training.relative_weights[rows]
    )
    hold_out = HoldOut(training.groups).of_rows(rows)
    trial = narrow_trial(
        values * is_used, target[rows], training.relative_weights[rows], hold_out
    )
    if trial is None:
        return []
    fit, ends = (
        trial.best,
        np.column_stack(inlier_range(training.X[training.weighted_rows])),
    )
    knots = [np.unique(each) for each in ends]
    slopes = fit.coefficients * factors * is_used
    line = curves_of(
        knots, [(k - o) * s for k, o, s in zip(knots, origin, slopes, strict=True)]
    )
    left_out = line.predict(training.X)
    left_out[rows] += fit.left_out - fit.fitted
    return [(line, left_out)]
