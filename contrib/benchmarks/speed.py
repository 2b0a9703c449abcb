"""Whole fits, predictions and explanations, beside the forest's and CatBoost's."""

import functools
import threading
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from data import Collection
from journal import run_tasks
from methods import METHODS
from protocols import split
from raw_tables import load_text
from sklearn.base import clone
from timing import best_times, uniform_problem

import ordinal_dml as od

TIMED_SETS = ["boston-housing", "winequality-red", "abalone", "computer1", "calhousing"]
TIMED_METHODS = [
    "cases",
    "cases_additive",
    "ensemble",
    "cmoml",
    "kcmoml",
    "mcvsvor",
    "kmcvsvor",
    "catboost_linked",
    "catboost",
    "random_forest",
]
N_PREDICTED = 5000


def time_models(sets: Collection, dataset: str) -> dict[str, float]:
    """Time each method's fit on a set's first fold, and its predictions."""
    X, y, X_test, _ = split(sets, "ordinal", dataset, 0, 0)
    # Drawn between the held-out rows, so that no two are copies.
    rng = np.random.default_rng(0)
    ends = X_test[rng.integers(len(X_test), size=(2, N_PREDICTED))]
    X_test = 0.99 * ends[0] + 0.01 * ends[1]
    models = {name: METHODS[name](0) for name in TIMED_METHODS}
    fits = {
        f"fit_{name}": functools.partial(model.fit, X, y)
        for name, model in models.items()
    }
    predictions = {
        f"predict_{name}": functools.partial(model.predict, X_test)
        for name, model in models.items()
    }
    single = {
        f"one_{name}": functools.partial(model.predict, X_test[:1])
        for name, model in models.items()
    }
    return best_times(fits, 2) | best_times(predictions | single, 5)


THREADED_FITS = {
    "CMOML, 800 x 8": (od.CMOML, 800),
    "CMOML, 8,000 x 8": (od.CMOML, 8000),
    "KCMOML, 8,000 x 8": (od.KCMOML, 8000),
    "Case classifier, 8,000 x 8": (od.OrdinalCaseClassifier, 8000),
}
CONTROL = "Independent matrix products"
THREAD_TIMES = ["one_thread", "two_threads", "executor"]


class ExecutorPool:
    """The standard library's pool, in the place of ours.

    A loop inside one of its tasks runs in that task's thread.
    """

    def __init__(self, size: int):
        self.size, self._executor = size, ThreadPoolExecutor(size)
        self.close = self._executor.shutdown

    def map(self, function: Callable, items: list) -> list:
        """Apply the function to every item."""
        if threading.current_thread() is not threading.main_thread():
            return list(map(function, items))
        return list(self._executor.map(function, items))


def _with_executor(call: Callable[[], object]) -> None:
    with mock.patch("ordinal_dml._utils.threads.ThreadPool", ExecutorPool):
        call()


def _multiply(n_threads: int) -> None:
    A = np.ones((400, 400))
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(lambda _: np.trace(A @ A), range(100)))


def time_threads(fit: str) -> dict[str, float]:
    """Time a fit on one thread, on two, and on two of an executor, in turns.

    One thread's best time needs one undisturbed core, and that of two needs both at
    once. So on a shared machine, only the medians compare like with like.
    """
    if fit == CONTROL:
        calls = [functools.partial(_multiply, n) for n in (1, 2)]
    else:
        build, n_rows = THREADED_FITS[fit]
        X, y = uniform_problem(n_rows, 8)
        models = [build(n_jobs=n, random_state=0) for n in (1, 2)]
        calls = [functools.partial(model.fit, X, y) for model in models]
    calls.append(functools.partial(_with_executor, calls[1]))
    times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(15)]
    found = np.median(times, axis=0).round(6)
    return dict(zip(THREAD_TIMES, found, strict=True))


def time_explanation(sets: Collection, dataset: str) -> dict[str, float]:
    """Time the explanation of one sample of a raw table, as text and as a page."""
    X, y, X_test, _ = split(sets, "raw", dataset, 0, 0)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X, y)
    calls = {
        "text": lambda: str(model.explain(X_test[:1])),
        "page": lambda: model.explain(X_test[:1]).to_html(),
    }
    return best_times(calls, 3)


WIDE = "Case classifier on 100 rows: 250 and 2,500 columns"
LONG = "A text of 20,000 words: predicting and explaining"
SCREENED = "KCMOML on 500 rows: 10,000 and 3,000 columns"
EFFECTS = "`effects()` on 2,000 rows: 30 and 300 columns"
CHOICE = "MCVSVOR on 8,000 x 20: `C` and `shrinkage` given, and chosen"


def time_wide(case: str) -> dict[str, float]:
    """Time two calls, of which the second could fall off a cliff."""
    model = od.OrdinalCaseClassifier(random_state=0)
    if case == WIDE:
        calls = [
            functools.partial(model.fit, *uniform_problem(100, d)) for d in (250, 2500)
        ]
    elif case == SCREENED:
        fit = od.KCMOML(random_state=0).fit
        calls = [
            functools.partial(fit, *uniform_problem(500, d)) for d in (10_000, 3000)
        ]
    elif case == EFFECTS:
        calls = [clone(model).fit(*uniform_problem(2000, d)).effects for d in (30, 300)]
    elif case == CHOICE:
        models = od.MCVSVOR(0.3, shrinkage=0.5), od.MCVSVOR()
        calls = [functools.partial(m.fit, *uniform_problem(8000, 20)) for m in models]
    else:
        X, y = load_text("food_reviews")
        long = X[:1].assign(text=" ".join(" ".join(X.text).split()[:20_000]))
        calls = [
            functools.partial(f, long) for f in (model.fit(X, y).predict, model.explain)
        ]
    return best_times(dict(zip(["small", "large"], calls, strict=True)), 2)


def run(sets: Collection, work: Path) -> None:
    """Fill the files of fits, threads and explanations in the work folder."""
    run_tasks(
        functools.partial(time_models, sets),
        [{"dataset": name} for name in TIMED_SETS if name in sets.names("ordinal")],
        [
            f"{step}_{name}"
            for step in ("fit", "predict", "one")
            for name in TIMED_METHODS
        ],
        work / "speed_fits.csv",
    )
    run_tasks(
        time_threads,
        [{"fit": name} for name in (*THREADED_FITS, CONTROL)],
        THREAD_TIMES,
        work / "speed_threads.csv",
    )
    run_tasks(
        functools.partial(time_explanation, sets),
        [{"dataset": name} for name in sets.names("raw")],
        ["text", "page"],
        work / "speed_explain.csv",
    )
    tasks = [{"case": case} for case in (WIDE, SCREENED, EFFECTS, CHOICE, LONG)]
    run_tasks(time_wide, tasks, ["small", "large"], work / "speed_wide.csv")
