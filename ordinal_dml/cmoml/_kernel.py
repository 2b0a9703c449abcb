"""Choose KCMOML's kernel and landmarks."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.dims import Dims
from .._input.training import TrainingSet
from .._regression.kernel import KERNEL_ARGUMENTS, Kernel, resolve_kernel
from .._regression.learning import choose_landmarks
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap
from .._utils.params import warn_if_ignored
from ._progress import is_past

KERNELS_WITH_A_WIDTH = ("rbf", "laplacian", "chi2")
# The multiples of the default gamma that are tried, as paths leading away from it.
# Both are walked, since on noisy labels the error can fall both ways.
_GAMMA_PATHS = ((1 / 3, 1 / 10, 1 / 30), (3.0,))
# A trial of a gamma costs its rows times the square of its landmarks, so it takes half
# the fit's, within these bounds. Fewer would favour kernels that are too wide.
_TRIAL_LANDMARKS = (128, 400)
_TRIAL_ROWS_PER_LANDMARK = 10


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
