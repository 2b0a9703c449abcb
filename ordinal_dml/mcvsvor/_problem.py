"""State a threshold model's problem, from its parameters and a ridge regression."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.training import TrainingSet
from .._regression.penalty import try_penalties
from .._regression.preliminary import Preliminary
from .._stats.axes import row_coordinates
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.params import (
    MAPPING,
    NONE,
    NUM_DIMS,
    integer,
    one_of,
    real,
    warn_if_ignored,
)
from .._utils.typing import Array
from ._solver.model import Settings
from ._solver.scatter import Classes, Penalty, scatter_scale

THRESHOLD_RULES = {
    "C": real(0) | one_of("auto"),
    "shrinkage": real(0, 1, closed="right") | one_of("auto"),
    "rho": real(0, closed="left") | NONE,
    "constraints": one_of("auto", "explicit", "implicit"),
    "num_dims": NUM_DIMS,
    "residual_weight": real(0, 1, closed="both"),
    "class_weight": one_of("balanced") | MAPPING | NONE,
    "tol": real(0),
    "max_iter": integer(1) | NONE,
}
# What "auto" means unless the data clearly calls for something else.
_USUAL_C, _USUAL_SHRINKAGE = 0.3, 0.5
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


def papers_setting(learner: Any) -> str | None:
    """Name the argument that asks for the paper's problem, if it is given."""
    return None if learner.rho is None else f"rho={learner.rho!r}"


def problem_of(learner: Any, n_dims: int) -> Settings:
    """State the problem, with the usual values where the data may choose others."""
    if (setting := papers_setting(learner)) and learner.shrinkage != "auto":
        warn_if_ignored(learner, "shrinkage", beside=setting)
    if learner.num_dims == 1:
        warn_if_ignored(learner, "residual_weight", beside="num_dims=1")
    C = _USUAL_C if learner.C == "auto" else learner.C
    shrinkage = _USUAL_SHRINKAGE if learner.shrinkage == "auto" else learner.shrinkage
    is_papers = learner.constraints == "auto" and learner.rho is not None
    return Settings(
        penalty=Penalty(C, shrinkage, learner.rho),
        explicit=is_papers or learner.constraints == "explicit",
        tol=learner.tol,
        max_iter=learner.max_iter,
        residual_weight=learner.residual_weight,
        n_dims=n_dims,
    )


def with_penalty(settings: Settings, **changes: float | None) -> Settings:
    """Return the settings with these fields of the penalty changed."""
    return replace(settings, penalty=replace(settings.penalty, **changes))  # type: ignore[arg-type]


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
    fit = ridge.fit
    some = ridge.sample.take(subsample_rows(len(ridge.rows), _SCATTER_ROWS))
    if not (penalty := fit.penalty):
        return _HIGHEST_COST
    if repeated := _as_repeated(ridge.sample):
        penalty = min(penalty, ridge.mapping.fit_ridge(repeated).penalty)
    components = ridge.mapping.values(some.X, fit.axes[:, :_SCATTER_COMPONENTS])
    tau = scatter_scale(components, _classes_of(some)) or 1.0
    # A line of a frequency table costs as much as the rows that it counts.
    n_cases = 1.0 if ridge.sample.counts is None else ridge.sample.counts.mean()
    return tau * min(_COST_TIMES_PENALTY / penalty, _HIGHEST_COST * n_cases)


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
