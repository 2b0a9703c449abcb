"""Nearest neighbours whose classes depend neither on row order nor on rounding."""

import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from .._utils.linalg import spaced_rows
from .._utils.memory import require_memory
from .._utils.threads import ThreadTeam, single_threaded_openmp
from .._utils.typing import Array

_TIE_TOLERANCE = 1e-9
_ROUNDING = 64 * np.finfo(np.float64).eps
_GOLDEN_SECTION = (np.sqrt(5) - 1) / 2
_MAX_TREE_DIMS = 16
_BLOCK_VALUES = 2**21
_BLOCK_COMPARISONS = 2**31


class NeighborIndex:
    """Finds neighbours among labelled points.

    Equally distant points are sorted by class and then dealt out from the middle
    in golden-section steps, so that however many of them fit, they are an even
    sample of the tie.
    """

    def __init__(self, points: Array, codes: Array):
        self._points, self._codes = points, codes
        # Padding and constant columns would only slow the search.
        self._varying = np.flatnonzero(np.ptp(points, axis=0) > 0)
        if not len(self._varying):
            self._varying = np.array([0])
        self._centre = np.median(points[spaced_rows(len(points), 101)], axis=0)
        searched = self._searched(points)
        self._tree = self._brute = None
        if searched.shape[1] <= _MAX_TREE_DIMS:
            self._tree = cKDTree(searched)
        else:
            self._brute = NearestNeighbors(algorithm="brute").fit(searched)

    def query(
        self, queries: Array | None, k: int, n_threads: int = 1
    ) -> tuple[Array, Array]:
        """Return distances and rows, nearest first; for None, each point's others."""
        if queries is None:
            return self.query_others(np.arange(len(self._points)), k, n_threads)
        return self._checked_query(queries, None, k, n_threads)

    def query_others(
        self, rows: Array, k: int, n_threads: int = 1
    ) -> tuple[Array, Array]:
        """Query these indexed points, none being its own neighbour."""
        return self._checked_query(self._points[rows], rows, k, n_threads)

    def _checked_query(
        self, queries: Array, own_rows: Array | None, k: int, n_threads: int
    ) -> tuple[Array, Array]:
        k = min(k, len(self._points) - (own_rows is not None))
        require_memory(
            6.0 * len(queries) * k,
            f"Listing {k:,} neighbours for {len(queries):,} samples",
            "Lower n_neighbors, or pass fewer samples at a time.",
        )
        with ThreadTeam(n_threads) as team:
            return self._query(queries, own_rows, k, k + 3, team)

    def _query(
        self,
        queries: Array,
        own_rows: Array | None,
        k: int,
        n_fetched: int,
        team: ThreadTeam,
    ) -> tuple[Array, Array]:
        n_points, n_dims = self._points.shape
        n_fetched = min(n_fetched, n_points)
        distances = np.empty((len(queries), k))
        rows = np.empty((len(queries), k), dtype=np.intp)
        cut_short = np.empty(len(queries), dtype=bool)
        step = 16 + min(
            _BLOCK_VALUES // (n_fetched * n_dims),
            _BLOCK_COMPARISONS // (n_points * n_dims),
            len(queries) // team.n_threads,
        )

        def fill(first: int) -> None:
            block = slice(first, first + step)
            distances[block], rows[block], cut_short[block] = self._order(
                queries[block],
                self._fetch(queries[block], n_fetched),
                None if own_rows is None else own_rows[block],
                k,
            )

        team.map(fill, range(0, len(queries), step))
        if n_fetched < n_points and cut_short.any():
            again = np.flatnonzero(cut_short)
            distances[again], rows[again] = self._query_distinct(
                queries[again],
                None if own_rows is None else own_rows[again],
                k,
                3 * n_fetched,
                team,
            )
        return distances, rows

    def _query_distinct(
        self,
        queries: Array,
        own_rows: Array | None,
        k: int,
        n_fetched: int,
        team: ThreadTeam,
    ) -> tuple[Array, Array]:
        """Query repeated samples once, or large ties would cost their size squared."""
        keys = queries if own_rows is None else np.c_[queries, self._codes[own_rows]]
        _, first, inverse = np.unique(
            keys, axis=0, return_index=True, return_inverse=True
        )
        inverse = inverse.ravel()
        stand_ins = None if own_rows is None else own_rows[first]
        distances, rows = self._query(queries[first], stand_ins, k, n_fetched, team)
        rows = rows[inverse]
        if own_rows is not None and stand_ins is not None:
            rows = np.where(rows == own_rows[:, None], stand_ins[inverse, None], rows)
        return distances[inverse], rows

    def _searched(self, points: Array) -> Array:
        return (points - self._centre).take(self._varying, axis=1)

    def _fetch(self, queries: Array, count: int) -> Array:
        if self._brute is not None:
            with single_threaded_openmp():
                return self._brute.kneighbors(self._searched(queries), count, False)
        assert self._tree is not None
        rows = self._tree.query(self._searched(queries), count)[1]
        return rows.reshape(len(queries), count)

    def _order(
        self, queries: Array, rows: Array, own_rows: Array | None, k: int
    ) -> tuple[Array, Array, Array]:
        """Sort fetched rows by the tie rule; flag queries whose last tie may go on."""
        gaps = self._points[rows] - queries[:, np.newaxis]
        distances = np.sqrt(np.einsum("qkd,qkd->qk", gaps, gaps))
        noise = _ROUNDING * np.linalg.norm(
            queries[:, self._varying], axis=1, keepdims=True
        )
        distances[distances <= noise] = 0.0
        if own_rows is not None:
            distances[rows == own_rows[:, np.newaxis]] = np.inf
        distances, rows = _rearranged(np.argsort(distances, axis=1), distances, rows)
        if own_rows is not None:
            distances, rows = distances[:, :-1], rows[:, :-1]

        opens_tie = np.ones(distances.shape, dtype=bool)
        opens_tie[:, 1:] = distances[:, 1:] * (1 - _TIE_TOLERANCE) > distances[:, :-1]
        ties = np.cumsum(opens_tie).reshape(distances.shape) - 1
        cut_short = ties[:, k - 1] == ties[:, -1]
        tied = np.flatnonzero(~opens_tie.all(axis=1))
        if len(tied):
            starts, sizes = np.flatnonzero(opens_tie), np.bincount(ties.ravel())
            ties = ties[tied]
            distances[tied] = distances.ravel()[starts[ties]]
            members = rows[tied]
            (members,) = _rearranged(
                np.lexsort((members, self._codes[members], ties)), members
            )
            places = np.arange(ties.shape[1]) - starts[ties] % ties.shape[1]
            turns = (places - (sizes[ties] - 1) // 2) * _GOLDEN_SECTION % 1
            (rows[tied],) = _rearranged(np.argsort(ties + turns, axis=1), members)
        return distances[:, :k], rows[:, :k], cut_short


def _rearranged(order: Array, *tables: Array) -> list[Array]:
    return [np.take_along_axis(table, order, axis=1) for table in tables]
