"""A raw table, from any container, as plain arrays that can be stored."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._data.frames import as_pandas
from .._display.wording import shortened
from .._storage.packing import stored_as, zone_name
from .._utils.typing import Array, Data

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


@stored_as("cells")
@dataclass(frozen=True)
class Cells:
    """One column.

    Attributes
    ----------
    name : str or int
        Its name, or else its position.
    values : ndarray
        Numbers, dates or durations, or objects with None for a missing one.
    categories : ndarray or None
        The levels that its type declares.
    ordered : bool
        Whether those are in order.
    dtype : str or None
        The name of its type in the container that it came in.
    zone : str or None
        The zone of its times, which ``values`` holds in UTC.
    """

    name: Any
    values: Array
    categories: Array | None = None
    ordered: bool = False
    dtype: str | None = None
    zone: str | None = None

    def with_values(self, values: Array) -> "Cells":
        """Return a column like this one, of other cells."""
        return Cells(
            self.name, values, self.categories, self.ordered, self.dtype, self.zone
        )

    def joined(self, other: "Cells") -> "Cells":
        """Return these cells followed by another's, which may be of another type."""
        ours, theirs = self.values, other.values
        kinds = {ours.dtype.kind, theirs.dtype.kind}
        if len(kinds) == 1 or kinds <= set("iuf"):
            return self.with_values(np.concatenate([ours, theirs]))
        objects = np.concatenate([self.as_objects(), other.as_objects()])
        return self.with_values(
            _plain_values(self.name, pd.Series(objects, dtype=object))
        )

    def texts(self) -> Array:
        """Return its distinct cells that are text."""
        distinct = pd.unique(self.values) if self.values.dtype == object else []
        return np.array([cell for cell in distinct if isinstance(cell, str)], object)

    def as_objects(self) -> Array:
        """Return the cells as Python's own values, with None where missing."""
        is_time = self.values.dtype.kind in "mM"
        cells = np.array((self._times() if is_time else self.values).astype(object))
        cells[pd.isna(self.values)] = None
        return cells

    def as_series(self, is_pandas: bool = False) -> pd.Series:
        """Return the column as pandas would hold it, or as it did."""
        if self.categories is not None:
            levels = pd.Index(self.categories.tolist())
            codes = levels.get_indexer(self.values)
            if ((codes >= 0) | pd.isna(self.values)).all():
                return pd.Series(pd.Categorical.from_codes(codes, levels, self.ordered))
        series = pd.Series(self._times() if self.zone else self.values)
        # A sample's cell may not fit the type, as NaN does not fit NumPy's integers.
        with suppress(TypeError, ValueError):
            if is_pandas and self.dtype not in (None, "category", "bool"):
                typed = series.astype(self.dtype).mask(series.isna())
                if typed.dtype.kind not in "iu" or (typed == series).all():
                    return typed
        return series

    def _times(self) -> pd.Index:
        times = pd.Index(self.values)
        is_zoned = self.zone and self.values.dtype.kind == "M"
        return times.tz_localize("UTC").tz_convert(self.zone) if is_zoned else times


