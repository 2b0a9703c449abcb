"""The steps of the fits of MCVSVOR and KMCVSVOR, around their solvers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from .._base.dims import Dims
from .._input.odd_values import warn_of_outliers
from .._input.training import TrainingSet
from .._input.weights import with_class_weights
from .._regression.kernel import Kernel
from .._regression.learning import distinct_rows
from .._regression.left_out import LeftOut, left_out_score
from .._regression.mapping import KernelMap
from .._regression.preliminary import landmark_points
from .._stats.axes import covariance
from .._stats.link import Link
from .._stats.odds import fit_link
from .._stats.sampling import subsample_rows
from .._utils.memory import require_square_matrices, usable_memory
from .._utils.messages import warn_caller
from .._utils.typing import Array, Data
from ._problem import RidgeScores, with_penalty
from ._solver.collapse import beats_chance, cuts_by_share, has_collapsed, softened
from ._solver.decomposition import Gram
from ._solver.kernel import IndefiniteKernelError, kernel_map, solve_kernel
from ._solver.linear import SMALLEST_GAP
from ._solver.model import RESIDUAL_AXES, Model, Settings, fit_linear
from ._solver.problem import Hinges
from ._solver.scatter import NO_DIRECTION, Classes, scatter_scale

_MAX_EXACT_ROWS = 100_000
# The damped directions weigh little in a distance, so a small basis serves them.
RESIDUAL_LANDMARKS = 128
# Each threshold adds a hinge term for every row. More teach the score little.
_MOST_CLASSES = 20

Solve = Callable[[Classes, Settings], Model]
# Finer bins would cost time, and change no probability visibly.
_BINS_PER_UNIT = 8


def fit_on_landmarks(
    mapping: KernelMap, basis: Array, rows: Array, classes: Classes, settings: Settings
) -> Model:
    """Fit the linear model on the features ``mapping.values(X, basis)``."""
    X = mapping.kernel.training[rows]
    model = fit_linear(mapping.values(X, basis), classes, settings)
    coefficients = mapping.widened((basis @ model.coefficients)[np.newaxis])
    # Measured, because far from the origin the coefficients' rounding moves the score.
    first_score = mapping.apply(X[:1], coefficients).item()
    return replace(
        model,
        coefficients=coefficients[0],
        L=mapping.widened(model.L @ basis.T),
        shift=first_score - model.solution.scores[0],
    )


def fit_exact_kernel(
    kernel: Kernel,
    rows: Array,
    classes: Classes,
    settings: Settings,
    *,
    cache_size: float,
) -> Model:
    """Fit the exact score. The map's other directions come from a few landmarks."""
    try:
        _require_semidefinite(kernel, rows)
        gram = _gram(kernel, rows, min(cache_size * 2**20, usable_memory() / 2))
        solution = solve_kernel(gram, classes, settings)
    except IndefiniteKernelError:
        remedy = (
            "Choose another, or set n_landmarks to a number, which drops its "
            "negative part."
        )
        raise IndefiniteKernelError(remedy) from None
    del gram  # frees the cache
    L = np.zeros((settings.n_dims, len(kernel.training)))
    if kernel.is_learned:  # its other axes are added later
        L[0, rows] = solution.coefficients / max(solution.norm, NO_DIRECTION)
    else:
        n_landmarks = max(RESIDUAL_LANDMARKS, 2 * settings.n_dims)
        landmarks = np.arange(len(rows))[subsample_rows(len(rows), n_landmarks)]
        mapping = KernelMap(kernel, rows[landmarks])
        values, basis = mapping.values(kernel.training[rows]), mapping.nystrom_basis()
        L[:, rows] = kernel_map(solution, values, basis, landmarks, classes, settings)
    coefficients = np.bincount(rows, solution.coefficients, len(kernel.training))
    return Model(coefficients=coefficients, L=L, solution=solution, cost=solution.cost)


