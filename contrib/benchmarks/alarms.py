"""How often reports and pages raise an alarm, and how often error bands hold."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import raw_tables
from data import Collection
from journal import run_tasks
from protocols import split
from sklearn.pipeline import make_pipeline

import ordinal_dml as od

N_REPORTS, N_CURVE_FITS, N_PAGES = 200, 12, 150
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "line": lambda x: 0.8 * x,
    "wave": lambda x: np.sin(2 * x),
    "bend": lambda x: np.maximum(x, 0),
    "noise": lambda x: 0 * x,
}
MEASURES = ["drift", "bias", "covered", "care", "care_if_right", "care_if_wrong"]


def _table(n_rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw labels by proportional odds, from numbers, levels and missing values."""
    rng = np.random.default_rng(seed)
    sites = rng.choice(30, n_rows, p=np.arange(1, 31) / 465)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    score = X.a - X.b / 2 + np.sin(sites) / 2 + rng.logistic(size=n_rows)
    X["site"] = [f"site {site:c}" for site in sites + 0x3B1]
    X["sex"] = rng.choice(["female", "male"], n_rows)
    X["c"] = X.c.mask(rng.random(n_rows) < 0.1)
    return X, np.digitize(score, [-1, 1, 2.5])


def false_alarms(seed: int, is_encoded: bool) -> dict[str, float]:
    """Report on rows that are drawn like the training rows, for five seeds."""
    model = od.OrdinalCaseClassifier(guide="additive", random_state=0)
    if is_encoded:
        model = make_pipeline(od.TableEncoder(), od.MCVSVOR())
    model.fit(*_table(3000, seed))
    drifts, biases = [], []
    for draw in range(N_REPORTS // 5):
        X, y = _table(500, 1000 * (seed + 1) + draw)
        found = od.report(model, X, y, by=["sex", "a", "c"])
        headline = " ".join(str(found).split("\n\n")[0].split())
        drifts.append("No clear drift" not in headline)
        biases.append("too high" in headline or "too low" in headline)
    return {"drift": np.mean(drifts), "bias": np.mean(biases)}


def band_coverage(seed: int, n_rows: int) -> dict[str, float]:
    """Return the share of points at which the 95% band holds the true curve."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, len(CURVES))), columns=list(CURVES))
    score = sum(curve(X[name]) for name, curve in CURVES.items())
    y = np.digitize(score + rng.logistic(size=n_rows), [-1, 0.5, 2])
    effects = od.OrdinalCaseClassifier(random_state=0).fit(X, y).effects()
    covered = []
    for name, curve in CURVES.items():
        lines = effects[effects["column"] == name]
        truth = curve(lines["value"].to_numpy(float)) - curve(X[name]).mean()
        scale = lines.log_odds.std() / lines.effect.std() if lines.effect.std() else 1
        covered.append(
            ((lines.low * scale <= truth) & (truth <= lines.high * scale)).mean()
        )
    return {"covered": np.mean(covered)}


def cautions(dataset: str) -> dict[str, float]:
    """Return the share of a raw table's pages that open with "Take care"."""
    X, y, X_test, y_test = split(Collection(None), "raw", dataset, 0, 0)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X, y)
    cases = model.explain(X_test[:N_PAGES])
    care = np.array(["Take care" in str(case) for case in cases])
    is_right = model.predict(X_test[:N_PAGES]) == y_test[:N_PAGES]
    return {
        "care": care.mean(),
        "care_if_right": care[is_right].mean(),
        "care_if_wrong": care[~is_right].mean(),
    }


def evaluate(check: str, case: str, seed: int) -> dict[str, float]:
    """Run one check."""
    warnings.simplefilter("ignore")
    if check == "report":
        return false_alarms(seed, case == "encoder")
    return (
        band_coverage(seed, int(case.split()[0])) if check == "band" else cautions(case)
    )


def run(work: Path, n_workers: int) -> None:
    """Fill ``alarms.csv`` in the work folder."""
    cases = [
        *(("band", f"{n} rows", s) for n in (300, 3000) for s in range(N_CURVE_FITS)),
        *(("report", kind, s) for kind in ("cases", "encoder") for s in range(5)),
        *(("page", name, 0) for name in raw_tables.TABLES),
    ]
    tasks = [dict(zip(("check", "case", "seed"), c, strict=True)) for c in cases]
    run_tasks(evaluate, tasks, MEASURES, work / "alarms.csv", n_workers)
