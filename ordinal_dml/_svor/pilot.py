"""What a ridge regression tells a threshold model of the noise, in place of folds."""

from dataclasses import dataclass

import numpy as np

from .._kernels.kernel import Kernel
from .._kernels.laplace import LearnedKernel
from .._kernels.learning import canonical_rows, distinct_rows, learn_kernel
from .._kernels.mapping import KernelMap
from .._kernels.ridge import fit_kernel_ridge
from .._stats.ridge import RidgeFit, class_quantiles, fit_ridge
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.typing import Array
from .solver.scatter import Classes, scatter_scale

# More of each judge the noise better, and cost the rows times the landmarks squared.
_ROWS, _LANDMARKS = 5000, 400
# Both penalties stand for one prior on the score, so the hinge's cost is about this
# over the ridge's penalty. Beyond the limit, more only slows the solver.
_COST_TIMES_PENALTY, _HIGHEST_COST = 1.2, 30.0
# The scatter's scale lies in its widest components, which few rows show.
_SCATTER_ROWS, _SCATTER_COMPONENTS = 500, 50
# With fewer rows for each column, the kernel has learned enough of the labels to
# flatter left-out scores. Refits on folds mend that, and cost too much on many rows.
_ROWS_PER_COLUMN, _MOST_REFITTED_ROWS, _N_FOLDS = 20, 1000, 4
# With more, a linear score is as good on new rows as on its own.
_LINEAR_ROWS_PER_COLUMN = 20


@dataclass(frozen=True)
class RidgeScores:
    """The scores of a ridge regression on the classes' mid-quantiles.

    Attributes
    ----------
    rows, classes : ndarray, Classes
        The rows that it saw, some perhaps several times, and their classes.
    fitted, left_out : ndarray
        Their scores: by the whole fit, and each by a fit to other rows.
    """

    rows: Array
    classes: Classes
    fitted: Array
    left_out: Array

    def held_out(self, scores: Array) -> tuple[Array, Classes]:
        """Estimate another model's scores of those rows, had each been left out.

        They are the left-out ones, on the line that leads from the fitted ones to its,
        plus the noise that neither they nor the classes explain.
        """
        scores, weights = scores[self.rows], self.classes.weights / self.classes.total
        centre, level = weights @ self.fitted, weights @ scores
        spread = weights @ (self.fitted - centre) ** 2
        slope = weights @ ((self.fitted - centre) * scores) / (spread or 1.0)
        slope = max(slope, 0.0)
        rest, within = map(self.classes.deviations, (scores, self.left_out))
        rest -= within * (weights @ (rest * within)) / (weights @ within**2 or 1.0)
        return level + slope * (self.left_out - centre) + rest, self.classes


@dataclass(frozen=True)
class Pilot:
    """The learned kernel, its ridge scores, and the hinge's cost for shrinkage 1."""

    kernel: LearnedKernel
    cost: float
    scores: RidgeScores


def _as_repeats(
    X: Array, codes: Array, weights: Array, at_most: int
) -> tuple[Array, Array]:
    """Sample every class, and give the weights; a whole weight is so many repeats."""
    rows = canonical_rows(X, codes, weights, 10 * at_most)
    is_whole = (weights == weights.round()).all()
    ends = (weights[rows] if is_whole else np.ones(len(rows))).cumsum()
    places = subsample_rows(int(ends[-1]), at_most)
    places = np.arange(ends[-1]) if isinstance(places, slice) else places
    rows = rows[np.searchsorted(ends, places, "right")]
    classes, firsts = np.unique(codes, return_index=True)
    rows = np.r_[rows, firsts[~np.isin(classes, codes[rows])]]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return rows, np.ones(len(rows)) if is_whole else weights[rows]


def _classes_of(codes: Array, weights: Array) -> Classes:
    """Describe rows that are sorted by class."""
    sizes = np.bincount(codes)
    return Classes(sizes[sizes > 0], weights)


def fit_pilot(X: Array, classes: Classes) -> Pilot:
    """Learn the kernel and fit with it, on rows that are sorted by class."""
    codes = classes.codes
    rows, weights = _as_repeats(X, codes, classes.weights, _ROWS)
    X, codes = X[rows], codes[rows]
    target = class_quantiles(codes, weights)[codes]
    mapping, fit = _fit(X, codes, target, weights)
    left_out = fit.left_out
    if len(X) < min(_ROWS_PER_COLUMN * X.shape[1], _MOST_REFITTED_ROWS):
        left_out = _out_of_fold(X, codes, target, weights)
    some = subsample_rows(len(X), _SCATTER_ROWS)
    components = mapping.values(X[some], fit.axes[:, :_SCATTER_COMPONENTS])
    classes = _classes_of(codes[some], weights[some])
    tau = scatter_scale(components, classes) if components.size else None
    highest = _HIGHEST_COST / weights.mean()
    cost = min(_COST_TIMES_PENALTY / fit.penalty, highest) if fit.penalty else highest
    return Pilot(
        mapping.kernel.name,  # type: ignore[arg-type]
        cost * (tau or 1.0),
        RidgeScores(
            rows, _classes_of(codes, weights), _predict(mapping, fit, X), left_out
        ),
    )


def linear_scores(X: Array, rows: Array, classes: Classes) -> RidgeScores | None:
    """Fit on these rows, sorted by class; None if they are too many to be memorised."""
    n_rows = len(rows) if (classes.weights % 1).any() else classes.total
    if n_rows > _LINEAR_ROWS_PER_COLUMN * X.shape[1]:
        return None
    X, codes = X[rows], classes.codes
    rows, weights = _as_repeats(X, codes, classes.weights, _ROWS)
    X, codes = standardise(X[rows], weights).values, codes[rows]
    fit = fit_ridge(X.copy(), class_quantiles(codes, weights)[codes], weights)
    fitted = X @ fit.coefficients + fit.intercept
    return RidgeScores(rows, _classes_of(codes, weights), fitted, fit.left_out)


def _fit(
    X: Array, codes: Array, target: Array, weights: Array
) -> tuple[KernelMap, RidgeFit]:
    kernel = Kernel(X, learn_kernel(X, codes, weights))
    mapping = KernelMap(kernel, distinct_rows(X, _LANDMARKS))
    return mapping, fit_kernel_ridge(mapping, X, target, weights)


def _predict(mapping: KernelMap, fit: RidgeFit, X: Array) -> Array:
    return mapping.values(X, fit.coefficients[:, np.newaxis])[:, 0] + fit.intercept


def _out_of_fold(X: Array, codes: Array, target: Array, weights: Array) -> Array:
    """Score each row by a kernel that was learned without it and its repeats."""
    folds = np.cumsum(np.r_[0, np.diff(X, axis=0).any(axis=1)]) % _N_FOLDS
    scores = np.full(len(X), np.average(target, weights=weights))
    for fold in range(_N_FOLDS):
        seen = folds != fold
        if 0 < seen.sum() < len(X):
            fitted = _fit(X[seen], codes[seen], target[seen], weights[seen])
            scores[~seen] = _predict(*fitted, X[~seen])
    return scores
