"""What a ridge regression tells a threshold model of the noise, in place of folds."""

from dataclasses import dataclass, replace

import numpy as np

from .._input.groups import sample_groups
from .._input.training import TrainingSet
from .._regression.kernel import Kernel
from .._regression.learning import canonical_rows, learn_kernel, spread_landmarks
from .._regression.mapping import KernelMap, fit_kernel_ridge
from .._regression.preliminary import fit_class_ridge, scores_as_new
from .._stats.axes import row_coordinates
from .._stats.held_out import HoldOut
from .._stats.penalty import try_penalties
from .._stats.ridge import class_quantiles
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.typing import Array
from ._solver.model import Settings
from ._solver.scatter import Classes, scatter_scale

# More of each judge the noise better, and cost the rows times the landmarks squared.
_ROWS, _LANDMARKS = 10_000, 400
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


def _sample(training: TrainingSet, at_most: int) -> Array:
    """Return rows of every class that have weight, sorted by class and then by cell."""
    rows, codes = training.weighted_rows, training.labels.codes
    if training.groups is not None:
        rows = sample_groups(training.groups, rows, at_most, np.random.default_rng(0))
    weights = training.relative_weights[rows]
    rows = rows[canonical_rows(training.X[rows], codes[rows], weights, 10 * at_most)]
    rows = rows[subsample_rows(len(rows), at_most)]
    rows = np.r_[rows, np.setdiff1d(training.with_every_class(rows), rows)]
    return rows[np.argsort(codes[rows], kind="stable")]


def _classes_of(training: TrainingSet, rows: Array) -> Classes:
    """Describe rows that are sorted by class."""
    sizes = np.bincount(training.labels.codes[rows])
    return Classes(sizes[sizes > 0], training.relative_weights[rows])


def _target(classes: Classes) -> Array:
    return class_quantiles(classes.codes, classes.weights)[classes.codes]


def _as_repeated(classes: Classes, hold_out: HoldOut) -> HoldOut | None:
    """Return the rule that leaves out one of a row's repeats, if some rows have any.

    New rows will then repeat training rows too, which rewards a closer fit. That
    decides the penalty, but never the probabilities or the positions.
    """
    if hold_out.groups is not None or hold_out.shares is not None:
        return None
    # Within each class, or a class weight would count as repeats.
    least = np.minimum.reduceat(
        classes.weights, [rows.start for rows in classes.slices]
    )
    counts = classes.weights / least[classes.codes]
    is_whole = np.allclose(counts, counts.round(), rtol=0, atol=1e-6)
    # Where most rows repeat, they are a weighted survey, or a table copied whole.
    is_minority = 0.5 < np.mean(counts < 1.5) < 1
    return HoldOut(None, 1 / counts) if is_whole and is_minority else None


def fit_pilot(training: TrainingSet) -> tuple[Kernel, float, RidgeScores]:
    """Return the learned kernel, the hinge's cost for shrinkage 1, and ridge scores."""
    rows = _sample(training, _ROWS)
    X, classes = training.X[rows], _classes_of(training, rows)
    hold_out = training.hold_out.of_rows(rows)
    kernel = Kernel(
        training.X, learn_kernel(X, classes.codes, classes.weights, hold_out)
    )
    mapping = KernelMap(kernel, spread_landmarks(kernel, rows, _LANDMARKS))
    fit = fit_class_ridge(mapping, training, rows)
    some = subsample_rows(len(X), _SCATTER_ROWS)
    components = mapping.values(X[some], fit.axes[:, :_SCATTER_COMPONENTS])
    tau = None
    if components.size:
        tau = scatter_scale(components, _classes_of(training, rows[some]))
    penalty = fit.penalty
    if repeats := _as_repeated(classes, hold_out):
        known = _target(classes), classes.weights, repeats
        penalty = min(penalty, fit_kernel_ridge(mapping, X, *known).penalty)
    cost = (
        min(_COST_TIMES_PENALTY / penalty, _HIGHEST_COST) if penalty else _HIGHEST_COST
    )
    return (
        kernel,
        cost * (tau or 1.0),
        RidgeScores(rows, classes, fit.fitted, scores_as_new(fit, training, rows)),
    )


def fit_named_pilot(kernel: Kernel, training: TrainingSet) -> RidgeScores:
    """Return the ridge scores under a given kernel, for the probabilities."""
    rows = _sample(training, _ROWS)
    landmarks = np.sort(rows)[subsample_rows(len(rows), _LANDMARKS)]
    fit = fit_class_ridge(KernelMap(kernel, landmarks), training, rows)
    classes = _classes_of(training, rows)
    shifts = training.hold_out.of_rows(rows).mean_shifts(
        _target(classes), classes.weights
    )
    return RidgeScores(rows, classes, fit.fitted, fit.left_out - shifts)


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
    rows = _sample(training, _ROWS if is_few else max(_LINEAR_ROWS, 5 * n_columns))
    classes, hold_out = _classes_of(training, rows), training.hold_out.of_rows(rows)
    X = row_coordinates(standardise(training.X[rows], classes.weights).values)
    C, shrinkage = problem.penalty.C, problem.penalty.shrinkage
    mean_cost = C * np.mean(training.weights[rows])  # type: ignore[index]
    usual = (
        _COST_TIMES_PENALTY * shrinkage * (scatter_scale(X, classes) or 1.0) / mean_cost
    )
    known = _target(classes), classes.weights
    held_out = trial = try_penalties(X.copy(), *known, hold_out, usual)
    if trial.gain and (repeats := _as_repeated(classes, hold_out)):
        trial = try_penalties(X, *known, repeats, usual)

    factor = trial.best.penalty / usual if trial.gain else 1.0
    if chooses_shrinkage:
        chosen = min(shrinkage * factor, 1.0)
        factor, shrinkage = factor * shrinkage / chosen, chosen
    if chooses_cost and factor != 1:
        # At a very small C, explicit constraints let the thresholds coincide.
        lowest = C / _EXPLICIT_RANGE if problem.explicit else 0.0
        C = float(np.clip(C / factor, lowest, _HIGHEST_COST))
    scores = RidgeScores(rows, classes, held_out.best.fitted, held_out.best.left_out)
    problem = replace(
        problem, penalty=replace(problem.penalty, C=C, shrinkage=shrinkage)
    )
    return problem, scores if is_few else None
