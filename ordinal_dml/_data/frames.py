"""Read polars and Arrow data as pandas, so that one set of rules serves all three."""

from collections.abc import Mapping

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals import dependencies
from sklearn.utils import _safe_indexing

from .._utils.typing import Array, Data


def as_pandas(data: Data) -> Data:
    """Convert a polars or Arrow table or column, or records, keeping declared orders.

    Anything else is returned as it is.
    """
    if isinstance(data, np.ndarray):
        return data
    if dependencies.is_polars_lazyframe(data):
        raise TypeError("A LazyFrame has no rows yet; call its collect() first.")
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return pd.DataFrame(list(data))
    if dependencies.is_polars_dataframe(data):
        table = nw.from_native(data, eager_only=True)
        return pd.DataFrame({each.name: _column(each) for each in table.iter_columns()})
    if dependencies.is_polars_series(data):
        return _column(nw.from_native(data, series_only=True))
    if _is_arrow(data) and hasattr(data, "to_pandas"):
        return data.to_pandas()
    # scikit-learn 1.6 cuts an Arrow column into a list of its scalars.
    if isinstance(data, list) and data and all(map(_is_arrow_scalar, data)):
        return _from_arrow_scalars(data)
    return data


def column_names(data: Data) -> list[object]:
    """List the columns of a table in any container, without converting it."""
    if dependencies.is_polars_lazyframe(data):
        return []
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return list(dict.fromkeys(key for record in data for key in record))
    return list(getattr(data, "column_names", getattr(data, "columns", [])))


def take_rows(data: Data, rows: Array) -> Data:
    """Return these rows in the same container, which may be any of Arrow's."""
    return data.take(rows) if _is_arrow(data) else _safe_indexing(data, rows)


def _is_arrow(data: Data) -> bool:
    return type(data).__module__.startswith("pyarrow")


def _is_arrow_scalar(data: Data) -> bool:
    return _is_arrow(data) and hasattr(data, "as_py")


def _from_arrow_scalars(scalars: list[Data]) -> pd.Series:
    values = pd.Series([scalar.as_py() for scalar in scalars])
    if not getattr(scalars[0].type, "ordered", False):
        return values
    # Each chunk of a column has a dictionary of its own.
    levels = (level for each in scalars for level in each.dictionary.to_pylist())
    return values.astype(pd.CategoricalDtype(list(dict.fromkeys(levels)), ordered=True))


def _column(column: nw.Series) -> pd.Series:
    """Convert without Arrow, which polars users need not have."""
    values: Data
    if isinstance(column.dtype, nw.Enum):
        levels = list(column.dtype.categories)
        values = pd.Categorical(column.to_list(), levels, ordered=True)
    elif isinstance(column.dtype, nw.Categorical):
        values = pd.Categorical(column.to_list())
    elif column.dtype.is_integer() and "128" in str(column.dtype):  # NumPy has none
        values = pd.Series(column.to_list(), dtype=float).to_numpy()
    elif getattr(column.dtype, "time_zone", None):
        times = pd.Series(column.to_native().to_numpy(), name=column.name)
        return times.dt.tz_localize("UTC").dt.tz_convert(column.dtype.time_zone)  # type: ignore[attr-defined]
    else:
        values = column.to_native().to_numpy()
    return pd.Series(values if values.ndim == 1 else list(values), name=column.name)
