"""Read polars and Arrow data as pandas, so that one set of rules serves all three."""

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals import dependencies

from .._utils.typing import Data


def as_pandas(data: Data) -> Data:
    """Convert a polars or Arrow table or column, keeping declared orders.

    Anything else is returned as it is.
    """
    if isinstance(data, np.ndarray):
        return data
    if dependencies.is_polars_dataframe(data):
        table = nw.from_native(data, eager_only=True)
        return pd.DataFrame({each.name: _column(each) for each in table.iter_columns()})
    if dependencies.is_polars_series(data):
        return _column(nw.from_native(data, series_only=True))
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "to_pandas"):
        return data.to_pandas()
    return data


def _column(column: nw.Series) -> pd.Series:
    """Convert without Arrow, which polars users need not have."""
    values: Data
    if isinstance(column.dtype, nw.Enum):
        levels = list(column.dtype.categories)
        values = pd.Categorical(column.to_list(), levels, ordered=True)
    elif isinstance(column.dtype, nw.Categorical):
        values = pd.Categorical(column.to_list())
    else:
        values = column.to_native().to_numpy()
    return pd.Series(values if values.ndim == 1 else list(values), name=column.name)
