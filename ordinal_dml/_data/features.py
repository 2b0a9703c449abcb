"""Turn any accepted X into a float64 array, and say which column is at fault."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._utils.typing import Array, Data

# Squared distances, and the sums of their squares, must stay inside float64.
_LARGEST_VALUE = 1e70


def check_features(
    X: Data, estimator: Any = None, *, reset: bool = False, copy: bool = False
) -> Array:
    """Return X as finite, C-ordered float64; with an estimator, check the columns."""
    # scikit-learn's checks would take a tenth of a small chain count.
    if estimator is None and not copy and _is_float_matrix(X):
        values = X
    else:
        values = _converted(X, estimator, reset, copy)

    if not -_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE:
        row, column = np.argwhere(~(np.abs(values) < _LARGEST_VALUE))[0]
        value = values[row, column]
        if np.isfinite(value):
            problem, remedy = f"{value:g}, too large to square,", "Rescale it."
        else:
            problem = "NaN" if np.isnan(value) else "infinity"
            remedy = "Impute or drop it."
        name = X.columns[column] if isinstance(X, pd.DataFrame) else int(column)
        raise ValueError(
            f"X contains {problem} in column {name!r}, row {row}. {remedy}"
        )
    return values


def _is_float_matrix(X: Data) -> bool:
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and X.size > 0
        and X.flags.c_contiguous
    )


def _converted(X: Data, estimator: Any, reset: bool, copy: bool) -> Array:
    if isinstance(X, pd.DataFrame):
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


def _refuse_dates(X: pd.DataFrame) -> None:
    for name, dtype in X.dtypes.items():
        if dtype.kind in "mM":
            raise ValueError(
                f"Column {name!r} of X holds {dtype}. Encode it as numbers."
            )


def _refuse_non_numbers(X: Data) -> None:
    if issparse(X) or np.ndim(X) != 2:
        return
    for name, column in pd.DataFrame(X).items():
        if column.isna().any():
            raise ValueError(f"X contains NaN in column {name!r}. Impute or drop it.")
        text = column[pd.to_numeric(column.astype(object), errors="coerce").isna()]
        if len(text):
            raise ValueError(
                f"Column {name!r} of X holds text, such as {text.iloc[0]!r}. Encode it "
                "as numbers, for instance with OneHotEncoder."
            )


def with_names(X: Array, names: Array | None) -> Data:
    """Give an array back its column names, if it had any."""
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
        if isinstance(X, pd.DataFrame)
        else None
    )
