"""A report's tables and drawings, which the text and the page both lay out."""

import base64
import io
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._display.wording import NAME_WIDTH, label_text, percent, told_apart
from ..explain._wording import listed
from .facts import Facts
from .findings import subgroup_names
from .subgroups import with_intervals

_MEASURES = {
    "rank_mae": "Error in classes (lower is better)",
    "macro_rank_mae": "The same, with equal weight per class",
    "accuracy": "Share exactly right",
    "c_index": "Pairs in the right order (C-index)",
    "quadratic_kappa": "Agreement (weighted kappa)",
    "ranked_probability_score": "Error of the probabilities (RPS)",
}
# More lines would no longer be read. The frames have them all.
_SHOWN_COLUMNS, _MOST_CLASSES = 10, 15


@dataclass(frozen=True)
class Section:
    """Sentences, and a table under its headings or a drawing, given a figure class."""

    title: str
    sentences: list[str]
    rows: list[list[str]] = field(default_factory=list)
    marked: Collection[tuple[int, int]] = ()
    draw: Callable[[Any], Any] | None = None
    is_wide: bool = False


def sections_of(facts: Facts) -> list[Section]:
    """Return those that apply, in their order."""
    makers = (
        _scores,
        _comparison,
        _confusion,
        _calibration,
        _intervals,
        _subgroups,
        _drift,
        _uses,
    )
    return [section for make in makers for section in make(facts)]


def source_of(facts: Facts) -> list[str]:
    """Say which version and which model a report came from, and from how many rows."""
    if facts.version is None:
        return []
    sentences = [
        f"Made by ordinal_dml {facts.version} from {facts.n_rows:,} test rows."
    ]
    fitted = (
        ""
        if facts.n_training_rows is None
        else f", fitted on {facts.n_training_rows:,} rows"
    )
    sentences.append(f"The model is {label_text(facts.settings)}{fitted}.")
    if facts.other_settings is not None:
        sentences.append(f"The other model is {label_text(facts.other_settings)}.")
    return sentences


def drawn(draw: Callable[[Any], Any]) -> str:
    """Return a drawing as an SVG file in base 64."""
    from matplotlib import rc_context  # only now, because it is slow to load
    from matplotlib.figure import Figure

    file = io.BytesIO()
    # The browser sets the text, in fonts that have every script.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "report"}
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(Figure).savefig(file, format="svg", metadata={"Date": None})
    return base64.b64encode(file.getvalue()).decode()


def _figure(value: float, form: str = ".3f") -> str:
    return "" if pd.isna(value) else format(value, form)


def _span(low: float, high: float, form: str = ".3f") -> str:
    return "" if pd.isna(low) else f"{low:{form}} to {high:{form}}"


def _share(value: float) -> str:
    return "" if pd.isna(value) else percent(value)


def _scores(facts: Facts) -> Iterator[Section]:
    if (scores := facts.scores) is None:
        return
    rows = [["", "Value", "95% interval", "Baseline"]]
    for name, line in scores.iterrows():
        span = _span(line.low, line.high)
        rows.append(
            [_MEASURES[name], _figure(line.value), span, _figure(line.baseline)]
        )
    sentences = ["The intervals show what other rows of this kind might have given."]
    if len(facts.labels) == 2 and "ranked_probability_score" in scores.index:
        sentences.append("With two classes, the C-index is the AUC.")
    if scores.baseline.isna().all():
        rows = [row[:-1] for row in rows]
    else:
        sentences.append(
            "The baseline knows only how common each class was in training."
        )
    yield Section("Scores", sentences, rows)


def _comparison(facts: Facts) -> Iterator[Section]:
    if (lines := facts.comparison) is None:
        return
    rows = [
        [
            _MEASURES[name],
            *map(_figure, (line.value, line.other)),
            _figure(line.difference, "+.3f"),
            _span(line.low, line.high, "+.3f"),
        ]
        for name, line in lines.iterrows()
    ]
    sentence = (
        "Both models were scored on the same rows. A difference is clear if its "
        "interval excludes zero."
    )
    headings = ["", "This model", "The other", "Difference", "95% interval"]
    yield Section("Comparison", [sentence], [headings, *rows])


def _confusion(facts: Facts) -> Iterator[Section]:
    if facts.confusion is None:
        return
    used = np.flatnonzero(facts.confusion.any(axis=0) | facts.confusion.any(axis=1))
    if len(used) > _MOST_CLASSES:
        yield Section(
            "Confusion", ["There are too many classes to show; see to_dict()."]
        )
        return
    labels = told_apart(facts.labels[used], 16)
    counts = facts.confusion[np.ix_(used, used)]
    rows = [
        [label, *(f"{count:,.0f}" for count in line)]
        for label, line in zip(labels, counts, strict=True)
    ]
    yield Section(
        "Confusion",
        ["Each line is a true class, and each column a predicted one, lowest first."],
        [["True", *labels], *rows],
        marked={(i, i) for i in range(len(used))},
    )


