"""All that a report knows. None of it is a row, and what does not apply is None."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._utils.typing import Array


@dataclass(frozen=True)
class Facts:
    """Tables of classes are in the order of ``labels``, lowest first.

    ``classes`` has the shares that are predicted and, from the training rows, those
    that were recorded and predicted. ``intervals`` has a line for all rows, and then
    one for each true class.
    """

    model: str
    outcome: Any
    labels: Array
    n_rows: int
    classes: pd.DataFrame
    n_left_out: int = 0
    classes_flagged: bool = False
    scores: pd.DataFrame | None = None
    bias: tuple[float, float] | None = None
    confusion: Array | None = None
    calibration: list[Array] | None = None
    promised: float | None = None
    intervals: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    drift: pd.DataFrame | None = None
    novel: float | None = None
    novel_flagged: bool = False
    importances: pd.Series | None = None
    constraints: dict[str, int] | None = None
    ignored: list[Any] | None = None
    effects: Any = None
