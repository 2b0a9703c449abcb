"""A labelled sample whose chains are to be counted, and the rows that it is cut to."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._stats.sampling import sample_rows
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .counter import ChainCounter, exact_total

# A search among more rows finds closer neighbours, and builds a larger tree per count.
_ROWS_PER_ANCHOR = 10
_LEAST_SEARCHED_ROWS = 20_000
# Of a typical weight. A higher share would discard rows that still tell something.
_LIGHT_SHARE = 0.05
_LEAST_KEPT_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class ChainProblem:
    """Chains are counted among all rows, around ``anchors``; None is around all."""

    X: Array
    ranks: Array
    weights: Array
    sizes: Array
    chain_size: int
    anchors: Array | None = None

    def of_rows(self, rows: Array) -> "ChainProblem":
        """Return the problem among these rows, all of them anchors."""
        return ChainProblem(
            X=self.X[rows],
            ranks=self.ranks[rows],
            weights=self.weights[rows],
            sizes=self.sizes[rows],
            chain_size=self.chain_size,
        )

    def counter(self) -> ChainCounter:
        """Prepare the rows for counts under many maps."""
        return ChainCounter(
            self.X, self.ranks, self.chain_size, self.sizes, self.weights
        )

    def count(self, embedding: Array, team: ThreadTeam) -> int | float:
        """Return the exact weighted count, with the rows at these points."""
        counts = (
            replace(self, X=embedding).counter().per_sample(team, None, self.anchors)
        )
        weights = self._of_anchors(self.weights)
        return exact_total(counts) if (weights == 1).all() else float(weights @ counts)

    def maximum(self) -> float:
        """Return the count that perfectly ordered neighbourhoods would reach."""
        chain_size = min(self.chain_size, len(self.X))
        sizes = np.minimum(self._of_anchors(self.sizes), len(self.X))
        weight_of_size = np.bincount(sizes, self._of_anchors(self.weights))
        return sum(
            float(weight_of_size[size]) * math.comb(size, chain_size)
            for size in np.flatnonzero(weight_of_size)
        )

    @property
    def n_anchors(self) -> int:
        """The number of rows whose chains are counted."""
        return len(self._of_anchors(self.ranks))

    def _of_anchors(self, values: Array) -> Array:
        return values if self.anchors is None else values[self.anchors]


def draw_search_rows(
    weights: Array, n_anchors: int | None, rng: np.random.Generator
) -> tuple[Array, Array, Array | None]:
    """Return the rows that a search sees, their weights, and the anchors among them."""
    rows, least = (
        np.arange(len(weights)),
        _LIGHT_SHARE * (weights @ weights) / weights.sum(),
    )
    if weights.min() < least:
        # A neighbour breaks chains whatever it weighs. So light rows are thinned out,
        # and those that stay weigh more.
        kept = rng.random(len(rows)) * least < weights
        kept[np.argsort(-weights)[:_LEAST_KEPT_ROWS]] = True
        rows, weights = rows[kept], np.maximum(weights, least)
    if n_anchors is None or len(rows) <= n_anchors:
        return rows, weights[rows], None
    n_searched = max(_ROWS_PER_ANCHOR * n_anchors, _LEAST_SEARCHED_ROWS)
    rows = rows[sample_rows(len(rows), n_searched, rng)]
    return rows, weights[rows], sample_rows(len(rows), n_anchors, rng)
