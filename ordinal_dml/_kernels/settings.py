"""Resolve the arguments that choose a learner's kernel."""

from typing import Any

import numpy as np

from .._data.codes import warn_of_codes
from .._data.training import TrainingSet
from .._data.unscaled import warn_of_mixed_units
from .._utils.params import warn_if_ignored
from .._utils.typing import Array
from .kernel import Kernel, default_gamma

KERNEL_ARGUMENTS = ("gamma", "degree", "coef0", "kernel_params")
_USED_ARGUMENTS = {
    **dict.fromkeys(["auto", "rbf", "laplacian", "chi2"], ("gamma",)),
    **dict.fromkeys(["poly", "polynomial"], ("gamma", "degree", "coef0")),
    "sigmoid": ("gamma", "coef0"),
}
# Only these kernels may be given standardised columns.
_ON_ANY_COLUMNS = (
    "rbf",
    "laplacian",
    "linear",
    "poly",
    "polynomial",
    "sigmoid",
    "cosine",
)


def resolve_kernel(
    learner: Any, training: TrainingSet, weights: Array, papers_setting: str | None
) -> Kernel | None:
    """Return the kernel that the arguments name, or None if one is to be learned.

    ``papers_setting`` names another argument that asks for the paper's method, under
    which "auto" means RBF. Arguments that cannot work as given get a warning.
    """
    name = learner.kernel
    if name == "precomputed":
        _check_kernel_matrix(training.X)
    setting = "a function as the kernel" if callable(name) else f"kernel={name!r}"
    used = ("kernel_params",) if callable(name) else _USED_ARGUMENTS.get(name, ())
    unused = (each for each in KERNEL_ARGUMENTS if each not in used)
    warn_if_ignored(learner, *unused, beside=setting)
    if name == "auto":
        if learner.gamma is None and papers_setting is None:
            warn_of_codes(training)
            return None
        name, setting = "rbf", papers_setting or f"gamma={learner.gamma!r}"
    if name in _ON_ANY_COLUMNS:
        warn_of_mixed_units(training, setting)
    rows = np.flatnonzero(weights)
    gamma = learner.gamma or default_gamma(name, training.X[rows], weights[rows])
    return Kernel(
        training.X, name, gamma, learner.degree, learner.coef0, learner.kernel_params
    )


def _check_kernel_matrix(K: Array) -> None:
    if K.shape[0] != K.shape[1]:
        raise ValueError(
            f"A precomputed kernel must be square; got {K.shape[0]} x {K.shape[1]}."
        )
    rounding = 1e-6 * K.max()
    if np.abs(K.diagonal()).max() < rounding and K.min() > -rounding:
        raise ValueError(
            "The precomputed kernel is zero on its diagonal and positive elsewhere, so "
            "it looks like a matrix of distances. A kernel measures similarity. "
            "Convert the distances D, for instance with np.exp(-D / D.mean())."
        )
