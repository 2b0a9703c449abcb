"""Repairs to pydml's learners and nearest-neighbour classifiers."""

import copy
import functools
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from .._utils.typing import Array, Data
from .wrapping import Function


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
