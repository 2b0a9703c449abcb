"""Run the threshold solvers on features or kernels, within memory and interruptibly."""

from dataclasses import replace

import numpy as np

from .._regression.kernel import Kernel
from .._regression.mapping import KernelMap
from .._stats.sampling import subsample_rows
from .._utils.memory import usable_memory
from .._utils.typing import Array
from ._solver.gram import Gram
from ._solver.kernel import IndefiniteKernelError, kernel_map, solve_kernel
from ._solver.model import Model, Settings, fit_linear
from ._solver.scatter import NO_DIRECTION, Classes

_MAX_EXACT_ROWS = 100_000
# The damped directions weigh little in a distance, so a small basis serves them.
RESIDUAL_LANDMARKS = 128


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
