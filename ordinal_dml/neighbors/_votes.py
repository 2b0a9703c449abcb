"""From neighbours, and their adjustments, to class distributions and decisions.

Under the link, a case's class covers a span of quantiles at the case's own score. The
case keeps that span at the sample's score, where it may fall into other classes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from .._search.index import NeighborIndex
from .._stats.link import Link
from .._storage.packing import stored_as
from .._utils.blocks import row_blocks
from .._utils.typing import Array
from ..explain import Neighbors
from ._tally import tally_indications

# The kernel reaches a little past the last neighbour, which so keeps a small vote.
_KERNEL_REACH = 1.05
# A distance that is only rounding: as a share of the last neighbour's, and outright.
_COPY_DISTANCE, _NO_DISTANCE = 1e-5, 1e-12
_COST_TOLERANCE = 1e-10
# More voters average out noisy labels, and blur sharp boundaries.
CANDIDATE_SIZES = (3, 5, 7, 10, 15, 20, 30, 40, 50)
# A metric that has memorised its rows packs each class tightly. Then only a vote that
# reaches beyond one class is as unsure as it should be.
REFITTED_SIZES = (*CANDIDATE_SIZES, 75, 100, 150, 200, 300)
# A sample's copies are the median of its vote. More would make one noisy label certain.
COPIES_SHARE = 0.51
# Fewer voters are nearer and found sooner, so they win within this share of the error.
SIZE_TOLERANCE = 0.002
# More held-out rows judge a number of voters more surely, and each costs a query.
JUDGED_ROWS = 3000
# Larger blocks of queries share more of a search, and take more memory.
_BLOCK_VALUES = 2**21
_MOST_BLOCK_ROWS = 2**15


@stored_as("scored cases")
@dataclass(frozen=True)
class ScoredCases:
    """The cases' classes and scores, as new rows with their cells would get them."""

    link: Link
    codes: Array
    scores: Array

    @cached_property
    def spans(self) -> Array:
        """The quantiles of each case's class; less one if they all lie above a half."""
        edges = np.r_[-np.inf, self.link.cuts, np.inf]
        margins = edges[self.codes[:, np.newaxis] + [0, 1]]
        margins -= self.link.logits(self.scores)[:, np.newaxis]
        # Measured from the nearer end, a span in either tail keeps its digits.
        return np.where(margins[:, :1] > 0, -expit(-margins), expit(margins))


@dataclass(frozen=True)
class Adjustment:
    """Adjusts cases to some samples' ``scores``.

    ``full_scores`` are those under the full fit, by which a case is known for a copy.
    They differ only for training rows that are held out.
    """

    cases: ScoredCases
    scores: Array
    full_scores: Array

    def tally(self, rows: Array, weights: Array) -> Array:
        """Add up the weighted indications of these cases, one line for each sample."""
        cases = self.cases
        margins = cases.link.cuts - cases.link.logits(self.scores)[:, np.newaxis]
        quantiles = np.stack([expit(margins), -expit(-margins)], axis=1)
        return tally_indications(
            quantiles,
            self.full_scores,
            rows,
            weights,
            cases.spans,
            cases.scores,
            cases.codes,
        )

    def of_sample(self, i: int, rows: Array) -> Array:
        """Return the indication of each of these cases on one sample."""
        same = np.full(len(rows), i)
        each = replace(
            self, scores=self.scores[same], full_scores=self.full_scores[same]
        )
        return each.tally(rows[:, np.newaxis], np.ones((len(rows), 1)))


@dataclass(frozen=True)
class Queries:
    """Samples to be voted on.

    Attributes
    ----------
    X : ndarray of shape (n_queries, n_features)
        Their numbers.
    own_rows : ndarray of shape (n_queries,) or None
        Which training rows they are, if they are to be held out.
    unread : ndarray of shape (n_queries, n_columns) or None
        Marks the raw cells that could not be read, if there are any.
    """

    X: Array
    own_rows: Array | None = None
    unread: Array | None = None

    def __getitem__(self, rows: slice) -> "Queries":
        return Queries(
            self.X[rows],
            None if self.own_rows is None else self.own_rows[rows],
            None if self.unread is None else self.unread[rows],
        )

    def blocks(self, n_votes: int) -> Iterator[slice]:
        """Cut the samples into blocks whose votes take little memory."""
        n_rows, width = self.X.shape
        size = min(_BLOCK_VALUES / (n_votes + width), _MOST_BLOCK_ROWS)
        return row_blocks(n_rows, size)

    def nearest(
        self, index: NeighborIndex, embed: Callable[[Array], Array], k: int
    ) -> tuple[Array, Array]:
        """Return distances and rows; a training row finds none of its own group."""
        if self.own_rows is None:
            return index.query(embed(self.X), k)
        return index.query_others(self.own_rows, k)