def _gram(kernel: Kernel, rows: Array, cache_bytes: float) -> Gram:
    against_all = kernel.against(rows)

    def evaluate(some: slice | Array) -> Array:
        return against_all(kernel.training[rows[some]])

    def among(some: Array) -> Array:
        return kernel.against(rows[some])(kernel.training[rows[some]])

    return Gram(evaluate, among, len(rows), cache_bytes, isinstance(kernel.name, str))


def _require_semidefinite(kernel: Kernel, rows: Array) -> None:
    """Refuse an exact fit that is too large, or whose kernel is visibly indefinite."""
    if len(rows) > _MAX_EXACT_ROWS:
        raise MemoryError(
            f"An exact kernel on {len(rows):,} rows has {8e-9 * len(rows) ** 2:,.0f} "
            f"GB of values, and the limit is {_MAX_EXACT_ROWS:,} rows. Set n_landmarks "
            "to a number such as 500."
        )
    if kernel.is_learned or kernel.name in (
        "rbf",
        "linear",
        "laplacian",
        "cosine",
        "chi2",
    ):
        return
    subsample = rows[subsample_rows(len(rows), 1000)]
    K = kernel.apply(kernel.training[subsample], subsample)
    values = np.linalg.eigvalsh(K)
    # Leave room for a kernel that was computed in float32.
    if values[0] < -1e-6 * values[-1] or np.abs(K - K.T).max() > 1e-5 * np.abs(K).max():
        raise IndefiniteKernelError()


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
    training: TrainingSet,
    groups: Data,
    class_weight: Any,
    *,
    scaled: bool,
    chooses_cost: bool,
) -> TrainingSet:
    """Settle the rows' weights, and which rows are left out together.

    Our defaults merge repeated rows, so that a weight of 2 equals a repeated row in
    every step. Where the data decides C, the weights are scaled to a mean of 1.
    """
    training = training.merged(groups) if scaled else training
    training = training.grouped(groups, list(training.X.T) if scaled else [])
    weights = np.ones(len(training)) if training.weights is None else training.weights
    weights = with_class_weights(training.labels, weights, class_weight)
    training = replace(training, weights=weights)
    if scaled and chooses_cost:
        return replace(training, weights=training.relative_weights)
    return training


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


def on_merged_classes(solve: Solve, classes: Classes, settings: Settings) -> Model:
    """Learn the score on runs of classes if they are many; place all thresholds."""
    if len(classes.sizes) <= _MOST_CLASSES:
        return solve(classes, settings)
    runs = np.arange(len(classes.sizes)) * _MOST_CLASSES // len(classes.sizes)
    sizes = np.bincount(runs, classes.sizes).astype(np.intp)
    model = solve(Classes(sizes, classes.weights), settings)
    hinges = Hinges(classes.sizes, classes.weights, settings.explicit)
    solution, merged = model.solution, Hinges(sizes, classes.weights, settings.explicit)
    thresholds = hinges.best_thresholds(solution.scores)
    added = hinges.loss(solution.scores, thresholds)
    added -= merged.loss(solution.scores, solution.thresholds)
    objective = solution.objective + model.cost * added
    solution = replace(solution, thresholds=thresholds, objective=objective)
    return replace(model, solution=solution)


def solve_without_collapse(
    solve: Solve,
    rows: Array,
    classes: Classes,
    settings: Settings,
    n_columns: int,
    ridge: RidgeScores | None = None,
) -> tuple[Model, Model, dict[str, float]]:
    """Return the model to predict with, that for the rest, and figures.

    If imbalance has made the optimum predict a single class, both come from a second
    fit with balanced classes. The optimum stays where that fit only follows noise, and
    under the paper's settings. ``ridge`` is needed to judge a kernel's score.
    """
    optimum = solve(classes, settings)
    if not has_collapsed(optimum.solution, classes):
        return optimum, optimum, _figures(optimum, classes, settings)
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
        has_signal = False
    elif ridge is None:
        has_signal = beats_chance(scores, classes, n_columns)
    else:
        has_signal = beats_chance(ridge.held_out(scores, rows), ridge.classes, 1)
    if not has_signal:
        return optimum, model, _figures(optimum, classes, settings)
    solution = replace(model.solution, thresholds=cuts_by_share(scores, classes))
    return replace(model, solution=solution), model, _figures(model, balanced, softer)


