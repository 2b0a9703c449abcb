"""Read a raw table for an estimator, and hold it to the columns of the fit."""

from typing import Any

from sklearn.utils.validation import validate_data

from .._tables.table import Table, as_frame, table_of
from .._utils.typing import Data


def read_table(
    estimator: Any, X: Data, *, reset: bool, allow_column: bool = False
) -> Table:
    """Return the table; ``allow_column`` takes a 1-D X, such as texts, as a column."""
    frame, container = as_frame(X, allow_column)
    validate_data(estimator, frame, reset=reset, skip_check_array=True)
    return table_of(frame, container)
