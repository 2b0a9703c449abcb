"""What a report found, in a few plain sentences, worst first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from .._display.wording import (
    NAME_WIDTH,
    cell_text,
    label_text,
    percent,
    shortened,
    told_apart,
)
from ..explain._wording import listed
from .facts import Facts

_NAMED = 4
# Real but smaller differences are left to the tables: a subgroup's error as a multiple
# of everyone's, a bias in classes, and a lack of coverage.
_WORSE, _LEAST_BIAS, _LEAST_LACK = 1.2, 0.15, 0.02
# Intervals that are right on average always cover the outer classes somewhat less.
_LEAST_CLASS_LACK, _RISK = 0.15, 0.05
# A class with fewer rows may go unpredicted by chance.
_MANY_ROWS = 20


@dataclass(frozen=True)
class Finding:
    """A sentence or two, and whether they call for care."""

    text: str
    is_warning: bool = True


def findings_of(facts: Facts) -> list[Finding]:
    """Return the warnings, from those on all rows to those on a few, then the rest."""
    found = [
        *_of_scores(facts),
        *_of_comparison(facts),
        *_of_unpredicted_classes(facts),
        *_of_intervals(facts),
        *_of_missed_classes(facts),
        *_of_drift(facts),
        *_of_subgroups(facts),
    ]
    if facts.n_left_out:
        text = (
            f"{facts.n_left_out:,} of these rows are the model's own training rows, so "
            "each was predicted with itself left out."
        )
        found.append(Finding(text, False))
    if facts.scores is None:
        found.append(Finding("Without labels, nothing is known of the errors.", False))
    return sorted(found, key=lambda each: not each.is_warning)


def subgroup_names(subgroups: pd.DataFrame) -> list[str]:
    """Name each subgroup by its column and its value."""

    def joined(parts: Any, write: Callable[[Any], str], mark: str) -> str:
        return mark.join(map(write, parts if isinstance(parts, tuple) else [parts]))

    columns = told_apart(
        (joined(c, label_text, " by ") for c in subgroups["column"]), NAME_WIDTH
    )
    values = told_apart(
        (joined(v, cell_text, " and ") for v in subgroups["value"]), NAME_WIDTH
    )
    return [f"{column}: {value}" for column, value in zip(columns, values, strict=True)]


def _of_scores(facts: Facts) -> Iterator[Finding]:
    if facts.scores is None or facts.bias is None:
        return
    error = facts.scores.loc["rank_mae"]
    text = (
        f"The model is off by {error.value:.2f} classes on average, and exactly right "
        f"on {percent(facts.scores.value['accuracy'])} of the rows."
    )
    if np.isnan(error.high):
        yield Finding(f"There are too few rows to judge by. {text}")
    elif pd.isna(error.baseline):
        yield Finding(text, False)
    else:
        text += f" Always giving one answer would be off by {error.baseline:.2f}."
        ranking = facts.scores.loc["c_index"]
        if error.high < error.baseline:
            yield Finding(text, False)
        elif ranking.low > 0.5:
            gain = (
                "The predicted classes are no clear gain on that, but the model does "
                f"tell higher rows from lower ones: its C-index is "
                f"{ranking.value:.2f}, where chance gives 0.5."
            )
            yield Finding(f"{text} {gain}", False)
        else:
            doubt = "These rows do not show that the model beats a fixed answer."
            yield Finding(f"{doubt} {text}")
    bias, margin = facts.bias
    if abs(bias) > max(margin, _LEAST_BIAS):
        way = "high" if bias > 0 else "low"
        yield Finding(f"The predictions are too {way}, by {abs(bias):.2f} classes.")


def _of_comparison(facts: Facts) -> Iterator[Finding]:
    """Go by the error in classes or, if that is level, by that of the probabilities."""
    if (lines := facts.comparison) is None:
        return
    subjects = {
        "rank_mae": "its error in classes",
        "ranked_probability_score": "the error of its probabilities",
    }
    errors = lines.filter(subjects, axis=0)
    clear = errors[(errors.high < 0) | (errors.low > 0)]
    line = (clear if len(clear) else errors).iloc[0]
    verdict = "not clearly better or worse"
    if len(clear):
        verdict = "better" if line.high < 0 else "worse"
    text = (
        f"This model is {verdict} than the other: {subjects[line.name]} is "
        f"{line.value:.3f} against {line.other:.3f}"
    )
    if not np.isnan(line.low):
        text += (
            f" (95% interval of the difference: {line.low:+.3f} to {line.high:+.3f})"
        )
    yield Finding(f"{text}.", verdict == "worse")


def _of_unpredicted_classes(facts: Facts) -> Iterator[Finding]:
    if (counts := facts.confusion) is None:
        return
    is_lost = (counts.sum(axis=1) >= _MANY_ROWS) & ~counts.any(axis=0)
    if is_lost.any():
        labels = np.array(told_apart(facts.labels, NAME_WIDTH))[is_lost]
        share = percent(counts[is_lost].sum() / counts.sum())
        yield Finding(
            f"The model never predicts {_some([f'“{label}”' for label in labels])}, "
            f"where {share} of the rows belong. If those rows matter, use the "
            "probabilities, or fit it so that all classes count equally."
        )


def _of_missed_classes(facts: Facts) -> Iterator[Finding]:
    if (
        facts.intervals is None
        or facts.promised is None
        or "size" not in facts.intervals
    ):
        return
    lines = facts.intervals.drop(-1)
    sizes = lines["size"].round()
    chances = binom.cdf((lines.coverage * sizes).round(), sizes, facts.promised)
    is_short = facts.promised - lines.coverage > _LEAST_CLASS_LACK
    missed = lines.coverage[is_short & (chances < _RISK / len(lines))].sort_values()
    if len(missed):
        labels = told_apart(facts.labels, NAME_WIDTH)
        shares = [
            f"{percent(v)} of the rows of “{labels[k]}”" for k, v in missed.items()
        ]
        remedy = " To cover each class, calibrate the intervals for each class."
        yield Finding(
            f"The intervals hold the true class for only {_some(shares)}."
            + remedy * (not facts.per_class)
        )


def _of_intervals(facts: Facts) -> Iterator[Finding]:
    if (
        facts.intervals is None
        or facts.promised is None
        or "margin" not in facts.intervals
    ):
        return
    whole = facts.intervals.loc[-1]
    is_short = facts.promised - whole.coverage > max(whole.margin, _LEAST_LACK)
    yield Finding(
        f"The intervals hold the true class for {'only ' * bool(is_short)}"
        f"{percent(whole.coverage)} of the rows, where {percent(facts.promised)} was "
        "promised.",
        bool(is_short),
    )


def _of_drift(facts: Facts) -> Iterator[Finding]:
    if facts.drift is None:
        return
    flagged = facts.drift["shift"][facts.drift.flagged].sort_values(ascending=False)
    if len(flagged):
        names = _some(told_apart(flagged.index, NAME_WIDTH))
        changes = facts.drift.get("change", pd.Series()).reindex(flagged.index[:_NAMED])
        ways = [
            f" In {shortened(label_text(k), NAME_WIDTH)}, {v}."
            for k, v in changes.dropna().items()
        ]
        yield Finding(
            f"These rows differ from the training rows in {names}.{''.join(ways)}"
        )
    if facts.novel_flagged:
        yield Finding(
            f"{percent(facts.novel or 0)} of the rows have no close training case, "
            "where 5% would be usual."
        )
    if facts.classes_flagged:
        yield Finding(
            "The predicted classes are distributed differently than in training."
        )
    if not (len(flagged) or facts.novel_flagged or facts.classes_flagged):
        yield Finding("No clear drift from the training rows was found.", False)


def _of_subgroups(facts: Facts) -> Iterator[Finding]:
    if facts.subgroups is None or facts.scores is None or facts.bias is None:
        return
    lines = facts.subgroups.assign(name=subgroup_names(facts.subgroups))
    lines, usual = lines[~lines.too_few], facts.scores.value["rank_mae"]
    least = np.maximum(usual + lines.rank_mae_margin, _WORSE * usual)
    lean = np.maximum(lines.bias_margin, _LEAST_BIAS)
    kinds = [
        ("The error is larger", -lines.rank_mae, lines.rank_mae > least),
        (
            "The predictions are too high",
            -lines.bias,
            lines.bias > lean + max(facts.bias[0], 0),
        ),
        (
            "The predictions are too low",
            lines.bias,
            lines.bias < min(facts.bias[0], 0) - lean,
        ),
    ]
    if facts.promised is not None:
        lack = np.maximum(lines.coverage_margin, _LEAST_LACK)
        is_short = facts.promised - lines.coverage > lack
        kinds.append(("The intervals miss too often", lines.coverage, is_short))
    for opening, order, marks in kinds:
        if marks.any():
            names = lines.name[order[marks].sort_values().index]
            yield Finding(f"{opening} for {_some([f'“{name}”' for name in names])}.")
    if len(lines) and not any(marks.any() for *_, marks in kinds):
        yield Finding("No subgroup that is large enough to judge stands out.", False)


def _some(names: list[str]) -> str:
    rest = len(names) - _NAMED
    return listed(names[:_NAMED] + [f"{rest} more"] * (rest > 0))
