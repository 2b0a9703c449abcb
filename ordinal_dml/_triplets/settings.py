"""Resolve the parameters of LODML and KODML, once for each fit."""

from dataclasses import dataclass
from typing import Any

from .._base.dims import kernel_dims, linear_dims
from .._data.training import TrainingSet
from .._data.unscaled import warn_of_mixed_units
from .._kernels.mapping import landmark_count
from .._kernels.settings import KernelSettings, kernel_settings
from .._utils.params import NUM_DIMS, integer, one_of, real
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
    n_dims: int
    n_targets: int
    n_impostors: int
    alpha: float | None
    eta0: float
    tol: float
    max_iter: int


@dataclass(frozen=True, kw_only=True)
class KernelTripletSettings(TripletSettings):
    """Adds the kernel and its landmarks."""

    kernel: KernelSettings
    n_landmarks: int
    random_state: Seed


def resolve_lodml(learner: Any, training: TrainingSet) -> TripletSettings:
    """Resolve LODML's parameters."""
    X, weights, scaled = training.X, training.relative_weights, learner.alpha == "auto"
    if setting := _papers_setting(learner):
        warn_of_mixed_units(training, setting)
    n_dims = linear_dims(learner.num_dims, X, weights, scaled=scaled)
    return TripletSettings(scaled=scaled, n_dims=n_dims, **_descent(learner))


def resolve_kodml(learner: Any, training: TrainingSet) -> KernelTripletSettings:
    """Resolve KODML's parameters."""
    X, weights = training.X, training.relative_weights
    kernel = kernel_settings(learner, training, _papers_setting(learner))
    return KernelTripletSettings(
        scaled=kernel.is_learned,
        n_dims=kernel_dims(learner.num_dims, X, weights, kernel),
        kernel=kernel,
        n_landmarks=landmark_count(
            learner.n_landmarks,
            len(training.weighted_rows),
            exact_up_to=_EXACT_UP_TO,
            n_auto=_AUTO_LANDMARKS,
        ),
        random_state=learner.random_state,
        **_descent(learner),
    )


def _papers_setting(learner: Any) -> str | None:
    return None if learner.alpha == "auto" else f"alpha={learner.alpha!r}"


def _descent(learner: Any) -> dict[str, Any]:
    return {
        "n_targets": learner.k,
        "n_impostors": learner.v,
        "alpha": None if learner.alpha == "auto" else learner.alpha,
        "eta0": learner.eta0,
        "tol": learner.tol,
        "max_iter": learner.max_iter,
    }
