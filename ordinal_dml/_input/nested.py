"""Hand a training set, or new rows, to a nested learner."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from .._stats.sampling import subsample_rows
from .._utils.typing import Array, Data
from .cloning import hides_parameters, is_pydmls, takes_kernel_matrix
from .features import as_real, with_names
from .labels import Labels, carried_order, check_label_order, positions_in
from .metadata import fit_with
from .pipelines import final_estimator, first_attribute
from .training import TrainingSet


def declared_order(estimator: Any) -> Data:
    """Return the ``label_order`` of an estimator or of one of its parts, if any."""
    return first_attribute(estimator, "label_order")


def reads_label_order(estimator: Any) -> bool:
    """Tell whether it must get the labels themselves, and not their codes."""
    return hasattr(estimator, "label_order") or declared_order(estimator) is not None


def ends_in_ours(estimator: Any) -> bool:
    """Tell whether a pipeline or a search ends in an estimator that reads orders."""
    return hasattr(final_estimator(estimator), "label_order")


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


def keeps_order(labels: Labels) -> bool:
    """Tell whether sorting these labels, as others will, gives their order."""
    order = labels.order
    is_plain = order.dtype.kind in "biuU" or all(type(v) is str for v in order.tolist())
    is_whole = order.dtype.kind == "f" and (order == order.round()).all()
    return bool((is_plain or is_whole) and (order[:-1] < order[1:]).all())


def target_for(transformer: Any, labels: Labels) -> Data:
    """Return y for a learner or an encoder: the user's own, if they are numbers."""
    if reads_label_order(transformer) or ends_in_ours(transformer):
        return labels.categorical()
    if labels.order.dtype.kind in "iuf" and keeps_order(labels):
        return labels.order[labels.codes]
    recode_class_weights(transformer, labels)
    return labels.codes.copy()


def recode_class_weights(estimator: Any, labels: Labels) -> None:
    """Make each ``class_weight`` of an estimator that will get codes name the codes."""
    if isinstance(estimator, FrozenEstimator) or hides_parameters(estimator):
        return
    code_of = {label: code for code, label in enumerate(labels.order.tolist())}
    for name, value in getattr(estimator, "get_params", dict)().items():
        is_weights = name.endswith("class_weight") and isinstance(value, dict)
        if is_weights and value.keys() <= set(labels.scale.tolist()):
            recoded = {code_of[k]: v for k, v in value.items() if k in code_of}
            estimator.set_params(**{name: recoded})


def fit_nested(learner: Any, training: TrainingSet) -> None:
    """Fit a learner so that it sees the labels' order, and names if it can use them."""
    X = training.X.copy()  # it may work in place
    y = target_for(learner, training.labels)
    weights, groups = training.weights, training.groups
    if weights is not None:
        weights = training.relative_weights
        # A learner that takes no weights must still not see the absent rows.
        if not takes_kernel_matrix(learner):
            X, y, weights = (each[training.weighted_rows] for each in (X, y, weights))
            groups = None if groups is None else groups[training.weighted_rows]
    X = X if is_pydmls(learner) else with_names(X, training.names)
    fit_with(learner, X, y, weights, groups)


def fit_apart(learner: Any, training: TrainingSet, rng: np.random.Generator) -> None:
    """Fit a learner so that it cannot just find each row's own group.

    One that takes groups gets them. Any other gets only a few rows of each group.
    """
    if has_fit_parameter(final_estimator(learner), "groups"):
        if training.groups is None:  # or it would look for copies again
            training = replace(training, groups=np.arange(len(training)))
    elif training.groups is not None and not takes_kernel_matrix(learner):
        rows = training.apart(rng)
        training = training.take(rows)
    fit_nested(learner, training)


def embed_with(learner: Any, names: Array | None, X: Array) -> Array:
    """Transform by a nested learner, if any, whose output must be real and finite."""
    if learner is None:
        return X
    if type(learner).__module__.startswith("ordinal_dml.") and hasattr(learner, "L_"):
        return learner._embed(X)  # ours need not check the rows a second time
    Z = learner.transform(
        with_names(X.copy(), names if hasattr(learner, "feature_names_in_") else None)
    )
    return check_array(
        as_real(Z), dtype=np.float64, order="C", input_name="the learner's output"
    )


def linear_map_of(learner: Any, X: Array, Z: Array) -> Array | float | None:
    """Return the matrix that takes differences in X to those in Z; 1 for no learner."""
    if learner is None:
        return 1.0
    if hasattr(learner, "kernel_"):
        return None
    L = as_real(
        learner.transformer()
        if hasattr(learner, "transformer")
        else getattr(learner, "components_", None)
    )
    if np.shape(L) != (Z.shape[1], X.shape[1]):
        return None
    subsample = subsample_rows(len(X), 100)
    expected = Z[subsample] - Z[0]
    error = np.abs((X[subsample] - X[0]) @ np.transpose(L) - expected).max()
    return np.asarray(L) if error <= 1e-6 * np.abs(expected).max() else None
