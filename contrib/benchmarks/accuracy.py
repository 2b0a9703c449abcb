"""Score every method on the splits of every suite that it enters."""

import functools
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from data import Collection
from journal import Task, run_tasks
from methods import LEARNERS, METHODS, ON_SCALED, contender
from protocols import N_FOLDS, n_splits, split
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ordinal_dml import OrdinalKNN
from ordinal_dml.metrics import c_index, macro_rank_mae

PEERS = ["catboost_linked", "catboost", "random_forest", "logistic"]
COMPARED = [*LEARNERS, "cases", "ensemble", *PEERS]
MONOTONE = ["cases_monotone", "catboost_monotone", "lightgbm_monotone"]
PARTS = [
    "vote_euclidean",
    "vote_cmoml",
    "cases_unguided",
    "additive_alone",
    "link_alone",
    "cases_additive",
    "cases_euclidean",
]
ENTRANTS = {
    "ordinal": [method for method in METHODS if method not in ("ridge", "ebm")],
    "raw": [*COMPARED, *PARTS, *MONOTONE, "ebm"],
    "rich": ["cases", "catboost_linked", "catboost"],
    "tocuco": COMPARED,
    "text": ["cases", "cases_unguided", "ridge"],
}
# The most folds that a slow method gets on the paper's small sets and its large ones.
FOLD_BUDGETS = {
    **dict.fromkeys(MONOTONE, (5, 3)),
    **dict.fromkeys(PARTS, (5, 1)),
    **dict.fromkeys(["cmoml_de", "lmnn", "itml", "ridge_metric"], (5, 1)),
    "ogboost": (5, 1),
    "realmlp": (2, 0),
    "nca": (15, 1),
    "redsvm": (15, 1),
    "svorex": (15, 1),
    "kelmor": (15, 1),
    "ebnc": (15, 1),
    "kodml": (5, 1),
    "kcmoml_poly2": (5, 1),
    **dict.fromkeys(["kcmoml_rbf", "kodml_rbf"], (2, 0)),
    **dict.fromkeys(["cmoml_de_3d", "cmoml_de_2d"], (5, 0)),
    "kodml_poly2": (5, 1),
}
REDUCED_METHODS = ("cmoml_3d", "cmoml_2d", "cmoml_de_3d", "cmoml_de_2d")
REDUCED_SETS = ("balance", "newthyroid")
CHAIN_LEARNERS = ("cmoml", "kcmoml")
_N_STEADY_ROWS = 500
MEASURES = [
    "c_index",
    "mae",
    "amae",
    "balanced_amae",
    "log_loss",
    "fit_seconds",
    "predict_seconds",
    "chains",
    "paper_c_index",
    "paper_mae",
    "own_mae",
    "kept",
]


def _log_loss(model: Any, X: Any, y: np.ndarray) -> float:
    """Score as scikit-learn does, to which a probability of zero is about 2e-16."""
    given = (model.predict_proba(X) * (y[:, np.newaxis] == model.classes_)).sum(axis=1)
    return -np.log(given.clip(np.finfo(float).eps)).mean()


def _last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the classifier, and the rows as it takes them."""
    is_pipeline = isinstance(model, Pipeline)
    return (model[-1], model[:-1].transform(X)) if is_pipeline else (model, X)


def _of_the_distance(
    model: Any, y: np.ndarray, X_test: Any, y_test: np.ndarray
) -> dict[str, float]:
    """Score the leave-one-out prediction, and the paper's seven equal votes."""
    knn, X_test = _last_step(model, X_test)
    seven = OrdinalKNN(7, FrozenEstimator(knn.dml_algorithm_)).fit(knn.X_, y)
    predicted = seven.predict(np.asarray(X_test))
    return {
        "own_mae": np.abs(y - knn.predict()).mean(),
        "paper_c_index": c_index(y_test, predicted),
        "paper_mae": np.abs(y_test - predicted).mean(),
    }


def _shared_neighbors(first: Any, second: Any, X: Any) -> float:
    """Return the share of a row's seven nearest that two models have in common."""
    ours, theirs = (
        knn.kneighbors(rows, 7)[1]
        for knn, rows in (_last_step(m, X) for m in (first, second))
    )
    return (ours[:, :, np.newaxis] == theirs[:, np.newaxis]).any(axis=2).mean()


def evaluate(
    sets: Collection, method: str, suite: str, dataset: str, seed: int, fold: int
) -> dict[str, float]:
    """Score one method on one split. The times are the processor's."""
    X, y, X_test, y_test = split(sets, suite, dataset, seed, fold, method in ON_SCALED)
    warnings.simplefilter("ignore")
    model = contender(method, suite, seed)
    start = time.process_time()
    model.fit(X, y)
    fitted = time.process_time()
    predicted = model.predict(X_test)
    scores = {
        "predict_seconds": time.process_time() - fitted,
        "fit_seconds": fitted - start,
        "c_index": c_index(y_test, predicted),
        "mae": np.abs(y_test - predicted).mean(),
        "amae": macro_rank_mae(y_test, predicted, label_order=range(y.max() + 1)),
    }
    if method in (
        "cases",
        "ensemble",
        "mcvsvor",
        "kmcvsvor",
        "logistic",
        "catboost_linked",
        "ogboost",
        *PARTS,
    ):
        scores["log_loss"] = _log_loss(model, X_test, y_test)
    if method in CHAIN_LEARNERS:
        scores |= _of_the_distance(model, y, X_test, y_test)
        if not seed and not fold:
            other = contender(method, suite, seed + 1).fit(X, y)
            scores["kept"] = _shared_neighbors(model, other, X_test[:_N_STEADY_ROWS])
    if suite == "tocuco" and hasattr(model, "penalty"):
        balanced = model.set_params(penalty="balanced").predict(X_test)
        scores["balanced_amae"] = macro_rank_mae(
            y_test, balanced, label_order=range(y.max() + 1)
        )
    if suite == "ordinal" and method in ("cmoml", "cmoml_de"):
        scores["chains"] = model.dml_algorithm_.metadata()["final_objective"]
    return {name: round(value, 5) for name, value in scores.items()}


def plan(sets: Collection, suite: str, method: str) -> list[Task]:
    """List the splits that a method gets on a suite's sets."""
    tasks = []
    for dataset in sets.names(suite):
        if method in REDUCED_METHODS and dataset not in REDUCED_SETS:
            continue
        count = n_splits(sets, suite, dataset)
        if suite == "raw" and method in ("ebm", *PARTS):
            count = N_FOLDS[suite]
        elif suite == "ordinal" and method in FOLD_BUDGETS:
            count = FOLD_BUDGETS[method][not sets.is_small(dataset)]
        for number in range(count):
            seed, fold = divmod(number, N_FOLDS[suite])
            keys = {"method": method, "suite": suite, "dataset": dataset}
            tasks.append(keys | {"seed": seed, "fold": fold})
    return tasks


def run(
    sets: Collection,
    work: Path,
    n_workers: int,
    suites: list[str],
    methods: list[str] | None = None,
) -> None:
    """Fill ``accuracy.csv`` in the work folder."""
    tasks = [
        task
        for method in methods or METHODS
        for suite in suites
        if method in ENTRANTS[suite]
        for task in plan(sets, suite, method)
    ]
    evaluate_here = functools.partial(evaluate, sets)
    run_tasks(evaluate_here, tasks, MEASURES, work / "accuracy.csv", n_workers)
