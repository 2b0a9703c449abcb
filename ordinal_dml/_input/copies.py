"""Settle what equal and nearly equal rows are: one case, or those of a coarse table."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._search._copies import find_copies
from .._search.index import NeighborIndex
from .._stats.sampling import subsample_rows
from .._stats.scaling import inliers_of_sorted, standardise
from .._utils.messages import warn_caller
from .._utils.typing import Array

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
# A row is searched for so many near-copies: the more, the larger its table.
_NEAR_COPIES, _LEAST_CLUMPS = (15, 120), 20
# The next row is so many times farther away; a table gets the first gap that passes the
# tests. A narrower gap would find looser visits, but also group merely similar rows.
_GAPS = 2.0, 3.0
# A look at this many rows tells whether a table has any.
_JUDGED_ROWS = 300
# Near-copies disagree on their class at most this often, as a share of how often the
# next row does. They must also be this many times as common as in shuffled columns.
_DISAGREEMENT, _NEAR_EXCESS = 0.4, 3
# The least evidence of that, in standard errors.
_LEAST_EVIDENCE = 3.0
# A large table is searched in full only if this many of its rows show near-copies.
_SLAB_ROWS = 20_000
# Fewer clumps than this are small classes that lie well apart.
_LEAST_GROUPS_PER_CLASS = 3
# More columns, and more mixtures of them, place the rows more truly and take longer.
_MOST_COLUMNS, _MOST_DIMS = 500, 24


def groups_of_copies(columns: list[Array], codes: Array, rows: Array) -> Array | None:
    """Group the copies and near-copies among these rows, with a warning; else None."""
    if not columns or len(rows) < _LEAST_DISTINCT:
        return None
    columns, own_codes = _of_rows(columns, rows), codes[rows]
    least, places = max(_LEAST_COPIES * len(rows), _EXCESS), np.arange(len(rows))
    # Copies may differ in a column of few levels, such as the number of a visit.
    copies = alike = first_copies(filter(_is_measured, columns), len(rows), least)
    if n_alike := np.count_nonzero(alike != places):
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
        if not 0 < n_alike <= len(rows) - _LEAST_DISTINCT:
            return None
        if not _are_copies(alike, list(filter(_is_measured, columns)), own_codes):
            return None
        copies, kind = alike, "near-copies"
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


def first_near_copies(columns: list[Array], codes: Array) -> Array | None:
    """Return the first near-copy of each distinct row; None if no row has any."""
    columns = columns[:: len(columns) // _MOST_COLUMNS + 1]
    if len(codes) > 2 * _SLAB_ROWS:
        slab = _slab(columns)
        if first_near_copies([column[slab] for column in columns], codes[slab]) is None:
            return None
    X = np.column_stack([_numbers(column) for column in columns])
    X, rows = standardise(X).values, np.arange(len(codes))
    order = np.argsort(X @ np.sin(np.arange(1, X.shape[1] + 1) ** 2))  # forgets theirs
    X, codes = X[order], codes[order]
    index = _index(X)
    if (verdict := _gap_and_size(index, X, codes)) is None:
        return None
    least_gap, size = verdict
    gaps, sizes, neighbors = _clumps(index, rows, size)
    sizes[gaps < least_gap] = 0
    members, places = np.nonzero(np.arange(neighbors.shape[1]) < sizes[:, np.newaxis])
    links = np.ones(len(members)), (members, neighbors[members, places])
    found = connected_components(coo_array(links, (len(rows),) * 2), directed=False)[1]
    if found.max() < _LEAST_GROUPS_PER_CLASS * len(np.unique(codes)):
        return None
    found = found[np.argsort(order)]
    return np.unique(found, return_index=True)[1][found]


def _gap_and_size(
    index: NeighborIndex, X: Array, codes: Array
) -> tuple[float, int] | None:
    """Return the narrowest gap that sets near-copies apart, and how many to look for.

    Among few columns chance makes clumps too, and in a coarse table the levels do. So
    the clumps must share their class, and be rare once the columns are shuffled.
    """
    judged = np.arange(len(codes))[subsample_rows(len(codes), _JUDGED_ROWS)]
    most = int(np.clip(len(codes) // _LEAST_CLUMPS, *_NEAR_COPIES))
    gaps, sizes, neighbors = _clumps(index, judged, most)
    disagrees = codes[neighbors] != codes[judged, np.newaxis]
    inside, outside = disagrees[:, 0], disagrees[np.arange(len(judged)), sizes]
    candidates = [
        gap for gap in _GAPS if _agree_more(inside[gaps >= gap], outside[gaps >= gap])
    ]
    if not candidates:
        return None
    shuffled = _index(np.random.default_rng(0).permuted(X, axis=0))
    by_chance = _clumps(shuffled, judged, most)[0]
    for gap in candidates:
        if _NEAR_EXCESS * np.sum(by_chance >= gap) <= np.sum(gaps >= gap):
            return gap, int(
                np.clip(2 * sizes[gaps >= gap].max(), _NEAR_COPIES[0], most)
            )
    return None


def _agree_more(inside: Array, outside: Array) -> bool:
    """Tell whether rows disagree far less within their clump than just beyond it."""
    evidence = (outside.sum() - inside.sum()) / np.sqrt((inside != outside).sum() or 1)
    return evidence >= _LEAST_EVIDENCE and inside.sum() <= _DISAGREEMENT * outside.sum()


def _slab(columns: list[Array]) -> Array:
    """Return rows that are adjacent in the finest column, as near-copies are."""
    some = subsample_rows(len(columns[0]), _SLAB_ROWS // 10)
    finest = max(columns, key=lambda column: len(pd.unique(column[some])))
    first = (len(finest) - _SLAB_ROWS) // 2
    return np.argsort(_numbers(finest), kind="stable")[first : first + _SLAB_ROWS]


def _index(X: Array) -> NeighborIndex:
    """Index the rows by their columns, or by random mixtures of many."""
    if X.shape[1] > _MOST_DIMS:
        X = X @ np.random.default_rng(0).standard_normal((X.shape[1], _MOST_DIMS))
    return NeighborIndex(X, np.zeros(len(X), np.intp))


def _numbers(column: Array) -> Array:
    """Give any cells numbers. Two levels lie as far apart as two random rows do."""
    if column.dtype.kind not in "biufmM":
        levels, distinct = pd.factorize(column, use_na_sentinel=False)
        hashes = pd.util.hash_array(np.array(list(map(str, distinct)), dtype=object))
        return hashes.astype(float)[levels]
    values = column.astype(float)
    is_known = np.isfinite(values) & ~pd.isna(column)
    if is_known.all():
        return values
    return np.where(
        is_known, values, np.median(values[is_known]) if is_known.any() else 0
    )


def _clumps(index: NeighborIndex, rows: Array, most: int) -> tuple[Array, Array, Array]:
    """Return each row's gap, how many neighbours lie before it, and the neighbours.

    A gap is the ratio of two successive distances. A clump ends at the widest gap, or
    at a later one that is wide too, since a visit may have closer copies of its own.
    """
    distances, neighbors = index.query_others(rows, most + 1)
    ratios = distances[:, 1:] / np.where(distances > 0, distances, np.inf)[:, :-1]
    gaps = np.minimum(ratios.max(axis=1), _GAPS[-1])
    is_gap = ratios >= gaps[:, np.newaxis]
    return gaps, (is_gap * np.arange(1, distances.shape[1])).max(axis=1), neighbors
