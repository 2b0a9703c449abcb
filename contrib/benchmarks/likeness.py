"""How much a sample's first cases look like it, and how many another seed keeps."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
from data import Collection
from journal import run_tasks
from methods import METHODS
from peers import CatBoost
from protocols import split

METRICS = ["cases", "vote_cmoml", "vote_euclidean"]
N_COMPARED, N_KEPT = 6, 8


def _gaps(X: pd.DataFrame, samples: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Return each column's mean gap: in percentiles, or a half for unequal levels."""
    gaps = []
    for name in X:
        both = pd.concat([X[name], samples[name]], ignore_index=True)
        codes = pd.factorize(both)[0]
        apart = 0.5 * (codes[rows] != codes[len(X) :, np.newaxis])
        if pd.api.types.is_numeric_dtype(both):
            ranks = both.rank(pct=True).to_numpy()
            steps = np.abs(ranks[rows] - ranks[len(X) :, np.newaxis])
            apart = np.where(np.isnan(steps), apart, steps)
        gaps.append(apart.mean())
    return np.array(gaps)


def evaluate(sets: Collection, dataset: str) -> dict[str, float]:
    """Weigh the gaps by CatBoost's importances, and divide by those of random rows."""
    X, y, samples, _ = split(sets, "raw", dataset, 0, 0)
    importances = CatBoost().fit(X, y).model_.feature_importances_
    drawn = np.random.default_rng(0).integers(0, len(X), (len(samples), N_COMPARED))
    by_chance, row = importances @ _gaps(X, samples, drawn), {}
    for name in METRICS:
        first, second = (
            METHODS[name](seed).fit(X, y).kneighbors(samples, N_KEPT)[1]
            for seed in (0, 1)
        )
        gaps = _gaps(X, samples, first[:, :N_COMPARED])
        row[f"likeness_{name}"] = importances @ gaps / by_chance
        row[f"kept_{name}"] = (first[:, :, None] == second[:, None]).any(axis=2).mean()
    return {name: round(value, 4) for name, value in row.items()}


def run(sets: Collection, work: Path, n_workers: int) -> None:
    """Fill ``likeness.csv`` in the work folder."""
    run_tasks(
        functools.partial(evaluate, sets),
        [{"dataset": name} for name in sets.names("raw")],
        [f"{what}_{name}" for name in METRICS for what in ("likeness", "kept")],
        work / "likeness.csv",
        n_workers,
    )
