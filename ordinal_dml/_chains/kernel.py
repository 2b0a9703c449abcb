"""Choose KCMOML's kernel and landmarks."""

from dataclasses import replace

import numpy as np

from .._data.training import TrainingSet
from .._kernels.kernel import Kernel, require_exact_kernel
from .._kernels.learning import learned_kernel_of, spread_landmarks
from .._kernels.mapping import KernelMap, draw_landmarks
from .._kernels.ridge import fit_kernel_ridge
from .._stats.ridge import class_quantiles
from .._stats.sampling import sample_rows
from .run import Run
from .settings import KernelChainSettings

# The multiples of the default gamma that are tried, as paths leading away from it.
# Both are walked, since on noisy labels the error can fall both ways.
_GAMMA_PATHS = ((1 / 3, 1 / 10, 1 / 30), (3.0,))
# A trial of a gamma costs its rows times the square of its landmarks, so it takes half
# the fit's, within these bounds. Fewer would favour kernels that are too wide.
_TRIAL_LANDMARKS = (128, 400)
_TRIAL_ROWS_PER_LANDMARK = 10


def fit_kernel_map(
    training: TrainingSet, settings: KernelChainSettings, run: Run
) -> KernelMap:
    """Return the kernel, against its landmarks and any rows that the start uses."""
    rows = training.weighted_rows
    kernel = settings.kernel or learned_kernel_of(training)
    if settings.draws_landmarks:
        landmarks = draw_landmarks(rows, settings.n_landmarks, run.rng)
    else:
        landmarks = spread_landmarks(kernel, rows, settings.n_landmarks)
    if settings.initial is not None:
        landmarks = np.union1d(landmarks, np.flatnonzero(settings.initial.any(axis=0)))
        require_exact_kernel(len(landmarks), 6)
    if settings.tunes_gamma:
        kernel = _with_best_gamma(kernel, training, len(landmarks), run)
    return KernelMap(kernel, landmarks)


def _with_best_gamma(
    kernel: Kernel,
    training: TrainingSet,
    n_landmarks: int,
    run: Run,
) -> Kernel:
    """Move the kernel's gamma for as long as the leave-one-out ridge error falls."""
    rows = training.weighted_rows
    n_landmarks = int(np.clip(n_landmarks // 2, *_TRIAL_LANDMARKS))
    rows = rows[sample_rows(len(rows), _TRIAL_ROWS_PER_LANDMARK * n_landmarks, run.rng)]
    landmarks = rows[sample_rows(len(rows), n_landmarks, run.rng)]
    X, ranks, weights = (
        training.X[rows],
        training.labels.ranks[rows],
        training.relative_weights[rows],
    )
    target = class_quantiles(ranks, weights)[ranks]

    def error_of(trial: Kernel) -> float:
        return fit_kernel_ridge(KernelMap(trial, landmarks), X, target, weights).error

    best, least = kernel, error_of(kernel)
    for path in _GAMMA_PATHS:
        for factor in path:
            trial = replace(kernel, gamma=(kernel.gamma or 1.0) * factor)
            if run.progress.out_of_time() or (error := error_of(trial)) >= least:
                break
            best, least = trial, error
    return best
