"""Turn any accepted X into a float64 array, and say which column is at fault."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._utils.memory import require_memory
from .._utils.typing import Array, Data
from .frames import as_pandas, as_rows

# Squared distances, and the sums of their squares, must stay inside float64.
_LARGEST_VALUE = 1e70
_FOR_RAW_TABLES = (
    "TableEncoder and OrdinalCaseClassifier take such columns as they are."
)
_TIME_KINDS = ("date", "datetime", "datetime64", "timedelta", "timedelta64", "period")


def as_real(values: Data) -> Data:
    """Drop an imaginary part that is all zero.

    From NumPy 2.5, ``linalg.eig`` leaves one in the maps of learners that call it.
    """
    is_real = np.iscomplexobj(values) and not np.imag(values).any()
    return np.real(values) if is_real else values


def check_features(
    X: Data, estimator: Any = None, *, reset: bool = False, copy: bool = False
) -> Array:
    """Return X as finite, C-ordered float64; with an estimator, check the columns."""
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else ()
    if issparse(X) or any(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
        require_memory(
            2.0 * X.shape[0] * X.shape[-1],
            f"Making a sparse matrix of shape {X.shape} dense",
            "Reduce its columns first, for instance with TruncatedSVD.",
        )
        X = X.toarray() if issparse(X) else pd.DataFrame(X.values, X.index, X.columns)
    X = as_pandas(X if reset else as_rows(X, estimator))
    # scikit-learn's checks would take a tenth of a small chain count.
    if estimator is None and not copy and _is_float_matrix(X):
        values = X
    else:
        values = _converted(X, estimator, reset, copy)
    if estimator is not None:
        check_column_labels(estimator, X, reset)

    if not -_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE:
        row, column = np.argwhere(~(np.abs(values) < _LARGEST_VALUE))[0]
        value = values[row, column]
        if np.isfinite(value):
            problem, remedy = f"{value:g}, too large to square,", "Rescale it."
        else:
            problem = "NaN" if np.isnan(value) else "infinity"
            remedy = f"Impute or drop it. {_FOR_RAW_TABLES}"
        name = X.columns[column] if isinstance(X, pd.DataFrame) else int(column)
        raise ValueError(
            f"X contains {problem} in column {name!r}, row {row}. {remedy}"
        )
    return values


def in_named_order(row: Data, names: Array | None) -> Data:
    """Order the cells of one row as in the fit, if both have names."""
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.iloc[0]
    if issparse(row):
        return row.toarray()
    if not isinstance(row, Mapping | pd.Series):
        return row
    row = pd.Series(row)
    if names is None or isinstance(row.index, pd.RangeIndex):
        return row
    if set(row.index) != set(names):
        raise ValueError(
            f"The row has the cells {list(row.index)}, but the fit had {list(names)}."
        )
    return row[names]


def check_column_labels(estimator: Any, X: Data, reset: bool) -> None:
    """Hold X to column names that are not text, which scikit-learn does not check."""
    labels = X.columns.tolist() if isinstance(X, pd.DataFrame) else None
    if reset:
        is_text = hasattr(estimator, "feature_names_in_")
        estimator._column_labels = None if is_text else labels
        return
    fitted = estimator._column_labels
    if labels is None or fitted is None or labels == fitted:
        return
    # 0, 1, 2, ... are what pandas calls columns that have no names.
    is_unnamed = list(range(len(labels))) in (labels, fitted)
    if not is_unnamed or set(labels) == set(fitted):
        raise ValueError(
            f"X has the columns {labels}, but the fit had {fitted}. They must be the "
            "same, and in the same order."
        )


def _is_float_matrix(X: Data) -> bool:
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and X.size > 0
        and X.flags.c_contiguous
    )


def _converted(X: Data, estimator: Any, reset: bool, copy: bool) -> Array:
    _refuse_dates(X)
    options = {
        "dtype": np.float64,
        "order": "C",
        "copy": copy,
        "ensure_all_finite": False,
    }
    try:
        if estimator is None:
            return check_array(X, input_name="X", **options)
        return validate_data(estimator, X, reset=reset, **options)
    except (ValueError, TypeError) as error:
        if "convert" in str(error) or "cast" in str(error) or "NAType" in str(error):
            _refuse_non_numbers(X)
        raise


def _refuse_dates(X: Data) -> None:
    """Refuse what numpy would silently turn into a count of its own time unit."""
    if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 1:
        X = np.array([list(X[0])], dtype=object)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mMO":
        X = pd.DataFrame(X)
    if not isinstance(X, pd.DataFrame):
        return
    for position, dtype in enumerate(X.dtypes):
        if dtype.kind not in "mMO":
            continue
        kind = pd.api.types.infer_dtype(np.asarray(X.iloc[:, position]))
        if dtype.kind != "O" or kind in _TIME_KINDS:
            raise ValueError(
                f"Column {X.columns[position]!r} of X holds dates or durations "
                f"({kind}). Encode it as numbers. {_FOR_RAW_TABLES}"
            )


def _refuse_non_numbers(X: Data) -> None:
    if np.ndim(X) != 2:
        return
    for name, column in pd.DataFrame(X).items():
        if column.isna().any():
            raise ValueError(
                f"X contains NaN in column {name!r}. Impute or drop it. "
                f"{_FOR_RAW_TABLES}"
            )
        text = column[pd.to_numeric(column.astype(object), errors="coerce").isna()]
        if len(text):
            raise ValueError(
                f"Column {name!r} of X holds text, such as {text.iloc[0]!r}. Encode it "
                f"as numbers. {_FOR_RAW_TABLES}"
            )


def with_names(X: Array, names: Array | None, index: Array | None = None) -> Data:
    """Give an array back its column names and its row labels, if it had any."""
    if index is not None:
        return pd.DataFrame(
            X, pd.Index(list(index) if index.dtype == object else index), names
        )
    return X if names is None else pd.DataFrame(X, columns=names)


def feature_names(estimator: Any, n_features: int) -> list[str]:
    """Return the fitted column names, or scikit-learn's x0, x1, ... without them."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{column}" for column in range(n_features)]


def row_labels(X: Data) -> Array | None:
    """Return a DataFrame's index as a plain array; None for rows known by position."""
    return (
        X.index.to_flat_index().to_numpy(copy=True)
        if isinstance(X, pd.DataFrame | pd.Series)
        else None
    )
