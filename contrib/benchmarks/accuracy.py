"""The CMOML paper's protocol: min-max scaling and five stratified folds."""

import functools
import time
import warnings
from pathlib import Path

import numpy as np
from data import Collection
from journal import Task, run_tasks
from methods import METHODS
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MinMaxScaler

from ordinal_dml.metrics import c_index

N_FOLDS = 5
ALL_FOLDS = 3 * N_FOLDS
# How many folds a slow method gets on the small sets and on the large ones.
FOLD_BUDGETS = {
    "cmoml_de": (ALL_FOLDS, 1),
    "nca": (ALL_FOLDS, 1),
    "redsvm": (ALL_FOLDS, 1),
    "svorex": (ALL_FOLDS, 1),
    "kelmor": (ALL_FOLDS, 1),
    "kodml": (N_FOLDS, 1),
    "kodml_poly2": (N_FOLDS, 1),
    "lodml": (ALL_FOLDS, N_FOLDS),
    "kcmoml": (ALL_FOLDS, N_FOLDS),
    "kcmoml_poly2": (ALL_FOLDS, N_FOLDS),
    "kmcvsvor": (ALL_FOLDS, N_FOLDS),
    "ensemble": (ALL_FOLDS, N_FOLDS),
    "random_forest": (ALL_FOLDS, N_FOLDS),
    "ensemble_linear": (ALL_FOLDS, 0),
    "ensemble_linear_climbed": (ALL_FOLDS, 0),
}
REDUCED_METHODS = ("cmoml_3d", "cmoml_2d")
REDUCED_SETS = ("balance", "newthyroid")


def split(
    sets: Collection, dataset: str, seed: int, fold: int
) -> tuple[np.ndarray, ...]:
    """Return the training X and y and the test X and y, scaled by the training rows."""
    X, y = sets.arrays("ordinal", dataset)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        folds = list(
            StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed).split(X, y)
        )
    train, test = folds[fold]
    scaler = MinMaxScaler().fit(X[train])
    return scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def evaluate(
    sets: Collection, method: str, dataset: str, seed: int, fold: int
) -> dict[str, float]:
    """Score one method on one fold. The time is that of the processor."""
    X, y, X_test, y_test = split(sets, dataset, seed, fold)
    model = METHODS[method](seed)
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    predicted = model.predict(X_test)
    learner = getattr(model, "dml_algorithm_", None)
    return {
        "c_index": round(c_index(y_test, predicted), 6),
        "mae": round(np.abs(y_test - predicted).mean(), 6),
        "fit_seconds": round(seconds, 5),
        "chains": getattr(learner, "metadata_", {}).get("final_objective")
        if "cmoml" in method
        else None,
    }


def plan(sets: Collection, methods: list[str]) -> list[Task]:
    """List the folds that each method gets on each set."""
    tasks = []
    for method in methods:
        on_small, on_large = FOLD_BUDGETS.get(method, (ALL_FOLDS, ALL_FOLDS))
        for dataset in sets.names("ordinal"):
            if method in REDUCED_METHODS and dataset not in REDUCED_SETS:
                continue
            for number in range(on_small if sets.is_small(dataset) else on_large):
                seed, fold = divmod(number, N_FOLDS)
                tasks.append(
                    {"method": method, "dataset": dataset, "seed": seed, "fold": fold}
                )
    return tasks


def run(
    sets: Collection, work: Path, n_workers: int, methods: list[str] | None = None
) -> None:
    """Fill ``accuracy.csv`` in the work folder."""
    run_tasks(
        functools.partial(evaluate, sets),
        plan(sets, methods or list(METHODS)),
        ["c_index", "mae", "fit_seconds", "chains"],
        work / "accuracy.csv",
        n_workers,
    )
