"""The default search: start from a regression, and follow the count's gradient.

It needs only NumPy, and the caller supplies the gradient.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

# The spread of the other directions beside the regression's, where that explains half
# of the labels. Less trusts the regression more, and hides what it misses.
_OTHERS = 1.5
# One step stretches a direction by at most the exponential of this. Longer steps need
# fewer searches, and jitter farther around the best map.
_STEP = 0.25
# The length of the step on single columns beside that. More drops a useless column
# sooner, and blurs a trend across many.
_COLUMN_SHARE = 0.6
# The noise in the gradient falls with the root of the rows per feature, so the search
# takes this many steps for each unit of that root. More would fit the noise.
_STEPS_PER_EVIDENCE, _MOST_STEPS = 2.2, 32
# Of the mean count. Less gives anchors without chains more say, and follows more noise.
_LEAST_COUNT = 0.02


def regression_start(
    direction: np.ndarray, others: np.ndarray, unexplained: float
) -> np.ndarray:
    """Join a regression's direction to others, which count more the more it misses.

    The direction has a variance of 1, and so have the others together. ``unexplained``
    is the share of the labels' variance that the regression misses on left-out rows.
    """
    unexplained = min(max(unexplained, 0.01), 0.99)
    others = others * _OTHERS * math.sqrt(unexplained / (1 - unexplained))
    return np.vstack([direction, others])


def default_steps(n_rows: int, n_features: int) -> int:
    """Return how far the evidence carries a search."""
    evidence = math.sqrt(n_rows / max(n_features, 1))
    return min(math.ceil(_STEPS_PER_EVIDENCE * evidence), _MOST_STEPS)


def evened_out(counts: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Weigh the anchors as the root of their counts would, so mixed regions matter."""
    least = _LEAST_COUNT * np.average(counts, weights=weights) or 1.0
    return 1 / np.sqrt(counts + least)


def ascend(
    start: np.ndarray,
    gradient_at: Callable[[np.ndarray], tuple[float, np.ndarray]],
    n_steps: int,
    should_stop_after: Callable[[float, np.ndarray], bool] = lambda count, A: False,
) -> np.ndarray:
    """Return the mean of the later maps on a path up the gradient.

    ``gradient_at`` gives the count under a map, and its gradient in that map.
    """
    A, visited = _unit(start), []
    gradient = gradient_at(A)[1]
    for _ in range(n_steps):
        A = _step(A, gradient)
        count, gradient = gradient_at(A)
        visited.append(A)
        if should_stop_after(count, A):
            break
    return mean_of_later(visited)


def mean_of_later(maps: list[np.ndarray]) -> np.ndarray:
    """Return a map whose metric is the mean of the later half of these.

    The best single map fits the noise in the count; their mean does not.
    """
    later = maps[len(maps) // 2 :]
    _, lengths, axes = np.linalg.svd(np.vstack(later), full_matrices=False)
    return (lengths[:, np.newaxis] * axes)[: len(maps[0])] / math.sqrt(len(later))


def _step(A: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Stretch the directions and the columns that gain chains, and shrink the others.

    Multiplying the map tunes its weakest directions as surely as its strongest.
    """
    slopes = gradient @ A.T
    gains, axes = np.linalg.eigh(slopes + slopes.T)
    gains /= np.abs(gains).max() or 1.0
    # Squared, the few directions that matter stand out from the noise in the many.
    stretch = (axes * np.exp(_STEP * gains * np.abs(gains))) @ axes.T
    columns = np.exp(_STEP * _COLUMN_SHARE * _unit((gradient * A).sum(axis=0)))
    return _unit(stretch @ A * columns)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.linalg.norm(values) or 1.0)
