"""Settle which rows and columns a fit has, before anything is learned from them."""

from collections.abc import Collection
from dataclasses import dataclass

from .._data.frequencies import expanded
from .._data.groups import first_rows
from .._data.training import Supervision
from .._tables.encoders import ColumnEncoders, recognised
from .._tables.remarks import Remarks
from .._tables.table import Table
from .._utils.typing import Array, Data
from ._screening import idle_columns


@dataclass(frozen=True)
class TrainingRows:
    """The rows as given and as cells, how the columns are read, and their labels.

    ``positions`` are set where a frequency table was expanded. A very wide table
    ``is_screened``.
    """

    X: Data
    table: Table
    encoders: ColumnEncoders
    remarks: Remarks
    known: Supervision
    positions: Array | None
    is_screened: bool


def training_rows(
    X: Data,
    table: Table,
    known: Supervision,
    groups: Data,
    *,
    plain: Collection[int],
    like: ColumnEncoders | None,
) -> TrainingRows:
    """Recognise the columns, expand a frequency table, and group any copies."""
    idle = idle_columns(table, known, plain)
    like = None if idle else like  # a fold must screen for itself
    encoders, remarks = recognised(
        table.of_weight(known.relative_weights), like, plain, idle
    )
    if like is None:
        encoders.refuse_counters(table, known.labels.codes, plain)
    known, positions = known if groups is None else known.grouped(groups, []), None
    if expansion := expanded(known, encoders.read_columns(table)):
        positions, known = expansion.positions, expansion.known
        table = table.take(positions)
        X = table.as_given()
        encoders, remarks = recognised(
            table.of_weight(known.relative_weights), like, plain, idle
        )
    if groups is None:
        known = known.grouped(None, encoders.read_columns(table))
        firsts = first_rows(known.groups, known.weighted_rows)
        encoders = encoders.with_copies_as_one(table, firsts)
    return TrainingRows(X, table, encoders, remarks, known, positions, bool(idle))
