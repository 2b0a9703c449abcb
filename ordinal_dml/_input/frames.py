"""Read any library's tables as pandas, and see that the arguments' rows agree."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals import dependencies
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from .._utils.typing import Array, Data


def as_pandas(data: Data) -> Data:
    """Convert a polars or Arrow table or column, or records, keeping declared orders.

    Anything else is returned as it is.
    """
    if isinstance(data, np.ndarray):
        return data
    if isinstance(data, pd.DataFrame):
        return _without_string_views(data)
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


def as_array(data: Data) -> Array:
    """Convert labels or cells to an array that keeps each one's own type."""
    data = as_pandas(data)
    # NumPy would turn the numbers beside any text, and a NaN too, into text.
    values = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    # pandas does not take NumPy's new strings.
    return values.astype(object) if values.dtype.kind == "T" else values


def column_names(data: Data) -> list[object]:
    """List the columns of a table in any container, without converting it."""
    if dependencies.is_polars_lazyframe(data):
        return []
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return list(dict.fromkeys(key for record in data for key in record))
    return list(getattr(data, "column_names", getattr(data, "columns", [])))


def take_rows(data: Data, rows: Array) -> Data:
    """Return these rows in the same container, which may be any of Arrow's."""
    if not _is_arrow(data):
        return _safe_indexing(_without_string_views(data), rows)
    if hasattr(data, "schema"):
        for j, field in enumerate(data.schema):
            if str(field.type) == "string_view":
                data = data.set_column(j, field.name, data[j].cast("large_string"))
    return data.take(rows)


def _without_string_views(data: Data) -> Data:
    """Turn a DataFrame's string views, which Arrow can hardly work on, into objects."""
    if not isinstance(data, pd.DataFrame):
        return data
    for j, dtype in enumerate(data.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and dtype.name.startswith("string_view"):
            cells = data.iloc[:, j].array.__arrow_array__().to_pylist()
            data = data.copy()
            data.isetitem(j, np.array(cells, dtype=object))
    return data


def as_rows(X: Data, estimator: Any) -> Data:
    """Take records, a dict or a Series of named cells as a table in the fit's order."""
    if issparse(X) or not isinstance(X, Mapping | pd.Series | list | tuple):
        return X
    names = list(getattr(estimator, "feature_names_in_", []))
    if isinstance(X, Mapping):
        is_row = all(np.ndim(cell) == 0 for cell in X.values())
        X = pd.DataFrame([dict(X)] if is_row else dict(X))
    elif isinstance(X, pd.Series) and X.index.isin(names).any():
        X = pd.DataFrame([X.to_dict()], [0 if X.name is None else X.name])
    if not names or set(names) != set(column_names(X)):
        return X
    if isinstance(X, pd.DataFrame):
        return X[names]
    return [{name: record.get(name) for name in names} for record in X]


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


def check_same_order(**arguments: Data) -> None:
    """Refuse pandas objects that list the same index labels in different orders."""
    indexed = [
        (name, value.index)
        for name, value in arguments.items()
        if isinstance(value, pd.DataFrame | pd.Series)
    ]
    for name, index in indexed[1:]:
        first, leading = indexed[0]
        if len(index) != len(leading) or index.equals(leading):
            continue
        if index.isin(leading).all() and leading.isin(index).all():
            raise ValueError(
                f"{first} and {name} have the same index labels in another order. To "
                f"pair the rows by label, pass {name}.loc[{first}.index]; to pair them "
                f"by position, pass {name}.to_numpy()."
            )


def target_name(y: Data) -> Any:
    """Return the name of a column of labels, if it has one."""
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return y.columns[0]
    return y.name if isinstance(y, pd.Series) else None


def check_training_pairs(X: Data, y: Data, **metadata: Data) -> None:
    """Check the order of the rows, and that no column of X is y itself."""
    check_same_order(X=X, y=y, **metadata)
    name = target_name(y)
    if name is None or name not in column_names(X):
        return
    column, labels = (
        pd.Series(np.asarray(each, dtype=object).ravel())
        for each in (as_pandas(X)[name], as_pandas(y))
    )
    if len(column) != len(labels):
        return
    if (column.astype(str) == labels.astype(str)).all() or column.equals(labels):
        raise ValueError(
            f"Column {name!r} of X is y itself, so the model would simply copy "
            f"it. Pass X.drop(columns={name!r})."
        )
