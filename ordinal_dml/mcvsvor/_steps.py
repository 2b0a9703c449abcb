"""The steps that the fits of MCVSVOR and KMCVSVOR share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._input.odd_values import warn_of_outliers
from .._input.training import TrainingSet
from .._regression.kernel import Kernel
from .._regression.laplace import LearnedKernel
from .._regression.learning import spread_landmarks
from .._regression.left_out import LeftOut, left_out_score
from .._regression.mapping import KernelMap, draw_landmarks
from .._stats.linalg import require_square_matrices, seeded_generator
from .._stats.link import Link
from .._utils.messages import warn_caller
from .._utils.typing import Array, Data
from ._fits import fit_exact_kernel, fit_on_landmarks
from ._link import fit_link
from ._parameters import KernelThresholdSettings, ThresholdSettings
from ._pilot import RidgeScores
from ._solver.collapse import beats_chance, cuts_by_share, has_collapsed, softened
from ._solver.linear import SMALLEST_GAP
from ._solver.model import Model, Settings
from ._solver.problem import Hinges
from ._solver.scatter import Classes, scatter_scale


@dataclass(frozen=True)
class Optimum:
    """A solved problem, with the training rows that it was solved on."""

    model: Model
    rows: Array
    classes: Classes
    settings: Settings

    def figures(self) -> dict[str, float]:
        """Return what ``metadata()`` reports."""
        classes, C = self.classes, self.settings.penalty.C
        hinges = Hinges(classes.sizes, classes.weights, self.settings.explicit)
        return {
            "initial_objective": C * hinges.total_cost(),
            "final_objective": self.model.solution.objective * C / self.model.cost,
            "duality_gap": self.model.solution.gap,
        }


Solve = Callable[[Classes, Settings], Model]


def sort_by_class(training: TrainingSet) -> tuple[Array, Classes]:
    """Return the rows that have weight, lowest class first, and their classes."""
    labels, weights = training.labels, training.weights
    assert weights is not None
    codes = labels.codes.astype(np.min_scalar_type(len(labels.order)))
    rows = np.argsort(codes, kind="stable")  # a radix sort, for narrow integers
    if not weights.all():
        rows = rows[weights[rows] > 0]
    sizes = np.bincount(codes[rows])
    return rows, Classes(sizes[sizes > 0], weights[rows])


def distinct_cases(
    training: TrainingSet, groups: Data, settings: ThresholdSettings
) -> TrainingSet:
    """Settle the rows' weights, and which rows are left out together.

    Our defaults merge repeated rows, so that a weight of 2 equals a repeated row in
    every step. Where the data decides C, the weights are scaled to a mean of 1.
    """
    if not settings.scaled:
        return replace(training, weights=settings.weights).grouped(groups, [])
    training = training.merged(settings.weights, groups)
    if settings.chooses_cost:
        training = replace(training, weights=training.relative_weights)
    return training.grouped(groups, list(training.X.T))


def choose_landmarks(
    kernel: Kernel, rows: Array, settings: KernelThresholdSettings
) -> Array:
    """Return random rows, or as many as the learned kernel needs; all if exact."""
    if settings.is_adaptive:
        assert isinstance(kernel.name, LearnedKernel)
        if settings.may_be_exact and kernel.name.n_landmarks > settings.n_landmarks:
            return np.sort(rows)
        return spread_landmarks(kernel, rows, settings.n_landmarks)
    rng = seeded_generator(settings.random_state)
    return draw_landmarks(np.sort(rows), settings.n_landmarks, rng)


def with_penalty(settings: Settings, **changes: float | None) -> Settings:
    """Return the settings with these fields of the penalty changed."""
    return replace(settings, penalty=replace(settings.penalty, **changes))  # type: ignore[arg-type]


def guard_against_outliers(
    settings: Settings,
    training: TrainingSet,
    rows: Array,
    classes: Classes,
    kernel: object = "linear",
) -> Settings:
    """Warn of outliers in unscaled columns, and scale the scatter without them."""
    if kernel not in ("linear", "poly", "polynomial"):  # the others are bounded
        return settings
    X = training.X[rows]
    clipped = warn_of_outliers(X, training.names, "the threshold model", rows)
    if clipped is X or kernel != "linear":
        return settings
    require_square_matrices(X.shape[1], 10)
    return with_penalty(settings, tau=scatter_scale(clipped, classes))


def _on_merged_classes(
    solve: Solve, most: int, classes: Classes, settings: Settings
) -> Model:
    """Learn the score on at most so many runs of classes, then place all thresholds."""
    if len(classes.sizes) <= most:
        return solve(classes, settings)
    runs = np.arange(len(classes.sizes)) * most // len(classes.sizes)
    sizes = np.bincount(runs, classes.sizes).astype(np.intp)
    model = solve(Classes(sizes, classes.weights), settings)
    hinges = Hinges(classes.sizes, classes.weights, settings.explicit)
    thresholds = hinges.best_thresholds(model.solution.scores)
    return replace(model, solution=replace(model.solution, thresholds=thresholds))


def kernel_solver(
    mapping: KernelMap, rows: Array, settings: KernelThresholdSettings
) -> Solve:
    """Return the function that solves the problem, exactly or on the landmarks."""
    solve: Solve = partial(fit_on_landmarks, mapping, rows)
    if settings.may_be_exact and len(mapping.landmarks) == len(rows):
        solve = partial(
            fit_exact_kernel, mapping.kernel, rows, cache_size=settings.cache_size
        )
    if settings.most_classes is None:
        return solve
    return partial(_on_merged_classes, solve, settings.most_classes)


def recover_from_collapse(
    optimum: Optimum, solve: Solve, n_columns: int, ridge: RidgeScores | None = None
) -> tuple[Optimum, Model]:
    """Return the optimum to predict with, and the model for the map and probabilities.

    If imbalance has made the optimum predict a single class, both come from a second
    fit with balanced classes. The optimum stays where that fit only follows noise, and
    under the paper's settings. ``ridge`` is needed to judge a kernel's score.
    """
    classes, settings = optimum.classes, optimum.settings
    if not has_collapsed(optimum.model.solution, classes):
        return optimum, optimum.model
    balanced, softer = classes.balanced(), softened(settings)
    model = solve(balanced, softer)
    scores = model.solution.scores
    if settings.penalty.rho is not None:
        warn_caller(
            "With rho, the optimum is to predict one class for nearly every row, "
            "as the hinge loss does on imbalanced classes. The probabilities and the "
            "map come from a balanced fit. Leave rho unset, or set "
            'class_weight="balanced".',
            UserWarning,
        )
        return optimum, model
    if ridge is None:
        has_signal = beats_chance(scores, classes, n_columns)
    else:
        has_signal = beats_chance(
            ridge.held_out(scores, optimum.rows), ridge.classes, 1
        )
    if not has_signal:
        return optimum, model
    solution = replace(model.solution, thresholds=cuts_by_share(scores, classes))
    return Optimum(
        replace(model, solution=solution), optimum.rows, balanced, softer
    ), model


def calibrated_link(
    model: Model, rows: Array, classes: Classes, ridge: RidgeScores | None
) -> Link:
    """Fit the probabilities, on estimates of left-out scores if ``ridge`` is given."""
    scores = model.solution.scores
    if ridge is not None:
        scores, classes = ridge.held_out(scores, rows), ridge.classes
    link = fit_link(scores, classes)
    return replace(link, level=link.level + model.shift)


def left_out_positions(
    model: Model, L: Array, training: TrainingSet, rows: Array, ridge: RidgeScores
) -> LeftOut:
    """Move the training rows along the map's first axis, which is the score."""
    scores = model.solution.scores
    shifts = ridge.held_out(scores, rows) - np.bincount(rows, scores)[ridge.rows]
    left_out = left_out_score(training.X, ridge.rows, shifts, ridge.classes.weights)
    length = model.coefficients @ model.coefficients
    return left_out.mapped(L[:1] @ model.coefficients[:, np.newaxis] / (length or 1.0))


def warn_unless_converged(optimum: Optimum, name: str) -> None:
    """Warn if the solver stopped above the tolerance."""
    solution, tol = optimum.model.solution, optimum.settings.tol
    if solution.gap > max(tol, SMALLEST_GAP):
        warn_caller(
            f"{name} stopped after {solution.n_iter} iterations at a relative duality "
            f"gap of {solution.gap:.2g}, above the tolerance tol={tol:g}. Raise "
            "max_iter, or lower C.",
            ConvergenceWarning,
        )
