"""Read a raw table for an estimator, and hold it to the columns of the fit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from .._data.features import check_column_labels
from .._data.frames import column_names
from .._storage.packing import zone_name
from .._utils.typing import Data
from .containers import as_frame, table_of, table_of_numbers
from .table import Table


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
