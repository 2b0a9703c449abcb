"""Read a raw table from any container, and hold it to the columns of a fit."""

import datetime
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._input.features import check_column_labels
from .._input.frames import as_array, as_pandas, as_rows, column_names
from .._storage.packing import zone_name
from .._utils.typing import Array, Data
from ._table import Cells, Table, plain_values


def as_frame(X: Data, allow_column: bool = False) -> tuple[pd.DataFrame, str]:
    """Return any table as a DataFrame, and the name of its container."""
    if issparse(X):
        raise TypeError(
            "Sparse data is not a table of columns. Pass the raw rows, with the "
            "transformer that made it as OrdinalCaseClassifier's encoder."
        )
    frame = as_pandas(X)
    if isinstance(frame, pd.DataFrame):
        container = "pandas" if frame is X else type(X).__module__.split(".")[0]
        container = "records" if isinstance(X, list | tuple) else container
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
            raise ValueError(f"X has several columns named {repeated}.")
        if not frame.size:
            check_array(np.empty(frame.shape), input_name="X")
        return frame, container
    values = as_array(frame)
    if allow_column and values.ndim == 1 and len(values):
        index = frame.index if isinstance(frame, pd.Series) else None
        return pd.DataFrame(values, index), "column"
    if values.ndim != 2 or not values.size:
        check_array(values, dtype=None, ensure_all_finite=False, input_name="X")
    return pd.DataFrame(values, copy=False), "array"


def table_of(X: Data, frame: pd.DataFrame, container: str) -> Table:
    """Copy the cells of X, which ``as_frame`` has converted, into plain arrays."""
    dtypes = frame.dtypes
    if container in ("polars", "pyarrow"):
        # narwhals takes Arrow's tables, but not its record batches.
        header = X.schema.empty_table() if container == "pyarrow" else X
        schema = nw.from_native(header, eager_only=True).schema
        dtypes = [schema.get(name) for name in frame]
    pairs = zip(frame.items(), dtypes, strict=True)
    return Table(
        [
            _cells(name, column, str(dtype).split("(")[0])
            for (name, column), dtype in pairs
        ],
        container,
    )


def table_of_numbers(X: Array) -> Table:
    """Copy a matrix of numbers, for which a DataFrame would only cost time."""
    columns = np.array(X.T, order="C")
    return Table([Cells(*each) for each in enumerate(columns)], "array")


def _cells(name: Any, column: pd.Series, dtype: str) -> Cells:
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "ordered"):
        column = pd.array(column).__arrow_array__().to_pandas()
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = plain_values(name, column.cat.categories.to_series())
        if levels.dtype.kind not in "mM":
            levels = levels.astype(object)
            values = np.append(levels, [None])[column.cat.codes]  # type: ignore[arg-type]
            return Cells(name, values, levels, bool(column.cat.ordered), dtype)
        column = column.astype(column.cat.categories.dtype)
    values, first = plain_values(name, column), None
    if values.dtype.kind in "mM" and not np.isnat(values).all():
        first = column.iloc[np.isnat(values).argmin()]
    zone = getattr(first, "tzinfo", None)
    is_clock = values.dtype.kind == "m" and isinstance(first, datetime.time)
    zone = "UTC" if is_clock and zone else zone_name(zone)
    return Cells(name, values, dtype=dtype, zone=zone, is_clock=is_clock)


def read_table(
    estimator: Any, X: Data, *, reset: bool, allow_column: bool = False
) -> Table:
    """Return the table; ``allow_column`` takes a 1-D X, such as texts, as a column."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        is_as_fitted = not reset and X.shape[1] == estimator.n_features_in_
        if not is_as_fitted or hasattr(estimator, "feature_names_in_"):
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            check_column_labels(estimator, X, reset)
        return table_of_numbers(X)
    X = X if reset else fitted_columns(estimator, X)
    frame, container = as_frame(X, allow_column)
    validate_data(estimator, frame, reset=reset, skip_check_array=True)
    check_column_labels(estimator, frame, reset)
    if reset:
        _refuse_unnamed_zones(frame)
    return table_of(X, frame, container)


def _refuse_unnamed_zones(frame: pd.DataFrame) -> None:
    """Refuse a zone whose rules a stored model could not find again."""
    for name, dtype in frame.dtypes.items():
        zone = getattr(dtype, "tz", None)
        if zone and zone_name(zone) == "UTC" and zone.utcoffset(None) is None:
            raise ValueError(
                f"Column {name!r} has the time zone {zone!r}, which has no name. Give "
                f"it one, as in X[{name!r}].dt.tz_convert('Europe/Paris')."
            )


def fitted_columns(estimator: Any, X: Data) -> Data:
    """Take the fit's columns from a table that has them all, in their order."""
    X = as_rows(X, estimator)
    names = getattr(estimator, "feature_names_in_", estimator._column_labels)
    given = column_names(X)
    if names is None or given == (names := list(names)) or not set(names) <= set(given):
        return X
    if isinstance(X, list | tuple):
        return [{name: record.get(name) for name in names} for record in X]
    return X[names] if isinstance(X, pd.DataFrame) else X.select(names)


def note_columns(estimator: Any, table: Table) -> None:
    """Hold an estimator to a table's columns, as if it had read them itself."""
    header = pd.DataFrame(columns=[cells.name for cells in table.columns])
    validate_data(estimator, header, skip_check_array=True)
    check_column_labels(estimator, header, reset=True)
