"""Read a raw table for an estimator, and hold it to the columns of the fit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from .._data.features import check_column_labels, in_fitted_order
from .._utils.typing import Data
from .table import Table, as_frame, table_of, table_of_numbers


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
    frame, container = as_frame(X, allow_column)
    frame = frame if reset else in_fitted_order(frame, X, estimator)
    validate_data(estimator, frame, reset=reset, skip_check_array=True)
    check_column_labels(estimator, frame, reset)
    return table_of(X, frame, container)


def note_columns(estimator: Any, table: Table) -> None:
    """Hold an estimator to a table's columns, as if it had read them itself."""
    header = pd.DataFrame(columns=[cells.name for cells in table.columns])
    validate_data(estimator, header, skip_check_array=True)
    check_column_labels(estimator, header, reset=True)
