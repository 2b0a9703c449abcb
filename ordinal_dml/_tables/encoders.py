"""The encoders of all columns of a table, and the numbers that they give."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._display.wording import shortened
from .._stats._interpolate import interpolate
from .._storage.packing import stored_as
from .._utils.blocks import row_blocks
from .._utils.threads import check_cancelled
from .._utils.typing import Array
from .._utils.warn import warn_caller
from .column import READ, UNREAD, ColumnEncoder, Reading
from .recognition import recognise
from .table import Cells, Table
from .target import Target

# Encoding in blocks bounds the memory beside the result, and lets Ctrl-C in.
_BLOCK_ROWS = 2**16
# With fewer new rows, a column of gaps may well be chance.
_LEAST_JUDGED_ROWS = 10
# A cell is unread, and not merely rare, if it is this much of a surprise.
UNREAD_SURPRISE = 0.9

Remarks = dict[int, str]


@stored_as("coding")
@dataclass(frozen=True)
class ColumnEncoders:
    """One encoder per column; None for a column that is ignored."""

    by_column: list[ColumnEncoder | None]

    @classmethod
    def fit(cls, table: Table) -> tuple["ColumnEncoders", Remarks]:
        """Return the encoders, which has yet to ``learn``, and remarks by column."""
        encoders, remarks = zip(*map(recognise, table.columns), strict=True)
        return cls(list(encoders)), {j: text for j, text in enumerate(remarks) if text}

    @property
    def learns(self) -> bool:
        """Whether any encoder would use labels."""
        return any(encoder.learns for encoder in self.by_column if encoder)

    def learn(
        self, table: Table, target: Target
    ) -> tuple["ColumnEncoders", list[Array], Remarks]:
        """Return the finished encoders, the outputs out of fold, and remarks."""
        encoders, outputs, remarks = self.by_column.copy(), [], {}
        for position, encoder, cells in self._used(table):
            check_cancelled()
            finished, learned = encoder.learn(cells, target)
            encoders[position] = finished
            outputs += learned
            if caveat := finished.caveat():
                remarks[position] = caveat
        return ColumnEncoders(encoders), outputs, remarks

    def _used(self, table: Table) -> Iterator[tuple[int, ColumnEncoder, Cells]]:
        for position, encoder in enumerate(self.by_column):
            if encoder is not None:
                yield position, encoder, table.columns[position]

    @cached_property
    def sources(self) -> Array:
        """The column that each output comes from."""
        widths = [
            len(encoder.suffixes()) if encoder else 0 for encoder in self.by_column
        ]
        return np.repeat(np.arange(len(widths)), widths)

    def prose_columns(self) -> list[int]:
        """List the columns of free text."""
        return [
            j
            for j, encoder in enumerate(self.by_column)
            if encoder and encoder.kind == "prose"
        ]

    def read(self, table: Table, warn: bool) -> tuple[Array, Array | None]:
        """Return the outputs of new rows, and marks on their unread cells, if any."""
        if (numbers := self._plain_numbers(table)) is not None:
            return interpolate(numbers, *self._plain_scales[1:]), None
        outputs, unread = np.empty((len(table), len(self.sources))), None
        remarks: Remarks = {}
        for rows in row_blocks(len(table), _BLOCK_ROWS):
            block, columns = (
                table if len(table) <= _BLOCK_ROWS else table.take(rows),
                [],
            )
            for position, encoder, cells in self._used(block):
                reading = encoder.read(cells)
                columns += encoder.outputs(reading)
                remark = warn and encoder.remark_on(cells, reading)
                if reading.states.any():
                    if unread is None:
                        unread = np.zeros((len(table), len(self.by_column)), dtype=bool)
                    unread[rows, position] = encoder.surprise(reading) > UNREAD_SURPRISE
                    remark = remark or (
                        warn and _remark_on_losses(encoder, cells, reading)
                    )
                if remark:
                    remarks.setdefault(position, remark)
            outputs[rows] = np.array(columns, dtype=float).T
        warn_of_columns(table, remarks)
        return outputs, unread if unread is not None and unread.any() else None

    @cached_property
    def _plain_scales(self) -> tuple[Array, Array, Array, Array]:
        """The columns used, and their curves, if each is one curve of a number."""
        curves = [encoder.plain_curve() for encoder in self.by_column if encoder]
        pairs = [curve for curve in curves if curve is not None]
        if len(pairs) < len(curves):
            return (np.empty(0),) * 4
        knots, heights = map(np.concatenate, zip(*pairs, strict=True))
        starts = np.cumsum([0, *(len(each) for each, _ in pairs)], dtype=np.intp)
        return self.sources, knots, heights, starts

    def _plain_numbers(self, table: Table) -> Array | None:
        """Return a table that needs no reading as a matrix, for one compiled call."""
        columns = [table.columns[j].values for j in self._plain_scales[0]]
        if not columns or any(values.dtype.kind not in "biuf" for values in columns):
            return None
        numbers = np.array(columns, dtype=float).T
        return None if np.isnan(numbers).any() else numbers

    def unusualness(self, table: Table) -> tuple[Array, Array]:
        """Return each cell's ``excess`` and its ``surprise``; 0 where it is ignored."""
        excess, surprise = np.zeros((2, len(table), len(self.by_column)))
        for position, encoder, cells in self._used(table):
            reading = encoder.read(cells)
            excess[:, position] = encoder.excess(reading)
            surprise[:, position] = encoder.surprise(reading)
        return excess, surprise

    def differences(self, cases: Table, sample: Table) -> Array:
        """Return how far the cases' cells are from one sample's, from 0 to 1."""
        pairs = zip(self.by_column, cases.columns, sample.columns, strict=True)
        return np.column_stack(
            [
                encoder.differences(encoder.read(theirs), encoder.read(ours))
                if encoder
                else 1.0 * (theirs.as_objects() != ours.as_objects())
                for encoder, theirs, ours in pairs
            ]
        )


def warn_of_columns(table: Table, remarks: Remarks) -> None:
    """Give all remarks in one warning, a line for each column."""
    if remarks:
        lines = (
            f"Column {table.columns[j].name!r} {remarks[j]}" for j in sorted(remarks)
        )
        warn_caller("\n".join(lines), UserWarning)


def _remark_on_losses(
    encoder: ColumnEncoder, cells: Cells, reading: Reading
) -> str | None:
    """Say so if a column that was mostly readable in the fit now mostly is not."""
    n_rows, usual = len(reading.states), min(sum(encoder.expected_shares()), 1.0)
    n_lost = np.count_nonzero(reading.states < READ)
    by_chance = usual + 3 * np.sqrt(usual * (1 - usual) / n_rows)
    if (
        n_rows < _LEAST_JUDGED_ROWS
        or usual >= 0.5
        or n_lost <= n_rows * max(0.5, by_chance)
    ):
        return None
    worst = reading.states.argmin()
    example = shortened(repr(cells.as_objects()[worst]), 40)
    cause = f"cells such as {example}" if reading.states[worst] == UNREAD else "gaps"
    return (
        f"cannot be read in {n_lost:,} of {n_rows:,} rows, which hold {cause}. Give it "
        "in the form that it had in fit."
    )
