"""Read a raw table, from any container, into plain arrays that can be stored."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._display.wording import shortened
from .._input.features import check_column_labels
from .._input.frames import as_array, as_pandas, as_rows, column_names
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
    is_clock : bool
        Whether its durations are times of day.
    """

    name: Any
    values: Array
    categories: Array | None = None
    ordered: bool = False
    dtype: str | None = None
    zone: str | None = None
    is_clock: bool = False

    def with_values(self, values: Array) -> "Cells":
        """Return a column like this one, of other cells."""
        settings = self.categories, self.ordered, self.dtype, self.zone, self.is_clock
        return Cells(self.name, values, *settings)

    def take(self, rows: Array | list[int] | slice) -> "Cells":
        """Return these of the cells."""
        return self.with_values(self.values[rows])

    def joined(self, other: "Cells") -> "Cells":
        """Return these cells followed by another's, which may be of another type."""
        ours, theirs = self.values, other.values
        kinds = {ours.dtype.kind, theirs.dtype.kind}
        if kinds in ({"M"}, {"m"}):  # a finer unit may not reach as far
            ours, theirs = _in_one_unit(ours, theirs)
        if len(kinds) == 1 or kinds <= set("iuf"):
            return self.with_values(np.concatenate([ours, theirs]))
        objects = np.concatenate([self.as_objects(), other.as_objects()])
        return self.with_values(
            plain_values(self.name, pd.Series(objects, dtype=object))
        )

    def texts(self) -> Array:
        """Return its distinct cells that are text."""
        distinct = pd.unique(self.values) if self.values.dtype == object else []
        return np.array([cell for cell in distinct if isinstance(cell, str)], object)

    def as_objects(self) -> Array:
        """Return the cells as Python's own values, with None where missing."""
        is_time = self.values.dtype.kind in "mM"
        if self.is_clock and self.values.dtype.kind == "m":
            cells = pd.DatetimeIndex(
                np.datetime64(0, "s") + self.values, tz=self.zone
            ).timetz
        else:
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
        if self.is_clock:
            return pd.Series(self.as_objects(), dtype=object)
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

    @property
    def names(self) -> list[Any]:
        """The columns' names."""
        return [cells.name for cells in self.columns]

    def take(self, rows: Array | list[int] | slice) -> "Table":
        """Return these rows."""
        columns = [each.take(rows) for each in self.columns]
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
            f"{argument} names {name!r}, which is not a column of X. The columns "
            f"are {shortened(str(names), 300)}."
        )

    def of_weight(self, weights: Array) -> "Table":
        """Return the rows whose weight is not zero."""
        return self if weights.all() else self.take(np.flatnonzero(weights))

    def with_values(self, position: int, values: Array) -> "Table":
        """Return the table with other cells in one column."""
        columns = self.columns.copy()
        columns[position] = columns[position].with_values(values)
        return Table(columns, self.container)

    def without_cells(self, positions: list[int]) -> "Table":
        """Return the table with these columns emptied."""
        columns = self.columns.copy()
        for j in positions:
            columns[j] = Cells(columns[j].name, np.full(len(self), np.nan))
        return Table(columns, self.container)

    def mixed(self, rows: Array, sample: "Table", taken: Array) -> "Table":
        """Return these rows, with a sample's cells wherever ``taken`` is set."""
        columns = []
        for ours, theirs, is_taken in zip(
            self.columns, sample.columns, taken.T, strict=True
        ):
            both = ours.joined(theirs)
            columns.append(both.take(np.where(is_taken, -1, rows)))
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


def _in_one_unit(*times: Array) -> list[Array]:
    finest = np.result_type(*times)
    for each in times:
        if not np.array_equal(
            each.astype(finest).astype(each.dtype), each, equal_nan=True
        ):
            finest = each.dtype
    return [each.astype(finest) for each in times]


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
