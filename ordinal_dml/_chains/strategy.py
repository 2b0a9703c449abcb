"""Climb the exact count with an evolution strategy."""

from collections.abc import Callable

import numpy as np

from .._linalg import with_rows
from .._typing import Array

POPULATION = 20
GENERATIONS = 36
_STEP = 0.15
_RATE = 2.3


def climb(
    score: Callable[[Array], Array],
    should_stop_after: Callable[[Array], bool],
    start: Array,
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
        steps = rng.standard_normal((n_pairs, *A.shape)) * (_STEP / np.sqrt(A.size))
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
