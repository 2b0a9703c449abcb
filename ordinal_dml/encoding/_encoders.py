"""The encoders of all columns of a table, and the numbers that they give."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._display.wording import is_missing
from .._input.odd_values import suspect_columns, warn_of_columns
from .._stats.curves import Curves, curves_of
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._storage.packing import stored_as
from .._utils.blocks import check_cancelled, row_blocks
from .._utils.typing import Array, Data
from ._column import UNREAD, UNREAD_SURPRISE, ColumnEncoder, Remarks, remark_on_new
from ._levels import LevelFinder
from ._recognition import Finding, recognise, refuse_counters
from ._scale import ScaleEncoder
from ._table import Cells, Table, as_frame, table_of
from ._target import Target

# Encoding in blocks bounds the memory beside the result, and lets Ctrl-C in.
_BLOCK_ROWS = 2**16
# More rows would steady a correlation near 1 little.
_CORRELATED_ROWS = 2000
# A lower correlation would also deny skewed columns their quantiles, for little gain.
_LEAST_CORRELATION = 0.99
# Among fewer rows chance gives such correlations. More columns take too much memory.
_LEAST_ROWS, _MOST_COLUMNS = 30, 3000


@stored_as("coding")
@dataclass(frozen=True)
class ColumnEncoders:
    """The encoders of a table.

    Attributes
    ----------
    by_column : list
        One for each column; None for one that is ignored.
    identifiers : list of int
        Those of the ignored columns that name the rows.
    constants : list of tuple
        The position and the value of those that had only one.
    """

    by_column: list[ColumnEncoder | None]
    identifiers: list[int] = field(default_factory=list)
    constants: list[tuple[int, Any]] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        table: Table,
        plain: Collection[int] = (),
        unused: Collection[int] = (),
        groups: Array | None = None,
    ) -> tuple["ColumnEncoders", Remarks]:
        """Return encoders that have yet to ``learn``, and remarks by column.

        The ``plain`` columns are taken as they are; see ``recognise``. The ``unused``
        ones are ignored.
        """
        found = [
            Finding(None)
            if j in unused
            else recognise(cells, is_plain=j in plain, groups=groups)
            for j, cells in enumerate(table.columns)
        ]
        if all(each.is_identifier for each in found) and len(plain) < len(found):
            # A count is then all that the user gave to go by.
            return cls.fit(table, range(len(found)))
        ignored = [
            j
            for j, each in enumerate(found)
            if each.encoder is None and j not in unused
        ]
        identifiers = [j for j in ignored if found[j].is_identifier]
        firsts = table.take([0]).as_objects()[0] if ignored else []
        constants = [(j, firsts[j]) for j in ignored if j not in identifiers]
        encoders = cls([each.encoder for each in found], identifiers, constants)
        return encoders, {j: each.remark for j, each in enumerate(found) if each.remark}

    def fit_alike(self, table: Table) -> "ColumnEncoders":
        """Fit encoders for some of the same rows, which keep every verdict."""
        pairs = zip(self.by_column, table.columns, strict=True)
        found = [encoder and encoder.fit_alike(cells) for encoder, cells in pairs]
        return replace(
            self, by_column=[e if e and e.suffixes() else None for e in found]
        )

    def with_copies_as_one(self, table: Table, rows: Array | None) -> "ColumnEncoders":
        """Read as free text what recurs only in copies; ``rows`` has no copies."""
        if rows is None:
            return self
        found = self.by_column.copy()
        for j, encoder, cells in self._used(table):
            if encoder.kind == "level" and encoder.learns:
                alone = recognise(cells.take(rows)).encoder
                found[j] = alone if alone and alone.kind == "prose" else encoder
        return replace(self, by_column=found)

    def refuse_counters(
        self, table: Table, codes: Array, plain: Collection[int] = ()
    ) -> None:
        """Ask about a row number among the used columns, unless it is alone."""
        used = [cells for j, _, cells in self._used(table) if j not in plain]
        if len(table.columns) > 1:
            refuse_counters(used, codes)

    def read_columns(self, table: Table) -> list[Array]:
        """Return the cells of the columns that are used."""
        return [cells.values for _, _, cells in self._used(table)]

    @property
    def learns(self) -> bool:
        """Whether any encoder would use labels."""
        return any(encoder.learns for encoder in self.by_column if encoder)

    def learn(
        self, table: Table, target: Target
    ) -> tuple["ColumnEncoders", list[Array], Remarks]:
        """Return the finished encoders, the outputs out of fold, and remarks."""
        encoders, outputs, remarks = self.by_column.copy(), [], {}
        collinear = self._collinear(table.of_weight(target.weights))
        for position, encoder, cells in self._used(table):
            check_cancelled()
            if position in collinear and isinstance(encoder, ScaleEncoder):
                reading = encoder.read(cells)
                finished: ColumnEncoder = encoder.straight(
                    reading.values[target.weights > 0]
                )
                learned = finished.outputs(reading)
            else:
                finished, learned = encoder.learn(cells, target)
            encoders[position] = finished
            outputs += learned
            if caveat := finished.caveat():
                remarks[position] = caveat
        return replace(self, by_column=encoders), outputs, remarks

    def _collinear(self, table: Table) -> list[int]:
        some = table.take(subsample_rows(len(table), _CORRELATED_ROWS))
        scales = {
            j: encoder.read(cells).values
            for j, encoder, cells in self._used(some)
            if isinstance(encoder, ScaleEncoder) and len(encoder.knots) > 2
        }
        return nearly_collinear(
            {j: v for j, v in scales.items() if np.isfinite(v).any()}
        )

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

    def free_text_columns(self) -> list[int]:
        """List the columns of free text."""
        return [
            j
            for j, encoder in enumerate(self.by_column)
            if encoder and encoder.kind == "prose"
        ]

    def read(self, table: Table, warn: bool) -> tuple[Array, Array | None]:
        """Return the outputs of new rows, and marks on their unread cells, if any."""
        curves = self._plain_scales
        if curves and (numbers := self._plain_numbers(table)) is not None:
            suspects: Data = suspect_columns(numbers, *self._familiar) if warn else []
            said = {j: self._remark_on_range(j, table) for j in self.sources[suspects]}
            warn_of_columns(table.names, {j: text for j, text in said.items() if text})
            return curves.effects(numbers), None
        outputs, unread = np.empty((len(table), len(self.sources))), None
        remarks: Remarks = {}
        for rows in row_blocks(len(table), _BLOCK_ROWS):
            block, found = table if len(table) <= _BLOCK_ROWS else table.take(rows), []
            for position, encoder, cells in self._used(block):
                reading = encoder.read(cells)
                found += encoder.outputs(reading)
                if reading.states.any():
                    if unread is None:
                        unread = np.zeros((len(table), len(self.by_column)), dtype=bool)
                    unread[rows, position] = encoder.surprise(reading) > UNREAD_SURPRISE
                if warn and (remark := remark_on_new(encoder, cells, reading)):
                    remarks.setdefault(position, remark)
            outputs[rows] = np.array(found, dtype=float).T
        warn_of_columns(table.names, remarks)
        return outputs, unread if unread is not None and unread.any() else None

    def _remark_on_range(self, position: int, table: Table) -> str | None:
        encoder, cells = self.by_column[position], table.columns[position]
        return encoder.remark_on_range(cells, encoder.read(cells)) if encoder else None

    @cached_property
    def _familiar(self) -> Array:
        """The lowest and the highest usual value of each plain scale."""
        scales = (each for each in self.by_column if isinstance(each, ScaleEncoder))
        return np.transpose([each.familiar_range for each in scales])

    @cached_property
    def _plain_scales(self) -> Curves | None:
        """The used columns' curves, if each is one curve of a number."""
        curves = [encoder.plain_curve() for encoder in self.by_column if encoder]
        pairs = [curve for curve in curves if curve is not None]
        if not pairs or len(pairs) < len(curves):
            return None
        return curves_of(*map(list, zip(*pairs, strict=True)))

    def _plain_numbers(self, table: Table) -> Array | None:
        """Return a table that needs no reading as a matrix, for one compiled call."""
        columns = [table.columns[j].values for j in self.sources]
        if any(values.dtype.kind not in "biuf" for values in columns):
            return None
        numbers = np.array(columns, dtype=float).T
        return None if np.isnan(numbers).any() else numbers

    def unusualness(self, table: Table, shares: Array) -> tuple[Array, Array]:
        """Return each cell's ``excess`` and its ``surprise``.

        A later date is expected, so its excess counts only by its column's share.
        """
        excess, surprise = np.zeros((2, len(table), len(self.by_column)))
        for position, encoder, cells in self._used(table):
            reading = encoder.read(cells)
            excess[:, position] = encoder.excess(reading)
            if isinstance(encoder, ScaleEncoder):
                excess[encoder.is_later(reading), position] *= shares[position]
            surprise[:, position] = encoder.surprise(reading)
        for position, value in self.constants:
            if not is_missing(value):
                find = LevelFinder(np.fromiter([value], object))
                surprise[:, position] = (
                    find(table.columns[position].as_objects()) == UNREAD
                )
        return excess, surprise

    def own_excess(self, table: Table) -> Array:
        """Return each training row's largest excess over the other rows' range."""
        largest = np.zeros(len(table))
        for _, encoder, cells in self._used(table):
            if encoder.is_ordered:
                largest = np.maximum(largest, encoder.own_excess(encoder.read(cells)))
        return largest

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


