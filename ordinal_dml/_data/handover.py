"""Hand a training set, or new rows, to a nested learner."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from .._utils.foreign import hides_parameters, takes_kernel_matrix
from .._utils.linalg import probe_rows
from .._utils.typing import Array, Data
from .features import with_names
from .labels import carried_order, check_label_order, positions_in
from .training import TrainingSet


def _parts(estimator: Any) -> list[Any]:
    """List an estimator, and those that it hands y to as it is."""
    inner = [step for _, step in getattr(estimator, "steps", [])]
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        inner.append(estimator.estimator)
    if getattr(estimator, "dml_algorithm", None) is not None:
        inner.append(estimator.dml_algorithm)
    return [estimator, *(part for each in inner for part in _parts(each))]


def declared_order(estimator: Any) -> Data:
    """Return the ``label_order`` of an estimator or of one of its parts, if any."""
    orders = (getattr(part, "label_order", None) for part in _parts(estimator))
    return next((order for order in orders if order is not None), None)


def reads_label_order(estimator: Any) -> bool:
    """Tell whether it must get the labels themselves, and not their codes."""
    return hasattr(estimator, "label_order") or declared_order(estimator) is not None


def nested_order(y: Data, own: Data, nested: Data) -> Data:
    """Adopt a nested estimator's order if there is no other; refuse a clash."""
    if nested is None:
        return own
    own = carried_order(y) if own is None else own
    if own is None:
        return nested
    places = positions_in(check_label_order(own), check_label_order(nested))
    if (np.diff(places[places >= 0]) < 0).any():
        raise ValueError(
            f"The label order {list(own)} contradicts the nested estimator's, "
            f"{list(nested)}."
        )
    return own


def _weight_arguments(estimator: Any) -> list[str]:
    """Return the arguments of ``fit`` by which weights reach all that take them."""
    if isinstance(estimator, FrozenEstimator) or not hasattr(estimator, "fit"):
        return []
    if not isinstance(estimator, Pipeline):
        if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
            return _weight_arguments(estimator.estimator)
        return ["sample_weight"] * has_fit_parameter(estimator, "sample_weight")
    return [
        f"{name}__{argument}"
        for name, step in estimator.steps
        for argument in _weight_arguments(step)
    ]


def takes_weights(estimator: Any) -> bool:
    """Tell whether ``fit_weighted`` can give it any."""
    return bool(_weight_arguments(estimator))


def fit_weighted(estimator: Any, X: Data, y: Data, weights: Array | None) -> None:
    """Fit an estimator, and give the weights to it or its steps where they take any."""
    if weights is None:
        estimator.fit(X, y)
        return
    # The user routed the weights to us; below that they go to all who take them.
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **dict.fromkeys(_weight_arguments(estimator), weights))


def fit_nested(learner: Any, training: TrainingSet) -> None:
    """Fit a learner so that it sees the labels' order, and names if it can use them."""
    X, labels = training.X.copy(), training.labels  # it may work in place
    y = labels.categorical() if reads_label_order(learner) else labels.codes.copy()
    wants_array = hides_parameters(learner) and not hasattr(learner, "steps")
    weights = training.weights
    if weights is not None:
        weights = training.relative_weights
        # A learner that takes no weights must still not see the absent rows.
        if not takes_kernel_matrix(learner):
            X, y, weights = (each[training.present] for each in (X, y, weights))
    fit_weighted(
        learner, X if wants_array else with_names(X, training.names), y, weights
    )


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
    probe = probe_rows(len(X), 100)
    expected = Z[probe] - Z[0]
    error = np.abs((X[probe] - X[0]) @ np.transpose(L) - expected).max()
    return np.asarray(L) if error <= 1e-6 * np.abs(expected).max() else None
