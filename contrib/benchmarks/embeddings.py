"""The learners on embedded review sentences, beside the plain distance."""

import functools
import warnings
from pathlib import Path

import numpy as np
from data import Collection
from journal import run_tasks
from methods import LEARNERS, METHODS

import ordinal_dml as od

N_FEW_ROWS, N_DRAWS = 300, 3


def evaluate(path: Path, method: str, rows: str, seed: int) -> dict[str, float]:
    """Score on the held-out reviews, and say how alike a sentence's neighbours are."""
    with np.load(path) as stored:
        X, y, is_test = (
            stored["X"].astype(float),
            stored["y"],
            stored["groups"] % 3 == 0,
        )
    train = np.flatnonzero(~is_test)
    if rows == "few":
        train = np.random.default_rng(seed).choice(train, N_FEW_ROWS, replace=False)
    warnings.simplefilter("ignore")
    model = od.OrdinalKNN() if method == "euclidean" else METHODS[method](seed)
    model.fit(X[train], y[train])
    scores = {"mae": np.abs(model.predict(X[is_test]) - y[is_test]).mean()}
    if isinstance(model, od.OrdinalKNN):
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        nearest = unit[train][model.kneighbors(X[is_test], 7)[1]]
        scores["cosine"] = np.einsum("id,ikd->ik", unit[is_test], nearest).mean()
    return {name: round(value, 4) for name, value in scores.items()}


def run(sets: Collection, work: Path, n_workers: int) -> None:
    """Fill ``embeddings.csv`` in the work folder, if the data is there."""
    if sets.folder is None:
        return
    tasks = [
        {"method": method, "rows": rows, "seed": seed}
        for method in ("euclidean", *LEARNERS, "cases", "logistic")
        for rows, n_draws in (("all", 1), ("few", N_DRAWS))
        for seed in range(n_draws)
    ]
    evaluate_here = functools.partial(evaluate, sets.folder / "embeddings/reviews.npz")
    run_tasks(
        evaluate_here, tasks, ["mae", "cosine"], work / "embeddings.csv", n_workers
    )
