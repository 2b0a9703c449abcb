"""An evolution strategy on the count: mirrored Gaussian steps, led by their ranks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..._stats.axes import with_rows

MOST_GENERATIONS = 24
# Further output dimensions slow every count, and do not lower the error.
DEFAULT_DIMS = 20
# A kernel's score has seen the labels. On few rows, longer steps only lean on it more.
KERNEL_STEP = 0.4
# Above this many rows the counts are steady, and half the trials show the way. On fewer
# that costs accuracy.
_STEADY_ROWS = 600
# Sizes of the steps that add to a map, mix its rows and rescale its columns. Those
# that multiply it can tune even its weakest directions, but on few rows fit noise.
_STEPS_ON_FEW_ROWS = np.array([0.15, 0.0, 0.0])
_STEPS_ON_MANY_ROWS = np.array([0.06, 0.3, 0.2])
_HALFWAY_ROWS_PER_FEATURE = 100
# A higher rate gains chains sooner, and then jitters farther around the best map.
_RATE, _FULL_RATE_POPSIZE = 1.3, 20
# The search ends once this many generations count no more than as many before them.
# Stopping sooner is faster, but costs accuracy on few rows.
_PATIENCE = 6
# Random steps get nowhere among more features than this.
_MAX_SEARCHED_FEATURES = 100


def default_popsize(n_rows: int) -> int:
    """Return how many maps a generation tries."""
    return _FULL_RATE_POPSIZE // (2 if n_rows > _STEADY_ROWS else 1)


def leading_span(start: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the start on the axes to search within, and those; None stands for all."""
    if start.shape[1] <= _MAX_SEARCHED_FEATURES:
        return start, None
    _, lengths, axes = np.linalg.svd(start, full_matrices=False)
    return np.diag(lengths[:_MAX_SEARCHED_FEATURES]), axes[:_MAX_SEARCHED_FEATURES]


def evolve(
    start: np.ndarray,
    n_rows: int,
    count_trials: Callable[[np.ndarray], np.ndarray],
    count: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
    *,
    popsize: int,
    n_generations: int | None = None,
    step: float = 1.0,
    should_stop_after: Callable[[float, np.ndarray], bool] | None = None,
) -> tuple[np.ndarray, list[float]]:
    """Return a map whose metric averages the later generations', and all their counts.

    The best single map fits the noise in the count; the average does not.
    Both functions count the chains under a stack of maps; ``count`` is the steady one.
    Without ``n_generations``, the search ends once its count has levelled off.
    ``step`` scales the steps where rows are few.
    """
    n_pairs = (popsize + 1) // 2
    plenty = n_rows / (n_rows + _HALFWAY_ROWS_PER_FEATURE * start.shape[1])
    step_sizes = (1 - plenty) * step * _STEPS_ON_FEW_ROWS + plenty * _STEPS_ON_MANY_ROWS
    # Few pairs give a noisy direction, which must not be followed as far.
    rate = _RATE * min(np.sqrt(popsize / _FULL_RATE_POPSIZE), 1.0)
    A, last = start / (np.linalg.norm(start) or 1.0), n_generations or MOST_GENERATIONS
    visited: list[np.ndarray] = []
    history: list[float] = []
    for generation in range(1, last + 1):
        steps = _draw_steps(A, step_sizes, n_pairs, rng)
        counts = count_trials(np.concatenate([A + steps, A - steps]))
        # Mid-ranks, so that equal counts pull nowhere.
        places = np.sign(counts[:, np.newaxis] - counts).sum(axis=1) / 2
        leads = (places[:n_pairs] - places[n_pairs:]) / n_pairs**2
        A = A + rate * np.tensordot(leads, steps, axes=1)
        A /= np.linalg.norm(A) or 1.0
        visited.append(A)
        may_level = n_generations is None and generation >= 2 * _PATIENCE
        # Maps count faster together, so they wait until a count can end the search.
        if should_stop_after or may_level or generation == last:
            history += count(np.array(visited[len(history) :])).tolist()
        if should_stop_after and should_stop_after(history[-1], A):
            break
        if may_level and _has_levelled(history):
            break
    later = visited[len(visited) // 2 :]
    _, lengths, axes = np.linalg.svd(np.vstack(later), full_matrices=False)
    mean = lengths[:, np.newaxis] * axes / np.sqrt(len(later))
    return with_rows(mean, len(start)), history


def _has_levelled(history: list[float]) -> bool:
    """Tell whether the last few generations have gained nothing."""
    earlier, later = np.reshape(history[-2 * _PATIENCE :], (2, -1)).mean(axis=1)
    return bool(later <= earlier)


def _draw_steps(
    A: np.ndarray, sizes: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw random changes to a map of unit norm."""
    (n_dims, n_features), (add, mix, rescale) = A.shape, sizes
    return (
        rng.normal(0, add / np.sqrt(A.size), (count, n_dims, n_features))
        + rng.normal(0, mix / np.sqrt(n_dims), (count, n_dims, n_dims)) @ A
        + rng.normal(0, rescale, (count, 1, n_features)) * A
    )