@dataclass(frozen=True)
class Votes:
    """Training rows and their weights, one line per sample.

    Votes pooled from several metrics have no distances, and may repeat a row. The case
    classifier's also have a ``background``: each class's share that no case gave.
    Without ``adjustment``, each row votes for its own class.
    """

    rows: Array
    weights: Array
    distances: Array | None = None
    background: Array | float = 0.0
    doubt: Array | float = 0.0
    adjustment: Adjustment | None = None

    def doubted(self, doubt: Array, frequencies: Array) -> "Votes":
        """Hand this share of each sample's vote to the class frequencies."""
        trust = 1 - doubt[:, np.newaxis]
        background = self.background * trust + (1 - trust) * frequencies
        weights = self.weights * trust
        return replace(self, weights=weights, background=background, doubt=doubt)

    def favouring_copies(self, share: Array | float) -> "Votes":
        """Give the rows at no distance, if there are any, at least this share."""
        assert self.distances is not None
        is_copy = copies_among(self.distances)
        own = (self.weights * is_copy).sum(axis=1, keepdims=True)
        is_short = (own > 0) & (own < share)
        gain = np.divide(share, own, out=np.ones_like(own), where=is_short)
        loss = np.divide(
            1 - share, 1 - own, out=np.ones_like(own), where=is_short & (own < 1)
        )
        return replace(self, weights=self.weights * np.where(is_copy, gain, loss))

    @classmethod
    def pooled(cls, members: list["Votes"], shares: Array) -> "Votes":
        """Join several metrics' votes, each scaled to its share."""
        weights = [
            votes.weights * share for votes, share in zip(members, shares, strict=True)
        ]
        return cls(np.hstack([votes.rows for votes in members]), np.hstack(weights))

    def of_sample(self, i: int) -> "Votes":
        """Return one sample's distinct rows: the nearest first, else the heaviest."""
        if self.distances is None:
            rows, inverse = np.unique(self.rows[i], return_inverse=True)
            weights = np.bincount(inverse, self.weights[i])
            order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
            return Votes(rows[order], weights[order])
        return Votes(self.rows[i], self.weights[i], self.distances[i])

    def listed(self, **fields: Any) -> Neighbors:
        """Return one sample's votes as an explanation lists them."""
        return Neighbors(weights=self.weights, distances=self.distances, **fields)


def copies_among(distances: Array) -> Array:
    """Mark the neighbours, given nearest first, that are at no distance."""
    return distances <= np.maximum(_COPY_DISTANCE * distances[:, -1:], _NO_DISTANCE)


def distance_shares(gaps: Array, L: Array | float) -> Array:
    """Split each squared distance g'Mg into its terms g_k (Mg)_k, as shares of it."""
    terms = gaps**2 if np.isscalar(L) else gaps * (gaps @ np.transpose(L) @ L)
    totals = terms.sum(axis=1, keepdims=True)
    apart = totals > 1e-12 * np.abs(terms).sum(axis=1, keepdims=True)
    return np.divide(terms, totals, out=np.zeros_like(terms), where=apart)


def vote_weights(
    distances: Array, scheme: str, row_weights: Array | None = None
) -> Array:
    """Weigh neighbours, given nearest first, so that each row sums to 1."""
    if scheme == "distance":
        # Exact matches take the whole vote.
        weights = np.ones_like(distances)
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    elif scheme == "kernel":
        reach = _KERNEL_REACH * distances[:, -1:]
        weights = 1 - (distances / np.where(reach > 0, reach, 1.0)) ** 2
    else:
        weights = np.ones_like(distances)
    if row_weights is not None:
        weights *= row_weights
    return weights / weights.sum(axis=1, keepdims=True)


def tally(codes: Array, weights: Array, n_columns: int) -> Array:
    """Add up each row's weights by code."""
    cells = codes + n_columns * np.arange(len(codes))[:, np.newaxis]
    totals = np.bincount(cells.ravel(), weights.ravel(), len(codes) * n_columns)
    return totals.reshape(len(codes), n_columns)


def cheapest_class(
    distribution: Array, ranks: Array, costs: Array | None = None
) -> Array:
    """Minimise the expected ``costs[true, predicted]``, by default the rank distance.

    Among equally cheap classes the one nearest the mean rank wins, then the lower.
    """
    mean = (distribution @ ranks)[:, np.newaxis]
    if costs is None:
        below = np.cumsum(distribution, axis=1)
        expected = ranks * (2 * below - 1) - 2 * np.cumsum(distribution * ranks, axis=1)
        tolerance = _COST_TOLERANCE * (ranks[-1] + 1)
    else:
        expected = distribution @ costs
        tolerance = _COST_TOLERANCE * np.abs(costs).max()
    cheapest = expected <= expected.min(axis=1, keepdims=True) + tolerance
    return np.where(cheapest, np.abs(ranks - mean).round(9), np.inf).argmin(axis=1)
