"""Resolve the parameters of LODML and KODML, once for each fit."""

from dataclasses import dataclass
from typing import Any

from .._base.dims import Dims, kernel_dims, linear_dims
from .._input.odd_values import warn_of_codes, warn_of_mixed_units
from .._input.training import TrainingSet
from .._regression.kernel import Kernel, resolve_kernel
from .._regression.mapping import landmark_count
from .._utils.params import NUM_DIMS, integer, one_of, real, settings_of
from .._utils.typing import Seed

TRIPLET_RULES = {
    "k": integer(1),
    "v": integer(1),
    "alpha": real(0, closed="left") | one_of("auto"),
    "num_dims": NUM_DIMS,
    "max_iter": integer(1),
    "eta0": real(0),
    "tol": real(0, closed="left"),
}
# Every step decomposes a matrix of this size, so more landmarks cost their cube.
_EXACT_UP_TO, _AUTO_LANDMARKS = 300, 200


@dataclass(frozen=True, kw_only=True)
class TripletSettings:
    """What the parameters mean for one training set.

    An ``alpha`` of None follows the scale of the features and the number of rows.
    """

    scaled: bool
    dims: Dims
    k: int
    v: int
    alpha: float | None
    eta0: float
    tol: float
    max_iter: int


@dataclass(frozen=True, kw_only=True)
class KernelTripletSettings(TripletSettings):
    """Adds the kernel, which is None if it is to be learned, and its landmarks."""

    kernel: Kernel | None
    n_landmarks: int
    random_state: Seed


def resolve_lodml(learner: Any, training: TrainingSet) -> TripletSettings:
    """Resolve LODML's parameters."""
    alpha, scaled = _alpha(learner), learner.alpha == "auto"
    if scaled:
        warn_of_codes(training)
    else:
        warn_of_mixed_units(training, f"alpha={alpha!r}")
    dims = linear_dims(
        learner.num_dims, training.X, training.relative_weights, scaled=scaled
    )
    return settings_of(learner, TripletSettings, scaled=scaled, dims=dims, alpha=alpha)


def resolve_kodml(learner: Any, training: TrainingSet) -> KernelTripletSettings:
    """Resolve KODML's parameters."""
    alpha, weights = _alpha(learner), training.relative_weights
    setting = None if alpha is None else f"alpha={alpha!r}"
    kernel = resolve_kernel(learner, training, weights, setting)
    return settings_of(
        learner,
        KernelTripletSettings,
        scaled=kernel is None,
        dims=kernel_dims(learner.num_dims, training.X, weights, kernel),
        alpha=alpha,
        kernel=kernel,
        n_landmarks=landmark_count(
            learner.n_landmarks,
            len(training.weighted_rows),
            exact_up_to=_EXACT_UP_TO,
            n_auto=_AUTO_LANDMARKS,
        ),
    )


def _alpha(learner: Any) -> float | None:
    return None if learner.alpha == "auto" else learner.alpha
