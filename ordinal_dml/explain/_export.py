"""An explanation as data for other programs: a DataFrame, or plain JSON."""

import datetime
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display.wording import label_text
from ._records import Neighbors, SampleRecord


def as_frames(sample: SampleRecord) -> list[pd.DataFrame]:
    """Return a frame for each list of cases that an explanation holds."""
    if sample.hidden is None:
        return [_of_neighbors(sample, *group) for group in sample._groups()]
    cases = sample.comparables or []
    frame = pd.DataFrame(
        {
            "sample": [sample.label] * len(cases),
            "prediction": [sample.prediction] * len(cases),
            "metric": "learned",
            "neighbor": np.arange(1, len(cases) + 1),
            "class": [case.label for case in cases],
        }
        | {
            f"value:{name}": [case.values[j] for case in cases]
            for j, name in enumerate(sample.feature_names)
            if name not in sample.hidden
        }
    )
    return [frame]


def _of_neighbors(
    sample: SampleRecord, metric: str, neighbors: Neighbors
) -> pd.DataFrame:
    """Return one row per neighbour."""
    columns = {
        "sample": [sample.label] * len(neighbors),
        "prediction": [sample.prediction] * len(neighbors),
        "metric": metric,
        "neighbor": np.arange(1, len(neighbors) + 1),
        "row": neighbors.row_labels,
        "class": neighbors.classes,
        "distance": neighbors.distances,
        "weight": neighbors.weights,
    }
    parts = [pd.DataFrame({k: v for k, v in columns.items() if v is not None})]
    for prefix, table in (("value", neighbors.values), ("share", neighbors.shares)):
        if table is not None:
            names = [f"{prefix}:{name}" for name in sample.feature_names]
            parts.append(pd.DataFrame(table, columns=names))
    return pd.concat(parts, axis=1)


def as_json(value: Any) -> Any:
    """Turn records, arrays and cells into what any JSON reader takes."""
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.name[0] != "_")
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, dict):
        return {
            key if isinstance(key, str) else label_text(key): as_json(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(as_json, value))
    if pd.isna(value):
        return None
    if isinstance(value, datetime.datetime | np.datetime64):
        return pd.Timestamp(value).isoformat()
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value).isoformat()
    value = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(value, int) or (
        isinstance(value, float) and math.isfinite(value)
    )
    return value if is_number else str(value)
