"""Climb the exact count with an evolution strategy."""

from collections.abc import Callable

import numpy as np

from .._utils.linalg import with_rows
from .._utils.typing import Array

POPULATION = 20
GENERATIONS = 36
# Sizes of the steps that add to a map, mix its rows and rescale its columns.
_STEPS_ON_FEW_ROWS = np.array([0.15, 0.0, 0.0])
_STEPS_ON_MANY_ROWS = np.array([0.06, 0.3, 0.2])
_HALFWAY_ROWS_PER_FEATURE = 100
_RATE = 2.3


def _draw_steps(A: Array, n_rows: int, count: int, rng: np.random.Generator) -> Array:
    """Draw random changes to a map of unit norm.

    Those that multiply it can tune even its weakest directions, but on few rows they
    only fit noise.
    """
    n_dims, n_features = A.shape
    plenty = n_rows / (n_rows + _HALFWAY_ROWS_PER_FEATURE * n_features)
    add, mix, rescale = (1 - plenty) * _STEPS_ON_FEW_ROWS + plenty * _STEPS_ON_MANY_ROWS
    return (
        rng.normal(0, add / np.sqrt(A.size), (count, n_dims, n_features))
        + rng.normal(0, mix / np.sqrt(n_dims), (count, n_dims, n_dims)) @ A
        + rng.normal(0, rescale, (count, 1, n_features)) * A
    )


def climb(
    score: Callable[[Array], Array],
    should_stop_after: Callable[[Array], bool],
    start: Array,
    n_rows: int,
    popsize: int,
    n_generations: int,
    rng: np.random.Generator,
) -> Array:
    """Return a map whose metric averages those of the later generations.

    The best single map fits the noise in the count; the average does not.
    """
    n_pairs = (popsize + 1) // 2
    # Few pairs give a noisy direction, which must not be followed as far.
    rate = _RATE * min(np.sqrt(popsize / POPULATION), 1.0)
    A = start / (np.linalg.norm(start) or 1.0)
    visited = []
    for _ in range(n_generations):
        steps = _draw_steps(A, n_rows, n_pairs, rng)
        counts = score(np.concatenate([A + steps, A - steps]))
        # Mid-ranks, so that equal counts pull nowhere.
        places = np.sign(counts[:, np.newaxis] - counts).sum(axis=1) / 2
        leads = (places[:n_pairs] - places[n_pairs:]) / n_pairs**2
        A = A + rate * np.tensordot(leads, steps, axes=1)
        A /= np.linalg.norm(A) or 1.0
        visited.append(A)
        if should_stop_after(A):
            break
    later = visited[len(visited) // 2 :]
    _, lengths, axes = np.linalg.svd(np.vstack(later), full_matrices=False)
    return with_rows(lengths[:, np.newaxis] * axes / np.sqrt(len(later)), len(A))
