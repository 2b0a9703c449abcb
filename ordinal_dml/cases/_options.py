"""The cells that a counterfactual may put into a column, and how far each one is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._stats.curves import mid_quantiles
from .._utils.typing import Array, Data
from ..encoding._column import READ, ColumnEncoder
from ..encoding._table import Cells, Table
from ._input import Rows
from ._model import CaseModel

# More values let a change be smaller by a hair, and cost time in every call.
_MOST_VALUES = 2000
# In percentiles: how far it is to another level, or from missing to any value.
_JUMP = 0.5
KEEP = -1


@dataclass(frozen=True)
class Options:
    """Training rows whose cells in one column are allowed, in the column's order.

    ``places`` are those cells' own, NaN for a labelled value, and ``ranks`` those of
    all training rows, ascending. ``of_donors`` has the option that each of the cases'
    subsample holds, or KEEP.
    """

    column: int
    encoder: ColumnEncoder
    rows: Rows
    places: Array
    ranks: Array
    of_donors: Array

    def costs(self, cell: Cells) -> Array:
        """Return each option's distance from a cell in percentiles; inf if equal."""
        reading = self.encoder.read(cell)
        if reading.states[0] != READ:
            own = self.encoder.read(self.rows.table.columns[self.column]).states
            return np.where(own == reading.states[0], np.inf, _JUMP)
        place = self.encoder.places(reading)
        gaps = np.abs(
            mid_quantiles(self.ranks, self.places) - mid_quantiles(self.ranks, place)
        )
        costs = np.where(self.encoder.is_ordered & ~np.isnan(self.places), gaps, _JUMP)
        return np.where(self.places == place, np.inf, costs)


def options_for(model: CaseModel, vary: Data, bounds: Data) -> list[Options]:
    """Check the columns and their bounds; leave out those that the model ignores."""
    vary = (
        [vary]
        if isinstance(vary, str) or not isinstance(vary, Iterable)
        else list(vary)
    )
    if not vary:
        raise ValueError("vary must list at least one column that may change.")
    if not isinstance(bounds, Mapping | None):
        raise ValueError(f"bounds must map columns to their bounds; got {bounds!r}.")
    table = model.table.take(model.base.cases.weighted_rows)
    bound_of = {table.position_of(k, "bounds"): v for k, v in (bounds or {}).items()}
    found = []
    for column in dict.fromkeys(table.position_of(name, "vary") for name in vary):
        encoder, cells = model.input.encoders.by_column[column], table.columns[column]
        if encoder is None:
            continue
        if encoder.kind == "prose":
            raise ValueError(
                f"vary names {cells.name!r}, which is free text. Its only other values "
                "are what other people wrote."
            )
        found.append(_options(model, table, column, encoder, bound_of))
    return found


def _options(
    model: CaseModel, table: Table, column: int, encoder: ColumnEncoder, bounds: Data
) -> Options:
    cells, cases = table.columns[column], model.base.cases
    reading = encoder.read(cells)
    rows = np.flatnonzero(reading.states >= READ)
    if column in bounds:
        rows = rows[_within(bounds[column], encoder, cells.take(rows))]
    donors = np.searchsorted(cases.weighted_rows, cases.subsample)
    spanning = rows[encoder.grid(encoder.read(cells.take(rows)), _MOST_VALUES)[0]]
    rows = np.union1d(spanning, np.intersect1d(rows, donors))
    allowed = encoder.read(cells.take(rows))
    chosen, nearest = encoder.grid(allowed, len(rows))
    of_rows = np.full(len(table), KEEP)
    of_rows[rows] = nearest
    return Options(
        column,
        encoder,
        model.rows(table.take(rows[chosen])),
        np.where(allowed.states == READ, encoder.places(allowed), np.nan)[chosen],
        np.sort(encoder.places(reading)[reading.states == READ]),
        of_rows[donors],
    )


def _within(bound: Any, encoder: ColumnEncoder, cells: Cells) -> Array:
    """Mark the cells that lie within (low, high), or among the levels listed."""
    given = (
        [bound]
        if isinstance(bound, str) or not isinstance(bound, Iterable)
        else list(bound)
    )
    lists_levels = encoder.levels is not None and not (
        encoder.is_ordered and isinstance(bound, tuple) and len(bound) == 2
    )
    if not lists_levels and (len(given) != 2 or isinstance(bound, set)):
        raise ValueError(
            f"bounds for {cells.name!r} must be (low, high); got {bound!r}."
        )
    objects = [each.item() if isinstance(each, np.number) else each for each in given]
    ends = encoder.read(Cells(cells.name, np.fromiter(objects, object)))
    reading = encoder.read(cells)
    for value, state in zip(given, ends.states, strict=True):
        if state < READ and (lists_levels or value is not None):
            raise ValueError(
                f"bounds for {cells.name!r} hold {value!r}, which is not a value of "
                "that column."
            )
    if lists_levels:
        is_within = np.isin(reading.values, ends.values)
    else:  # an open end is NaN, which no comparison holds for
        is_within = ~(
            (reading.values < ends.values[0]) | (reading.values > ends.values[1])
        )
        is_within &= reading.states == READ
    if not is_within.any():
        raise ValueError(
            f"bounds for {cells.name!r} are empty: no training row has a value in "
            f"{bound!r}."
        )
    return is_within
