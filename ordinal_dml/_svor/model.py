"""Whole threshold models, from rows sorted by class: the score, and the map."""

from dataclasses import dataclass, replace

import numpy as np

from .._kernels.kernel import Kernel
from .._kernels.mapping import KernelMap
from .._utils.linalg import probe_rows
from .._utils.typing import Array
from .gram import Gram
from .kernel import require_semidefinite, solve_kernel
from .linear import MAX_ITER, solve_linear
from .problem import Hinges, Solution
from .scatter import NO_DIRECTION, Classes, Penalty, learned_map, whiten

_MAX_SMO_STEPS = 20_000_000
# The damped directions weigh little in a distance, so a small basis serves them.
_RESIDUAL_LANDMARKS = 128
# A fit has collapsed if it predicts the smaller classes less often than this share of
# their frequency. A higher share would warn of, and refit, more fits that are sound.
_COLLAPSED_SHARE = 0.25
_IMBALANCED_RATIO = 1.5
# Classes that collapse a fit overlap widely, so at the full cost a kernel would chase
# the few, heavily weighted rows of the small ones.
_SOFTENING = 0.02


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the estimator's parameters ask of a fit."""

    penalty: Penalty
    explicit: bool
    tol: float
    max_iter: int | None
    residual_weight: float
    n_dims: int

    def softened(self) -> "Settings":
        """Return the settings of the balanced fit that follows a collapse."""
        return replace(
            self, penalty=replace(self.penalty, C=self.penalty.C * _SOFTENING)
        )


@dataclass(frozen=True, kw_only=True)
class Model:
    """A score and a map on the estimator's columns.

    The score on the training rows is ``solution.scores + shift``, and the solution's
    objective has ``cost`` in place of C.
    """

    coefficients: Array
    L: Array
    solution: Solution
    cost: float
    shift: float = 0.0

    def has_collapsed(self, classes: Classes) -> bool:
        """Tell whether imbalance has made it predict little but one class."""
        if classes.totals.max() < _IMBALANCED_RATIO * classes.totals.min():
            return False
        codes = np.searchsorted(self.solution.thresholds, self.solution.scores, "right")
        others = classes.total - np.bincount(codes, classes.weights).max()
        return others < _COLLAPSED_SHARE * (classes.total - classes.totals.max())


def fit_linear(X: Array, classes: Classes, settings: Settings) -> Model:
    """Fit on features, which are overwritten."""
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


def fit_on_landmarks(
    kernel_map: KernelMap, rows: Array, classes: Classes, settings: Settings
) -> Model:
    """Fit the linear model on Nystrom features."""
    X, basis = kernel_map.kernel.training[rows], kernel_map.nystrom_basis()
    model = fit_linear(kernel_map.values(X, basis), classes, settings)
    coefficients = kernel_map.widened((basis @ model.coefficients)[np.newaxis])
    # Measured, because far from the origin the coefficients' rounding moves the score.
    first_score = kernel_map.apply(X[:1], coefficients).item()
    return replace(
        model,
        coefficients=coefficients[0],
        L=kernel_map.widened(model.L @ basis.T),
        shift=first_score - model.solution.scores[0],
    )


def fit_exact_kernel(
    kernel: Kernel,
    rows: Array,
    classes: Classes,
    settings: Settings,
    cache_bytes: float,
) -> Model:
    """Fit the exact score. The map's other directions come from a few landmarks."""
    require_semidefinite(kernel, rows)
    solution = solve_kernel(
        Gram(kernel, rows, cache_bytes),
        classes,
        settings.penalty,
        settings.explicit,
        settings.tol,
        settings.max_iter or _MAX_SMO_STEPS,
    )
    coefficients = np.bincount(rows, solution.coefficients, len(kernel.training))

    n_landmarks = max(_RESIDUAL_LANDMARKS, 2 * settings.n_dims)
    kernel_map = KernelMap(kernel, rows[probe_rows(len(rows), n_landmarks)])
    basis = kernel_map.nystrom_basis()
    features = kernel_map.values(kernel.training[rows], basis)
    whitened = whiten(features, classes, settings.penalty)
    direction = whitened.direction_of(solution.scores, classes)
    L = learned_map(whitened, direction, settings.residual_weight, settings.n_dims)
    L = kernel_map.widened(whitened.with_settled_signs(L, classes) @ basis.T)
    if solution.norm >= NO_DIRECTION:
        L[0] = coefficients / solution.norm
    return Model(coefficients=coefficients, L=L, solution=solution, cost=solution.cost)
