"""Refine a map on a smooth stand-in for the count: the error of soft neighbours."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from ..._utils.blocks import row_blocks
from ._softmax import softmax_error

# Takes points, their levels and k; gives the distances to and rows of the k nearest
# others.
Neighbors = Callable[[np.ndarray, np.ndarray, int], tuple[np.ndarray, np.ndarray]]

# The steps, and the stiffness of the tether to the start. More steps or a slacker
# tether fit the training rows' noise, which an average over many maps cancels again.
_ALONE, _AVERAGED = (8, 25.0), (15, 5.0)
# Sets how soft the votes are. Farther is sharper, and gives a rougher error surface.
_TENTH_NEIGHBOR_DISTANCE = 1.2
# Only these nearest under the start vote. More would cost time, and weigh little.
_N_VOTERS = 64
# Further cuts between many classes tell little that these do not.
_MOST_CUTS = 15
# Smaller tasks keep more threads busy, and each adds up a gradient of its own.
_TASK_ROWS = 384


def cut_levels(ranks: np.ndarray) -> np.ndarray:
    """Count the cuts below each rank, of a spread of cuts if there are many classes."""
    cuts = np.unique(ranks)[:-1]
    if len(cuts) > _MOST_CUTS:
        cuts = cuts[np.linspace(0, len(cuts) - 1, _MOST_CUTS).astype(int)]
    return np.searchsorted(cuts, ranks)


def _tenth_neighbor_distance(distances: np.ndarray, Z: np.ndarray) -> float:
    """Return its median; duplicates say nothing of the scale, and are passed over."""
    places = np.count_nonzero(distances == 0, axis=1) + min(9, distances.shape[1] - 1)
    rows = np.flatnonzero(places < distances.shape[1])
    if not len(rows):
        return float(np.sqrt(Z.var(axis=0).sum()))
    return float(np.median(distances[rows, places[rows]]))


def refine(
    X: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    neighbors: Neighbors,
    map_tasks: Callable = map,
    out_of_time: Callable[[], bool] = lambda: False,
    is_averaged: bool = False,
) -> np.ndarray:
    """Improve a map on standardised features by L-BFGS, tethered to its start."""
    levels = cut_levels(ranks)
    if not levels.any() or out_of_time():
        return start
    Z = X @ start.T
    distances, voters = neighbors(Z, levels, min(_N_VOTERS, len(X) - 1))
    distance = _tenth_neighbor_distance(distances, Z)
    if not distance:
        return start
    start = start * (_TENTH_NEIGHBOR_DISTANCE / distance)
    norm = np.linalg.norm(start)
    below = np.cumsum(np.bincount(levels, weights))[:-1]
    constant_error = below @ (1 - below / weights.sum()) or 1.0
    n_steps, stiffness = _AVERAGED if is_averaged else _ALONE
    stiffness *= X.shape[1] / len(X)

    def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
        A = start + norm * step.reshape(start.shape)
        error_of = partial(softmax_error, X @ A.T, voters, levels, weights)
        parts = map_tasks(
            lambda rows: error_of(rows.start, rows.stop),
            row_blocks(len(X), _TASK_ROWS),
        )
        error, gradient = (reduce(np.add, each) for each in zip(*parts))
        return (
            error / constant_error + stiffness * (step @ step),
            (gradient.T @ X).ravel() * (norm / constant_error) + 2 * stiffness * step,
        )

    def stop_when_late(intermediate_result: OptimizeResult) -> None:
        if out_of_time():
            raise StopIteration

    result = minimize(
        objective,
        np.zeros(start.size),
        method="L-BFGS-B",
        jac=True,
        callback=stop_when_late,
        options={"maxiter": n_steps, "ftol": 1e-4},
    )
    return start + norm * result.x.reshape(start.shape)
