"""Warn of values that spoil a fit or a prediction: codes, outliers and other units."""

import numpy as np

from .._stats.outliers import clip_codes, clip_outliers, column_range
from .._stats.sampling import subsample_rows
from .._stats.scaling import varies
from .._utils.messages import warn_caller
from .._utils.typing import Array
from .training import TrainingSet

# Outliers that multiply a column's variance by less than this do little harm.
_HARMFUL_INFLATION = 10.0
# A column this many times narrower than another counts 1% as much in a squared
# distance. A lower ratio would also warn of columns that share their unit.
_MIXED_UNITS = 10.0


def remark_on_codes(values: Array, low: float, high: float) -> str | None:
    """Say which of a column's values lie beyond the ends of the others, if any do."""
    codes = values[(values < low) | (values > high)]
    if not len(codes):
        return None
    return (
        f"holds {' and '.join(f'{code:g}' for code in np.unique(codes))} in "
        f"{len(codes):,} of {len(values):,} rows, far from its other values, which run "
        f"from {low:.3g} to {high:.3g}. These cells are treated as outliers. If they "
        "stand for missing values, mark or impute them as such."
    )


def warn_of_codes(training: TrainingSet) -> None:
    """Give one warning for all the columns that hold such a value."""
    rows = training.weighted_rows
    X = training.X if len(rows) == len(training) else training.X[rows]
    if (held := clip_codes(X)) is X:
        return
    names = range(X.shape[1]) if training.names is None else training.names
    low, high = column_range(held)
    lines = (
        f"Column {names[j]!r} {remark_on_codes(X[:, j], low[j], high[j])}"
        for j in np.flatnonzero((held != X).any(axis=0))
    )
    warn_caller("\n".join(lines), UserWarning)


def warn_of_mixed_units(training: TrainingSet, setting: str) -> None:
    """Name the widest and the narrowest column, if their spreads differ widely."""
    rows = training.weighted_rows
    X = clip_outliers(training.X[rows[subsample_rows(len(rows))]])
    spreads, ranges = X.std(axis=0), np.ptp(X, axis=0)
    columns = np.flatnonzero(varies(ranges, X[0]))
    # Scalers give equal deviations or equal ranges, and may skip indicator columns.
    is_indicator = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    if not len(columns) or any(
        each[columns].max() <= _MIXED_UNITS * each[columns].min()
        for each in (spreads, ranges, np.where(is_indicator, ranges, spreads))
    ):
        return
    narrow, wide = columns[spreads[columns].argsort()[[0, -1]]].tolist()
    names = range(X.shape[1]) if training.names is None else training.names
    warn_caller(
        f"With {setting}, the columns are used as they are given, and their spreads "
        f"differ widely: the standard deviation is {spreads[wide]:.3g} in column "
        f"{names[wide]!r} and {spreads[narrow]:.3g} in column {names[narrow]!r}. The "
        "widest columns will dominate the model. Put a StandardScaler before it, or "
        "use the default settings, which scale the columns.",
        UserWarning,
    )


def warn_of_outliers(
    X: Array, names: Array | None, method: str, positions: Array | None = None
) -> Array:
    """Name an outlier that dominates its column; return X, clipped if it has any.

    ``positions`` are the rows' numbers in the user's table.
    """
    clipped = clip_outliers(X)
    if clipped is X:
        return X
    columns = np.flatnonzero((clipped != X).any(axis=0))
    inflation = X[:, columns].var(axis=0) / clipped[:, columns].var(axis=0)
    if inflation.max() > _HARMFUL_INFLATION:
        column = int(columns[inflation.argmax()])
        row = np.abs(X[:, column] - clipped[:, column]).argmax()
        warn_caller(
            f"Column {column if names is None else names[column]!r} holds "
            f"{X[row, column]:g} in row "
            f"{row if positions is None else positions[row]}, "
            f"far from its usual range of "
            f"{clipped[:, column].min():.3g} to {clipped[:, column].max():.3g}. Such "
            f"cells can keep {method} from using the column. Correct, clip or drop "
            "them, or use the default settings, which are robust to outliers.",
            UserWarning,
        )
    return clipped
