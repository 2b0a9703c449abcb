"""From neighbours to class distributions, and from those to decisions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils.typing import Array
from .index import NeighborIndex

# The kernel reaches a little past the last neighbour, which so keeps a small vote.
_KERNEL_REACH = 1.05
_COST_TOLERANCE = 1e-10
# More voters average out noisy labels, and blur sharp boundaries.
CANDIDATE_SIZES = (3, 5, 7, 10, 15, 20, 30, 40, 50)


@dataclass(frozen=True)
class Queries:
    """Samples to be voted on. If they are training rows, ``own_rows`` says which."""

    X: Array
    own_rows: Array | None = None

    def __getitem__(self, rows: slice) -> "Queries":
        return Queries(
            self.X[rows], None if self.own_rows is None else self.own_rows[rows]
        )

    def nearest(
        self,
        index: NeighborIndex,
        embed: Callable[[Array], Array],
        k: int,
        n_threads: int = 1,
    ) -> tuple[Array, Array]:
        """Return distances and rows; no training row is its own neighbour."""
        if self.own_rows is None:
            return index.query(embed(self.X), k, n_threads)
        return index.query_others(self.own_rows, k, n_threads)


@dataclass(frozen=True)
class Votes:
    """Training rows and their weights, one line per sample.

    Votes pooled from several metrics have no distances, and may repeat a row. Adapted
    votes also have their ``plain_weights``, and a ``background`` share for each class.
    """

    rows: Array
    weights: Array
    distances: Array | None = None
    plain_weights: Array | None = None
    background: Array | float = 0.0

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
            order = np.argsort(-weights, kind="stable")
            return Votes(rows[order], weights[order])
        if self.plain_weights is None:
            return Votes(self.rows[i], self.weights[i], self.distances[i])
        order = np.argsort(-self.weights[i], kind="stable")
        parts = self.rows, self.weights, self.distances, self.plain_weights
        return Votes(*(part[i, order] for part in parts))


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


@dataclass(frozen=True)
class HeldOutVotes:
    """Training rows' neighbours, by which a number of voters is judged.

    ``codes`` and ``weights`` are those of all training rows.
    """

    own_rows: Array
    distances: Array
    neighbors: Array
    codes: Array
    weights: Array
    scheme: str

    def errors(self, k: int) -> Array:
        """Return each row's squared error on the indicators [y <= c], with k voters."""
        neighbors, n_classes = self.neighbors[:, :k], self.codes.max() + 1
        votes = vote_weights(
            self.distances[:, :k], self.scheme, self.weights[neighbors]
        )
        below = np.cumsum(tally(self.codes[neighbors], votes, n_classes), axis=1)
        truth = self.codes[self.own_rows, np.newaxis] <= np.arange(n_classes)
        return ((below - truth) ** 2).sum(axis=1)

    def mean_error(self, k: int, among: Array | slice = slice(None)) -> float:
        """Return the weighted mean error, rounded so that row order cannot tip it."""
        weights = self.weights[self.own_rows[among]]
        return round(float(np.average(self.errors(k)[among], weights=weights)), 12)

    def best_size(self) -> int:
        """Pick the number of voters with the least error."""
        sizes = sorted({min(k, self.distances.shape[1]) for k in CANDIDATE_SIZES})
        return min(sizes, key=self.mean_error)
