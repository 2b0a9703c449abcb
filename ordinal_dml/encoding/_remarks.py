"""Say which columns of new rows are not as they were in the fit."""

import numpy as np

from .._display.wording import shortened
from .._input.odd_values import LEAST_JUDGED_ROWS
from ._column import READ, UNREAD, ColumnEncoder, Reading
from ._table import Cells

Remarks = dict[int, str]


def remark_on_new(encoder: ColumnEncoder, cells: Cells, reading: Reading) -> str | None:
    """Return the first of the things that are amiss with a column of new cells."""
    if remark := encoder.remark_on(cells, reading):
        return remark
    if reading.states.any() and (
        remark := _remark_on_losses(encoder, cells, reading)
        or _remark_on_unread(encoder, cells, reading)
    ):
        return remark
    return encoder.remark_on_range(cells, reading)


def _remark_on_unread(
    encoder: ColumnEncoder, cells: Cells, reading: Reading
) -> str | None:
    if not len(rows := encoder.unexpected(cells, reading)):
        return None
    example = shortened(repr(cells.as_objects()[rows[0]]), 40)
    is_new = not encoder.is_ordered or not encoder.expected_shares()[1]
    history = (
        "No such values occurred in training" if is_new else "They count as missing"
    )
    return (
        f"cannot be read in {len(rows):,} of {len(reading.states):,} rows, which hold "
        f"cells such as {example}. {history}."
    )


def _remark_on_losses(
    encoder: ColumnEncoder, cells: Cells, reading: Reading
) -> str | None:
    """Say so if a column that was mostly readable in the fit now mostly is not."""
    n_rows, usual = len(reading.states), min(sum(encoder.expected_shares()), 1.0)
    n_lost = np.count_nonzero(reading.states < READ)
    by_chance = usual + 3 * np.sqrt(usual * (1 - usual) / n_rows)
    if (
        n_rows < LEAST_JUDGED_ROWS
        or usual >= 0.5
        or n_lost <= n_rows * max(0.5, by_chance)
    ):
        return None
    worst = reading.states.argmin()
    example = shortened(repr(cells.as_objects()[worst]), 40)
    cause = (
        f"cells such as {example}"
        if reading.states[worst] == UNREAD
        else "missing values"
    )
    return (
        f"cannot be read in {n_lost:,} of {n_rows:,} rows, which hold {cause}. Give it "
        "in the form that it had in fit."
    )
