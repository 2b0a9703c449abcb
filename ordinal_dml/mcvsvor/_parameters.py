"""Resolve the parameters of MCVSVOR and KMCVSVOR, once for each fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.dims import Dims, kernel_dims, linear_dims
from .._input.odd_values import warn_of_codes, warn_of_mixed_units
from .._input.training import TrainingSet
from .._input.weights import with_class_weights
from .._regression.kernel import Kernel, resolve_kernel
from .._utils.params import (
    MAPPING,
    NONE,
    NUM_DIMS,
    integer,
    one_of,
    real,
    settings_of,
    warn_if_ignored,
)
from .._utils.typing import Array, Seed
from ._solver.limits import Limits
from ._solver.model import Settings
from ._solver.scatter import Penalty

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
_EXACT_UP_TO = 16_384  # the most rows whose whole kernel fits the default cache
# The learned kernel leaves most rows on a margin, where each hinge term slows the exact
# solver. It serves up to the first number of rows, and up to the second if the labels
# need many landmarks.
_LEARNED_EXACT_UP_TO, _DETAILED_EXACT_UP_TO = 1500, 7000
# Each threshold adds a hinge term for every row. More teach the score little.
_MOST_CLASSES = 20
# More landmarks follow the kernel more closely, and cost their square per row.
_AUTO_LANDMARKS = 500


@dataclass(frozen=True, kw_only=True)
class ThresholdSettings:
    """What the parameters mean for one training set.

    Attributes
    ----------
    weights : ndarray of shape (n_samples,)
        Each row's weight, times that of its class.
    scaled : bool
        Whether the columns are put on one scale, or used as they are given.
    problem : Settings
        The problem to solve, and the map to build from its solution.
    dims : Dims
        The height of the map.
    chooses_cost, chooses_shrinkage : bool
        Whether the data may change those of ``problem``.
    """

    weights: Array
    scaled: bool
    problem: Settings
    dims: Dims
    chooses_cost: bool
    chooses_shrinkage: bool = False


@dataclass(frozen=True, kw_only=True)
class KernelThresholdSettings(ThresholdSettings):
    """Adds the kernel, which is None if it is to be learned, and how it is solved.

    If it ``is_adaptive``, the labels decide on fewer landmarks than ``n_landmarks``, or
    on all rows. With all rows as landmarks, ``may_be_exact`` picks the exact solver.
    Above ``most_classes``, adjacent classes are merged to learn the score.
    """

    kernel: Kernel | None
    may_be_exact: bool
    n_landmarks: int
    is_adaptive: bool
    most_classes: int | None
    cache_size: float
    random_state: Seed


def resolve_mcvsvor(learner: Any, training: TrainingSet) -> ThresholdSettings:
    """Resolve MCVSVOR's parameters."""
    weights, scaled = _weights(learner, training), learner.rho is None
    if setting := _papers_setting(learner):
        warn_of_mixed_units(training, setting)
    else:
        warn_of_codes(training)
    dims = linear_dims(learner.num_dims, training.X, weights, scaled=scaled)
    return ThresholdSettings(
        weights=weights,
        scaled=scaled,
        chooses_cost=scaled and learner.C == "auto",
        chooses_shrinkage=scaled and learner.shrinkage == "auto",
        problem=_problem(learner, dims.count),
        dims=dims,
    )


def resolve_kmcvsvor(learner: Any, training: TrainingSet) -> KernelThresholdSettings:
    """Resolve KMCVSVOR's parameters."""
    weights = _weights(learner, training)
    kernel = resolve_kernel(learner, training, weights, _papers_setting(learner))
    dims = kernel_dims(learner.num_dims, training.X, weights, kernel)
    n_rows, n_landmarks = int(np.count_nonzero(weights)), learner.n_landmarks
    # The linear kernel's Nystrom features are few and exact, and survive a large shift.
    may_be_exact = n_landmarks in (None, "auto") and learner.kernel != "linear"
    is_open = kernel is None and n_landmarks == "auto"
    most_exact = _DETAILED_EXACT_UP_TO if kernel is None else _EXACT_UP_TO
    may_be_exact &= n_landmarks is None or n_rows <= most_exact
    is_adaptive = is_open and n_rows > _LEARNED_EXACT_UP_TO
    if n_landmarks == "auto":
        n_landmarks = _AUTO_LANDMARKS if is_adaptive or n_rows > most_exact else None
    if learner.n_landmarks not in (None, "auto") or learner.kernel == "linear":
        cause = "kernel" if learner.kernel == "linear" else "n_landmarks"
        beside = f"{cause}={getattr(learner, cause)!r}"
        warn_if_ignored(learner, "cache_size", beside=beside)
    return settings_of(
        learner,
        KernelThresholdSettings,
        weights=weights,
        scaled=kernel is None,
        problem=_problem(learner, dims.count),
        dims=dims,
        chooses_cost=learner.C == "auto" and kernel is None,
        chooses_shrinkage=False,
        kernel=kernel,
        may_be_exact=may_be_exact,
        n_landmarks=n_landmarks or n_rows,
        is_adaptive=is_adaptive,
        most_classes=_MOST_CLASSES
        if is_open and learner.C == "auto" and learner.constraints != "explicit"
        else None,
    )


def _papers_setting(learner: Any) -> str | None:
    return None if learner.rho is None else f"rho={learner.rho!r}"


def _weights(learner: Any, training: TrainingSet) -> Array:
    weights = np.ones(len(training)) if training.weights is None else training.weights
    return with_class_weights(training.labels, weights, learner.class_weight)


def _problem(learner: Any, n_dims: int) -> Settings:
    if (setting := _papers_setting(learner)) and learner.shrinkage != "auto":
        warn_if_ignored(learner, "shrinkage", beside=setting)
    if learner.num_dims == 1:
        warn_if_ignored(learner, "residual_weight", beside="num_dims=1")
    C = _USUAL_C if learner.C == "auto" else learner.C
    shrinkage = _USUAL_SHRINKAGE if learner.shrinkage == "auto" else learner.shrinkage
    is_papers = learner.constraints == "auto" and learner.rho is not None
    return settings_of(
        learner,
        Settings,
        limits=Limits(),
        penalty=Penalty(C, shrinkage, learner.rho),
        explicit=is_papers or learner.constraints == "explicit",
        n_dims=n_dims,
    )
