"""The ordinal triplets, and their mean hinge loss."""

from dataclasses import dataclass

import numpy as np

from .._neighbors.index import NeighborIndex
from .._utils.blocks import row_blocks
from .._utils.memory import require_memory
from .._utils.typing import Array
from ._hinges import add_up_hinges

# Operations in one uninterruptible call: about 0.2 s.
_CALL_BUDGET = 2 * 10**8


@dataclass(frozen=True)
class Triplets:
    """Each row's targets and impostors, padded with -1, with ranks and weights."""

    neighbors: Array
    ranks: Array
    weights: Array


@dataclass(frozen=True)
class Evaluation:
    """The mean hinge at a map, and its subgradient in M."""

    loss: float
    gradient: Array
    n_triplets: int


def find_neighbors(X: Array, ranks: Array, n_targets: int, n_impostors: int) -> Array:
    """List each row's nearest of its class and of the others by rank, then -1."""
    width = min(n_targets + n_impostors, len(X) - 1)
    require_memory(
        2.0 * len(X) * width, f"{width:,} neighbours for each row", "Lower k or v."
    )
    require_memory(
        3.0 * X.size,
        f"A search among {len(X):,} x {X.shape[1]:,} values",
        "Use fewer rows, columns or n_landmarks.",
    )
    neighbors = np.full((len(X), width), -1, dtype=np.intp)
    for rank in np.unique(ranks):
        own, others = np.flatnonzero(ranks == rank), np.flatnonzero(ranks != rank)
        found = others[
            NeighborIndex(X[others], ranks[others]).query(X[own], n_impostors)[1]
        ]
        if len(own) > 1:
            index = NeighborIndex(X[own], ranks[own])
            targets = own[index.query_others(np.arange(len(own)), n_targets)[1]]
            found = np.hstack([targets, found])
        by_rank = np.argsort(ranks[found], axis=1, kind="stable")
        neighbors[own, : found.shape[1]] = np.take_along_axis(found, by_rank, axis=1)
    return neighbors


class HingeLoss:
    """The mean hinge on centred rows.

    A step switches few hinges on or off, so only they update the last subgradient.
    """

    def __init__(self, X: Array, triplets: Triplets):
        self._X, self._triplets = X, triplets
        self._pair_weights = np.zeros(triplets.neighbors.shape)
        self._pulls, self._gradient = np.zeros_like(X), np.zeros((X.shape[1],) * 2)

    def at(self, L: Array) -> Evaluation:
        """Evaluate it for the metric ``L.T @ L``."""
        X, triplets, pulls = self._X, self._triplets, self._pulls
        Z, moved = X @ L.T, np.zeros(len(X), np.uint8)
        width = triplets.neighbors.shape[1]
        parts = [
            add_up_hinges(
                X,
                Z,
                triplets.neighbors,
                triplets.ranks,
                triplets.weights,
                rows.start,
                rows.stop,
                self._pair_weights,
                pulls,
                moved,
            )
            for rows in row_blocks(len(X), _CALL_BUDGET / width / (width + X.shape[1]))
        ]
        rows = np.flatnonzero(moved) if moved.mean() < 0.7 else slice(None)
        self._gradient += X[rows].T @ pulls[rows]
        pulls[rows] = 0
        loss, total_weight, n_triplets = map(sum, zip(*parts, strict=True))
        share = 1 / (total_weight or 1.0)
        return Evaluation(loss * share, self._gradient * share, n_triplets)
