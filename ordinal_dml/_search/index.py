"""Exact nearest neighbours, whose classes do not depend on row order or rounding."""

import math
import os

import numpy as np

from .._stats.sampling import subsample_rows
from .._utils.blocks import row_blocks
from .._utils.memory import require_memory
from .._utils.threads import spread, team_size
from .._utils.typing import Array
from ._copies import find_copies
from ._finder import uses_tree, vector_paths
from ._search import PointSearch

# Queries are sorted within a block. Larger ones share more work, and take memory.
_BLOCK_VALUES = 2**22
# Multiply-adds in one uninterruptible call, were nothing pruned: about 0.2 s.
_CALL_BUDGET = 6e9
# Skipping more rows of a query's own group costs more than an index without them.
_LONGEST_SKIP = 256
# Both only guide the search, so a few rows will do.
_CENTRE_ROWS = 32
_SPREAD_ROWS = 1024
PATH_VARIABLE = "ORDINAL_DML_SIMD"


class NeighborIndex:
    """Finds neighbours among labelled rows. Copies of a row are stored once.

    When more rows tie than fit, those returned are an even sample of the tie's classes.
    Rows of weight zero are nobody's neighbours.
    """

    def __init__(
        self,
        points: Array,
        codes: Array,
        weights: Array | None = None,
        groups: Array | None = None,
    ):
        self._rows, self._codes, self._weights = points, codes, weights
        self._groups = groups
        if weights is None:
            seated = np.argsort(codes, kind="stable")
        else:
            seated = np.lexsort((weights, codes))
            seated = seated[weights[seated] > 0]
        self._row_at_seat = seated

        # Padding and constant columns would only slow the search.
        points = points[seated]
        self._varies = (points != points[0]).any(axis=0)
        self._varies[0] |= not self._varies.any()
        self._constants = points[0, ~self._varies]
        points = self._varying(points)

        copies, n_earlier = find_copies(points, np.zeros(len(points), np.int64))
        point_at_seat = (np.cumsum(n_earlier == 0) - 1)[copies]
        self._own = np.full((len(self._rows), 2), -1, dtype=np.int32)
        self._own[seated] = np.column_stack([point_at_seat, np.arange(len(seated))])
        if n_earlier.any():
            points = points[n_earlier == 0]
        self._query_cost = points.size + 2 * len(points)

        path = chosen_path()
        self._centre, typical = centre_and_size(points)
        self._axes = None
        if uses_tree(len(points), points.shape[1], path):
            self._axes = widest_axes(second_moments(points - self._centre))
        self._search = PointSearch(
            points,
            self._sketch(points),
            typical,
            np.r_[0, np.bincount(point_at_seat).cumsum()].astype(np.int32),
            np.argsort(point_at_seat, kind="stable").astype(np.int32),
            path,
        )

    def query(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Return distances and rows, nearest first; k shrinks to the rows there are."""
        return self._query(queries, None, k)

    def query_others(self, rows: Array, k: int) -> tuple[Array, Array]:
        """Query these indexed rows, each among the rows outside its own group."""
        if (groups := self._groups) is None:
            return self._query(self._rows, rows, k)
        n_seated = len(self._row_at_seat)
        sizes = np.bincount(groups[self._row_at_seat], minlength=groups.max() + 1)
        k = min(k, n_seated - sizes.max())
        distances, found = np.empty((len(rows), k)), np.empty((len(rows), k), np.intp)
        # Most rows find enough others soon, so the lists grow only for those that fail.
        waiting, n_listed = np.arange(len(rows)), k + min(sizes.max(), k)
        longest = 2 * k + max(_LONGEST_SKIP, 2 * math.isqrt(n_seated))
        while len(waiting) and n_listed <= longest:
            failed = []
            for block in row_blocks(len(waiting), _BLOCK_VALUES / n_listed):
                places, own = waiting[block], rows[waiting[block]]
                listed = self.query(self._rows[own], n_listed)
                is_other = groups[listed[1]] != groups[own, np.newaxis]
                firsts = np.argsort(~is_other, axis=1, kind="stable")[:, :k]
                distances[places] = np.take_along_axis(listed[0], firsts, axis=1)
                found[places] = np.take_along_axis(listed[1], firsts, axis=1)
                failed.append(places[is_other.sum(axis=1) < k])
            waiting = np.concatenate(failed)
            n_listed = min(4 * n_listed, k + sizes.max())
        for group in np.unique(groups[rows[waiting]]):
            places = waiting[groups[rows[waiting]] == group]
            weights = (groups != group) * (
                1 if self._weights is None else self._weights
            )
            others = NeighborIndex(self._rows, self._codes, weights)
            distances[places], found[places] = others.query(self._rows[rows[places]], k)
        return distances, found

    def _query(
        self, source: Array, own_rows: Array | None, k: int
    ) -> tuple[Array, Array]:
        k = min(k, len(self._row_at_seat) - (own_rows is not None))
        n_queries = len(source if own_rows is None else own_rows)
        require_memory(
            2.0 * n_queries * k,
            f"Listing {k:,} neighbours for {n_queries:,} samples",
            "Lower n_neighbors, or pass fewer samples at a time.",
        )
        distances = np.empty((n_queries, k))
        rows = np.empty((n_queries, k), dtype=np.intp)
        for block in row_blocks(n_queries, _BLOCK_VALUES / (k + source.shape[1])):
            if own_rows is None:
                queries = source[block]
                own = np.full((len(queries), 2), -1, dtype=np.int32)
            else:
                queries, own = source[own_rows[block]], self._own[own_rows[block]]
            seats = self._fill(distances[block], queries, own)
            self._row_at_seat.take(seats, out=rows[block], mode="clip")
        return distances, rows

    def _fill(self, distances: Array, queries: Array, own: Array) -> Array:
        """Write the distances, and return the seats."""
        varying, k = self._varying(queries), distances.shape[1]
        rounded, positions = self._search.prepare(self._sketch(varying))
        order = np.argsort(positions).astype(np.intc)
        seats = np.empty(distances.shape, dtype=np.int32)
        step = _CALL_BUDGET / (self._query_cost + 20 * k * max(k, 200))
        if team_size() > 1:
            step = min(step, len(queries) / (2 * team_size()))
        spread(
            lambda part: self._search.search(
                varying, rounded, order[part], own, distances, seats
            ),
            row_blocks(len(queries), 256 * math.ceil(step / 256)),
        )
        offsets = queries[:, ~self._varies] - self._constants
        if offsets.any():
            lifts = np.linalg.norm(offsets, axis=1, keepdims=True)
            np.hypot(distances, lifts, out=distances)
        return seats

    def _varying(self, X: Array) -> Array:
        return np.ascontiguousarray(X if self._varies.all() else X[:, self._varies])

    def _sketch(self, X: Array) -> Array:
        centred = X - self._centre
        return centred if self._axes is None else centred @ self._axes


def centre_and_size(points: Array) -> tuple[Array, Array]:
    """Return medians, so that an outlier costs the others no precision.

    Also return the typical size of each varying column's values.
    """
    subsample = np.sort(points[subsample_rows(len(points), _CENTRE_ROWS)], axis=0)
    quarter, centre = len(subsample) // 4, subsample[len(subsample) // 2]
    typical = np.abs(centre) + (subsample[-1 - quarter] - subsample[quarter])
    return centre, np.where(subsample[-1] > subsample[0], typical, 0.0)


def second_moments(centred: Array) -> Array:
    """Return a multiple of the matrix whose eigenvectors are the widest axes."""
    subsample = centred[subsample_rows(len(centred), _SPREAD_ROWS)]
    subsample = subsample / (np.abs(subsample).max() or 1.0)
    return subsample.T @ subsample


def widest_axes(moments: Array) -> Array:
    """Return the rotation, or a stack of them, that tightens the tree's boxes."""
    return np.linalg.eigh(moments)[1][..., ::-1]


def chosen_path() -> int:
    """Return the index of the vector path to use: the fastest, unless one is forced."""
    paths = vector_paths()
    name = os.environ.get(PATH_VARIABLE) or paths[0]
    if name not in paths:
        raise ValueError(f"{PATH_VARIABLE}={name!r}, but this machine offers {paths}.")
    return paths.index(name)
