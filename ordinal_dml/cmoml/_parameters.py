"""What the parameters of CMOML and KCMOML allow, and what they mean for a fit."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._base.dims import Dims
from .._input.features import as_real
from .._input.training import TrainingSet
from .._regression.kernel import KERNEL_ARGUMENTS, Kernel, resolve_kernel
from .._regression.learning import choose_landmarks
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap
from .._stats.axes import with_rows
from .._utils.memory import require_map
from .._utils.params import (
    CALLABLE,
    MATRIX,
    NONE,
    NUM_DIMS,
    RUN_RULES,
    having,
    integer,
    one_of,
    real,
    warn_if_ignored,
)
from .._utils.typing import Array, Data
from ._progress import is_past
from ._sample import checked_sizes, per_sample_sizes

CHAIN_RULES = {
    "num_dims": NUM_DIMS,
    "chain_size": integer(1),
    "neighborhood_size": integer(1) | one_of("radius"),
    "solver": one_of("auto", "gradient", "es", "de"),
    "initial_transform": one_of("euclidean", "scale")
    | MATRIX
    | having("a fitted learner", "transformer")
    | NONE,
    "popsize": integer(2) | NONE,
    "max_iter": integer(0) | NONE,
    "max_time": real(0) | NONE,
    "max_anchors": integer(1) | one_of("auto") | NONE,
    "callback": CALLABLE | NONE,
    "residual_weight": real(0, closed="left") | one_of("auto"),
    **RUN_RULES,
}
# Further output dimensions slow every count, and do not lower the error.
_SEARCHED_DIMS = {"gradient": 64, "es": 20}
# More makes neighbours more alike, and costs accuracy.
_AUTO_RESIDUAL = 0.3
KERNELS_WITH_A_WIDTH = ("rbf", "laplacian", "chi2")
# The multiples of the default gamma that are tried, as paths leading away from it.
# Both are walked, since on noisy labels the error can fall both ways.
_GAMMA_PATHS = ((1 / 3, 1 / 10, 1 / 30), (3.0,))
# A trial of a gamma costs its rows times the square of its landmarks, so it takes half
# the fit's, within these bounds. Fewer would favour kernels that are too wide.
_TRIAL_LANDMARKS = (128, 400)
_TRIAL_ROWS_PER_LANDMARK = 10


def chosen_solver(learner: Any) -> str:
    """Resolve "auto", and warn of the arguments that the solver will not use."""
    solver = learner.solver
    if solver == "auto":
        solver = "gradient" if learner.popsize is None else "es"
    if solver == "gradient":
        warn_if_ignored(learner, "popsize", beside="solver='gradient'")
    if learner.max_iter == 0:
        # The paper's search still takes its start from a population.
        unused = ["callback", "popsize"] if solver == "es" else ["callback"]
        warn_if_ignored(learner, *unused, beside="max_iter=0")
    return solver


def chosen_residual(learner: Any, scaled: bool) -> float:
    """Resolve ``residual_weight``."""
    if learner.residual_weight != "auto":
        return learner.residual_weight
    is_open = learner.num_dims is None and learner.initial_transform is None
    return _AUTO_RESIDUAL if scaled and is_open else 0.0


def given_sizes(learner: Any, per_sample: Data, n_rows: int) -> Array | None:
    """Return each row's neighbourhood size; None if a radius is to decide them."""
    size = learner.neighborhood_size
    if per_sample is None:
        return None if size == "radius" else checked_sizes(size, n_rows)
    warn_if_ignored(learner, "neighborhood_size", beside="the sizes given to fit")
    return per_sample_sizes(per_sample, n_rows, learner.chain_size)


def map_shape(
    start: Any, dims: Dims, width: int, solver: str
) -> tuple[Dims, int, Array | None]:
    """Return the map's rows, how many are searched, and the start as a matrix."""
    require_map(dims.count, width)
    n_searched = dims.count
    if not dims.is_given:
        n_searched = min(n_searched, _SEARCHED_DIMS.get(solver, n_searched))
    if start is None:
        if dims.is_given and solver == "gradient":
            # It finds the best few directions by letting many compete.
            n_searched = max(n_searched, _SEARCHED_DIMS[solver])
        return dims, n_searched, None
    # Whatever the default height, the user's start is not cut.
    start = _as_matrix(start, dims.count if dims.is_given else width, width)
    n_searched = max(len(start), n_searched)
    dims = replace(dims, count=max(dims.count, n_searched))
    return dims, n_searched, with_rows(start, n_searched)


def _as_matrix(start: Any, n_dims: int, width: int) -> Array:
    """Return ``initial_transform`` as a matrix of at most ``n_dims`` rows."""
    if not MATRIX.allows(start):
        try:
            start = as_real(start.transformer())
        except (AttributeError, NameError) as error:
            raise ValueError(
                "The learner in initial_transform is not fitted."
            ) from error
    L = check_array(start, dtype=np.float64, input_name="initial_transform")
    if len(L) > n_dims:
        _, lengths, axes = np.linalg.svd(L, full_matrices=False)
        kept = lengths > 1e-12 * lengths[0]
        L = lengths[kept, np.newaxis] * axes[kept]
    if L.shape[1] != width or len(L) > n_dims:
        raise ValueError(
            f"initial_transform must have {width} columns and at most "
            f"num_dims={n_dims} rows; got shape {L.shape}."
        )
    return L


def given_kernel(learner: Any, training: TrainingSet) -> Kernel | None:
    """Return the kernel, or None if it is to be learned.

    A fitted learner as the start lends what the arguments leave open.
    """
    start, is_open = learner.initial_transform, learner.gamma is None
    if is_open and learner.kernel == "auto" and hasattr(start, "kernel_"):
        lender = "a fitted initial_transform, whose kernel is used"
        warn_if_ignored(learner, *KERNEL_ARGUMENTS, beside=lender)
        return Kernel.of(start, training.X)
    setting = "solver='de'" if learner.solver == "de" else None
    kernel = resolve_kernel(learner, training, setting)
    if kernel and is_open and kernel.name in KERNELS_WITH_A_WIDTH:
        return replace(kernel, gamma=getattr(start, "gamma_", None) or kernel.gamma)
    return kernel


def lent_positions(start: Any, kernel: Kernel, dims: Dims) -> LeftOut | None:
    """Return the left-out positions of a fitted start that is used as it is."""
    left_out = getattr(start, "_left_out", None)
    if left_out is None or kernel.name is not start.kernel_:
        return None
    is_cut = dims.is_given and len(start.L_) > dims.count
    return None if is_cut or not np.array_equal(start.X_, kernel.training) else left_out


def with_best_gamma(
    kernel: Kernel, training: TrainingSet, n_landmarks: int, deadline: float
) -> Kernel:
    """Move the kernel's gamma for as long as the left-out ridge error falls."""
    n_landmarks = int(np.clip(n_landmarks // 2, *_TRIAL_LANDMARKS))
    sample = training.take(training.spread_rows(_TRIAL_ROWS_PER_LANDMARK * n_landmarks))
    landmarks = choose_landmarks(kernel, training, n_landmarks)

    def error_of(trial: Kernel) -> float:
        return KernelMap(trial, landmarks).fit_ridge(sample).error

    best, least = kernel, error_of(kernel)
    for path in _GAMMA_PATHS:
        for factor in path:
            trial = replace(kernel, gamma=(kernel.gamma or 1.0) * factor)
            if is_past(deadline) or (error := error_of(trial)) >= least:
                break
            best, least = trial, error
    return best
