"""A raw table, from any container, as plain arrays that can be stored."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._data.frames import as_pandas
from .._utils.records import stored_as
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
        Numbers, dates or durations, or objects among which a gap is None.
    categories : ndarray or None
        The levels that its type declares.
    ordered : bool
        Whether those are in order.
    """

    name: Any
    values: Array
    categories: Array | None = None
    ordered: bool = False

    def as_series(self) -> pd.Series:
        """Return the column as pandas would hold it."""
        if self.categories is None:
            return pd.Series(self.values)
        return pd.Series(pd.Categorical(self.values, self.categories, self.ordered))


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
        columns = [replace(each, values=each.values[rows]) for each in self.columns]
        return Table(columns, self.container)

    def mixed(self, rows: Array, sample: "Table", taken: Array) -> "Table":
        """Return these rows, with a sample's cells wherever ``taken`` is set."""
        columns = []
        for cells, other, is_taken in zip(
            self.take(rows).columns, sample.columns, taken.T, strict=True
        ):
            both = cells.as_series(), other.as_series()
            if both[0].dtype != both[1].dtype:
                both = both[0].astype(object), both[1].astype(object)
            places = np.where(is_taken, len(rows), np.arange(len(rows)))
            columns.append(_cells(cells.name, pd.concat(both).iloc[places]))
        return Table(columns, self.container)

    def as_objects(self) -> Array:
        """Return the cells as Python's own values, with None for a gap."""
        cells = np.empty((len(self), len(self.columns)), dtype=object)
        for position, column in enumerate(self.columns):
            values = column.values
            is_time = values.dtype.kind in "mM"
            cells[:, position] = pd.Index(values).astype(object) if is_time else values
            cells[pd.isna(values), position] = None
        return cells

    def as_given(self) -> Data:
        """Return the table in the container that it came in."""
        if self.container == "column":
            return self.columns[0].as_series()
        frame = pd.DataFrame({each.name: each.as_series() for each in self.columns})
        if self.container == "array":
            return frame.to_numpy()
        if self.container == "pandas":
            return frame
        cells = dict(zip(frame, self.as_objects().T.tolist(), strict=True))
        backend: Any = self.container
        return nw.from_dict(cells, backend=backend).to_native()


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
    if allow_column and values.ndim == 1 and len(values):
        return pd.DataFrame(
            values,
            getattr(frame, "index", None) if isinstance(frame, pd.Series) else None,
        ), "column"
    if values.ndim != 2 or not values.size:
        check_array(np.zeros(values.shape), input_name="X")
    return pd.DataFrame(values, copy=False), "array"


def table_of(frame: pd.DataFrame, container: str) -> Table:
    """Copy a DataFrame's cells into plain arrays."""
    return Table([_cells(name, column) for name, column in frame.items()], container)


def _cells(name: Any, column: pd.Series) -> Cells:
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "ordered"):
        column = pd.array(column).__arrow_array__().to_pandas()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return Cells(name, _plain_values(name, column))
    levels = _plain_values(name, column.cat.categories.to_series())
    if levels.dtype.kind in "mM":
        return Cells(
            name, _plain_values(name, column.astype(column.cat.categories.dtype))
        )
    values = np.append(levels.astype(object), [None])[column.cat.codes]  # type: ignore[arg-type]
    return Cells(name, values, levels.astype(object), bool(column.cat.ordered))


def _plain_values(name: Any, column: pd.Series) -> Array:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {name!r}.")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        return column.to_numpy(copy=True)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time.to_numpy()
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
        return pd.to_datetime(values, utc=True).tz_localize(None).to_numpy()
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(values).to_numpy()
    if kind == "time":
        return pd.to_timedelta([value and str(value) for value in values]).to_numpy()
    if kind not in ("string", "boolean"):
        values[present] = [_plain_cell(name, value) for value in values[present]]
    return values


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
