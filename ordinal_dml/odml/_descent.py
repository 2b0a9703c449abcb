"""The triplets, their loss, and the projected subgradient descent on it."""

from collections import deque

import numpy as np

from .._input.training import TrainingSet
from .._search.index import NeighborIndex
from .._stats.sampling import subsample_rows
from .._stats.scaling import clip_outliers
from .._utils.blocks import row_blocks
from .._utils.memory import require_memory, require_square_matrices
from .._utils.typing import Array
from ._hinges import add_up_hinges

# Operations in one uninterruptible call: about 0.2 s.
_CALL_BUDGET = 2 * 10**8
# The published schedule.
_LEAST_ROUNDS = 50
_GROWTH, _CUT = 1.01, 0.5
# A smaller gain over M = 0 comes from a metric that has hardly moved from the identity.
_LEAST_GAIN = 1e-4
_FALLBACK_ALPHA = 0.01
# Against the summed loss of all rows, in units where neighbours are 1 apart. More
# flattens the metric to fewer directions; less lets few rows' noise into it.
_AUTO_PENALTY = 0.3
# With that penalty, a search ends once its last rounds have gained under this many
# times ``tol`` over the root of the rows, which is how the noise in a mean loss falls.
# Less takes longer for a gain within that noise; more costs accuracy.
_SETTLED = 2e5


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

    ``neighbors`` are those of ``find_neighbors``. A step switches few hinges on or off,
    so only they update the last subgradient.
    """

    def __init__(self, X: Array, neighbors: Array, ranks: Array, weights: Array):
        self._X, self._triplets = X, (neighbors, ranks, weights)
        self._pair_weights, self.n_triplets = np.zeros(neighbors.shape), 0
        self._pulls, self._gradient = np.zeros_like(X), np.zeros((X.shape[1],) * 2)

    def at(self, L: Array) -> tuple[float, Array]:
        """Return the loss under ``M = L.T @ L``, and its subgradient in M."""
        X, pairs, pulls = self._X, self._pair_weights, self._pulls
        Z, moved = X @ L.T, np.zeros(len(X), np.uint8)
        known, width = (X, Z, *self._triplets), self._triplets[0].shape[1]
        parts = [
            add_up_hinges(*known, rows.start, rows.stop, pairs, pulls, moved)
            for rows in row_blocks(len(X), _CALL_BUDGET / width / (width + X.shape[1]))
        ]
        rows = np.flatnonzero(moved) if moved.mean() < 0.7 else slice(None)
        self._gradient += X[rows].T @ pulls[rows]
        pulls[rows] = 0
        loss, total_weight, self.n_triplets = map(sum, zip(*parts, strict=True))
        share = 1 / (total_weight or 1.0)
        return loss * share, self._gradient * share


def _nearest_factor(M: Array) -> Array:
    """Factor the positive semidefinite matrix nearest to M; no rows if that is zero."""
    values, vectors = np.linalg.eigh(M)
    return (vectors[:, values > 0] * np.sqrt(values[values > 0])).T


class _StepRule:
    """Grow the step by 1% after a fall, and halve it after a rise.

    Alone, that is slow to get going and stalls on kinks. So the step doubles until
    the first rise, and begins again after a stall, for as long as that pays.
    """

    def __init__(self, size: float, tol: float, least_gain: float):
        self.size, self._tol, self._least_gain = size, tol, least_gain
        self._previous = self._at_last_stall = np.inf
        self._lowest = deque([np.inf], _LEAST_ROUNDS + 1)
        self._first_too_long, self.n_rounds = 0.0, 0

    def is_done_after(self, objective: float) -> bool:
        """Adapt the step to the objective just reached."""
        fall, self._previous = self._previous - objective, objective
        self._lowest.append(lowest := min(self._lowest[-1], objective))
        self.n_rounds += 1
        if self._lowest[0] - lowest < self._least_gain:
            return True
        if fall > 0:
            self.size *= _GROWTH if self._first_too_long else 2
        else:
            self._first_too_long = self._first_too_long or self.size
            self.size *= _CUT
        if self.n_rounds < _LEAST_ROUNDS or abs(fall) >= self._tol:
            return False
        gain, self._at_last_stall = self._at_last_stall - lowest, lowest
        self.size = max(self.size, self._first_too_long)
        return gain < 1000 * self._tol


def descend(
    X: Array,
    neighbors: Array,
    sample: TrainingSet,
    alpha: float | None,
    eta0: float,
    tol: float,
    max_iter: int,
) -> tuple[Array, int, dict[str, float]]:
    """Minimise ``alpha * trace(M)`` plus the mean hinge, over non-zero metrics M.

    Without an ``alpha``, the penalty follows the scale of X and the number of rows.
    Return M's factor, the number of steps, and what ``metadata()`` reports.
    """
    require_square_matrices(X.shape[1], 10)
    X = X - np.median(X[subsample_rows(len(X), 1000)], axis=0)
    identity = np.eye(X.shape[1])
    hinge = HingeLoss(X, neighbors, sample.labels.ranks, sample.relative_weights)
    steepest = np.linalg.eigvalsh(hinge.at(0 * identity[:1])[1])[0]
    at_identity, _ = hinge.at(identity)
    # In units where neighbours are about 1 apart, one step size suits any scale of X.
    some, held = subsample_rows(len(X), 1000), clip_outliers(X)
    unit = ((held[some] - held[neighbors[some].max(axis=1)]) ** 2).sum(axis=1).mean()
    least_gain = 0.0
    if alpha is None:
        alpha = _AUTO_PENALTY * unit / len(X)
        least_gain = _SETTLED * tol / np.sqrt(len(X))
    initial = alpha * len(identity) + at_identity
    figures = {"initial_objective": initial, "final_objective": initial}
    figures["num_triplets"] = hinge.n_triplets
    if not unit or not hinge.n_triplets:
        return identity, 1, figures

    def run(penalty: float) -> tuple[float, Array, int]:
        steps = _StepRule(eta0 / unit**2, tol, least_gain)
        L = identity / np.sqrt(unit)
        best = penalty * len(identity) + at_identity, identity
        for _ in range(max_iter):
            loss, gradient = hinge.at(L)
            objective = penalty * float(np.sum(L**2)) + loss
            if objective < best[0]:
                best = objective, L
            if steps.is_done_after(objective):
                break
            L = _step(L, penalty * identity + gradient, steps)
            if np.sum(L**2) * unit < 1e-9:
                break
        return *best, steps.n_rounds

    # M = 0 scores 1, and is the minimum if the penalty outweighs every slope there.
    objective, L, n_rounds = run(alpha) if alpha + steepest < 0 else (1.0, identity, 0)
    # If nothing clearly beats that, the penalty has crushed the metric.
    if objective > 1 - _LEAST_GAIN:
        _, L, n_rounds = run(min(alpha, _FALLBACK_ALPHA) * unit)
        objective = alpha * float(np.sum(L**2)) + hinge.at(L)[0]
    return L, n_rounds, figures | {"final_objective": objective}


def _step(L: Array, gradient: Array, steps: _StepRule) -> Array:
    """Step against the gradient in M, but no farther than M itself, nor to zero."""
    M = L.T @ L
    longest = float(np.linalg.norm(M) / (np.linalg.norm(gradient) or 1.0))
    steps.size = min(steps.size, longest)
    while not len(L := _nearest_factor(M - steps.size * gradient)):
        steps.size *= _CUT
    return L
