"""Projected subgradient descent on the ordinal triplet loss."""

from dataclasses import dataclass

import numpy as np

from .._neighbors.index import NeighborIndex
from .._utils.blocks import row_blocks
from .._utils.linalg import probe_rows, require_square_matrices
from .._utils.memory import require_memory
from .._utils.outliers import clip_outliers
from .._utils.typing import Array
from ._hinges import add_up_hinges

# The published schedule.
_LEAST_ROUNDS = 50
_GROWTH, _CUT = 1.01, 0.5
# A smaller gain over M = 0 comes from a metric that has hardly moved from the identity.
_LEAST_GAIN = 1e-4
_FALLBACK_ALPHA = 0.01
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
            index = NeighborIndex(X[own], ranks[own])
            targets = own[index.query_others(np.arange(len(own)), n_targets)[1]]
            found = np.hstack([targets, found])
        neighbors[own, : found.shape[1]] = found
    return neighbors


def evaluate(X: Array, triplets: Triplets, L: Array) -> Evaluation:
    """Evaluate the mean hinge for the metric ``L.T @ L`` on centred rows."""
    Z, pulls, neighbors = X @ L.T, np.zeros_like(X), triplets.neighbors
    step = _CALL_BUDGET // (neighbors.shape[1] * (neighbors.shape[1] + X.shape[1])) + 1
    parts = [
        add_up_hinges(
            X,
            Z,
            neighbors,
            triplets.ranks,
            triplets.weights,
            rows.start,
            rows.stop,
            pulls,
        )
        for rows in row_blocks(len(X), step)
    ]
    loss, total_weight, n_triplets = map(sum, zip(*parts, strict=True))
    share = 1 / (total_weight or 1.0)
    return Evaluation(loss * share, X.T @ pulls * share, n_triplets)


def _nearest_factor(M: Array) -> Array:
    """Factor the positive semidefinite matrix nearest to M; no rows if that is zero."""
    values, vectors = np.linalg.eigh(M)
    return (vectors[:, values > 0] * np.sqrt(values[values > 0])).T


class _StepRule:
    """Grow the step by 1% after a fall, and halve it after a rise.

    Alone, that is slow to get going and stalls on kinks. So the step doubles until
    the first rise, and begins again after a stall, for as long as that pays.
    """

    def __init__(self, size: float, tol: float):
        self.size, self._tol = size, tol
        self._previous = self._lowest = self._at_last_stall = np.inf
        self._first_too_long, self.n_rounds = 0.0, 0

    def is_done_after(self, objective: float) -> bool:
        """Adapt the step to the objective just reached."""
        fall, self._previous = self._previous - objective, objective
        self._lowest = min(self._lowest, objective)
        self.n_rounds += 1
        if fall > 0:
            self.size *= _GROWTH if self._first_too_long else 2
        else:
            self._first_too_long = self._first_too_long or self.size
            self.size *= _CUT
        if self.n_rounds < _LEAST_ROUNDS or abs(fall) >= self._tol:
            return False
        gain, self._at_last_stall = self._at_last_stall - self._lowest, self._lowest
        self.size = max(self.size, self._first_too_long)
        return gain < 1000 * self._tol


def descend(
    X: Array,
    triplets: Triplets,
    alpha: float,
    eta0: float,
    tol: float,
    max_iter: int,
) -> Descent:
    """Minimise ``alpha * trace(M)`` plus the mean hinge, over non-zero metrics M."""
    require_square_matrices(X.shape[1], 10)
    X = X - np.median(X[probe_rows(len(X), 1000)], axis=0)
    identity = np.eye(X.shape[1])
    at_identity = evaluate(X, triplets, identity)
    initial = alpha * len(identity) + at_identity.loss
    # In units where neighbours are about 1 apart, one step size suits any scale of X.
    probe, held = probe_rows(len(X), 1000), clip_outliers(X)
    unit = np.mean(
        np.sum(
            (held[probe] - held[triplets.neighbors[probe].max(axis=1)]) ** 2,
            axis=1,
        )
    )
    if not unit or not at_identity.n_triplets:
        return Descent(identity, initial, initial, 1, at_identity.n_triplets)

    def run(penalty: float) -> tuple[float, Array, int]:
        steps = _StepRule(eta0 / unit**2, tol)
        L = identity / np.sqrt(unit)
        best = penalty * len(identity) + at_identity.loss, identity
        for _ in range(max_iter):
            current = evaluate(X, triplets, L)
            objective = penalty * float(np.sum(L**2)) + current.loss
            if objective < best[0]:
                best = objective, L
            if steps.is_done_after(objective):
                break
            L = _step(L, penalty * identity + current.gradient, steps)
            if np.sum(L**2) * unit < 1e-9:
                break
        return *best, steps.n_rounds

    objective, L, n_rounds = run(alpha)
    # M = 0 scores 1. If nothing clearly beats that, the penalty has crushed the metric.
    if objective > 1 - _LEAST_GAIN:
        _, L, n_rounds = run(min(alpha, _FALLBACK_ALPHA) * unit)
        objective = alpha * float(np.sum(L**2)) + evaluate(X, triplets, L).loss
    return Descent(L, initial, objective, n_rounds, at_identity.n_triplets)


def _step(L: Array, gradient: Array, steps: _StepRule) -> Array:
    """Step against the gradient in M, but no farther than M itself, nor to zero."""
    M = L.T @ L
    longest = float(np.linalg.norm(M) / (np.linalg.norm(gradient) or 1.0))
    steps.size = min(steps.size, longest)
    while not len(L := _nearest_factor(M - steps.size * gradient)):
        steps.size *= _CUT
    return L
