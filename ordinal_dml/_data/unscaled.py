"""Warn of columns that spoil a method which uses them as they are given."""

import numpy as np

from .._stats.outliers import clip_outliers
from .._stats.sampling import subsample_rows
from .._stats.scaling import varies
from .._utils.typing import Array
from .._utils.warn import warn_caller
from .training import TrainingSet

# Outliers that multiply a column's variance by less than this do little harm.
_HARMFUL_INFLATION = 10.0
# A column this many times narrower than another counts 1% as much in a squared
# distance. A lower ratio would also warn of columns that share their unit.
_MIXED_UNITS = 10.0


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
