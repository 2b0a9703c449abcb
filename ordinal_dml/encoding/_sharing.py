"""A training table as others may see it: numbers rounded, and rare text withheld."""

import numpy as np
import pandas as pd

from .._display.disclosure import RARE, is_shown, rounded, rounding_steps
from .._utils.typing import Array
from ._column import READ, ColumnEncoder
from ._table import Cells
from ._typed import in_seconds

_DAY, _MINUTE = 86_400, 60


def shared_cells(cells: Cells, encoder: ColumnEncoder | None, groups: Array) -> Cells:
    """Return what may be shown of a column whose rows are in these groups."""
    kind = cells.values.dtype.kind
    if kind in "iuf":
        values = _rounded(cells.values.astype(float))
        is_whole = kind != "f" and np.abs(values).max() < 2**53
        return cells.with_values(values.astype(np.int64) if is_whole else values)
    if kind in "mM":
        seconds = in_seconds(cells.values)
        return cells.with_values(rounded_times(seconds, seconds, kind))
    if kind != "O":
        return cells
    codes = pd.factorize(cells.values)[0]
    shown = np.where(is_shown(codes, groups) | (codes < 0), cells.values, RARE)
    if encoder is not None and encoder.kind in ("number", "date", "duration"):
        reading = encoder.read(cells)  # they were saved as text
        is_read = reading.states == READ
        if encoder.kind == "number":
            shown[is_read] = _rounded(reading.values[is_read])
        else:
            times = rounded_times(
                reading.values[is_read],
                reading.values,
                "M" if encoder.kind == "date" else "m",
            )
            shown[is_read] = Cells(cells.name, times).as_objects()
    return Cells(cells.name, shown)


def _step(values: Array) -> Array:
    finite = values[np.isfinite(values), np.newaxis]
    return rounding_steps(finite) if len(finite) else np.zeros(1)


def _rounded(values: Array) -> Array:
    return rounded(values, _step(values))


def rounded_times(seconds: Array, column: Array, kind: str) -> Array:
    """Round to whole days, or else minutes, where the column's step is that long."""
    step = _step(column)
    unit = _DAY if step > _DAY / 10 else _MINUTE if step > _MINUTE else 1
    return rounded(seconds, np.ceil(step / unit) * unit).astype(f"{kind}8[s]")
