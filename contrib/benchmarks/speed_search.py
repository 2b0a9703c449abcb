"""The neighbour query and the chain count, against other libraries' queries."""

import functools
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from journal import run_tasks
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from timing import best_times, uniform_problem

import ordinal_dml as od
from ordinal_dml._search._finder import vector_paths

QUERY_SHAPES = [(1000, 8), (16_000, 8), (16_000, 20), (6500, 32), (10_000, 384)]
COUNT_SHAPES = [(800, 8), (3300, 11), (16_500, 8), (6500, 32), (10_000, 384)]
PEERS = ["ckdtree", "pykdtree", "sklearn", "faiss"]
K = 20


def mapped_problem(rows: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    """Return uniform data under a random map."""
    X, y = uniform_problem(rows, features)
    return X @ np.random.default_rng(1).uniform(-1, 1, (features, features)), y


def peer_queries(Z: np.ndarray) -> dict[str, Callable[[], Any]]:
    """Return each peer's query of all points, on an index already built."""
    flat, in_float32 = faiss.IndexFlatL2(Z.shape[1]), Z.astype(np.float32)
    flat.add(in_float32)
    calls = {"faiss": functools.partial(flat.search, in_float32, K)}
    algorithms = ["brute"]
    if Z.shape[1] <= 32:  # beyond, a tree takes minutes
        calls["ckdtree"] = functools.partial(cKDTree(Z).query, Z, K)
        calls["pykdtree"] = functools.partial(KDTree(Z).query, Z, K)
    if Z.shape[1] <= 11:
        algorithms.append("kd_tree")
    for algorithm in algorithms:
        index = NearestNeighbors(n_neighbors=K, algorithm=algorithm).fit(Z)
        calls[algorithm] = functools.partial(index.kneighbors, Z)
    return calls


def beside_peers(Z: np.ndarray, ours: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Time our calls and the peers'; scikit-learn gets the better of its two ways."""
    times = best_times(ours | peer_queries(Z), 15 if len(Z) < 4000 else 3)
    times["sklearn"] = min(times.pop("kd_tree", math.inf), times.pop("brute"))
    return times


def time_query(rows: int, features: int) -> dict[str, float]:
    """Time ``OrdinalKNN.kneighbors``, having checked it against scikit-learn's."""
    Z, y = mapped_problem(rows, features)
    model = od.OrdinalKNN(K).fit(Z, y)
    theirs = NearestNeighbors(n_neighbors=K).fit(Z).kneighbors(Z[:100])[1]
    assert np.array_equal(model.kneighbors(Z[:100])[1], theirs)
    return beside_peers(Z, {"ours": functools.partial(model.kneighbors, Z)})


def time_count(rows: int, features: int) -> dict[str, float]:
    """Time a whole count on each vector path."""
    Z, y = mapped_problem(rows, features)

    def count_on(path: str) -> None:
        os.environ["ORDINAL_DML_SIMD"] = path
        od.count_chains(Z, y)
        del os.environ["ORDINAL_DML_SIMD"]

    paths = {path: functools.partial(count_on, path) for path in vector_paths()}
    return beside_peers(Z, paths)


def time_copies(rows: int) -> dict[str, float]:
    """Time a fit and a leave-one-out prediction on 27 distinct rows."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (rows, 3)), rng.integers(0, 5, rows)
    return best_times({"ours": lambda: od.OrdinalKNN(K).fit(X, y).predict()}, 3)


def run(work: Path) -> None:
    """Fill the files of the query and the count in the work folder."""
    for function, shapes, ours, name in (
        (time_query, QUERY_SHAPES, ["ours"], "query"),
        (time_count, COUNT_SHAPES, ["avx512", "avx2", "portable"], "count"),
    ):
        tasks = [{"rows": rows, "features": features} for rows, features in shapes]
        run_tasks(function, tasks, ours + PEERS, work / f"speed_{name}.csv")
    sizes = [{"rows": 25_000}, {"rows": 100_000}]
    run_tasks(time_copies, sizes, ["ours"], work / "speed_copies.csv")
