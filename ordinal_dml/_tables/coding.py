"""The codes of all columns of a table, and the numbers that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._utils.blocks import row_blocks
from .._utils.records import stored_as
from .._utils.typing import Array
from .codes import LevelCode
from .recognition import Code, recognise, remark_on_new_cells
from .table import Cells, Table

# Encoding in blocks bounds the memory beside the result, and lets Ctrl-C in.
_BLOCK_ROWS = 2**16


@stored_as("coding")
@dataclass(frozen=True)
class Coding:
    """One code per column; None for a column that is ignored."""

    codes: list[Code | None]

    @classmethod
    def fit(cls, table: Table) -> tuple["Coding", list[str]]:
        """Return the coding, and remarks on the columns that took a guess."""
        codes, remarks = zip(*map(recognise, table.columns), strict=True)
        return cls(list(codes)), _named(table.columns, remarks)

    def remarks_on(self, table: Table) -> list[str]:
        """Return remarks on new rows."""
        pairs = zip(self.codes, table.columns, strict=True)
        remarks = [
            remark_on_new_cells(code, cells) if code else None for code, cells in pairs
        ]
        return _named(table.columns, remarks)

    def _used(self, table: Table) -> Iterator[tuple[int, Code, Cells]]:
        for position, code in enumerate(self.codes):
            if code is not None:
                yield position, code, table.columns[position]

    def sources(self) -> Array:
        """Return the column that each output comes from."""
        widths = [len(code.suffixes()) if code else 0 for code in self.codes]
        return np.repeat(np.arange(len(widths)), widths)

    def outputs(self, table: Table) -> Array:
        """Return the outputs, each from 0 to 1."""
        result = np.empty((len(table), len(self.sources())))
        for rows in row_blocks(len(table), _BLOCK_ROWS):
            used = self._used(table.take(rows))
            outputs = [each for _, code, cells in used for each in code.outputs(cells)]
            result[rows] = np.array(outputs, dtype=float).T
        return result

    def per_cell(self, table: Table, measure: str) -> Array:
        """Return each code's "places", "excess" or "surprise"; 0 where ignored."""
        result = np.zeros((len(table), len(self.codes)))
        for position, code, cells in self._used(table):
            result[:, position] = getattr(code, measure)(cells)
        return result

    def differences(self, cases: Table, sample: Table) -> Array:
        """Return how far the cases' cells are from one sample's, from 0 to 1."""
        theirs, ours = self.per_cell(cases, "places"), self.per_cell(sample, "places")
        beyond = self.per_cell(cases, "excess") - self.per_cell(sample, "excess")
        gaps = np.minimum(np.abs(theirs - ours) + np.abs(beyond), 1.0)
        for position, code in enumerate(self.codes):
            if code is None:
                cells = cases.columns[position].values.astype(object)
                gaps[:, position] = cells != sample.columns[position].values[0]
            elif isinstance(code, LevelCode):
                gaps[:, position] = gaps[:, position] > 0
        one_gap = np.isnan(theirs) != np.isnan(ours)
        return np.where(np.isnan(theirs + ours), 0.5 * one_gap, gaps)


def _named(columns: list[Cells], remarks: Sequence[str | None]) -> list[str]:
    pairs = zip(columns, remarks, strict=True)
    return [f"Column {cells.name!r} {remark}" for cells, remark in pairs if remark]
