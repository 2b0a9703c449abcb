"""Resolve the parameters of CMOML and KCMOML, once for each fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._base.dims import Dims, kernel_dims, linear_dims
from .._data.codes import warn_of_codes
from .._data.features import as_real
from .._data.training import TrainingSet
from .._data.unscaled import warn_of_mixed_units, warn_of_outliers
from .._kernels.kernel import Kernel, require_exact_kernel
from .._kernels.laplace import LearnedKernel
from .._kernels.left_out import LeftOut
from .._kernels.mapping import landmark_count
from .._kernels.settings import KERNEL_ARGUMENTS, resolve_kernel
from .._stats.axes import with_rows
from .._stats.linalg import require_map
from .._stats.outliers import inlier_range
from .._utils.memory import require_memory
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
    settings_of,
    warn_if_ignored,
)
from .._utils.typing import Array, Data, Seed
from .progress import SearchRecord
from .search.evolution import DEFAULT_DIMS, MOST_GENERATIONS, default_popsize
from .sizes import checked_sizes, per_sample_sizes

CHAIN_RULES = {
    "num_dims": NUM_DIMS,
    "chain_size": integer(1),
    "neighborhood_size": integer(1) | one_of("radius"),
    "solver": one_of("es", "de"),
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
_PAPERS_POPSIZE, _PAPERS_GENERATIONS = 100, 150
_COPIES_IN_SCIPY = 10
# More anchors steady each count, and cost time in proportion.
_AUTO_ANCHORS = 2000
# More landmarks follow the kernel more closely, and cost their cube. The learned kernel
# spends them only on informative directions, and so needs fewer.
_AUTO_LANDMARKS, _LEARNED_LANDMARKS = 1000, 500
# That kernel's score is already close to the best map, so a short search will do.
_SHORT_SEARCH = 10
# More makes neighbours more alike and steadier between seeds, and costs accuracy.
_AUTO_RESIDUAL = 0.3
_KERNELS_WITH_A_WIDTH = ("rbf", "laplacian", "chi2")


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """Which search runs, for how long, and who follows it.

    With ``stops_early``, it ends before ``n_generations`` once its count levels off.
    A map that ``is_averaged`` with others in an ensemble is refined further.
    """

    solver: str
    popsize: int
    n_generations: int
    stops_early: bool
    is_averaged: bool
    max_time: float | None
    callback: Callable[[SearchRecord], object] | None
    verbose: bool
    n_jobs: int | None
    random_state: Seed


@dataclass(frozen=True, kw_only=True)
class ChainSettings:
    """What the parameters mean for one training set.

    Attributes
    ----------
    search : SearchSettings
        The search.
    scaled : bool
        Whether the columns are put on one scale, or used as they are given.
    dims, n_searched_dims : Dims, int
        The rows of the map, and how many of them the search fills.
    initial : ndarray or None
        The user's start.
    residual_weight : float
        How much the plain distance counts beside the learned one.
    chain_size : int
        The length of a chain.
    sizes : ndarray or None
        Each row's neighbourhood size. None takes them from one common radius.
    n_anchors : int or None
        The most rows around which chains are counted. None is all.
    """

    search: SearchSettings
    scaled: bool
    dims: Dims
    n_searched_dims: int
    initial: Array | None
    residual_weight: float
    chain_size: int
    sizes: Array | None
    n_anchors: int | None


@dataclass(frozen=True, kw_only=True)
class KernelChainSettings(ChainSettings):
    """Adds the kernel, which is None if it is to be learned, and its landmarks.

    Without ``draws_landmarks``, ``n_landmarks`` is only the most that it may need.
    With ``tunes_gamma``, trials choose the kernel's width. With ``leaves_out``,
    training rows get their left-out positions. A fitted start may lend its own.
    """

    kernel: Kernel | None
    n_landmarks: int
    draws_landmarks: bool
    tunes_gamma: bool
    leaves_out: bool
    initial_left_out: LeftOut | None


def resolve_cmoml(learner: Any, training: TrainingSet, sizes: Data) -> ChainSettings:
    """Resolve CMOML's parameters, and the neighbourhood sizes given to ``fit``."""
    X, scaled = training.X, learner.solver != "de"
    dims = linear_dims(learner.num_dims, X, training.relative_weights, scaled=scaled)
    if scaled:
        warn_of_codes(training)
    else:
        warn_of_mixed_units(training, "solver='de'")
        warn_of_outliers(X, training.names, "solver='de'")
    start = learner.initial_transform
    if isinstance(start, str):
        low, high = inlier_range(X)
        ranges = np.where(high > low, high - low, 1.0) if start == "scale" else 1.0
        start = np.eye(dims.count if dims.is_given else X.shape[1], X.shape[1]) / ranges
    return ChainSettings(
        search=_search(learner, training, learner.max_iter, (dims.count, X.shape[1])),
        scaled=scaled,
        residual_weight=_residual_weight(learner, scaled),
        **_shape(learner, start, dims, X.shape[1]),
        **_chains(learner, training, sizes),
    )


