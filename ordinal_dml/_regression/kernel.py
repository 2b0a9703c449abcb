"""Kernels against training rows, and the arguments that choose one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from .._input.odd_values import warn_of_codes, warn_of_mixed_units
from .._input.training import TrainingSet
from .._stats.sampling import subsample_rows
from .._stats.scaling import clip_outliers
from .._utils.blocks import row_blocks
from .._utils.memory import require_memory
from .._utils.params import (
    CALLABLE,
    MAPPING,
    NONE,
    integer,
    one_of,
    real,
    warn_if_ignored,
)
from .._utils.threads import spread
from .._utils.typing import Array
from ._decay import Landmarks, decayed
from .laplace import BLOCK_VALUES, LearnedKernel

KernelName = str | Callable[..., float]

KERNEL_RULES = {
    "kernel": one_of("auto", *sorted(kernel_metrics()), "precomputed") | CALLABLE,
    "gamma": real(0) | NONE,
    "degree": real(0, closed="left"),
    "coef0": real(-np.inf),
    "kernel_params": MAPPING | NONE,
    "n_landmarks": integer(1) | one_of("auto") | NONE,
}
# Rounding in an exponent reaches 1e-10 at this squared distance from the centre.
_FAR_SQUARE = 1e6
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


@dataclass(frozen=True)
class Kernel:
    """A kernel, with pydml's meanings, whose columns are rows of ``training``."""

    training: Array
    name: KernelName
    gamma: float | None = None
    degree: float = 3
    coef0: float = 1
    params: dict[str, Any] | None = None

    @classmethod
    def of(cls, learner: Any, training: Array) -> "Kernel":
        """Return a fitted learner's kernel, against these rows."""
        settings = learner.gamma_, learner.degree_, learner.coef0_
        return cls(training, learner.kernel_, *settings, learner.kernel_params_)

    @property
    def is_learned(self) -> bool:
        """Whether it was learned from the labels."""
        return isinstance(self.name, LearnedKernel)

    def against(self, columns: Array) -> Callable[[Array], Array]:
        """Return the function from samples to their kernel values on these columns."""
        if self.name == "precomputed":
            return lambda X: X[:, columns]
        basis = self.training[columns]
        if isinstance(self.name, LearnedKernel):
            return self.name.against(basis)
        gamma = self.gamma or 1 / basis.shape[1]  # as scikit-learn reads None
        if self.name == "rbf":
            return _rbf_against(basis, gamma)
        if self.name == "laplacian":
            landmarks = Landmarks(basis, euclidean=False)
            return lambda X: decayed(landmarks.distances(X), -gamma)
        if callable(self.name):
            options = dict(self.params or {})
        else:
            options = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}

        def evaluate(X: Array) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                # The chi-squared kernels reject read-only input.
                values = pairwise_kernels(
                    X.copy(), basis, metric=self.name, filter_params=True, **options
                )
            if not np.isfinite(values).all():
                raise ValueError(
                    f"The kernel {self.name!r} gave NaN or infinity. Rescale X or "
                    "change the kernel's parameters."
                )
            return values

        return evaluate

    def apply(
        self, X: Array, columns: Array, coefficients: Array | None = None
    ) -> Array:
        """Return ``K(X, columns) @ coefficients``, or that kernel matrix itself."""
        width = len(columns) if coefficients is None else coefficients.shape[1]
        require_memory(
            len(X) * float(width),
            f"A {len(X):,} x {width:,} kernel matrix",
            "Set n_landmarks to a smaller number.",
        )
        if self.name == "linear" and coefficients is not None:
            # The kernel's own values would lose all precision far from the origin.
            return X @ (self.training[columns].T @ coefficients)
        result = np.empty((len(X), width))
        evaluate = self.against(columns)

        def fill(rows: slice) -> None:
            block = evaluate(X[rows])
            result[rows] = block if coefficients is None else block @ coefficients

        blocks = row_blocks(len(X), max(BLOCK_VALUES // len(columns), 32))
        # A user's own function may not be safe in threads.
        list((spread if self.is_learned else map)(fill, blocks))
        return result


def _rbf_against(basis: Array, gamma: float) -> Callable[[Array], Array]:
    """Evaluate in one product and one exp; centring saves the precision of X + 1e6."""
    centre = np.median(basis[subsample_rows(len(basis), 101)], axis=0)
    root = np.sqrt(gamma)
    basis = (basis - centre) * root
    right = np.vstack([2 * basis.T, -np.ones(len(basis)), -(basis**2).sum(axis=1)])
    widest = -right[-1].min()

    def evaluate(X: Array) -> Array:
        left = np.ones((len(X), len(right)))
        left[:, :-2] = (X - centre) * root
        left[:, -2] = (left[:, :-2] ** 2).sum(axis=1)
        exponents = left @ right
        # The product cancels badly between two outliers, so those are done directly.
        far = np.flatnonzero(left[:, -2] > _FAR_SQUARE)
        if len(far) and widest > _FAR_SQUARE:
            exponents[far] = -cdist(left[far, :-2], basis, "sqeuclidean")
        return decayed(exponents, 1.0)

    return evaluate


def default_gamma(name: KernelName, X: Array, weights: Array) -> float:
    """Return the gamma at which the kernel's argument is about 1 on this data."""
    if name not in ("poly", "polynomial", "sigmoid", "rbf", "laplacian", "chi2"):
        return 1.0
    X = clip_outliers(X)
    if name in ("poly", "polynomial", "sigmoid"):
        size = np.average((X**2).sum(axis=1), weights=weights)
    else:
        mean = np.average(X, axis=0, weights=weights)
        variances = np.average((X - mean) ** 2, axis=0, weights=weights)
        if name == "laplacian":
            variances = np.sqrt(variances)
        elif name == "chi2":
            variances = variances[mean > 0] / mean[mean > 0]
        size = variances.sum()
    return float(1 / size) if size > 1e-300 else 1.0


def require_exact_kernel(n_rows: int, n_copies: float) -> None:
    """Refuse a kernel whose square matrices cannot fit."""
    require_memory(
        n_copies * float(n_rows) ** 2,
        f"An exact kernel on {n_rows:,} rows",
        "Set n_landmarks to a number such as 500.",
    )


def resolve_kernel(
    learner: Any, training: TrainingSet, papers_setting: str | None
) -> Kernel | None:
    """Return the kernel that the arguments name, or None if one is to be learned.

    ``papers_setting`` names another argument that asks for the paper's method, under
    which "auto" means RBF. Arguments that cannot work as given get a warning.
    """
    name = learner.kernel
    if name == "precomputed":
        _check_kernel_matrix(training.X)
    if callable(name):
        _check_kernel_function(name, training.X[0], learner.kernel_params or {})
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
    rows, weights = training.weighted_rows, training.relative_weights
    gamma = learner.gamma or default_gamma(name, training.X[rows], weights[rows])
    return Kernel(
        training.X, name, gamma, learner.degree, learner.coef0, learner.kernel_params
    )


def _check_kernel_function(function: Any, row: Array, params: dict[str, Any]) -> None:
    try:
        float(function(row.copy(), row.copy(), **params))
    except (ValueError, IndexError) as error:
        raise ValueError(
            "A function as the kernel gets two rows, and must return one number. For "
            'one of two matrices, pass its result as X, with kernel="precomputed".'
        ) from error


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