def recognised(
    table: Table,
    like: ColumnEncoders | None,
    plain: Collection[int] = (),
    unused: Collection[int] = (),
    groups: Array | None = None,
) -> tuple[ColumnEncoders, Remarks]:
    """Fit encoders afresh or, for a fold, like those of the whole table."""
    if like is not None and len(like.by_column) == len(table.columns):
        return like.fit_alike(table), {}
    return ColumnEncoders.fit(table, plain, unused, groups)


def telling_columns(X: Data) -> list[Array]:
    """Return the columns, but for identifiers, of whatever a classifier may take."""
    try:
        table = table_of(X, *as_frame(X, allow_column=True))
    except (TypeError, ValueError):  # it is no table
        return []
    return ColumnEncoders.fit(table)[0].read_columns(table)


def nearly_collinear(columns: dict[int, Array]) -> list[int]:
    """List the columns that nearly repeat another. NaN is a missing value.

    What matters in them is often their small difference, which quantiles would blur.
    """
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return []
    X = np.column_stack(list(columns.values()))
    is_known = np.isfinite(X)
    if len(X) < _LEAST_ROWS:
        return []
    X = standardise(
        np.where(is_known, X, X[is_known.argmax(axis=0), range(X.shape[1])])
    ).values
    # Each pair is judged on the rows that have both cells.
    known, X = 1.0 * (is_known[:, :1] if is_known.all() else is_known), X * is_known
    counts, sums = (known.T @ known).clip(1), X.T @ known
    squares = ((X**2).T @ known - sums**2 / counts).clip(0)
    spreads = np.sqrt(squares * squares.T)
    correlations = np.abs(X.T @ X - sums * sums.T / counts) / np.where(
        spreads > 0, spreads, np.inf
    )
    is_pair = (correlations > _LEAST_CORRELATION) & (correlations < 1 - 1e-12)
    is_pair &= (counts >= _LEAST_ROWS) & ~np.eye(len(columns), dtype=bool)
    return [j for j, found in zip(columns, is_pair.any(axis=1), strict=True) if found]