def resolve_kcmoml(
    learner: Any, training: TrainingSet, sizes: Data
) -> KernelChainSettings:
    """Resolve KCMOML's parameters, and the neighbourhood sizes given to ``fit``."""
    X, start, max_iter = training.X, learner.initial_transform, learner.max_iter
    kernel = _kernel(learner, training)
    scaled = kernel is None or isinstance(kernel.name, LearnedKernel)
    is_open = learner.gamma is None and not hasattr(start, "gamma_")
    dims = kernel_dims(learner.num_dims, X, training.relative_weights, kernel)
    count = _LEARNED_LANDMARKS if scaled else _AUTO_LANDMARKS
    n_landmarks = landmark_count(
        learner.n_landmarks,
        len(training.weighted_rows),
        exact_up_to=count,
        n_auto=count,
    )
    require_exact_kernel(n_landmarks, 6)
    if isinstance(start, str):
        start = np.eye(min(dims.count, len(X)), len(X))
    if max_iter is None and scaled:
        max_iter = _SHORT_SEARCH if learner.solver == "es" else None
    return KernelChainSettings(
        search=_search(learner, training, max_iter, (dims.count, n_landmarks)),
        scaled=scaled,
        residual_weight=_residual_weight(learner, scaled),
        kernel=kernel,
        n_landmarks=n_landmarks,
        draws_landmarks=not scaled or learner.n_landmarks != "auto",
        initial_left_out=_lent_positions(start, kernel, X, dims),
        leaves_out=kernel is None and start is None,
        tunes_gamma=is_open
        and kernel is not None
        and kernel.name in _KERNELS_WITH_A_WIDTH,
        **_shape(learner, start, dims, len(X)),
        **_chains(learner, training, sizes),
    )


def _residual_weight(learner: Any, scaled: bool) -> float:
    if learner.residual_weight != "auto":
        return learner.residual_weight
    is_open = learner.num_dims is None and learner.initial_transform is None
    return _AUTO_RESIDUAL if scaled and is_open else 0.0


def _lent_positions(
    start: Any, kernel: Kernel | None, X: Array, dims: Dims
) -> LeftOut | None:
    """Return the left-out positions of a fitted start that is used as it is."""
    left_out = getattr(start, "_left_out", None)
    if left_out is None or kernel is None or kernel.name is not start.kernel_:
        return None
    is_cut = dims.is_given and len(start.L_) > dims.count
    return None if is_cut or not np.array_equal(start.X_, X) else left_out


def _kernel(learner: Any, training: TrainingSet) -> Kernel | None:
    """Resolve the kernel. A fitted learner as the start lends what is left open."""
    start, is_open = learner.initial_transform, learner.gamma is None
    if is_open and learner.kernel == "auto" and hasattr(start, "kernel_"):
        lender = "a fitted initial_transform, whose kernel is used"
        warn_if_ignored(learner, *KERNEL_ARGUMENTS, beside=lender)
        return Kernel.of(start, training.X)
    setting = "solver='de'" if learner.solver == "de" else None
    kernel = resolve_kernel(learner, training, training.relative_weights, setting)
    if kernel and is_open and kernel.name in _KERNELS_WITH_A_WIDTH:
        return replace(kernel, gamma=getattr(start, "gamma_", None) or kernel.gamma)
    return kernel


def _search(
    learner: Any, training: TrainingSet, max_iter: int | None, shape: tuple[int, int]
) -> SearchSettings:
    """Resolve the search among maps of this shape."""
    popsize, n_generations = _PAPERS_POPSIZE, _PAPERS_GENERATIONS
    if learner.solver == "es":
        popsize = default_popsize(len(training.weighted_rows))
        n_generations = MOST_GENERATIONS
    else:
        _check_population(learner.popsize or popsize, *shape)
    if max_iter == 0:
        # The paper's search still takes its start from a population.
        unused = ["callback", "popsize"] if learner.solver == "es" else ["callback"]
        warn_if_ignored(learner, *unused, beside="max_iter=0")
    return settings_of(
        learner,
        SearchSettings,
        popsize=learner.popsize or popsize,
        n_generations=n_generations if max_iter is None else max_iter,
        is_averaged=getattr(learner, "_is_averaged", False),
        stops_early=max_iter is None and learner.solver == "es",
    )


def _chains(learner: Any, training: TrainingSet, sizes: Data) -> dict[str, Any]:
    """Resolve which chains are counted."""
    if sizes is not None:
        warn_if_ignored(learner, "neighborhood_size", beside="the sizes given to fit")
        sizes = per_sample_sizes(sizes, len(training), learner.chain_size)
    elif learner.neighborhood_size != "radius":
        sizes = checked_sizes(learner.neighborhood_size, len(training))
    n_anchors = _AUTO_ANCHORS if learner.max_anchors == "auto" else learner.max_anchors
    return {"chain_size": learner.chain_size, "sizes": sizes, "n_anchors": n_anchors}


def _shape(learner: Any, start: Any, dims: Dims, width: int) -> dict[str, Any]:
    """Resolve the rows of the map, and give the start as many as are searched."""
    require_map(dims.count, width)
    is_open = not dims.is_given and learner.solver == "es"
    n_searched = min(dims.count, DEFAULT_DIMS) if is_open else dims.count
    if start is not None:
        # Whatever the default height, the user's start is not cut.
        start = _as_matrix(start, dims.count if dims.is_given else width, width)
        start = with_rows(start, max(len(start), n_searched))
        dims = replace(dims, count=max(dims.count, len(start)))
    return {"dims": dims, "n_searched_dims": n_searched, "initial": start}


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


def _check_population(popsize: int, n_dims: int, n_columns: int) -> None:
    """Refuse a population that is too small to breed, or too large to fit."""
    if popsize < 5:
        raise ValueError(f"solver='de' needs a popsize of at least 5; got {popsize}.")
    require_memory(
        float(_COPIES_IN_SCIPY) * popsize * n_dims * n_columns,
        f"A population of {popsize} maps of {n_dims:,} x {n_columns:,}",
        "Use solver='es', or lower num_dims, popsize or n_landmarks.",
    )
