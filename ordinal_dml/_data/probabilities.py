"""Read any classifier's probabilities in rank order."""

from typing import Any

import numpy as np

from .._utils.typing import Array, Data
from .labels import positions_in, widened_labels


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
