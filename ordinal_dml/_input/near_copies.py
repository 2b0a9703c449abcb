"""Find the few rows, such as one person's visits, that lie far closer than others."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._search.index import NeighborIndex
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.typing import Array

# A row is searched for so many near-copies: the more, the larger its table.
_NEAR_COPIES, _LEAST_CLUMPS = (15, 120), 20
# The next row is so many times farther away; a table gets the first gap that passes the
# tests. A narrower gap would find looser visits, but also group merely similar rows.
_GAPS = 2.0, 3.0
# A look at this many rows tells whether a table has any.
_JUDGED_ROWS = 300
# Near-copies disagree on their class at most this often, as a share of how often the
# next row does. They must also be this many times as common as in shuffled columns.
_DISAGREEMENT, _EXCESS = 0.4, 3
# The least evidence of that, in standard errors.
_LEAST_EVIDENCE = 3.0
# A large table is searched in full only if this many of its rows show near-copies.
_SLAB_ROWS = 20_000
# Fewer clumps than this are small classes that lie well apart.
_LEAST_GROUPS_PER_CLASS = 3
# More columns, and more mixtures of them, place the rows more truly and take longer.
_MOST_COLUMNS, _MOST_DIMS = 500, 24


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
        if _EXCESS * np.sum(by_chance >= gap) <= np.sum(gaps >= gap):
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
