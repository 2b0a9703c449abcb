"""What a ridge regression tells a threshold model of the noise, in place of folds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._input.training import TrainingSet
from .._regression.penalty import try_penalties
from .._regression.preliminary import Preliminary
from .._stats.axes import row_coordinates
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.typing import Array
from ._parameters import with_penalty
from ._solver.model import Settings
from ._solver.scatter import Classes, scatter_scale

# Both penalties stand for one prior on the score, so the hinge's cost is about this
# over the ridge's penalty. Beyond the limit, more only slows the solver.
_COST_TIMES_PENALTY, _HIGHEST_COST = 1.2, 30.0
# The scatter's scale lies in its widest components, which few rows show.
_SCATTER_ROWS, _SCATTER_COMPONENTS = 500, 50
# With more, a linear score is as good on new rows as on its own.
_LINEAR_ROWS_PER_COLUMN = 20
# More rows would show a smaller gain from another penalty, and slow every linear fit.
_LINEAR_ROWS = 1000
_EXPLICIT_RANGE = 10


@dataclass(frozen=True)
class RidgeScores:
    """The scores of a ridge regression on the classes' mid-quantiles.

    Attributes
    ----------
    rows, classes : ndarray, Classes
        The training rows that it saw, and their classes.
    fitted, left_out : ndarray
        Their scores: by the whole fit, and each by a fit to other rows.
    """

    rows: Array
    classes: Classes
    fitted: Array
    left_out: Array

    def held_out(self, scores: Array, rows: Array, *, with_rest: bool = True) -> Array:
        """Estimate another model's scores of those rows, had each been left out.

        ``scores`` are its fitted scores of the training rows ``rows``. The estimate is
        the ridge's left-out score, on that model's scale, plus the part of that model's
        score that neither the ridge nor the classes explain. Without that rest, which
        still knows each row's label, the estimate suits single rows better.
        """
        scores = np.bincount(rows, scores)[self.rows]
        weights = self.classes.weights / self.classes.total
        centre, level = weights @ self.fitted, weights @ scores
        spread = weights @ (self.fitted - centre) ** 2
        slope = weights @ ((self.fitted - centre) * scores) / (spread or 1.0)
        slope = max(slope, 0.0)
        rest, within = map(self.classes.deviations, (scores, self.left_out))
        rest -= within * (weights @ (rest * within)) / (weights @ within**2 or 1.0)
        return level + slope * (self.left_out - centre) + with_rest * rest


def _classes_of(sample: TrainingSet) -> Classes:
    """Describe rows that are sorted by class."""
    sizes = np.bincount(sample.labels.codes)
    return Classes(sizes[sizes > 0], sample.relative_weights)


def _as_repeated(sample: TrainingSet) -> TrainingSet | None:
    """Return the sample with its weights as counts, if a few of its rows repeat.

    New rows will then repeat training rows too, which rewards a closer fit. That
    decides the penalty, but never the probabilities or the positions.
    """
    if sample.groups is not None or sample.counts is not None:
        return None
    # Within each class, or a class weight would count as repeats.
    weights = pd.Series(sample.relative_weights)
    counts = (
        weights / weights.groupby(sample.labels.codes).transform("min")
    ).to_numpy()
    is_whole = np.allclose(counts, counts.round(), rtol=0, atol=1e-6)
    # Where most rows repeat, they are a weighted survey, or a table copied whole.
    is_minority = 0.5 < np.mean(counts < 1.5) < 1
    return replace(sample, counts=counts) if is_whole and is_minority else None


def ridge_scores(ridge: Preliminary) -> RidgeScores:
    """Return a kernel ridge regression's scores."""
    scores = ridge.fit.fitted, ridge.scores_as_new()
    return RidgeScores(ridge.rows, _classes_of(ridge.sample), *scores)


def hinge_cost(ridge: Preliminary) -> float:
    """Return the cost, for a shrinkage of 1, that matches the ridge's penalty."""
    fit, some = (
        ridge.fit,
        ridge.sample.take(subsample_rows(len(ridge.rows), _SCATTER_ROWS)),
    )
    if not (penalty := fit.penalty):
        return _HIGHEST_COST
    if repeated := _as_repeated(ridge.sample):
        penalty = min(penalty, ridge.mapping.fit_ridge(repeated).penalty)
    components = ridge.mapping.values(some.X, fit.axes[:, :_SCATTER_COMPONENTS])
    tau = scatter_scale(components, _classes_of(some)) or 1.0
    return tau * min(_COST_TIMES_PENALTY / penalty, _HIGHEST_COST)


def fit_linear_pilot(
    training: TrainingSet,
    problem: Settings,
    *,
    chooses_cost: bool,
    chooses_shrinkage: bool,
) -> tuple[Settings, RidgeScores | None]:
    """Return the problem with its chosen penalty, and any scores for the probabilities.

    The usual C and shrinkage stay unless a ridge regression is clearly better with
    another penalty. Scores are needed where the rows are few enough to be memorised.
    """
    n_columns = training.X.shape[1]
    is_few = len(training.weighted_rows) <= _LINEAR_ROWS_PER_COLUMN * n_columns
    if not (is_few or chooses_cost or chooses_shrinkage):
        return problem, None
    rows = training.spread_rows(
        max(_LINEAR_ROWS, (_LINEAR_ROWS_PER_COLUMN if is_few else 5) * n_columns)
    )
    classes = _classes_of(sample := training.take(rows))
    X = row_coordinates(standardise(sample.X, classes.weights).values)
    C, shrinkage = problem.penalty.C, problem.penalty.shrinkage
    mean_cost = C * np.mean(training.weights[rows])  # type: ignore[index]
    usual = (
        _COST_TIMES_PENALTY * shrinkage * (scatter_scale(X, classes) or 1.0) / mean_cost
    )
    trial = try_penalties(X, sample, usual)
    scores = RidgeScores(rows, classes, trial.best.fitted, trial.best.left_out)
    if trial.gain and (repeated := _as_repeated(sample)):
        trial = try_penalties(X, repeated, usual)
    factor = trial.best.penalty / usual if trial.gain else 1.0
    if chooses_shrinkage:
        chosen = min(shrinkage * factor, 1.0)
        factor, shrinkage = factor * shrinkage / chosen, chosen
    if chooses_cost and factor != 1:
        # At a very small C, explicit constraints let the thresholds coincide.
        lowest = C / _EXPLICIT_RANGE if problem.explicit else 0.0
        C = float(np.clip(C / factor, lowest, _HIGHEST_COST))
    return with_penalty(problem, C=C, shrinkage=shrinkage), scores if is_few else None
