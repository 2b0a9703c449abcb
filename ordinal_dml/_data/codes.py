"""Name a value, such as -999, that looks like a code for a missing one."""

import numpy as np

from .._stats.outliers import clip_codes, column_range
from .._utils.typing import Array
from .._utils.warn import warn_caller
from .training import TrainingSet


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
