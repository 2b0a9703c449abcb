"""Check what a report is given, and gather its facts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from .._batch import Sample, Training, own_rows, sample_of, training_of
from .._input.fitted_labels import fitted_scale
from .._input.frames import check_same_order, column_names, target_name
from .._input.groups import check_groups
from .._input.labels import label_values, positions_in
from .._input.weights import check_weights
from .._stats.distributions import calibration_curves
from .._utils.messages import muted, warn_caller
from .._utils.params import as_list
from .._utils.typing import Array, Data
from ..cases import OrdinalCaseClassifier
from ..cases._constraints import column_signs
from ..encoding._origins import origins_of
from ..encoding._table import Cells, as_frame, table_of
from .drift import NOVEL, comparison_of, drift_of
from .facts import Facts
from .record import Report
from .scores import paired_scores, scores_of
from .subgroups import is_covered, subgroups_of
from .subject import Answers, Subject, ranks_of, subject_of

# A bin of fewer rows would mostly show chance.
_ROWS_PER_BIN, _MOST_BINS = 40, 10
_DRAWN_EFFECTS = 6
_RISK = 0.05
# The subgroups take the rest of the 5% for a false alarm about bias.
_BIAS_RISK = 0.01


def report(
    model: Any,
    X: Data,
    y: Data = None,
    *,
    by: Data = (),
    sample_weight: Data = None,
    groups: Data = None,
    against: Any = None,
) -> Report:
    """Say how well a model does on some rows, for whom, and whether they have drifted.

    What the model cannot support is left out. Its own training rows are answered by
    their left-out predictions if those are true held-out estimates, and else refused.

    Parameters
    ----------
    model : fitted classifier
        Ours or another's, also at the end of a pipeline or a search.
    X : array-like or table of shape (n_samples, n_features)
        The rows. A table may have more columns than the model, for ``by`` or for the
        other model.
    y : array-like of shape (n_samples,), default=None
        Their labels; without them there are no scores. Words need an ordered
        Categorical if the model is another library's, or if the fit lacked some.
    by : list, default=()
        The columns of X by which to form subgroups. A list inside it crosses its
        columns, as in ``["age", ["sex", "site"]]``.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. Only their ratios matter.
    groups : array-like of shape (n_samples,), default=None
        The person, firm or other unit of each row. Intervals and flags then allow for
        rows that are not independent.
    against : fitted classifier or array-like of shape (n_samples,), default=None
        Another model, or the labels that any rival predicts for these rows. It is
        scored for ``Report.comparison``.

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
    check_same_order(
        X=X, y=y, sample_weight=sample_weight, groups=groups, against=against
    )
    if against is not None and y is None:
        raise ValueError(
            "against= needs the labels y, by which the models are compared."
        )
    is_model = hasattr(against, "fit") or hasattr(against, "predict")
    other = subject_of(against) if is_model else None
    cut_by = _cells_by(X, by)
    if cut_by and y is None:
        warn_caller("by= needs the labels y, so there are no subgroups.", UserWarning)
    extra = [cells.name for crossed in cut_by for cells in crossed]
    given = X
    X = _columns_for(subject, X, extra + ((other and other.column_names) or []))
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
            training = training_of(subject.steps, subject.last, X, scale)
        answers, n_left_out = _without_own_rows(subject, training, answers, true, scale)
        facts = _drift(subject, training, answers, sample, scale, groups is not None)
        facts |= {"n_left_out": n_left_out, "n_training_rows": len(subject.last.X_)}
    classes = facts.pop("classes", {})
    classes["predicted"] = _shares(answers.predicted, sample, len(scale))
    if true is not None:
        facts |= _performance(
            true, answers, sample, classes.get("recorded"), len(scale)
        )
        facts["subgroups"] = (
            subgroups_of(cut_by, true, answers, sample) if cut_by else None
        )
        if other is not None:
            rows = _columns_for(other, given, extra + (subject.column_names or []))
            theirs = _answers_of_other(other, rows, true, scale)
            facts["comparison"] = paired_scores(true, answers, theirs, sample)
            facts["other_settings"] = _described(against)
        elif against is not None:
            predicted = ranks_of(scale, label_values(against, "against"), "against")
            if len(predicted) != n_rows:
                raise ValueError(
                    f"X has {n_rows} rows and against has {len(predicted)}."
                )
            theirs = Answers(predicted, None, None, None)
            facts["comparison"] = paired_scores(true, answers, theirs, sample)
    if subject.conformal is not None:
        facts["per_class"] = bool(subject.conformal.per_class)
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
            settings=_described(model),
            version=_version(),
            classes=pd.DataFrame(classes),
            **facts,
            **_uses(subject),
        )
    )


def _cells_by(X: Data, by: Data) -> list[list[Cells]]:
    """Return the cells of each entry of ``by``, of which a list has several columns."""
    if by is None or not (entries := as_list(by)):
        return []
    table = table_of(X, *as_frame(X, allow_column=True))
    crossed = (each if isinstance(each, list) else [each] for each in entries)
    places = (
        tuple(dict.fromkeys(table.position_of(n, "by") for n in c)) for c in crossed
    )
    return [[table.columns[j] for j in each] for each in dict.fromkeys(places) if each]