def _figures(model: Model, classes: Classes, settings: Settings) -> dict[str, float]:
    """Return the cost in use and the metadata; warn if the solver did not converge."""
    solution, C = model.solution, settings.penalty.C
    if solution.gap > max(settings.tol, SMALLEST_GAP):
        warn_caller(
            f"The solver stopped after {solution.n_iter} iterations at a relative "
            f"duality gap of {solution.gap:.2g}, above the tolerance "
            f"tol={settings.tol:g}. Raise max_iter, or lower C.",
            ConvergenceWarning,
        )
    hinges = Hinges(classes.sizes, classes.weights, settings.explicit)
    return {
        "C": C,
        "initial_objective": C * hinges.total_cost(),
        "final_objective": solution.objective * C / model.cost,
        "duality_gap": solution.gap,
    }


def calibrated_link(
    model: Model, rows: Array, classes: Classes, ridge: RidgeScores | None
) -> Link:
    """Fit the probabilities, on estimates of left-out scores if ``ridge`` is given."""
    scores = model.solution.scores
    if ridge is not None:
        scores, classes = ridge.held_out(scores, rows), ridge.classes
    spread = np.sqrt(covariance(scores[:, np.newaxis], classes.weights).item())
    centre, n_classes = np.average(scores, weights=classes.weights), len(classes.sizes)
    scores = (scores - centre) * (spread >= NO_DIRECTION)
    # Rows are pooled in narrow bins. The odd offset keeps symmetric data off the edges.
    bins = np.floor(
        scores * (_BINS_PER_UNIT / np.clip(spread, NO_DIRECTION, 1)) + 0.377
    )
    cell, keys = pd.factorize(bins.astype(np.int64) * n_classes + classes.codes)
    weights = np.bincount(cell, classes.weights)
    means = np.bincount(cell, classes.weights * scores) / weights
    link, (slope,) = fit_link(
        means[:, np.newaxis], keys % n_classes, weights, n_classes
    )
    return replace(link, slope=float(slope), level=float(centre + model.shift))


def with_other_axes(
    model: Model, mapping: KernelMap, training: TrainingSet, weight: float, dims: Dims
) -> Array:
    """Return the map under a learned kernel: the score, and axes that do not repeat it.

    The kernel's own components would follow the score, and betray the rows' labels.
    """
    score, rows = model.L[:1], training.in_order(mapping.landmarks)
    most = max(RESIDUAL_LANDMARKS, 2 * dims.count)
    rows = rows[distinct_rows(training.X[rows], most)]
    scores = mapping.apply(training.X[rows], score)[:, 0]
    mapping = KernelMap(mapping.kernel, rows)
    points = landmark_points(mapping, training)
    trend = (scores - scores.mean()) @ points
    points = points - np.outer(points @ trend, trend) / (trend @ trend or 1.0)
    axes = mapping.interpolated_axes(points, dims.count - 1)
    size = weight * np.sqrt(min(len(axes), RESIDUAL_AXES))
    return np.vstack([score, mapping.widened(size * (scores.std() or 1.0) * axes)])


def left_out_positions(
    model: Model, L: Array, training: TrainingSet, rows: Array, ridge: RidgeScores
) -> LeftOut:
    """Move the training rows along the map's first axis, which is the score."""
    scores = model.solution.scores
    shifts = (
        ridge.held_out(scores, rows, with_rest=False)
        - np.bincount(rows, scores)[ridge.rows]
    )
    left_out = left_out_score(training.X, ridge.rows, shifts, ridge.classes.weights)
    length = model.coefficients @ model.coefficients
    return left_out.mapped(L[:1] @ model.coefficients[:, np.newaxis] / (length or 1.0))