def _calibration(facts: Facts) -> Iterator[Section]:
    if (curves := facts.calibration) is None:
        return

    def draw(new_figure: Any) -> Any:
        from ..plotting._fits import draw_calibration

        ax = new_figure(figsize=(5.6, 3.4), layout="constrained").add_subplot()
        return draw_calibration(ax, curves, facts.labels).figure

    labels = told_apart(facts.labels[:-1], NAME_WIDTH)
    rows = [
        [label, *(percent(np.average(each, weights=curve[2])) for each in curve[:2])]
        for label, curve in zip(labels, curves, strict=True)
    ]
    yield Section(
        "Calibration",
        ["With true probabilities, rows lie above a class as often as predicted."],
        [["Above", "Predicted", "Observed"], *rows[:: len(rows) // _MOST_CLASSES + 1]],
        draw=draw,
    )


def _intervals(facts: Facts) -> Iterator[Section]:
    if (lines := facts.intervals) is None:
        return
    labels = [*told_apart(facts.labels, NAME_WIDTH), "All rows"]
    rows = [
        [
            labels[rank],
            f"{line.rows:,.0f}",
            f"{line.width:.2f}",
            _share(line.get("coverage")),
        ]
        for rank, line in lines.iterrows()
    ]
    rows = [["True class", "Rows", "Classes in an interval", "Coverage"], *rows]
    yield Section(
        "Intervals",
        [
            f"Over all rows, {_share(facts.promised or 0)} are to hold the true class.",
            *["With per_class=True, that holds within each class."]
            * (not facts.per_class),
        ],
        rows if "coverage" in lines else [row[:-1] for row in rows],
    )


def _subgroups(facts: Facts) -> Iterator[Section]:
    if (lines := facts.subgroups) is None:
        return
    lines, has_coverage = with_intervals(lines, len(facts.labels)), "coverage" in lines
    rows = [
        [
            "",
            "Rows",
            "Error",
            "Interval",
            "Bias",
            "Interval",
            *["Coverage"] * has_coverage,
            "",
        ]
    ]
    for name, (_, line) in zip(subgroup_names(lines), lines.iterrows(), strict=True):
        figures = [
            f"{line.rows:,}",
            _figure(line.rank_mae, ".2f"),
            _span(line.low, line.high, ".2f"),
            _figure(line.bias, "+.2f"),
            _span(line.bias_low, line.bias_high, "+.2f"),
        ]
        figures += [_share(line.get("coverage"))] * has_coverage
        rows.append([name, *figures, "too few to judge" * line.too_few])
    sentence = (
        "Error and bias are in classes. A bias above 0 means that the model expects "
        "too high a class. The intervals allow for the number of subgroups."
    )
    yield Section("Subgroups", [sentence], rows)


def _drift(facts: Facts) -> Iterator[Section]:
    if (lines := facts.drift) is not None:
        lines = lines.sort_values(["flagged", "shift"], ascending=False, kind="stable")
        shown = lines[
            : max(_SHOWN_COLUMNS, min(lines.flagged.sum(), 3 * _SHOWN_COLUMNS))
        ]
        rows = [["", "Shift", "", "Missing", "Missing before", "Unseen values"]]
        for name, (_, line) in zip(
            told_apart(shown.index, NAME_WIDTH), shown.iterrows(), strict=True
        ):
            shares = map(percent, (line.gaps, line.gaps_before, line.unseen))
            rows.append(
                [name, f"{line['shift']:.2f}", "flagged" * line.flagged, *shares]
            )
        sentences = [
            "A shift is the share of rows by which a column differs from training, "
            "from 0 to 1. It is flagged if it is both large and beyond chance."
        ]
        if len(shown) < len(lines):
            sentences.append(
                f"These are the first {len(shown)} of {len(lines)} columns."
            )
        if facts.novel is not None:
            sentences.append(
                f"{percent(facts.novel)} of the rows are novel; 5% is usual."
            )
        marked = {
            (i, j) for i in np.flatnonzero(shown.flagged).tolist() for j in (0, 1)
        }
        yield Section("Drift", sentences, rows, marked)
    headings = {
        "predicted": "Predicted here",
        "predicted_before": "Predicted in training",
        "recorded": "Recorded in training",
    }
    shares = facts.classes.filter(headings)
    pairs = zip(told_apart(facts.labels, NAME_WIDTH), shares.to_numpy(), strict=True)
    rows = [[label, *map(percent, line)] for label, line in pairs]
    yield Section(
        "Predicted classes",
        [
            "Even a good model predicts the outer classes less often than they occur.",
            'To count all classes equally, set penalty or class_weight to "balanced".',
        ],
        [["", *map(headings.get, shares)], *rows],  # type: ignore[list-item]
    )


def _uses(facts: Facts) -> Iterator[Section]:
    if facts.importances is None:
        return
    shown = facts.importances[:_SHOWN_COLUMNS]
    pairs = zip(told_apart(shown.index, NAME_WIDTH), shown, strict=True)
    sentences = ["Each column's share of what moves the model's answers."]
    for sign, verb in ((1, "raise"), (-1, "lower")):
        if names := [k for k, v in (facts.constraints or {}).items() if v == sign]:
            either = listed(told_apart(names, NAME_WIDTH), "or")
            sentences.append(f"More {either} can only {verb} them.")
    if facts.ignored:
        sentences.append(f"It ignores {listed(told_apart(facts.ignored, NAME_WIDTH))}.")
    rows = [["", "Importance"], *([name, percent(share)] for name, share in pairs)]
    yield Section("What the model uses", sentences, rows)
    if (panels := facts.effects) is not None:

        def draw(new_figure: Any) -> Any:
            from ordinal_dml.plotting._effects import draw_panels

            return draw_panels(panels, new_figure)[0].figure

        sentence = (
            "How each column moves the score. Where the band includes zero, the effect "
            "may be noise."
        )
        yield Section("Effects", [sentence], draw=draw, is_wide=True)
