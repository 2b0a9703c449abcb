"""The MCVSVOR paper's experiment: ten classes, random splits, inner tuning."""

import functools
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
from data import Collection
from journal import run_tasks
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler
from skordinal.classifiers import KDLOR, SVOR

from ordinal_dml import KMCVSVOR, MCVSVOR

TRAINING_ROWS = {
    "pyrimidines": 50,
    "machine-cpu": 150,
    "boston": 300,
    "abalone": 1000,
    "bank": 3000,
    "computer": 4000,
    "california": 5000,
    "census": 6000,
}
METHODS = ("mcvsvor", "mcvsvor_implicit", "svor", "kdlor")
TUNING_ROWS = 600
COSTS = [0.01, 0.1, 1, 10, 100]
WIDTHS = np.array([0.03, 0.2, 1])


class PapersProblem(BaseEstimator):
    """The paper's problem, with its C and rho in proportion to the rows."""

    def __init__(self, model: Any, C: float = 1.0):
        self.model = model
        self.C = C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit a copy, whose ridge is about as large as its scatter."""
        self.model_ = clone(self.model).set_params(C=2 * len(X) * self.C, rho=len(X))
        self.model_.fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return its classes."""
        return self.model_.predict(X)


def contender(method: str, kernel: str, n_features: int) -> GridSearchCV:
    """Return a method's search: five strengths, and three widths for the RBF kernel."""
    gamma = "model__gamma" if method == "mcvsvor" else "gamma"
    grid = {gamma: WIDTHS / n_features} if kernel == "rbf" else {}
    if method == "kdlor":
        model, grid = KDLOR(kernel=kernel), grid | {"u": np.logspace(-6, -2, 5)}
    elif method == "svor":
        model, grid = SVOR(kernel=kernel, constraints="explicit"), grid | {"C": COSTS}
    else:
        model = KMCVSVOR(kernel="rbf") if kernel == "rbf" else MCVSVOR()
        if method == "mcvsvor":
            model = PapersProblem(model.set_params(constraints="explicit"))
        # Its penalty is in units of the scatter, so its useful costs lie lower.
        grid |= {"C": np.divide(COSTS, 10)}
    return GridSearchCV(
        model, grid, scoring="neg_mean_absolute_error", cv=KFold(3), refit=False
    )


def evaluate(
    sets: Collection, method: str, kernel: str, dataset: str, split: int
) -> dict[str, float]:
    """Tune on some of the training rows, fit on all of them, and score on the rest."""
    X, target = sets.arrays("regression", dataset)
    order = np.random.default_rng(split).permutation(len(X))
    X, target, n = X[order], target[order], TRAINING_ROWS[dataset]
    # By rank, since two sets have equal deciles; the shuffle splits those ties.
    y = np.argsort(np.argsort(target, kind="stable")) * 10 // len(X)
    X = StandardScaler().fit(X[:n]).transform(X)
    search = contender(method, kernel, X.shape[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        search.fit(X[: min(n, TUNING_ROWS)], y[: min(n, TUNING_ROWS)])
        model = search.estimator.set_params(**search.best_params_).fit(X[:n], y[:n])
    errors = np.abs(model.predict(X[n:]) - y[n:])
    return {"mae": errors.mean().round(6), "error_rate": np.mean(errors > 0).round(6)}


def run(sets: Collection, work: Path, n_workers: int) -> None:
    """Fill ``thresholds.csv`` in the work folder."""
    tasks = [
        {"method": method, "kernel": kernel, "dataset": dataset, "split": split}
        for dataset in sets.names("regression")
        for split in range(20 if TRAINING_ROWS[dataset] <= 1000 else 3)
        for kernel in ("linear", "rbf")
        for method in METHODS
    ]
    evaluate_here = functools.partial(evaluate, sets)
    run_tasks(
        evaluate_here, tasks, ["mae", "error_rate"], work / "thresholds.csv", n_workers
    )
