"""Refine a map on a smooth stand-in for the count: the error of soft neighbours."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from .._utils.blocks import row_blocks
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .problem import ChainProblem
from .progress import Progress

_STEPS = 15
_STIFFNESS = 5.0
_TENTH_NEIGHBOR_DISTANCE = 1.2
_MAX_INDICATORS = 15
_BLOCK_VALUES = 2**16
_LOWEST_LOGIT = -40.0  # keeps float32 clear of slow denormals


def rank_indicators(ranks: Array) -> Array:
    """Return the columns [rank > c], for a spread of cuts if there are many classes."""
    cuts = np.unique(ranks)[:-1]
    if len(cuts) > _MAX_INDICATORS:
        cuts = cuts[np.linspace(0, len(cuts) - 1, _MAX_INDICATORS).astype(int)]
    return (ranks[:, np.newaxis] > cuts).astype(np.float32)


def softmax_error(Z: Array, targets: Array, team: ThreadTeam) -> tuple[float, Array]:
    """Return the squared error of softmax-weighted neighbours, and its gradient in Z.

    It works in the precision of ``targets``, and never holds an N x N matrix.
    """
    ones = np.ones((len(Z), 1))
    left = np.hstack([Z, ones], dtype=targets.dtype, casting="same_kind")
    right = np.vstack(
        [2 * Z.T, -(Z**2).sum(axis=1)], dtype=targets.dtype, casting="same_kind"
    )
    tallied = np.hstack([targets, ones], dtype=targets.dtype, casting="same_kind")
    step = max(_BLOCK_VALUES // len(Z), 16)

    def one_block(rows: slice) -> tuple[float, Array]:
        weights = left[rows] @ right
        np.fill_diagonal(weights[:, rows.start :], -np.inf)
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights.clip(_LOWEST_LOGIT, 0.0, out=weights), out=weights)
        sums = weights @ tallied
        predicted = sums[:, :-1] / sums[:, -1:]
        residuals = predicted - targets[rows]

        # The derivative by each logit; every row of it sums to zero.
        pull = np.hstack(
            [residuals, -(residuals * predicted).sum(axis=1, keepdims=True)]
        )
        weights *= (pull / sums[:, -1:]) @ tallied.T
        incoming = weights.T @ left[rows]
        gradient = incoming[:, :-1] - incoming[:, -1:] * left[:, :-1]
        gradient[rows] += weights @ left[:, :-1]
        return float((residuals**2).sum()), gradient

    errors, gradients = zip(*team.map(one_block, row_blocks(len(Z), step)), strict=True)
    return sum(errors), 4.0 * np.asarray(sum(gradients), dtype=np.float64)


def _tenth_neighbor_distance(Z: Array) -> float:
    probe = Z[:: len(Z) // 200 + 1]
    norms = (Z**2).sum(axis=1)
    squares = (probe**2).sum(axis=1, keepdims=True) + norms - 2 * probe @ Z.T
    # Duplicates say nothing about the scale.
    squares[squares <= 1e-10 * norms.mean()] = np.inf
    place = min(9, len(Z) - 2)
    tenth = np.partition(squares, place, axis=1)[:, place]
    tenth = tenth[np.isfinite(tenth)]
    return float(np.sqrt(np.median(tenth) if len(tenth) else norms.mean()))


def refine(
    problem: ChainProblem, start: Array, team: ThreadTeam, progress: Progress
) -> Array:
    """Improve a map on standardised features by L-BFGS, tethered to its start."""
    X, targets = problem.X, rank_indicators(problem.ranks)
    distance = _tenth_neighbor_distance(X @ start.T)
    if not distance or not targets.size or progress.out_of_time():
        return start
    start = start * (_TENTH_NEIGHBOR_DISTANCE / distance)
    norm = np.linalg.norm(start)
    constant_error = float(len(X) * targets.var(axis=0).sum())
    stiffness = _STIFFNESS * X.shape[1] / len(X)

    def objective(step: Array) -> tuple[float, Array]:
        A = start + norm * step.reshape(start.shape)
        error, gradient = softmax_error(X @ A.T, targets, team)
        return (
            error / constant_error + stiffness * (step @ step),
            (gradient.T @ X).ravel() * (norm / constant_error) + 2 * stiffness * step,
        )

    def stop_when_late(intermediate_result: OptimizeResult) -> None:
        if progress.out_of_time():
            raise StopIteration

    result = minimize(
        objective,
        np.zeros(start.size),
        method="L-BFGS-B",
        jac=True,
        callback=stop_when_late,
        options={"maxiter": _STEPS, "ftol": 1e-4},
    )
    return start + norm * result.x.reshape(start.shape)
