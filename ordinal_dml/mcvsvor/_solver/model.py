"""The linear threshold model, from rows sorted by class: the score, and the map."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._stats.axes import row_span, with_rows
from ..._stats.scaling import clip_codes, clip_outliers, standardise
from ..._utils.memory import require_map, require_square_matrices
from .linear import MAX_ITER, solve_linear
from .problem import Hinges, Solution
from .scatter import Classes, Penalty, learned_map, whiten

# The other axes of a map together weigh at most as much as this many. Hundreds of them,
# as in word counts, would drown the score.
RESIDUAL_AXES = 10


@dataclass(frozen=True)
class Settings:
    """What the estimator's parameters ask of a fit."""

    penalty: Penalty
    explicit: bool
    tol: float
    max_iter: int | None
    residual_weight: float
    n_dims: int


@dataclass(frozen=True)
class Model:
    """A score and a map on the estimator's columns.

    The score on the training rows is ``solution.scores + shift``, and the solution's
    objective has ``cost`` in place of C.
    """

    coefficients: np.ndarray
    L: np.ndarray
    solution: Solution
    cost: float
    shift: float = 0.0


def fit_linear(X: np.ndarray, classes: Classes, settings: Settings) -> Model:
    """Fit on features, which are overwritten."""
    require_square_matrices(X.shape[1], 10)
    require_map(settings.n_dims, X.shape[1])
    whitened = whiten(X, classes, settings.penalty)
    hinges = Hinges(classes.sizes, whitened.cost * classes.weights, settings.explicit)
    solution = solve_linear(
        whitened.Z, hinges, settings.tol, settings.max_iter or MAX_ITER
    )
    direction = solution.coefficients
    coefficients = whitened.root @ direction
    return Model(
        coefficients=coefficients,
        L=learned_map(whitened, direction, settings.residual_weight, settings.n_dims),
        solution=solution,
        cost=whitened.cost,
        shift=float(whitened.centre @ coefficients),
    )


def fit_standardised(X: np.ndarray, classes: Classes, settings: Settings) -> Model:
    """Fit on standardised columns, and return the model on the given ones.

    Outliers may be errors, or a real long tail that new rows have too. So there is
    a fit without them and one with them, and the training rows as given choose.
    A code for a missing value is no long tail, and is in neither fit.
    """
    require_square_matrices(min(X.shape), 10)
    require_map(settings.n_dims, X.shape[1])
    held = clip_outliers(X)
    model = _fit_scaled(held, classes, settings)
    if held is X:
        return model
    X, codes = clip_codes(X), classes.codes

    def error(model: Model) -> float:
        cuts = model.solution.thresholds + model.shift
        return classes.weights @ np.abs(
            cuts.searchsorted(X @ model.coefficients) - codes
        )

    return min(model, _fit_scaled(X, classes, settings), key=error)


def _fit_scaled(X: np.ndarray, classes: Classes, settings: Settings) -> Model:
    values, origin, factors = standardise(X, classes.weights, clip=False)
    damping = np.sqrt(
        min(RESIDUAL_AXES / max(int(np.count_nonzero(factors)) - 1, 1), 1)
    )
    settings = replace(settings, residual_weight=damping * settings.residual_weight)
    if (span := row_span(values)) is None:
        model = fit_linear(values, classes, settings)
    else:
        n_dims = min(settings.n_dims, len(span))
        model = fit_linear(values @ span.T, classes, replace(settings, n_dims=n_dims))
        L = with_rows(model.L @ span, settings.n_dims)
        model = replace(model, coefficients=model.coefficients @ span, L=L)
    coefficients = model.coefficients * factors
    return replace(
        model,
        coefficients=coefficients,
        L=model.L * factors,
        shift=model.shift + float(origin @ coefficients),
    )
