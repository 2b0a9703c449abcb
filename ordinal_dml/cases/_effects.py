"""Each column's partial dependence, in the table's own terms."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ._attribution import Attribution

# More values trace a curve more finely, and each costs a few dozen scores.
_N_VALUES = 60


def effects_of(
    attribution: Attribution, names: list[str], columns: Iterable[int]
) -> pd.DataFrame:
    """Return a line for each value of those columns that the model reads."""
    model, parts = attribution.model, []
    rows = model.base.cases.weighted_rows
    table, weights = model.table.take(rows), model.base.cases.weights_of(rows)
    for column in dict.fromkeys(columns):
        if (encoder := model.input.encoders.by_column[column]) is None:
            continue
        reading = encoder.read(table.columns[column])
        chosen, nearest = encoder.grid(reading, _N_VALUES)
        grid = table.take(chosen)
        effects = attribution.partial_dependence(
            column, model.rows(grid), np.bincount(nearest, weights)
        )
        values = encoder.shown(grid.columns[column])
        parts.append(
            pd.DataFrame(
                {
                    "column": names[column],
                    "value": pd.Series(values, dtype=object),
                    "effect": effects,
                    "rows": np.bincount(nearest),
                }
            )
        )
    return pd.concat(parts, ignore_index=True)
