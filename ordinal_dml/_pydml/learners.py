"""Repairs to pydml's own learners and nearest-neighbour classifiers.

Its modules are compiled, but they look up their global names at run time. So a name
that today's libraries broke is given back its old behaviour, in that module alone.
"""

import copy
import functools
import math
from typing import Any

import numpy as np
import scipy.linalg
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from .._utils.typing import Array, Data
from .wrapping import Function


def _scalar(value: Any) -> Any:
    return np.asarray(value).item()


class _TakesSingleElements(np.ndarray):
    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _scalar(value))


class NumpyForItml:
    """NumPy, as it was when a 1 x 1 matrix passed for a number."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def empty(self, shape: list[float], **options: Any) -> Array:
        """Allow sizes that are floats, and cells that are set to such matrices."""
        return np.empty(list(map(int, shape)), **options).view(_TakesSingleElements)

    def min(self, values: list[Any]) -> float:
        """Allow a list that mixes numbers with such matrices."""
        return min(map(_scalar, values))


class LinalgForDmlEig:
    """The one function of ``scipy.linalg`` that DML_eig calls, by its old keyword."""

    @staticmethod
    def eigh(matrix: Array, **options: Any) -> tuple[Array, Array]:
        """Call SciPy's, with ``eigvals`` under its present name."""
        if "eigvals" in options:
            options["subset_by_index"] = options.pop("eigvals")
        return scipy.linalg.eigh(matrix, **options)


def sqrt_for_lsi(value: Any) -> float:
    """Take the root of a number, or of the 1 x 1 matrix that a gradient divides by.

    Two rows at no distance give no direction, so an infinite divisor leaves them out.
    """
    root = math.sqrt(max(_scalar(value), 0.0))
    return math.inf if np.ndim(value) and not root else root


def real_root(M: Array) -> Array:
    """Factor a metric by the symmetric solver, whose output is never complex."""
    values, vectors = np.linalg.eigh((M + M.T).real / 2)
    return (vectors * np.sqrt(values.clip(0))).T[::-1]


def nearest_metric(M: Array) -> Array:
    """Drop the negative eigenvalues, along orthogonal axes even where they tie."""
    root = real_root(np.asarray_chkfinite(M))
    return root.T @ root


def keep_map_real(fit: Function) -> Function:
    """Fix the complex map that a general eigensolver leaves.

    Its complex rows come in conjugate pairs, whose sums of parts give the same metric.
    """

    @functools.wraps(fit)
    def repaired(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = fit(self, *args, **kwargs)
        self.L_ = self.L_.real + self.L_.imag
        return result

    return repaired


def allow_transform_without_argument(wrapped: Function) -> Function:
    """Fix ``transform()``, whose X scikit-learn's output wrapper made compulsory."""
    original = wrapped.__wrapped__  # type: ignore[attr-defined]

    @functools.wraps(wrapped)
    def transform(self: Any, X: Data = None) -> Data:
        return original(self) if X is None else wrapped(self, X)

    return transform


def leave_one_out_by_position(host: Function) -> Function:
    """Fix leave-one-out, which assumes arrays of numbers, by giving it just those."""

    @functools.wraps(host)
    def predict(self: Any, X: Data) -> Array:
        on_codes = copy.copy(self)
        classes, on_codes.y_ = np.unique(np.asarray(self.y_), return_inverse=True)
        return classes[host(on_codes, np.asarray(X)).astype(np.intp)]

    return predict


def leave_one_out_probabilities(self: Any, X: Data) -> Array:
    """Give each training row's class probabilities among the other rows.

    ``kNN``'s own has the fault above and fails on a class of one row;
    ``MultiDML_kNN`` calls one that it never defined.
    """
    knn = KNeighborsClassifier(self.nn_)
    X, y = np.asarray(X), np.asarray(self.y_)
    return cross_val_predict(knn, X, y, cv=LeaveOneOut(), method="predict_proba")


def return_probabilities_not_labels(host: Function) -> Function:
    """Fix ``predict_proba_all``, which calls the method for labels."""

    @functools.wraps(host)
    def predict_proba_all(self: Any, X: Data = None) -> list[Array]:
        return [
            self._predict_proba(*pair, X)
            for pair in zip(self.dmls_, self.knns_, strict=True)
        ]

    return predict_proba_all


def add_learners_one_by_one(host: Function) -> Function:
    """Fix ``add``, which stores a list as if it were one learner."""

    @functools.wraps(host)
    def add(self: Any, dmls: Any) -> None:
        for learner in dmls if isinstance(dmls, list) else [dmls]:
            host(self, learner)

    return add
