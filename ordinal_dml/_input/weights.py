"""Check the weights of rows and of classes."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._utils.typing import Array, Data
from .labels import Labels, label_values, positions_in


def check_weights(sample_weight: Data, n_rows: int) -> Array | None:
    """Return one finite, non-negative weight per row, or None if none were given."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        copy=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape {(n_rows,)}; got {weights.shape}."
        )
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative; got {weights.min()}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return weights


def require_two_weighted_classes(labels: Labels, weights: Array) -> None:
    """Refuse weights that leave fewer than two classes."""
    present = np.bincount(labels.codes, weights, len(labels.order)) > 0
    if present.sum() < 2:
        raise ValueError(
            "At least two classes must have rows whose weight is not zero; "
            f"got {labels.order[present].tolist()}."
        )


def with_class_weights(labels: Labels, weights: Array, class_weight: Any) -> Array:
    """Multiply each row's weight by its class's: "balanced", or from a dict."""
    if isinstance(class_weight, str):
        totals = np.bincount(labels.codes, weights)
        present = totals > 0
        factors = totals.sum() / (present.sum() * np.where(present, totals, 1.0))
        return weights * factors[labels.codes]
    if class_weight:
        weights = weights * _listed_factors(labels, class_weight)[labels.codes]
        require_two_weighted_classes(labels, weights)
    return weights


def _listed_factors(labels: Labels, class_weight: dict[Any, float]) -> Array:
    keys = label_values(list(class_weight), "class_weight")
    values = np.array(list(class_weight.values()), dtype=np.float64)
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"class_weight must be finite and not negative; got {class_weight}."
        )
    places = positions_in(keys, labels.order)
    unknown = keys[positions_in(labels.scale, keys) < 0]
    # A fold may lack a class, but an unknown key beside an unlisted class is a slip.
    if len(unknown) and (places < 0).any():
        raise ValueError(
            f"class_weight names {unknown.tolist()}, which y does not hold."
        )
    return np.where(places >= 0, values[places], 1.0)
