"""Projected subgradient descent on the ordinal triplet loss."""

from dataclasses import dataclass

import numpy as np

from .._limits import require_memory
from .._linalg import require_square_matrices, spaced_rows
from .._threads import check_cancelled
from .._typing import Array
from .._voting.index import NeighborIndex
from ._hinges import add_up_hinges

_LEAST_ROUNDS = 50
_GROWTH, _CUT = 1.01, 0.5
_CALL_BUDGET = 2 * 10**8


@dataclass(frozen=True)
class Evaluation:
    """The mean hinge at a map, its subgradient in M, and the triplets out of order."""

    loss: float
    gradient: Array
    n_triplets: int
    n_disordered: int


@dataclass(frozen=True)
class Descent:
    """The best map found, and the course of the search."""

    L: Array
    initial_objective: float
    final_objective: float
    n_iter: int
    n_triplets: int


def find_neighbors(X: Array, ranks: Array, n_targets: int, n_impostors: int) -> Array:
    """List each row's nearest of its class, then of the others, padded with -1."""
    width = min(n_targets + n_impostors, len(X) - 1)
    require_memory(
        float(len(X)) * width, f"{width:,} neighbours for each row", "Lower k or v."
    )
    neighbors = np.full((len(X), width), -1, dtype=np.intp)
    for rank in np.unique(ranks):
        own, others = np.flatnonzero(ranks == rank), np.flatnonzero(ranks != rank)
        found = others[
            NeighborIndex(X[others], ranks[others]).query(X[own], n_impostors)[1]
        ]
        if len(own) > 1:
            targets = own[NeighborIndex(X[own], ranks[own]).query(None, n_targets)[1]]
            found = np.hstack([targets, found])
        neighbors[own, : found.shape[1]] = found
    return neighbors


def evaluate(X: Array, neighbors: Array, ranks: Array, L: Array) -> Evaluation:
    """Evaluate the mean hinge for the metric ``L.T @ L`` on centred rows."""
    Z, pulls = X @ L.T, np.zeros_like(X)
    step = _CALL_BUDGET // (neighbors.shape[1] * (neighbors.shape[1] + X.shape[1])) + 1
    parts = [
        add_up_hinges(X, Z, neighbors, ranks, first, min(first + step, len(X)), pulls)
        for first in range(0, len(X), step)
    ]
    loss, n_triplets, n_disordered = map(sum, zip(*parts, strict=True))
    share = 1 / max(n_triplets, 1)
    return Evaluation(loss * share, X.T @ pulls * share, n_triplets, n_disordered)


def _nearest_factor(M: Array) -> Array:
    """Factor the positive semidefinite matrix nearest to M; no rows if that is zero."""
    values, vectors = np.linalg.eigh(M)
    return (vectors[:, values > 0] * np.sqrt(values[values > 0])).T


def descend(
    X: Array,
    ranks: Array,
    neighbors: Array,
    alpha: float,
    eta0: float,
    tol: float,
    max_iter: int,
) -> Descent:
    """Minimise ``alpha * trace(M)`` plus the mean hinge, over non-zero metrics M."""
    require_square_matrices(X.shape[1], 10)
    X = X - X.mean(axis=0)
    identity = np.eye(X.shape[1])
    at_identity = evaluate(X, neighbors, ranks, identity)
    initial = alpha * len(identity) + at_identity.loss
    # In units where neighbours are about 1 apart, one step size suits any scale of X.
    probe = spaced_rows(len(X), 1000)
    unit = np.mean(np.sum((X[probe] - X[neighbors[probe].max(axis=1)]) ** 2, axis=1))
    if not unit or not at_identity.n_triplets:
        return Descent(identity, initial, initial, 1, at_identity.n_triplets)

    L, eta = identity / np.sqrt(unit), eta0 / unit**2
    best, tidiest = (initial, identity), (at_identity.n_disordered, initial, identity)
    previous = np.inf
    for n_iter in range(1, max_iter + 1):
        check_cancelled()
        current = evaluate(X, neighbors, ranks, L)
        objective = alpha * float(np.sum(L**2)) + current.loss
        if objective < best[0]:
            best = objective, L
        if current.n_disordered < tidiest[0]:
            tidiest = current.n_disordered, objective, L
        if n_iter >= _LEAST_ROUNDS and abs(objective - previous) < tol:
            break
        eta *= _GROWTH if objective < previous else _CUT
        previous = objective
        M, gradient = L.T @ L, alpha * identity + current.gradient
        # No step may be longer than M itself, or wipe it out.
        eta = min(eta, np.linalg.norm(M) / (np.linalg.norm(gradient) or 1.0))
        while not len(L := _nearest_factor(M - eta * gradient)):
            eta *= _CUT
        if np.sum(L**2) * unit < 1e-9:
            break

    # M = 0 scores 1. If nothing beats that, the objective cannot rank the metrics.
    objective, L = best if best[0] < 1 else tidiest[1:]
    return Descent(L, initial, objective, n_iter, at_identity.n_triplets)
