"""Each column's partial dependence, in the table's own terms."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._utils.typing import Array
from ._attribution import Attribution
from ._bands import Bands
from ._input import Rows
from ._model import CaseModel

# More values trace a curve more finely, and each costs a few dozen scores.
_N_VALUES = 60
_ERRORS_IN_A_BAND = 1.96
# A weak score's log odds per unit, which stands in where a score tells nothing.
_FLAT_SLOPE = 6.0


def effects_of(
    attribution: Attribution,
    bands: Bands | None,
    names: list[str],
    columns: Iterable[int],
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
        encoded, shares = model.rows(grid), np.bincount(nearest, weights)
        effects = attribution.partial_dependence(column, encoded, shares)
        slope, margins = np.nan, np.full(len(effects), np.nan)
        if bands is not None:
            slope = bands.link.slope
            errors = bands.errors(_one_column_varied(model, encoded, column), shares)
            margins = _ERRORS_IN_A_BAND * errors / (slope or _FLAT_SLOPE)
        values = encoder.shown(grid.columns[column])
        parts.append(
            pd.DataFrame(
                {
                    "column": names[column],
                    "value": pd.Series(values, dtype=object),
                    "effect": effects,
                    "rows": np.bincount(nearest),
                    "low": effects - margins,
                    "high": effects + margins,
                    "log_odds": slope * effects,
                }
            )
        )
    return pd.concat(parts, ignore_index=True)


def _one_column_varied(model: CaseModel, grid: Rows, column: int) -> Array:
    """Encode the grid with the first row's cells in all the other columns."""
    taken = np.tile(np.arange(len(model.used)) != column, (len(grid.X), 1))
    return model.input.mixed(grid, np.arange(len(grid.X)), grid.take([0]), taken)
