"""Prepare a labelled sample once, then count its chains under any number of maps."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._search._copies import find_copies
from .._search._finder import uses_tree
from .._search.index import centre_and_size, chosen_path, second_moments, widest_axes
from .._stats.scaling import column_range
from .._utils.blocks import row_blocks
from .._utils.threads import spread, team_size
from .._utils.typing import Array
from ._count import Neighborhoods

_ROUNDING = 16 * np.finfo(np.float64).eps
_MAX_RANK = 2**18
# Multiply-adds in one uninterruptible call, were nothing pruned: about 0.2 s.
_CALL_BUDGET = 4e9
# A batch's embeddings stay in the cache until they are counted.
_BATCH_VALUES = 2**16
# The threads share a single map's queries above this many; fewer are not worth a wake.
_SHARED_QUERIES = 1500
# The vector code counts in 32 bits, and costs the square of a neighbourhood's size.
_LARGEST_NARROW_SIZE = 128


def exact_sum(counts: Array) -> int | float:
    """Sum counts: an int while the sum fits 63 bits, a float beyond."""
    approximate = float(counts.sum(dtype=np.float64))
    if counts.dtype.kind == "f" or approximate > 1.5 * 2**63:
        return approximate
    total = int(counts.sum(dtype=np.uint64))
    return total if total < 2**63 else approximate


class ChainCounter:
    """Counts the chains of a fixed sample.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Finite, C-ordered float64 values.
    ranks : ndarray of shape (n_samples,)
        Non-negative ranks.
    chain_size : int
        Chain length; shrinks to the number of samples.
    sizes : int or ndarray of shape (n_samples,)
        Neighbourhood sizes; they shrink likewise.
    weights : ndarray of shape (n_samples,), default=None
        What each sample's count is multiplied by in ``totals``.
    """

    def __init__(
        self,
        X: Array,
        ranks: Array,
        chain_size: int,
        sizes: int | Array,
        weights: Array | None = None,
    ):
        self._weights = np.ones(len(X)) if weights is None else weights
        self.n_samples = len(X)
        self.chain_size = min(chain_size, len(X))
        self.sizes = np.empty(len(X), dtype=np.int32)
        self.sizes[:] = np.minimum(sizes, len(X))
        largest = int(self.sizes.max())
        self._most_chains = math.comb(largest, self.chain_size)
        if self._most_chains > 1e290:
            raise ValueError(
                f"Chains of {self.chain_size} among {largest} neighbours can outnumber "
                "what a float holds. Lower chain_size or neighborhood_size."
            )
        if ranks.max() >= _MAX_RANK:
            raise ValueError(
                f"Chains are counted for at most {_MAX_RANK:,} classes; got "
                f"{ranks.max() + 1:,}. Bin the target with equal_frequency_labels."
            )

        # Copies of a row share one query. No neighbourhood, with the first row outside
        # it, holds more than `largest + 1` of them.
        ranks = ranks.astype(np.int32)
        copies, n_earlier = find_copies(X, self.sizes * np.int64(_MAX_RANK) + ranks)
        kept, self._has_copies = n_earlier <= largest, n_earlier.any()
        self._kept, self._first_copies = np.flatnonzero(kept), copies
        self._point_of_sample, self._point_sizes = copies, self.sizes
        self._X, self._ranks = X, ranks
        if not kept.all():
            self._point_of_sample = (np.cumsum(kept) - 1)[copies]
            self._point_sizes = self.sizes[kept]
            self._X, self._ranks = X[kept], ranks[kept]

        centre, self._typical = centre_and_size(self._X)
        self._centred = self._X - centre
        # Trees and embeddings by their width. Fresh memory can cost as much as a count.
        self._idle: dict[int, list[tuple[Neighborhoods, Array]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": {}}

    def per_sample(self, L: Array | None = None, anchors: Array | None = None) -> Array:
        """Count exactly around each anchor (default: all) after mapping by ``L``."""
        queries, query_of_anchor = self._queries(anchors)
        neighborhoods, points = self._placed(L, queries, self._point_sizes[queries])
        counts = np.empty(len(queries))
        residues = np.zeros(len(queries), dtype=np.uint64)
        spread(
            lambda part: neighborhoods.count(part.start, part.stop, counts, residues),
            self._stretches(len(queries), points.shape[1]),
        )
        if self._most_chains < 2**53:
            counts = counts.astype(np.int64)
        elif counts.max() < 1.5 * 2**63 and residues.max() < 2**63:
            counts = residues.astype(np.int64)
        return counts[query_of_anchor]

    def exact_total(self, anchors: Array | None) -> tuple[int | float, float]:
        """Return the weighted count, and what perfectly ordered rows would reach."""
        counts = self.per_sample(None, anchors)
        chosen = slice(None) if anchors is None else anchors
        weights = self._weights[chosen]
        by_size = np.bincount(self.sizes[chosen], weights)
        most = sum(
            float(by_size[size]) * math.comb(size, self.chain_size)
            for size in np.flatnonzero(by_size)
        )
        is_plain = (weights == 1).all()
        return exact_sum(counts) if is_plain else float(weights @ counts), most

    def gradient(
        self,
        L: Array | None = None,
        anchors: Array | None = None,
        emphasis: Callable[[Array, Array], Array] | None = None,
    ) -> tuple[float, Array]:
        """Return the total count, and its gradient in the map, or else in the rows.

        ``emphasis(counts, weights)`` multiplies the anchors' weights in the gradient.
        """
        queries, query_of_anchor = self._queries(anchors)
        sizes = self._point_sizes[queries]
        neighborhoods, points = self._placed(
            L, queries, np.minimum(sizes + 1, len(self._X))
        )
        counts = np.empty(len(queries))
        stretches = spread(
            lambda part: neighborhoods.pulls(part.start, part.stop, sizes, counts),
            self._stretches(len(queries), points.shape[1]),
        )
        weights = self._weights if anchors is None else self._weights[anchors]
        weights = np.bincount(query_of_anchor, weights)
        total, gradient = float(weights @ counts), np.zeros(points.shape)
        if emphasis is not None:
            weights = weights * emphasis(counts, weights)
        for pulls in stretches:
            pulls.add_to(gradient, points, weights)
        if L is not None:
            return total, gradient.T @ self._centred
        sums, firsts = np.zeros((self.n_samples, points.shape[1])), self._first_copies
        np.add.at(sums, firsts[self._kept], gradient)
        return total, sums[firsts] / np.bincount(firsts)[firsts, np.newaxis]

    def totals(self, maps: Array, anchors: Array | None = None) -> Array:
        """Return the total count, as a float, under each map of a stack."""
        queries, query_of_anchor = self._queries(anchors)
        weights = self._weights if anchors is None else self._weights[anchors]
        n_dims = maps.shape[1]
        maps_per_call = _CALL_BUDGET / (len(queries) * self._query_cost(n_dims))
        if maps_per_call < 1 or len(maps) == 1 < len(queries) / _SHARED_QUERIES:
            counts = (self.per_sample(L, anchors) for L in maps)
            return np.array([weights @ each for each in counts])

        # What can be is done here, since threads that run Python wait for each other.
        query_weights = np.bincount(query_of_anchor, weights)
        roundings, sizes = self._roundings(queries).T, self._point_sizes[queries]
        columns = self._turned(maps, len(queries))
        lengths = np.linalg.norm(maps, axis=1)
        most_maps = max(_BATCH_VALUES // (len(self._X) * n_dims), 1)
        unused = self._idle.setdefault(n_dims, [])

        def count_batch(batch: slice) -> Array:
            try:
                neighborhoods, room = unused.pop()
            except IndexError:
                neighborhoods = self._neighborhoods(n_dims)
                room = np.empty((most_maps, len(self._X), n_dims))
            noise = lengths[batch] @ roundings
            points = np.matmul(self._centred, columns[batch], out=room[: len(noise)])
            counts = np.empty(noise.shape)
            neighborhoods.ask(queries, sizes)
            neighborhoods.count_each(points, noise, counts)
            unused.append((neighborhoods, room))
            return (counts * query_weights).sum(axis=1)

        batch_size = min(int(maps_per_call), most_maps)
        n_batches = team_size() * math.ceil(len(maps) / batch_size / team_size())
        batches = row_blocks(len(maps), math.ceil(len(maps) / n_batches))
        return np.concatenate(spread(count_batch, batches))

    def _queries(self, anchors: Array | None) -> tuple[Array, Array]:
        """Return the distinct points to query, and each anchor's query."""
        points = self._point_of_sample
        if anchors is None and not self._has_copies:
            return points, points
        if anchors is not None:
            points = points[anchors]
        queried = np.bincount(points) > 0
        return np.flatnonzero(queried), (np.cumsum(queried) - 1)[points]

    def _placed(
        self, L: Array | None, queries: Array, sizes: Array
    ) -> tuple[Neighborhoods, Array]:
        """Index the points, mapped by any ``L``, for these queries; return both."""
        if L is None:
            points, sketch, lengths = self._X, self._centred, np.ones(self._X.shape[1])
            if self._rotation_pays(points.shape[1], len(queries)):
                sketch = sketch @ widest_axes(self._moments)
        else:
            sketch = self._centred @ self._turned(L[np.newaxis], len(queries))[0]
            is_turned = self._rotation_pays(len(L), len(queries))
            points = self._centred @ L.T if is_turned else sketch
            lengths = np.linalg.norm(L, axis=0)
        neighborhoods = self._neighborhoods(points.shape[1])
        neighborhoods.ask(queries, sizes)
        noise = self._roundings(queries) @ lengths
        neighborhoods.place(points, sketch, noise, self._typical if L is None else None)
        return neighborhoods, points

    def _stretches(self, n_queries: int, n_dims: int) -> Iterator[slice]:
        """Cut the queries so that Ctrl-C gets in, and all threads have work."""
        step = _CALL_BUDGET / self._query_cost(n_dims)
        if team_size() > 1:
            step = min(step, n_queries / (4 * team_size()))
        return row_blocks(n_queries, 64 * math.ceil(step / 64))

    def _neighborhoods(self, n_dims: int) -> Neighborhoods:
        # The gradient also counts shorter chains, and one row beyond a neighbourhood.
        size = int(self.sizes.max()) + 1
        most = math.comb(size, min(self.chain_size, size // 2))
        is_narrow = most < 2**31 and size <= _LARGEST_NARROW_SIZE
        return Neighborhoods(
            self._ranks, self.chain_size, n_dims, is_narrow, chosen_path()
        )

    def _query_cost(self, n_dims: int) -> float:
        largest = float(self.sizes.max())
        return len(self._X) * (n_dims + 2.0) + 20 * largest * max(largest, 200)

    def _roundings(self, queries: Array) -> Array:
        """Bound the gap that rounding can put between a query's cell and its equal."""
        bounds = self._centred.take(queries, axis=0)
        np.abs(bounds, out=bounds)
        bounds += self._typical
        bounds *= _ROUNDING
        return bounds

    def _rotation_pays(self, n_dims: int, n_queries: int) -> bool:
        """Principal axes tighten the tree's boxes, but cost an eigendecomposition."""
        n_points = len(self._X)
        is_large = n_points * n_queries > (400 + 40 * n_dims) ** 2
        return n_dims > 1 and is_large and uses_tree(n_points, n_dims, chosen_path())

    @cached_property
    def _moments(self) -> Array:
        return second_moments(self._centred)

    @cached_property
    def _extents(self) -> Array:
        return np.abs(column_range(self._centred)).max(axis=0)

    def _refuse_overflow(self, maps: Array) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isfinite(np.abs(maps).sum(axis=-2) @ self._extents).all():
                raise ValueError("The map overflows float64 on these rows. Rescale X.")

    def _turned(self, maps: Array, n_queries: int) -> Array:
        """Transpose the maps, and turn them to their widest axes where that pays."""
        self._refuse_overflow(maps)
        columns = maps.transpose(0, 2, 1)
        if self._rotation_pays(maps.shape[1], n_queries):
            columns = columns @ widest_axes(maps @ self._moments @ columns)
        return columns
