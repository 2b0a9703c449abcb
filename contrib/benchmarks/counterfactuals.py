"""Our counterfactuals beside DiCE's, on the same model, rows and columns."""

import contextlib
import functools
import io
import time
import warnings
from pathlib import Path
from typing import Any

import dice_ml
import numpy as np
import pandas as pd
from data import Collection
from journal import run_tasks
from protocols import split
from raiutils.exceptions import UserConfigValidationException

import ordinal_dml as od

N_ROWS, N_VARIED = 20, 5
COUNTS = ["valid", "swept", "changes", "seconds"]
MEASURES = ["rows", "swept", *(f"{k}_{c}" for k in ("ours", "dice") for c in COUNTS)]


class _IsHigher:
    """Our question in DiCE's terms: whether the prediction is higher than a row's."""

    def __init__(self, model: Any, row: pd.DataFrame):
        self.model, self.row, self.rank = model, row, model.predict(row)[0]

    def whole(self, varied: pd.DataFrame) -> pd.DataFrame:
        """Complete the varied columns with the row's other cells."""
        rows = self.row.iloc[[0] * len(varied)].reset_index(drop=True)
        return rows.assign(**{name: varied[name].tolist() for name in varied})

    def predict_proba(self, varied: pd.DataFrame) -> np.ndarray:
        """Return P(y <= rank) and P(y > rank), which passes 1/2 with the median."""
        above = self.model.predict_cumulative_proba(self.whole(varied))[:, self.rank]
        return np.c_[1 - above, above]


def _by_dice(question: _IsHigher, known: pd.DataFrame) -> dict[str, Any] | None:
    numeric = list(known.select_dtypes("number"))
    labelled = known.assign(outcome=np.arange(len(known)) % 2)
    search = dice_ml.Dice(
        dice_ml.Data(
            dataframe=labelled, continuous_features=numeric, outcome_name="outcome"
        ),
        dice_ml.Model(model=question, backend="sklearn"),
        method="random",
    )
    row = question.row[list(known)].astype(known.dtypes)
    try:
        found = search.generate_counterfactuals(row, 1, desired_class=1, random_seed=0)
    except UserConfigValidationException:  # which is how it says that it found none
        return None
    new = found.cf_examples_list[0].final_cfs_df.iloc[0]
    return {name: new[name] for name in known if new[name] != row[name].iloc[0]}


def evaluate(sets: Collection, dataset: str) -> dict[str, float]:
    """Vary the five most important complete columns, since DiCE takes no gaps."""
    warnings.simplefilter("ignore")
    X, y, samples, _ = split(sets, "raw", dataset, 0, 0)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X, y)
    is_complete = X.notna().all() & samples.notna().all()
    ranked = pd.Series(model.feature_importances_, X.columns)[is_complete]
    vary = list(ranked.nlargest(N_VARIED).index)
    known = X[vary].astype(
        dict.fromkeys(X[vary].select_dtypes(exclude="number"), object)
    )
    samples = samples[model.predict(samples) < y.max()][:N_ROWS]

    def ours(question: _IsHigher) -> dict[str, Any] | None:
        (found,) = model.counterfactuals(question.row, vary)
        return found and {name: new for name, (_, new) in found.changes.items()}

    totals = dict.fromkeys(MEASURES, 0.0)
    for i in range(len(samples)):
        question = _IsHigher(model, samples.iloc[[i]])
        sweeps = (question.whole(known[[name]].drop_duplicates()) for name in vary)
        is_swept = any((model.predict(rows) > question.rank).any() for rows in sweeps)
        totals["rows"] += 1
        totals["swept"] += is_swept
        for key, search in (
            ("ours", ours),
            ("dice", functools.partial(_by_dice, known=known)),
        ):
            start = time.process_time()
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                changes = search(question)
            totals[f"{key}_seconds"] += time.process_time() - start
            if (
                changes
                and model.predict(question.row.assign(**changes))[0] > question.rank
            ):
                totals[f"{key}_valid"] += 1
                totals[f"{key}_swept"] += is_swept
                totals[f"{key}_changes"] += len(changes)
    return {name: round(value, 3) for name, value in totals.items()}


def run(sets: Collection, work: Path) -> None:
    """Fill ``counterfactuals.csv`` in the work folder."""
    tasks = [{"dataset": name} for name in sets.names("raw")]
    run_tasks(
        functools.partial(evaluate, sets), tasks, MEASURES, work / "counterfactuals.csv"
    )
