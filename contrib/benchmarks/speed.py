"""Wall-clock times beside the peers', taken in turns in one otherwise idle process."""

import cProfile
import functools
import math
import os
import pstats
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import split
from data import Collection
from journal import run_tasks
from methods import METHODS
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from skordinal.classifiers import SVOR

import ordinal_dml as od
from ordinal_dml._neighbors._finder import vector_paths

COUNT_SHAPES = [(800, 8), (3300, 11), (16_500, 8), (6500, 32)]
COUNT_COLUMNS = ["avx512", "avx2", "portable", "ckdtree", "sklearn", "python"]
TIMED_METHODS = ["cmoml", "cmoml_de", "kcmoml", "nca", "ensemble", "random_forest"]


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
    return X, od.datasets.equal_frequency_labels(
        score + rng.normal(0, 0.3 * score.std(), rows)
    )


def python_count(X: list[list[float]], y: list[int]) -> int:
    """Count chains of 7 among 20 in plain Python, with no care for ties."""
    total = 0
    for point, own in zip(X, y, strict=True):
        nearest = sorted(range(len(X)), key=lambda j: math.dist(point, X[j]))[:20]
        for sign in (1, -1):
            steps = [sign * (y[j] - own) for j in nearest if sign * (y[j] - own) >= 0]
            ending = [1] * len(steps)
            for _ in range(6):
                ending = [
                    sum(ending[a] for a in range(b) if steps[a] <= steps[b])
                    for b in range(len(steps))
                ]
            total += sum(ending)
        total -= math.comb(sum(y[j] == own for j in nearest), 7)
    return total


def time_count(rows: int, features: int) -> dict[str, float]:
    """Time a whole count under a random map, against queries on ready-built indexes."""
    X, y = uniform_problem(rows, features)
    Z = X @ np.random.default_rng(1).uniform(-1, 1, (features, features))

    def count_on(path: str) -> int:
        os.environ["ORDINAL_DML_SIMD"] = path
        return od.count_chains(Z, y)

    calls = {path: functools.partial(count_on, path) for path in vector_paths()}
    calls["ckdtree"] = functools.partial(cKDTree(Z).query, Z, 20)
    for algorithm in ("kd_tree", "brute"):
        index = NearestNeighbors(n_neighbors=20, algorithm=algorithm).fit(Z)
        calls[algorithm] = functools.partial(index.kneighbors, Z)
    times = best_times(calls, 20 if rows < 4000 else 6)
    times["sklearn"] = min(times.pop("kd_tree"), times.pop("brute"))
    if rows > 4000:
        return times
    start = time.perf_counter()
    assert python_count(Z.tolist(), y.tolist()) == count_on(vector_paths()[0])
    return times | {"python": round(time.perf_counter() - start, 3)}


def time_threads(solver: str) -> dict[str, float]:
    """Time a fit at 800 x 8 on one thread and on two, and its share spent counting."""
    X, y = uniform_problem(800, 8)
    fits = {
        name: functools.partial(
            od.CMOML(solver=solver, n_jobs=n, random_state=0).fit, X, y
        )
        for name, n in (("one_thread", 1), ("two_threads", 2))
    }
    times = best_times(fits, 10)
    with cProfile.Profile() as profile:
        fits["one_thread"]()
    spent = pstats.Stats(profile).get_stats_profile()
    return times | {
        "counting": round(spent.func_profiles["totals"].cumtime / spent.total_tt, 3)
    }


def time_fits(sets: Collection, dataset: str) -> dict[str, float]:
    """Time the methods' fits on a set's first fold."""
    X, y, _, _ = split(sets, dataset, 0, 0)
    fits = {
        name: functools.partial(METHODS[name](0).fit, X, y) for name in TIMED_METHODS
    }
    slow = {name: fits.pop(name) for name in ("cmoml_de", "nca")}
    return best_times(fits, 2) | best_times(slow, 1)


def time_svor(sets: Collection, kernel: str, rows: int) -> dict[str, float]:
    """Time both at their defaults, with explicit constraints, on calhousing."""
    X, y = sets.arrays("ordinal", "calhousing")
    chosen = np.random.default_rng(0).permutation(len(X))[:rows]
    X, y = StandardScaler().fit_transform(X[chosen]), y[chosen]
    ours = od.MCVSVOR() if kernel == "linear" else od.KMCVSVOR(n_landmarks=None)
    peer = SVOR(kernel=kernel, constraints="explicit")
    return best_times(
        {"ours": lambda: ours.fit(X, y)}, 30 if kernel == "linear" else 3
    ) | best_times({"skordinal": lambda: peer.fit(X, y)}, 3 if rows < 5000 else 1)


def run(sets: Collection, work: Path) -> None:
    """Fill the ``speed_*.csv`` files in the work folder."""
    shapes = [{"rows": rows, "features": features} for rows, features in COUNT_SHAPES]
    run_tasks(time_count, shapes, COUNT_COLUMNS, work / "speed_count.csv")
    solvers = [{"solver": "de"}, {"solver": "es"}]
    columns = ["one_thread", "two_threads", "counting"]
    run_tasks(time_threads, solvers, columns, work / "speed_threads.csv")
    small = [{"dataset": name} for name in sets.names("ordinal") if sets.is_small(name)]
    run_tasks(
        functools.partial(time_fits, sets),
        small,
        TIMED_METHODS,
        work / "speed_fits.csv",
    )
    if "calhousing" in sets.names("ordinal"):
        sizes = [
            {"kernel": k, "rows": n} for k in ("linear", "rbf") for n in (4000, 16_000)
        ]
        run_tasks(
            functools.partial(time_svor, sets),
            sizes,
            ["ours", "skordinal"],
            work / "speed_svor.csv",
        )
