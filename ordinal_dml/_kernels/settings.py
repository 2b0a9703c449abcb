"""Resolve a kernel learner's parameters, and build the kernel that they ask for."""

from dataclasses import dataclass
from typing import Any

from .._utils.typing import Array
from .kernel import Kernel, KernelName, default_gamma
from .laplace import LearnedKernel
from .learning import learn_kernel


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


def kernel_settings(learner: Any, X: Array, *, is_papers: bool) -> KernelSettings:
    """Resolve the kernel arguments. Under a paper's settings, "auto" means RBF."""
    name = learner.kernel
    if name == "precomputed" and X.shape[0] != X.shape[1]:
        raise ValueError(
            f"A precomputed kernel must be square; got {X.shape[0]} x {X.shape[1]}."
        )
    if name == "auto":
        if learner.gamma is None and not is_papers:
            return KernelSettings(name=None)
        name = "rbf"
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
