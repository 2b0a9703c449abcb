"""Leave out most columns of a very wide table, such as one of gene expression."""

from collections.abc import Collection

import numpy as np

from .._data.training import Supervision, TrainingSet
from .._stats.relevance import is_very_wide, screened_columns, significant_columns
from .._stats.ridge import class_quantiles
from .._tables.table import Table
from .._utils.typing import Array


def idle_columns(table: Table, known: Supervision, kept: Collection[int]) -> set[int]:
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
    best = screened_columns(X, *_target(known), strict=False)
    return set(np.delete(numeric, best).tolist())


def rescreened(training: TrainingSet, n_tested: int) -> Array:
    """Mark the screened numbers that these rows alone would have picked.

    The first screening saw every label. Repeating it on each fold, against the full
    number of columns, keeps the folds' estimates honest.
    """
    X = training.X[training.weighted_rows]
    return significant_columns(X, *_target(training), n_tested)


def _target(known: Supervision) -> tuple[Array, Array]:
    rows = known.weighted_rows
    codes, weights = known.labels.codes[rows], known.relative_weights[rows]
    return class_quantiles(codes, weights)[codes], weights
