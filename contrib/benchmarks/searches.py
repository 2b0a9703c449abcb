"""What each part of CMOML adds, and the inputs on which a regression alone fails."""

import functools
import time
import warnings
from pathlib import Path

import numpy as np
from data import Collection
from journal import run_tasks
from protocols import split
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler

import ordinal_dml as od

PARTS = {
    "Euclidean, standardised": {"initial_transform": "euclidean", "max_iter": 0},
    "The regression start": {"max_iter": 0},
    "The gradient alone": {"initial_transform": "euclidean", "residual_weight": 0.3},
    "Both (the default)": {},
    '`solver="es"`': {"solver": "es"},
    '`solver="de"`': {"solver": "de"},
}
CURVES = {
    "ring": np.hypot,
    "product": np.multiply,
    "wave": lambda a, b: np.sin(2 * a) + b / 2,
}
MEASURES = ["mae", "share", "seconds"]


def curved(shape: str, n_columns: int, seed: int) -> tuple[np.ndarray, ...]:
    """Hide a curved label in two rotated columns; 3,000 rows are for training."""
    rng = np.random.default_rng([seed, n_columns])
    hidden = rng.normal(size=(4000, n_columns))
    score = CURVES[shape](*hidden.T[:2])
    noise = rng.normal(0, 0.1 * score.std(), len(score))
    y = od.datasets.equal_frequency_labels(score + noise)
    X = hidden @ np.linalg.qr(rng.normal(size=(n_columns, n_columns)))[0]
    return X[:3000], y[:3000], X[3000:], y[3000:]


def image_features(n_columns: int, seed: int) -> tuple[np.ndarray, ...]:
    """Describe digits under five grades of noise by random rectified filters.

    Only 200 rows are for training.
    """
    rng = np.random.default_rng(seed)
    images = rng.permutation(load_digits().data)
    y = rng.integers(5, size=len(images))
    images = images + rng.normal(size=images.shape) * 3 * y[:, np.newaxis]
    X = np.maximum(images @ rng.normal(size=(n_columns, 64)).T, 0)
    return X[:200], y[:200], X[200:], y[200:]


def evaluate(
    sets: Collection, part: str, group: str, dataset: str, fold: int
) -> dict[str, float]:
    """Score one part under the default vote, on standardised columns."""
    if group.startswith("curved"):
        X, y, X_test, y_test = curved(dataset, int(group.split()[1]), fold)
    elif group.startswith("images"):
        X, y, X_test, y_test = image_features(int(group.split()[1]), fold)
    else:
        X, y, X_test, y_test = split(sets, "ordinal", dataset, 0, fold)
    warnings.simplefilter("ignore")
    scaler, learner = StandardScaler().fit(X), od.CMOML(random_state=0, **PARTS[part])
    start = time.process_time()
    model = od.OrdinalKNN(dml_algorithm=learner).fit(scaler.transform(X), y)
    scores = {
        "seconds": time.process_time() - start,
        "mae": np.abs(model.predict(scaler.transform(X_test)) - y_test).mean(),
        "share": model.dml_algorithm_.metadata()["objective_share"],
    }
    return {name: round(value, 5) for name, value in scores.items()}


def run(sets: Collection, work: Path, n_workers: int) -> None:
    """Fill ``searches.csv`` in the work folder. Only the paper's search is slow."""
    names = sets.names("ordinal")
    small = [("small", n, fold) for n in names if sets.is_small(n) for fold in range(2)]
    real = small + [("large", name, 0) for name in names if not sets.is_small(name)]
    made = [(f"curved {d}", name, 0) for d in (15, 25, 40) for name in CURVES]
    made += [(f"images {d}", "digits", i) for d in (400, 401, 1000) for i in range(3)]
    tasks = [
        {"part": part, "group": group, "dataset": dataset, "fold": fold}
        for part in PARTS
        for group, dataset, fold in (small if '"de"' in part else real + made)
    ]
    evaluate_here = functools.partial(evaluate, sets)
    run_tasks(evaluate_here, tasks, MEASURES, work / "searches.csv", n_workers)
