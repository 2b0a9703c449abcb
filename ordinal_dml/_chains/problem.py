"""A labelled sample whose chains are to be counted, and the rows that it is cut to."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._data.training import TrainingSet
from .._stats.sampling import sample_rows
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .counter import ChainCounter, exact_total
from .sizes import check_room_for_chains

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


@dataclass(frozen=True)
class Sample:
    """The training rows that a search sees, their weights, and the anchors among them.

    It ``is_reweighted`` if rows of very small weight were thinned out.
    """

    rows: Array
    weights: Array
    anchors: Array | None
    is_reweighted: bool


def draw_sample(
    training: TrainingSet, n_anchors: int | None, rng: np.random.Generator
) -> Sample:
    """Draw the rows to search on, and those around which chains are counted.

    Of a group it takes few rows, so that a search gains nothing by finding the groups.
    """
    rows, weights = training.apart(rng), training.relative_weights
    least = _LIGHT_SHARE * (weights[rows] @ weights[rows]) / weights[rows].sum()
    if weights[rows].min() < least:
        # A neighbour breaks chains whatever it weighs. So light rows are thinned out,
        # and those that stay weigh more.
        kept = rng.random(len(rows)) * least < weights[rows]
        kept[np.argsort(-weights[rows])[:_LEAST_KEPT_ROWS]] = True
        rows = rows[kept]
    anchors = None
    if n_anchors is not None and len(rows) > n_anchors:
        n_searched = max(_ROWS_PER_ANCHOR * n_anchors, _LEAST_SEARCHED_ROWS)
        rows = rows[sample_rows(len(rows), n_searched, rng)]
        anchors = sample_rows(len(rows), n_anchors, rng)
    is_reweighted = bool((weights[rows] < least).any())
    return Sample(rows, np.maximum(weights[rows], least), anchors, is_reweighted)


def chain_problems(
    training: TrainingSet, sample: Sample, sizes: Array, chain_size: int
) -> tuple[ChainProblem, ChainProblem]:
    """Return the problem to search on, and the one by which the result is judged."""
    check_room_for_chains(sizes[training.weighted_rows], chain_size)

    def among(rows: Array, weights: Array, anchors: Array | None) -> ChainProblem:
        return ChainProblem(
            X=training.X if len(rows) == len(training) else training.X[rows],
            ranks=training.labels.ranks[rows],
            weights=weights,
            sizes=sizes[rows],
            chain_size=chain_size,
            anchors=anchors,
        )

    searched = among(sample.rows, sample.weights, sample.anchors)
    if sample.is_reweighted:  # rows of next to no weight would break the chains
        return searched, searched
    rows, anchors = training.weighted_rows, sample.anchors
    if anchors is not None:
        anchors = np.searchsorted(rows, sample.rows[anchors])
    return searched, among(rows, training.relative_weights[rows], anchors)