def _columns_for(subject: Subject, X: Data, others: list[Any]) -> Data:
    """Return X without those of these other columns that the model does not read."""
    fitted = subject.column_names
    extra = set() if fitted is None else set(others) - set(fitted)
    if not (extra := extra & set(column_names(X))):
        return X
    return as_frame(X)[0].drop(columns=list(extra))


def _described(model: Any) -> str:
    """Name a model with its settings that are not the defaults."""
    with config_context(print_changed_only=True):
        return " ".join(repr(model).split())


def _version() -> str:
    from .. import __version__  # the package imports this module first

    return __version__


def _without_own_rows(
    subject: Subject,
    training: Training,
    answers: Answers,
    true: Array | None,
    scale: Array,
) -> tuple[Answers, int]:
    """Answer any training rows with themselves left out, and say how many there are."""
    flaw, own = subject.flaw_of_left_out(), own_rows(training, true)
    if own is not None and flaw and true is not None:
        raise ValueError(
            f"{len(own[0]):,} of the {len(true):,} rows are the model's own training "
            f"rows, so its scores would be too good: {flaw}. Pass rows that it has not "
            "seen."
        )
    if own is None or flaw:
        return answers, 0
    return answers.with_rows(own[0], subject.left_out(scale), own[1]), len(own[0])


def _answers_of_other(other: Subject, X: Data, true: Array, scale: Array) -> Answers:
    try:
        ranks = ranks_of(scale, np.asarray(other.model.classes_), "It")
        own = fitted_scale(other.conformal or other.last)
        ranks = ranks[:0] if own is None else positions_in(scale, own)
        if (np.diff(ranks[ranks >= 0]) < 0).any():
            raise ValueError("It orders the labels differently.")
        answers = other.answers(X, scale, in_full=False)
        if not other.holds_rows:
            return answers
        with muted():
            training = training_of(other.steps, other.last, X, scale)
        return _without_own_rows(other, training, answers, true, scale)[0]
    except ValueError as error:
        raise ValueError(f"The model in against= cannot be scored. {error}") from error


def _drift(
    subject: Subject,
    training: Training,
    answers: Answers,
    sample: Sample,
    scale: Array,
    has_groups: bool,
) -> dict[str, Any]:
    """Return the facts of how these rows differ from the training rows."""
    comparison = comparison_of(training, sample, has_groups)
    classes = {"recorded": _shares(training.ranks, training.sample, len(scale))}
    facts = {"classes": classes, "drift": drift_of(training, comparison)}
    if not subject.flaw_of_left_out():
        rows, before = subject.typical_predictions(scale)
        typical = replace(comparison, old=training.sample.part(rows))
        typical = replace(typical, sizes=(typical.old.size, comparison.sizes[1]))
        classes["predicted_before"] = _shares(before, typical.old, len(scale))
        facts["classes_flagged"] = typical.of_order(before, answers.predicted)[1]
    if answers.novelty is not None:
        share = sample.mean(answers.novelty > NOVEL)
        facts |= {"novel": share, "novel_flagged": comparison.of_novelty(share)}
    return facts


def _shares(ranks: Array, sample: Sample, size: int) -> Array:
    return np.bincount(ranks, sample.weights, size) / sample.weights.sum()


def _performance(
    true: Array, answers: Answers, sample: Sample, frequencies: Array | None, size: int
) -> dict[str, Any]:
    errors, weights = answers.expected - true, sample.weights / sample.weights.mean()
    cells = np.bincount(true * size + answers.predicted, weights, size**2)
    facts = {
        "scores": scores_of(true, answers, sample, frequencies),
        "bias": (sample.mean(errors), sample.margin(errors, _BIAS_RISK)),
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
            "size": own.size,
            "margin": own.margin(covered[rows], _RISK),
        }
    return pd.DataFrame.from_dict(lines, orient="index")


def _uses(subject: Subject) -> dict[str, Any]:
    """Return what the last step says of its columns."""
    model = subject.last
    if (shares := getattr(model, "feature_importances_", None)) is None:
        return {}
    names = [origin.name for origin in origins_of(subject.steps, model)]
    importances = pd.Series(shares / (shares.sum() or 1.0), names)
    importances = importances.groupby(level=0, sort=False).sum()
    facts = {"importances": importances.sort_values(ascending=False, kind="stable")}
    if isinstance(model, OrdinalCaseClassifier):
        from ..plotting._effects import (
            panels_of,
        )  # only now, because it is slow to load

        signs = zip(names, column_signs(model.monotonic_cst, model._table), strict=True)
        facts["constraints"] = {name: int(sign) for name, sign in signs if sign}
        facts["ignored"] = list(model.ignored_columns_)
        with muted():
            facts["effects"] = panels_of(
                model, None, _DRAWN_EFFECTS, names, shared=True
            )
    return facts
