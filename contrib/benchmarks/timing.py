"""Wall-clock times beside the peers', taken in turns in one otherwise idle process."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import ordinal_dml as od


def best_times(calls: dict[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Run the calls in turns, and return each one's shortest time in seconds."""
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            # A short call repeats, or it would only be seen on the others' cold caches.
            turn_ends = time.perf_counter() + 0.02
            while (start := time.perf_counter()) < turn_ends:
                call()
                best[name] = min(best[name], round(time.perf_counter() - start, 6))
    return best


def uniform_problem(rows: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw uniform features, and five classes cut from a noisy linear score."""
    rng = np.random.default_rng(0)
    X = rng.random((rows, features))
    score = X @ rng.standard_normal(features)
    noisy = score + rng.normal(0, 0.3 * score.std(), rows)
    return X, od.datasets.equal_frequency_labels(noisy)
