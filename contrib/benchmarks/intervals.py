"""90% intervals, beside MAPIE's sets from the same model and calibration rows."""

import functools
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from data import Collection
from journal import run_tasks
from mapie.classification import SplitConformalClassifier
from protocols import N_FOLDS, n_splits, split
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split

from ordinal_dml import ConformalOrdinalClassifier, OrdinalCaseClassifier

COVERAGE = 0.9
LEAST_TEST_ROWS = 50
KINDS = ["ours", "per_class", "cross", "mapie_lac", "mapie_aps"]
MEASURES = [f"{kind}_{what}" for kind in KINDS for what in ("coverage", "width")]


def _mapie_intervals(
    model: Any, score: str, X: Any, y: np.ndarray, X_test: Any
) -> np.ndarray:
    """Close the gaps in MAPIE's sets. An empty set stays empty."""
    peer = SplitConformalClassifier(model, COVERAGE, score, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        kept = peer.conformalize(X, y).predict_set(X_test)[1][:, :, 0]
    low = np.where(kept, model.classes_, model.classes_.max() + 1).min(axis=1)
    return np.c_[low, np.where(kept, model.classes_, low[:, None] - 1).max(axis=1)]


def evaluate(
    sets: Collection, suite: str, dataset: str, seed: int, fold: int
) -> dict[str, Any]:
    """Fit on 70% of a split's training rows, and calibrate on the others."""
    X, y, X_test, y_test = split(sets, suite, dataset, seed, fold)
    X_fit, X_held, y_fit, y_held = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=seed
    )
    model = OrdinalCaseClassifier(random_state=seed).fit(X_fit, y_fit)
    found = {
        f"mapie_{score}": _mapie_intervals(model, score, X_held, y_held, X_test)
        for score in ("lac", "aps")
    }
    for kind in ("ours", "per_class"):
        ours = ConformalOrdinalClassifier(
            FrozenEstimator(model), COVERAGE, per_class=kind == "per_class"
        )
        found[kind] = ours.fit(X_held, y_held).predict_interval(X_test)
    if seed == fold == 0:  # the default, which takes six fits
        found["cross"] = ConformalOrdinalClassifier().fit(X, y).predict_interval(X_test)

    row: dict[str, Any] = {}
    for kind, (low, high) in ((kind, ends.T) for kind, ends in found.items()):
        covered = (low <= y_test) & (y_test <= high)
        row[f"{kind}_coverage"] = covered.mean().round(5)
        row[f"{kind}_width"] = (high - low + 1).mean().round(5)
        if kind == "per_class":
            common = np.flatnonzero(np.bincount(y_test) >= LEAST_TEST_ROWS)
            row["class_coverages"] = " ".join(
                f"{label}:{covered[y_test == label].mean():.4f}" for label in common
            )
    return row


def run(sets: Collection, work: Path, n_workers: int) -> None:
    """Fill ``intervals.csv`` in the work folder."""
    tasks = [
        {"suite": suite, "dataset": dataset, "seed": seed, "fold": fold}
        for suite in ("raw", "tocuco")
        for dataset in sets.names(suite)
        for number in range(n_splits(sets, suite, dataset))
        for seed, fold in [divmod(number, N_FOLDS[suite])]
    ]
    columns = [*MEASURES, "class_coverages"]
    evaluate_here = functools.partial(evaluate, sets)
    run_tasks(evaluate_here, tasks, columns, work / "intervals.csv", n_workers)
