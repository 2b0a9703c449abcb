"""Check what a report is given, and gather its facts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._batches.columns import Training, own_rows, training_of
from .._batches.sample import Sample, sample_of
from .._data.features import feature_names
from .._data.groups import check_groups
from .._data.labels import label_values
from .._data.pairing import check_same_order, target_name
from .._data.weights import check_weights
from .._stats.calibration import calibration_curves
from .._tables.containers import as_frame, table_of
from .._tables.table import Cells
from .._utils.typing import Array, Data
from .._utils.warn import muted
from ..cases import OrdinalCaseClassifier
from ..cases._constraints import column_signs
from .drift import NOVEL, comparison_of, drift_of
from .facts import Facts
from .record import Report
from .scores import scores_of
from .subgroups import is_covered, subgroups_of
from .subject import Answers, Subject, ranks_of, subject_of

# A bin of fewer rows would mostly show chance.
_ROWS_PER_BIN, _MOST_BINS = 40, 10
_DRAWN_EFFECTS = 6
_RISK = 0.05


def report(
    model: Any,
    X: Data,
    y: Data = None,
    *,
    by: Data = (),
    sample_weight: Data = None,
    groups: Data = None,
) -> Report:
    """Say how well a model does on some rows, for whom, and whether they have drifted.

    What the model cannot support is left out. Its own training rows are answered by
    their left-out predictions if those are true held-out estimates, and else refused.

    Parameters
    ----------
    model : fitted classifier
        Ours or another's, also at the end of a pipeline or a search.
    X : array-like or table of shape (n_samples, n_features)
        The rows. A table may have more columns than the model, for ``by``.
    y : array-like of shape (n_samples,), default=None
        Their labels; without them there are no scores. Words for another library's
        model, and classes that the fit lacked, need an ordered Categorical.
    by : list, default=()
        The columns of X by which to form subgroups.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. Only their ratios matter.
    groups : array-like of shape (n_samples,), default=None
        The person, firm or other unit of each row. Intervals and flags then allow for
        rows that are not independent.

    Returns
    -------
    Report
        It prints, and has a page.

    Examples
    --------
    >>> from ordinal_dml import OrdinalCaseClassifier, datasets
    >>> X, y = datasets.make_clinic(600, random_state=0)
    >>> model = OrdinalCaseClassifier(random_state=0).fit(X[:400], y[:400])
    >>> found = report(model, X[400:], y[400:], by=["smoking"])
    >>> bool(found.drift["flagged"].any())
    False
    """
    subject = subject_of(model)
    check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
    X, cut_by = _split_off(model, X, by)
    scale = subject.scale(y)
    answers = subject.answers(X, scale)
    n_rows = len(answers.predicted)
    true = None if y is None else ranks_of(scale, label_values(y), "y")
    if true is not None and len(true) != n_rows:
        raise ValueError(f"X has {n_rows} rows and y has {len(true)}.")
    weights = check_weights(sample_weight, n_rows)
    units = None if groups is None else check_groups(groups, n_rows, None)
    sample = sample_of(n_rows, weights, units)

    facts: dict[str, Any] = {}
    if subject.holds_rows:
        with muted():
            training = training_of(subject.last, subject.prepared(X), scale)
        answers, facts = _against_training(
            subject, training, answers, true, sample, scale, groups is not None
        )
    classes = facts.pop("classes", {})
    classes["predicted"] = _shares(answers.predicted, sample, len(scale))
    if true is not None:
        facts |= _performance(
            true, answers, sample, classes.get("recorded"), len(scale)
        )
        facts["subgroups"] = (
            subgroups_of(cut_by, true, answers, sample) if cut_by else None
        )
    if subject.conformal is not None:
        facts["promised"] = subject.conformal._coverage
        facts["intervals"] = _intervals(true, answers, sample)
    outcome = target_name(y)
    return Report(
        Facts(
            model=type(subject.last).__name__,
            outcome=getattr(subject.last, "_outcome", None)
            if outcome is None
            else outcome,
            labels=scale,
            n_rows=n_rows,
            classes=pd.DataFrame(classes),
            **facts,
            **_uses(subject.last),
        )
    )


def _split_off(model: Any, X: Data, by: Data) -> tuple[Data, list[Cells]]:
    """Return X without the columns that only ``by`` needs, and the cells of ``by``."""
    names = [by] if isinstance(by, str) or not isinstance(by, Iterable) else list(by)
    if by is None or not names:
        return X, []
    frame, container = as_frame(X, allow_column=True)
    table = table_of(X, frame, container)
    columns = [table.columns[table.position_of(n, "by")] for n in dict.fromkeys(names)]
    fitted = list(getattr(model, "feature_names_in_", frame))
    extra = [cells.name for cells in columns if cells.name not in fitted]
    return (frame.drop(columns=extra) if extra and container != "array" else X), columns


def _against_training(
    subject: Subject,
    training: Training,
    answers: Answers,
    true: Array | None,
    sample: Sample,
    scale: Array,
    has_groups: bool,
) -> tuple[Answers, dict[str, Any]]:
    """Return the answers, left out for any training rows, and the facts of drift."""
    flaw, own = subject.flaw_of_left_out(), own_rows(training, true)
    if own is not None and flaw and true is not None:
        raise ValueError(
            f"{len(own[0]):,} of the {len(true):,} rows are the model's own training "
            f"rows, which would flatter it: {flaw}. Pass rows that it has not seen."
        )
    comparison = comparison_of(training, sample, has_groups)
    classes = {"recorded": _shares(training.ranks, training.sample, len(scale))}
    facts = {"classes": classes, "drift": drift_of(training, comparison)}
    if not flaw:
        if own is not None:
            answers = answers.with_rows(own[0], subject.left_out(scale), own[1])
            facts["n_left_out"] = len(own[0])
        rows, before = subject.typical_predictions(scale)
        typical = replace(comparison, old=training.sample.part(rows))
        typical = replace(typical, sizes=(typical.old.size, comparison.sizes[1]))
        classes["predicted_before"] = _shares(before, typical.old, len(scale))
        facts["classes_flagged"] = typical.of_order(before, answers.predicted)[1]
    if answers.novelty is not None:
        share = sample.mean(answers.novelty > NOVEL)
        facts |= {"novel": share, "novel_flagged": comparison.of_novelty(share)}
    return answers, facts


def _shares(ranks: Array, sample: Sample, size: int) -> Array:
    return np.bincount(ranks, sample.weights, size) / sample.weights.sum()


def _performance(
    true: Array, answers: Answers, sample: Sample, frequencies: Array | None, size: int
) -> dict[str, Any]:
    errors, weights = answers.predicted - true, sample.weights / sample.weights.mean()
    cells = np.bincount(true * size + answers.predicted, weights, size**2)
    facts = {
        "scores": scores_of(true, answers, sample, frequencies, size),
        "bias": (sample.mean(errors), sample.margin(errors, _RISK)),
        "confusion": cells.reshape(size, size),
    }
    if answers.above is not None:
        n_bins = int(np.clip(len(true) // _ROWS_PER_BIN, 1, _MOST_BINS))
        facts["calibration"] = calibration_curves(true, answers.above, weights, n_bins)
    return facts


def _intervals(true: Array | None, answers: Answers, sample: Sample) -> pd.DataFrame:
    """Return a line for all rows, under the rank -1, and one for each true class."""
    assert answers.intervals is not None
    widths = np.diff(answers.intervals)[:, 0] + 1
    if true is None:
        return pd.DataFrame({"rows": len(widths), "width": sample.mean(widths)}, [-1])
    covered, lines = is_covered(true, answers.intervals), {}
    for rank in [-1, *np.unique(true)]:
        rows = np.flatnonzero((true == rank) | (rank < 0))
        own = sample.part(rows)
        lines[rank] = {
            "rows": len(rows),
            "width": own.mean(widths[rows]),
            "coverage": own.mean(covered[rows]),
            "margin": own.margin(covered[rows], _RISK),
        }
    return pd.DataFrame.from_dict(lines, orient="index")


def _uses(model: Any) -> dict[str, Any]:
    """Return what the last step says of its columns."""
    if (shares := getattr(model, "feature_importances_", None)) is None:
        return {}
    names = feature_names(model, len(shares))
    importances = pd.Series(shares / (shares.sum() or 1.0), names)
    facts = {"importances": importances.sort_values(ascending=False, kind="stable")}
    if isinstance(model, OrdinalCaseClassifier):
        from ..plotting._effects import (
            panels_of,
        )  # only now, because it is slow to load

        signs = zip(names, column_signs(model.monotonic_cst, model._table), strict=True)
        facts["constraints"] = {name: int(sign) for name, sign in signs if sign}
        facts["ignored"] = list(model.ignored_columns_)
        with muted():
            facts["effects"] = panels_of(model, None, _DRAWN_EFFECTS)
    return facts
