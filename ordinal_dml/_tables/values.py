"""Turn a pandas column of any type into one plain array."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Array

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def plain_values(name: Any, column: pd.Series) -> Array:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {name!r}.")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        return column.to_numpy(copy=True)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time.to_numpy()
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None).to_numpy(copy=True)
    present = column.notna().to_numpy()
    values = column.to_numpy(dtype=object, copy=True)
    values[~present] = None
    kind = pd.api.types.infer_dtype(values)
    if kind in _NUMBER_KINDS:
        return (
            np.array(values.tolist())
            if kind == "integer" and present.all() and np.abs(values).max() < 2**63
            else values.astype(float)
        )
    if kind in ("date", "datetime", "datetime64"):
        # Not by pandas.to_datetime, whose range ends in 2262 before pandas 3.
        return np.array(list(map(_in_utc, values)), dtype="datetime64[us]")
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(values).to_numpy()
    if kind == "time":
        return pd.to_timedelta(list(map(_since_midnight, values))).to_numpy()
    if kind not in ("string", "boolean"):
        values[present] = [_plain_cell(name, value) for value in values[present]]
    return values


def _since_midnight(time: datetime.time | None) -> datetime.timedelta | None:
    if time is None:
        return None
    midnight = datetime.datetime(2000, 1, 1)
    moment = _in_utc(datetime.datetime.combine(midnight, time))
    return (moment - midnight) % datetime.timedelta(days=1)


def _in_utc(time: Any) -> Any:
    if getattr(time, "tzinfo", None) is None:
        return time
    return time.replace(tzinfo=None) - time.utcoffset()


def _plain_cell(name: Any, value: Any) -> Any:
    if isinstance(value, dict | list | set | np.ndarray):
        raise TypeError(
            f"Column {name!r} holds a {type(value).__name__}, but each cell of the X "
            "argument must be a string, a number or a date."
        )
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, np.number | np.bool_):
        return value.item()
    return value if type(value) in (bool, int, float, str) else str(value)
