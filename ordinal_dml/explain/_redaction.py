"""Take from an explanation what its subject should not learn of other people."""

import copy
from dataclasses import fields, replace
from typing import Any

import numpy as np

from .._utils.typing import Data
from ._records import SampleRecord


def redacted_fields(sample: SampleRecord, columns: Data) -> dict[str, Any]:
    """Return the fields that change. None is a view of an array that holds more."""
    names = sample.feature_names
    asked = [columns] if isinstance(columns, str | int) else list(columns)
    # The columns of an array are called x0, x1, ...
    asked = [
        f"x{each}" if f"x{each}" in names and not isinstance(each, str) else each
        for each in asked
    ]
    if unknown := [each for each in asked if each not in names]:
        raise ValueError(f"columns names {unknown}, which X lacks. It has {names}.")
    gone = {*asked, *(sample.ignored or []), *(sample.hidden or [])}
    is_hidden = np.array([name in gone for name in names])
    comparables = [
        replace(
            case,
            index=None,
            row_label=None,
            distance=None if asked else case.distance,
            score=None if asked else case.score,
            values=np.where(is_hidden, None, case.values),  # type: ignore[call-overload]
            adjustments=case.adjustments
            and {k: v for k, v in case.adjustments.items() if k not in gone},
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
