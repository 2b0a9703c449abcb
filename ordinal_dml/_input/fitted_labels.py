"""Relate new labels to the scale of a model that is already fitted."""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Array, Data
from .labels import carried_order, label_values, positions_in, widened_labels
from .order import infer_order, listed_labels, refuse_respellings
from .pipelines import first_attribute


def fitted_scale(model: object) -> Array | None:
    """Find the label scale of a fitted model, also inside pipelines and searches."""
    return first_attribute(model, "_label_scale", fitted=True)


def order_for_model(model: object, y: Data) -> Array | None:
    """Return a fitted model's scale, widened to labels of ``y`` that it never saw."""
    scale = fitted_scale(model)
    if scale is None:
        return carried_order(y)
    seen = pd.unique(label_values(y).astype(object))
    unseen = seen[positions_in(scale, seen) < 0]
    if not len(unseen):
        return scale
    carried = carried_order(y)
    if carried is not None:
        return carried
    # Only an order that was inferred in the first place can be inferred again.
    try:
        was_inferred = np.array_equal(infer_order(scale), scale)
    except ValueError:
        return scale
    return (
        infer_order(label_values([*scale.tolist(), *unseen])) if was_inferred else scale
    )


def rank_of(label: object, scale: Array, argument: str) -> int:
    """Return the place on a model's scale of the label that an argument names."""
    if np.ndim(label) or label not in scale.tolist():  # type: ignore[arg-type]
        raise ValueError(
            f"{argument} must be one of the labels {listed_labels(scale)}; got "
            f"{label!r}."
        )
    return scale.tolist().index(label)


def refuse_foreign_labels(labels: Array, scale: Array) -> None:
    """Refuse labels that could never equal a model's, by their type or spelling."""
    distinct = pd.unique(labels.astype(object))
    unknown = distinct[positions_in(scale, distinct) < 0]
    known_kinds = set(map(_kind, scale.tolist()))
    for label in unknown:
        if _kind(label) not in known_kinds:
            raise ValueError(
                f"y holds labels such as {label!r}, but the model predicts "
                f"{listed_labels(scale)}."
            )
        for known in scale.tolist():
            refuse_respellings(np.array([label, known], dtype=object))


def _kind(label: object) -> type:
    kinds = (Number | np.bool_, Number), (str, str), (bytes, bytes)
    return next((kind for test, kind in kinds if isinstance(label, test)), type(label))


def exceedance(distribution: Array) -> Array:
    """Return P(y > c) for each cut, from probabilities in rank order."""
    return np.minimum(np.cumsum(distribution[:, :0:-1], axis=1)[:, ::-1], 1.0)


def exceedance_of(
    model: Any, X: Data, y: Data, label_order: Data
) -> tuple[Array, Array]:
    """Return the scale of the model's classes and y's, and P(y > c) for its cuts."""
    classes, probabilities = np.asarray(model.classes_), model.predict_proba(X)
    scale = widened_labels(y, label_order, classes).scale
    is_above = positions_in(scale, classes)[:, np.newaxis] > np.arange(len(scale) - 1)
    return scale, np.minimum(probabilities @ is_above, 1.0)
