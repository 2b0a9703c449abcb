"""Settle which rows and columns a fit has, before anything is learned from them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from .._input.groups import first_rows
from .._input.training import TrainingSet
from .._stats.relevance import is_very_wide, screened_columns, significant_columns
from .._utils.typing import Array, Data
from ..encoding._column import Remarks
from ..encoding._encoders import ColumnEncoders, recognised
from ..encoding._table import Table


@dataclass(frozen=True)
class TrainingRows:
    """The rows as given and as cells, how the columns are read, and their labels.

    A very wide table ``is_screened``.
    """

    X: Data
    table: Table
    encoders: ColumnEncoders
    remarks: Remarks
    known: TrainingSet
    is_screened: bool


def training_rows(
    X: Data,
    table: Table,
    known: TrainingSet,
    groups: Data,
    *,
    plain: Collection[int],
    like: ColumnEncoders | None,
) -> TrainingRows:
    """Recognise the columns, expand a frequency table, and group any copies."""
    unused = screened_out_columns(table, known, plain)
    like = None if unused else like  # a fold must screen for itself
    known = known if groups is None else known.grouped(groups, [])

    def recognise(table: Table, known: TrainingSet) -> tuple[ColumnEncoders, Remarks]:
        units = None if known.groups is None else known.groups[known.weighted_rows]
        weighted = table.of_weight(known.relative_weights)
        return recognised(weighted, like, plain, unused, units)

    encoders, remarks = recognise(table, known)
    if like is None:
        encoders.refuse_counters(table, known.labels.codes, plain)
    known = known.expanded(encoders.read_columns(table))
    if known.positions is not None:
        table = table.take(known.positions)
        X = table.as_given()
        encoders, remarks = recognise(table, known)
    if groups is None:
        known = known.grouped(None, encoders.read_columns(table))
        firsts = first_rows(known.groups, known.weighted_rows)
        encoders = encoders.with_copies_as_one(table, firsts)
    return TrainingRows(X, table, encoders, remarks, known, bool(unused))


def screened_out_columns(
    table: Table, known: TrainingSet, kept: Collection[int]
) -> set[int]:
    """Return the columns of numbers that are not worth encoding; usually none."""
    rows = known.weighted_rows
    if not is_very_wide(len(rows), len(table.columns)):
        return set()
    numeric = [
        j
        for j, cells in enumerate(table.columns)
        if cells.values.dtype.kind in "biuf" and j not in kept
    ]
    if not is_very_wide(len(rows), len(numeric)):
        return set()
    X = np.array([table.columns[j].values[rows] for j in numeric], dtype=float).T
    if not (is_known := np.isfinite(X)).all():
        means = X.sum(axis=0, where=is_known) / is_known.sum(axis=0).clip(1)
        X = np.where(is_known, X, means)
    best = screened_columns(
        X, known.target[rows], known.relative_weights[rows], strict=False
    )
    return set(np.delete(numeric, best).tolist())


def rescreened(training: TrainingSet, n_tested: int) -> Array:
    """Mark the screened numbers that these rows alone would have picked.

    The first screening saw every label. Repeating it on each fold, against the full
    number of columns, keeps the folds' estimates unbiased.
    """
    sample = training.take(training.weighted_rows)
    return significant_columns(
        sample.X, sample.target, sample.relative_weights, n_tested
    )
