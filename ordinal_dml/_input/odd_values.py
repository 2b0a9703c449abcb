"""Warn of values that spoil a fit or a prediction: codes, outliers and other units."""

from collections.abc import Callable

import numpy as np

from .._stats.sampling import subsample_rows
from .._stats.scaling import clip_codes, clip_outliers, column_range, varies
from .._utils.messages import warn_caller
from .._utils.typing import Array, Data
from .training import TrainingSet

# Outliers that multiply a column's variance by less than this do little harm.
_HARMFUL_INFLATION = 10.0
# A column this many times narrower than another counts 1% as much in a squared
# distance. A lower ratio would also warn of columns that share their unit.
_MIXED_UNITS = 10.0
# With fewer new rows, what is odd about a column may well be chance.
LEAST_JUDGED_ROWS = 10
# A cell this many training ranges beyond its column's is named. Fewer would also name
# the real values of a long tail.
_FAR_RANGES = 5
_BEYOND = (
    "lies beyond its training range in most of these rows. If it is in other units, "
    "convert it; if not, the answers are extrapolations."
)


def warn_of_columns(names: Data, remarks: dict[int, str]) -> None:
    """Give one warning with a line for each column; None names them 0, 1, ..."""
    if remarks:
        lines = (
            f"Column {j if names is None else names[j]!r} {remarks[j]}"
            for j in sorted(remarks)
        )
        warn_caller("\n".join(lines), UserWarning)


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
    low, high = column_range(held)
    columns = np.flatnonzero((held != X).any(axis=0)).tolist()
    remarks = {j: remark_on_codes(X[:, j], low[j], high[j]) or "" for j in columns}
    warn_of_columns(training.names, remarks)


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


def suspect_columns(X: Array, low: Array, high: Array, far_only: bool = False) -> Array:
    """List the columns in which new rows may lie far or mostly beyond these ends."""
    (lowest, highest), reach = column_range(X), _FAR_RANGES * (high - low)
    some = X[subsample_rows(len(X), 200)]
    is_suspect = 2 * np.count_nonzero((some < low) | (some > high), axis=0) > len(some)
    is_far = (lowest < low - reach) | (highest > high + reach)
    is_far |= _is_negative(lowest, low)
    return np.flatnonzero(is_far if far_only else is_far | is_suspect)


def _is_negative(values: Array, low: Array | float) -> Array:
    """Mark what a column that starts at ``low`` cannot hold.

    A column that was scaled to start at 0 may well end up a little below that.
    """
    return (low >= 0) & ((values <= -1) | ((values < 0) & (low > -values)))


def remark_on_range(
    values: Array, low: float, high: float, shown: Callable[[int], object] | None = None
) -> str | None:
    """Do so for one column, in which NaN is missing. ``shown`` gives a row's cell."""
    beyond = np.fmax(np.maximum(low - values, values - high), 0.0)
    row, n_beyond = int(beyond.argmax()), np.count_nonzero(beyond)
    is_mostly = len(values) >= LEAST_JUDGED_ROWS and 2 * n_beyond > len(values)
    if not varies(high - low, low) or beyond[row] <= _FAR_RANGES * (high - low):
        if is_mostly or not (is_negative := _is_negative(values, low)).any():
            return _BEYOND if is_mostly else None
        row = int(is_negative.argmax())
    cell = shown(row) if shown else f"{values[row]:g}"
    if is_mostly:
        return f"{_BEYOND} Row {row} holds {cell}."
    return (
        f"holds {cell} in row {row}, far beyond its training range. If that is an "
        "error or a code for a missing value, correct it; if not, the answer for that "
        "row is an extrapolation."
    )
