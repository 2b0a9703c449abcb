"""Whole fits, predictions and explanations, beside the forest's and CatBoost's."""

import functools
from pathlib import Path

from data import Collection
from journal import run_tasks
from methods import METHODS
from protocols import split
from timing import best_times, uniform_problem

import ordinal_dml as od

TIMED_SETS = ["boston-housing", "winequality-red", "abalone", "computer1", "calhousing"]
TIMED_METHODS = ["cases", "ensemble", "cmoml", "kcmoml", "catboost", "random_forest"]


def time_models(sets: Collection, dataset: str) -> dict[str, float]:
    """Time each method's fit on a set's first fold, and its prediction of the rest."""
    X, y, X_test, _ = split(sets, "ordinal", dataset, 0, 0)
    models = {name: METHODS[name](0) for name in TIMED_METHODS}
    fits = {
        f"fit_{name}": functools.partial(model.fit, X, y)
        for name, model in models.items()
    }
    predictions = {
        f"predict_{name}": functools.partial(model.predict, X_test)
        for name, model in models.items()
    }
    return best_times(fits, 3) | best_times(predictions, 5)


def time_threads(solver: str) -> dict[str, float]:
    """Time a CMOML fit at 800 x 8 on one thread and on two."""
    X, y = uniform_problem(800, 8)
    fits = {
        name: functools.partial(
            od.CMOML(solver=solver, n_jobs=n, random_state=0).fit, X, y
        )
        for name, n in (("one_thread", 1), ("two_threads", 2))
    }
    return best_times(fits, 30 if solver == "es" else 2)


def time_explanation(sets: Collection, dataset: str) -> dict[str, float]:
    """Time the explanation of one sample of a raw table, as text and as a page."""
    X, y, X_test, _ = split(sets, "raw", dataset, 0, 0)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X, y)
    calls = {
        "text": lambda: str(model.explain(X_test[:1])),
        "page": lambda: model.explain(X_test[:1]).to_html(),
    }
    return best_times(calls, 3)


def run(sets: Collection, work: Path) -> None:
    """Fill the files of fits, threads and explanations in the work folder."""
    run_tasks(
        functools.partial(time_models, sets),
        [{"dataset": name} for name in TIMED_SETS if name in sets.names("ordinal")],
        [f"{step}_{name}" for step in ("fit", "predict") for name in TIMED_METHODS],
        work / "speed_fits.csv",
    )
    run_tasks(
        time_threads,
        [{"solver": "es"}, {"solver": "de"}],
        ["one_thread", "two_threads"],
        work / "speed_threads.csv",
    )
    run_tasks(
        functools.partial(time_explanation, sets),
        [{"dataset": name} for name in sets.names("raw")],
        ["text", "page"],
        work / "speed_explain.csv",
    )
