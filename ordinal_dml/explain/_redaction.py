"""Take from an explanation what its subject should not learn of other people."""

import copy
from dataclasses import fields, replace
from typing import Any

import numpy as np

from .._utils.typing import Data
from ._records import SampleRecord

_NAMING = ("index", "row_label", "_shared")
# Where columns interact, even the other columns' adjustments depend on a hidden cell.
_TELLING = ("distance", "score", "adjustments", "weight", "indication")


def redacted_fields(sample: SampleRecord, columns: Data) -> dict[str, Any]:
    """Return the fields that change. None is a view of an array that holds more."""
    names = sample.feature_names
    asked = [
        _name_of(sample, c) for c in ([columns] if np.isscalar(columns) else columns)
    ]
    gone = {*asked, *(sample.ignored or []), *(sample.hidden or [])}
    is_hidden = np.array([name in gone for name in names])
    dropped = _NAMING + _TELLING * bool(gone - set(sample.ignored or []))
    comparables = [
        replace(
            case,
            values=np.where(
                is_hidden, None, case.values if case._shared is None else case._shared
            ),  # type: ignore[call-overload]
            **dict.fromkeys(dropped),  # type: ignore[arg-type]
        )
        for case in sample.comparables or []
    ]
    arrays = {
        f.name: getattr(sample.neighbors, f.name) for f in fields(sample.neighbors)
    }
    emptied = {k: v[:0].copy() for k, v in arrays.items() if isinstance(v, np.ndarray)}
    return {
        "values": copy.deepcopy(sample.values),
        "comparables": comparables,
        "neighbors": replace(sample.neighbors, **emptied),  # type: ignore[arg-type]
        "euclidean": None,
        "contrasts": sample.contrasts and {},
        "hidden": [name for name in names if name in gone],
    }


def _name_of(sample: SampleRecord, column: Any) -> str:
    """Find a column by its label, or an unnamed one as 0, 1, ... or x0, x1, ..."""
    names, labels = sample.feature_names, sample._column_labels
    if labels is None:
        labels = [j if name == f"x{j}" else name for j, name in enumerate(names)]
    for known in (labels, names):
        if column in known:
            return names[known.index(column)]
    raise ValueError(f"columns names {column!r}, which X lacks. It has {labels}.")