@stored_as("table")
@dataclass(frozen=True)
class Table:
    """Columns of one length, and the kind of container that they came in."""

    columns: list[Cells]
    container: str

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def take(self, rows: Array | list[int] | slice) -> "Table":
        """Return these rows."""
        columns = [each.with_values(each.values[rows]) for each in self.columns]
        return Table(columns, self.container)

    def position_of(self, name: Any, argument: str) -> int:
        """Find a column by its name, or an unnamed one as 0, 1, ... or x0, x1, ..."""
        names = [cells.name for cells in self.columns]
        if name in names:
            return names.index(name)
        aliases = [f"x{j}" for j, each in enumerate(names) if not isinstance(each, str)]
        if name in aliases:
            return int(name[1:])
        raise ValueError(
            f"{argument} names {name!r}, which is no column of X. The columns are "
            f"{shortened(str(names), 300)}."
        )

    def of_weight(self, weights: Array) -> "Table":
        """Return the rows whose weight is not zero."""
        return self if weights.all() else self.take(np.flatnonzero(weights))

    def with_values(self, position: int, values: Array) -> "Table":
        """Return the table with other cells in one column."""
        columns = self.columns.copy()
        columns[position] = columns[position].with_values(values)
        return Table(columns, self.container)

    def mixed(self, rows: Array, sample: "Table", taken: Array) -> "Table":
        """Return these rows, with a sample's cells wherever ``taken`` is set."""
        columns = []
        for ours, theirs, is_taken in zip(
            self.columns, sample.columns, taken.T, strict=True
        ):
            both = ours.joined(theirs)
            columns.append(both.with_values(both.values[np.where(is_taken, -1, rows)]))
        return Table(columns, self.container)

    def as_objects(self) -> Array:
        """Return the cells as Python's own values, with None where missing."""
        return np.column_stack([column.as_objects() for column in self.columns])

    def as_given(self) -> Data:
        """Return the table in the container and the types that it came in."""
        if self.container == "column":
            return self.columns[0].as_series()
        if self.container in ("array", "pandas"):
            is_pandas = self.container == "pandas"
            frame = pd.DataFrame({c.name: c.as_series(is_pandas) for c in self.columns})
            return frame if is_pandas else frame.to_numpy()
        if self.container == "records":
            names = [cells.name for cells in self.columns]
            return [dict(zip(names, row, strict=True)) for row in self.as_objects()]
        backend: Any = self.container
        cells = {each.name: each.as_objects().tolist() for each in self.columns}
        frame = nw.from_dict(cells, backend=backend)
        types = {
            each.name: _narwhals_type(each, backend, inferred)
            for each, inferred in zip(self.columns, frame.schema.dtypes(), strict=True)
        }
        casts = [nw.col(name).cast(dtype) for name, dtype in types.items() if dtype]
        return frame.with_columns(casts).to_native()


def _narwhals_type(cells: Cells, backend: str, inferred: Any) -> Any:
    if cells.dtype in ("Datetime", "Duration") and cells.values.dtype.kind in "mM":
        unit: Any = np.datetime_data(cells.values.dtype)[0]
        if cells.dtype == "Duration":
            return nw.Duration(unit)
        return nw.Datetime(unit, getattr(inferred, "time_zone", None))
    if cells.dtype == "Enum" and backend == "polars" and cells.categories is not None:
        return nw.Enum(cells.categories.tolist())
    is_simple = re.fullmatch(
        r"(U?Int|Float)\d+|String|Boolean|Categorical|Date", str(cells.dtype)
    )
    return getattr(nw, str(cells.dtype))() if is_simple else None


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
    # As objects, or numpy would turn the numbers beside any text into text.
    values = np.asarray(
        frame, dtype=object if isinstance(frame, list | tuple) else None
    )
    if values.dtype.kind == "T":  # NumPy's new strings, which pandas does not take
        values = values.astype(object)
    if allow_column and values.ndim == 1 and len(values):
        return pd.DataFrame(
            values,
            getattr(frame, "index", None) if isinstance(frame, pd.Series) else None,
        ), "column"
    if values.ndim != 2 or not values.size:
        check_array(np.zeros(values.shape), input_name="X")
    return pd.DataFrame(values, copy=False), "array"


def columns_of(X: Data) -> list[Array]:
    """Return the columns of whatever a classifier may take; none if it is no table."""
    try:
        table = table_of(X, *as_frame(X, allow_column=True))
    except (TypeError, ValueError):
        return []
    return [cells.values for cells in table.columns]


def table_of(X: Data, frame: pd.DataFrame, container: str) -> Table:
    """Copy the cells of X, which ``as_frame`` has converted, into plain arrays."""
    dtypes = frame.dtypes
    if container in ("polars", "pyarrow"):
        schema = nw.from_native(X, eager_only=True).schema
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
        levels = _plain_values(name, column.cat.categories.to_series())
        if levels.dtype.kind not in "mM":
            levels = levels.astype(object)
            values = np.append(levels, [None])[column.cat.codes]  # type: ignore[arg-type]
            return Cells(name, values, levels, bool(column.cat.ordered), dtype)
        column = column.astype(column.cat.categories.dtype)
    values, zone = _plain_values(name, column), None
    if values.dtype.kind == "M" and not np.isnat(values).all():
        zone = getattr(column.iloc[np.isnat(values).argmin()], "tzinfo", None)
    return Cells(name, values, dtype=dtype, zone=zone_name(zone))


def _plain_values(name: Any, column: pd.Series) -> Array:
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
        return pd.to_timedelta([value and str(value) for value in values]).to_numpy()
    if kind not in ("string", "boolean"):
        values[present] = [_plain_cell(name, value) for value in values[present]]
    return values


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
