"""Settle what equal rows are: copies of one case, or the cases of a coarse table."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._search._copies import find_copies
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
# A column with more values than this is a measurement.
_MOST_LEVELS = 20
# In a coarse table this share of the lines have the cell of another. A lower share
# would take a few mislabelled copies for that.
_COARSE = 0.25
# If its weights are not whole, at least this share of the lines count a single case.
_SINGLE_CASES = 0.1
# Up to this many lines, equal counts are the replicates of a design.
_FEW_LINES = 100
# A handful of lines with this mean count are a design. Lower counts may be weights.
_LEAST_REPLICATES = 5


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
    kind = "copies"
    if near is not None:
        copies = distinct[near][np.searchsorted(distinct, copies)]
        kind = "near-copies"
    elif not _are_copies(copies, columns, own_codes):
        # Copies may differ in a column of few levels, such as the number of a visit.
        copies = first_copies(filter(_is_measured, columns), len(rows), least)
        if not 0 < np.count_nonzero(copies != places) <= len(rows) - _LEAST_DISTINCT:
            return None
        if not _are_copies(copies, list(filter(_is_measured, columns)), own_codes):
            return None
        kind = "near-copies"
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
    by_chance = _by_chance(columns, n_copies / _EXCESS)
    return bool(_EXCESS * np.count_nonzero(by_chance != places) <= n_copies)


def _by_chance(columns: list[Array], least: float) -> Array:
    """Return ``first_copies`` once each column is shuffled."""
    rng = np.random.default_rng(0)
    shuffled = (rng.permutation(_by_frequency(column)) for column in columns)
    return first_copies(shuffled, len(columns[0]), least)


def _is_measured(column: Array) -> bool:
    return column.dtype.kind in "iuf" and len(pd.unique(column)) > _MOST_LEVELS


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


def case_counts(columns: list[Array], codes: Array, weights: Array) -> Array | None:
    """Return how many cases each line of a frequency table counts; None for any other.

    That is a coarse table with one line for each cell and class.
    """
    rows = np.flatnonzero(weights)
    counts, is_whole = weights[rows], not (weights % 1).any() and weights.max() < 2**53
    if not is_whole:
        counts = counts / np.quantile(counts, _SINGLE_CASES, method="lower")
    elif len(rows) > _FEW_LINES:  # a table that was copied whole gains no cases
        counts = counts / np.gcd.reduce(counts.astype(np.int64))
    if not columns or counts.max() <= 1:
        return None
    columns = _of_rows(columns, rows)
    cells = first_copies(columns, len(rows), 1)
    if np.ptp(first_copies([cells, codes[rows]], len(rows), 1) - np.arange(len(rows))):
        return None
    is_design = len(rows) < _LEAST_DISTINCT and counts.mean() >= _LEAST_REPLICATES
    if _share_repeated(cells) < _COARSE and not (
        is_whole and (is_design or _fills_its_cells(columns))
    ):
        return None
    return np.bincount(rows, counts, len(weights)).clip(1)


def is_coarse(columns: list[Array], codes: Array) -> bool:
    """Tell whether a new row is likely to find its cell taken by another case."""
    cells = first_copies(columns, len(codes), 1)
    lines = np.unique(first_copies([cells, codes], len(codes), 1))
    return (
        len(lines) < _LEAST_DISTINCT
        or _share_repeated(cells[lines]) >= _COARSE
        or _fills_its_cells(_of_rows(columns, lines))
    )


def _fills_its_cells(columns: list[Array]) -> bool:
    """Tell a coarse table without noise, in which no cell has two classes."""
    least = len(columns[0]) * _COARSE / 2
    return _share_repeated(_by_chance(columns, least)) >= _COARSE


def _share_repeated(copies: Array) -> float:
    return float(np.mean(np.bincount(copies)[copies] > 1))


def merged_weights(
    X: Array, codes: Array, weights: Array, groups: Array | None
) -> Array:
    """Move the weight of each repeat to the first row of its cells, class and group."""
    rows = np.flatnonzero(weights)
    tags = codes if groups is None else groups * (codes.max() + 1) + codes
    cells = X[rows]
    cells += 0.0  # makes -0.0 equal to 0.0
    firsts = find_copies(cells, tags[rows].astype(np.int64))[0]
    return np.bincount(rows[firsts], weights[rows], len(X))
