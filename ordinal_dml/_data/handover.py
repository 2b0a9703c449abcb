"""Hand a training set, or new rows, to a nested learner."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._utils.foreign import hides_parameters
from .._utils.linalg import spaced_rows
from .._utils.typing import Array
from .features import with_names
from .training import TrainingSet


def _reads_label_order(learner: Any) -> bool:
    steps = (step for _, step in getattr(learner, "steps", []))
    return hasattr(learner, "label_order") or any(
        getattr(step, "label_order", None) is not None for step in steps
    )


def fit_nested(learner: Any, training: TrainingSet) -> None:
    """Fit a learner so that it sees the labels' order, and names if it can use them."""
    X, labels = training.X.copy(), training.labels  # it may work in place
    y = labels.categorical() if _reads_label_order(learner) else labels.codes.copy()
    wants_array = hides_parameters(learner) and not hasattr(learner, "steps")
    learner.fit(X if wants_array else with_names(X, training.names), y)


def embed_with(learner: Any, X: Array, names: Array | None) -> Array:
    """Transform by a nested learner, whose output must be real and finite."""
    Z = learner.transform(
        with_names(X.copy(), names if hasattr(learner, "feature_names_in_") else None)
    )
    return check_array(
        Z, dtype=np.float64, order="C", input_name="the learner's output"
    )


def linear_map_of(learner: Any, X: Array, Z: Array) -> Array | None:
    """Return the learner's matrix, if it takes differences in X to those in Z."""
    if hasattr(learner, "kernel_"):
        return None
    L: Any = (
        learner.transformer()
        if hasattr(learner, "transformer")
        else getattr(learner, "components_", None)
    )
    if np.shape(L) != (Z.shape[1], X.shape[1]):
        return None
    probe = spaced_rows(len(X), 100)
    expected = Z[probe] - Z[0]
    error = np.abs((X[probe] - X[0]) @ np.transpose(L) - expected).max()
    return np.asarray(L) if error <= 1e-6 * np.abs(expected).max() else None
