"""Resolve a kernel learner's parameters, and build the kernel that they ask for."""

from dataclasses import dataclass
from typing import Any

from .._data.training import TrainingSet
from .._data.unscaled import warn_of_mixed_units
from .._utils.params import warn_if_ignored
from .._utils.typing import Array
from .kernel import Kernel, KernelName, default_gamma
from .laplace import LearnedKernel
from .learning import learn_kernel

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


@dataclass(frozen=True, kw_only=True)
class KernelSettings:
    """The kernel of one fit.

    Attributes
    ----------
    name : str, callable or None
        None is a kernel that is still to be learned from the labels.
    gamma : float or None
        None is estimated from the spread of the rows.
    degree, coef0, params
        As in pydml.
    """

    name: KernelName | None
    gamma: float | None = None
    degree: float = 3
    coef0: float = 1
    params: dict[str, Any] | None = None

    @property
    def is_learned(self) -> bool:
        """Whether it is our learned kernel, which scales the columns itself."""
        return self.name is None or isinstance(self.name, LearnedKernel)


def kernel_settings(
    learner: Any, training: TrainingSet, papers_setting: str | None
) -> KernelSettings:
    """Resolve the kernel arguments, and warn of those that cannot work as given.

    ``papers_setting`` names another argument that asks for the paper's method, under
    which "auto" means RBF.
    """
    name, (n_rows, n_columns) = learner.kernel, training.X.shape
    if name == "precomputed" and n_rows != n_columns:
        raise ValueError(
            f"A precomputed kernel must be square; got {n_rows} x {n_columns}."
        )
    setting = "a function as the kernel" if callable(name) else f"kernel={name!r}"
    used = ("kernel_params",) if callable(name) else _USED_ARGUMENTS.get(name, ())
    unused = (each for each in KERNEL_ARGUMENTS if each not in used)
    warn_if_ignored(learner, *unused, beside=setting)
    if name == "auto":
        if learner.gamma is None and papers_setting is None:
            return KernelSettings(name=None)
        name, setting = "rbf", papers_setting or f"gamma={learner.gamma!r}"
    if name in _ON_ANY_COLUMNS:
        warn_of_mixed_units(training, setting)
    return KernelSettings(
        name=name,
        gamma=learner.gamma,
        degree=learner.degree,
        coef0=learner.coef0,
        params=learner.kernel_params,
    )


def fit_kernel(
    settings: KernelSettings, X: Array, rows: Array, ranks: Array, weights: Array
) -> Kernel:
    """Return the kernel against X. ``ranks`` and ``weights`` belong to its ``rows``."""
    if settings.name is None:
        return Kernel(X, learn_kernel(X[rows], ranks, weights))
    gamma = settings.gamma
    if gamma is None and not settings.is_learned:
        gamma = default_gamma(settings.name, X[rows], weights)
    return Kernel(
        X, settings.name, gamma, settings.degree, settings.coef0, settings.params
    )
