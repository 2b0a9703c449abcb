"""Find the rows that are copies or near-copies of each other."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._stats.outliers import inliers_of_sorted
from .._utils.messages import warn_caller
from .._utils.typing import Array
from .near_copies import first_near_copies

# Equal rows are copies if this share of them have a random copy's label, and they
# are this many times as common as chance makes them. Looser limits would also take the
# chance repeats of a coarse table, which new rows will have too.
_AGREEMENT = 0.8
_EXCESS = 5
# Numbers this close, as a share of their column's range, differ only by rounding.
_ROUNDING = 1e-6
# Fewer copies than this share of the rows cannot bias an estimate.
_LEAST_COPIES = 0.02
# With fewer distinct rows, repeats are all that a new row could be.
_LEAST_DISTINCT = 20


def groups_of_copies(columns: list[Array], codes: Array, rows: Array) -> Array | None:
    """Group the copies and near-copies among these rows, with a warning; else None."""
    if not columns or len(rows) < _LEAST_DISTINCT:
        return None
    columns, own_codes = _of_rows(columns, rows), codes[rows]
    least, places = max(_LEAST_COPIES * len(rows), _EXCESS), np.arange(len(rows))
    copies = first_copies(columns, len(rows), least)
    distinct = np.flatnonzero(copies == places)
    if len(distinct) < _LEAST_DISTINCT:
        return None
    near = first_near_copies(_of_rows(columns, distinct), own_codes[distinct])
    if near is not None:
        copies = distinct[near][np.searchsorted(distinct, copies)]
    elif not _are_copies(copies, columns, own_codes):
        return None
    kind = "copies" if near is None else "near-copies"
    warn_caller(
        f"{np.count_nonzero(copies != places):,} of the {len(rows):,} rows are {kind} "
        f"of others, so each row is held out together with its {kind}. Pass groups= "
        "to override that; groups=range(len(X)) makes each row its own group.",
        UserWarning,
    )
    groups = np.arange(len(codes))
    groups[rows] = rows[copies]
    return pd.factorize(groups)[0]


def _of_rows(columns: list[Array], rows: Array) -> list[Array]:
    """Take these ascending rows, without a copy if they are all."""
    return columns if len(rows) == len(columns[0]) else [c[rows] for c in columns]


def _are_copies(copies: Array, columns: list[Array], codes: Array) -> bool:
    """Tell copies from the chance repeats of a coarse table."""
    places = np.arange(len(copies))
    n_copies = np.count_nonzero(copies != places)
    if not n_copies or _agreeing_copies(copies, codes) < _AGREEMENT * n_copies:
        return False
    rng = np.random.default_rng(0)
    shuffled = (rng.permutation(_by_frequency(column)) for column in columns)
    by_chance = first_copies(shuffled, len(copies), n_copies / _EXCESS)
    return bool(_EXCESS * np.count_nonzero(by_chance != places) <= n_copies)


def _agreeing_copies(copies: Array, codes: Array) -> float:
    """Count the copies that have their original's class, if any copy may be that."""
    alike = pd.factorize(copies * (codes.max() + 1) + codes)[0]
    return math.fsum((np.bincount(alike)[alike] - 1) / np.bincount(copies)[copies])


def _by_frequency(column: Array) -> Array:
    """Recode the cells by how common they are, which forgets the order of the rows."""
    counts = np.sort(np.bincount(distinct_cells(column)))
    return np.repeat(np.arange(len(counts)), counts)


def distinct_cells(column: Array) -> Array:
    """Give the cells that are equal, to rounding, one number."""
    if column.dtype.kind != "f":
        return pd.factorize(column, use_na_sentinel=False)[0]
    values, places = np.unique(column, return_inverse=True)
    is_finite = np.isfinite(values)
    finite = values[is_finite]
    if len(finite) > 1:
        # Among very many rows, distinct neighbours come that close too.
        reach = np.ptp(inliers_of_sorted(finite)) * min(_ROUNDING, 0.02 / len(column))
        is_first = np.ones(len(values), dtype=bool)
        is_first[is_finite] = np.diff(finite, prepend=-np.inf) > reach
        places = (np.cumsum(is_first) - 1)[places]
    return places


def first_copies(columns: Iterable[Array], n_rows: int, least: float) -> Array:
    """Return the first row that equals each; itself, if under ``least`` repeat."""
    kinds = np.zeros(n_rows, dtype=np.int64)
    for column in columns:
        cells = distinct_cells(column)
        kinds, seen = pd.factorize(kinds * (cells.max() + 1) + cells)
        if n_rows - len(seen) < least:
            return np.arange(n_rows)
    return np.unique(kinds, return_index=True)[1][kinds]


def is_frequency_table(columns: list[Array], codes: Array, counts: Array) -> bool:
    """Tell a table with one line for each cell and class, whose weights count rows."""
    rows = np.flatnonzero(counts)
    if not columns or (counts % 1).any() or not np.ptp(counts[rows]):
        return False
    cells = first_copies((each[rows] for each in columns), len(rows), len(rows) / 4)
    lines = first_copies([cells, codes[rows]], len(rows), 0)
    is_shared = np.bincount(cells)[cells] > 1
    return bool((lines == np.arange(len(rows))).all() and is_shared.mean() > 0.5)
