"""Whole lists of neighbours, learned and Euclidean, each below the sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display.wording import MISSING, cell_text, percent
from ._answer import median_class
from ._records import Neighbors, SampleRecord
from ._wording import Wording

SAME, CLOSE = "same", "close"
MARK_MEANINGS = {SAME: "same as the sample", CLOSE: "close to it"}
# The share of a column's scale within which two cells are close.
_CLOSE_DIFFERENCE = 0.07


@dataclass(frozen=True)
class Line:
    """A row of a table of cases: who, its class, its figures, and its marked cells."""

    name: str
    label: str
    rank: int
    figures: list[str]
    cells: list[str]
    marks: list[str]


@dataclass(frozen=True)
class CaseTable:
    """The sample, and below it some of its cases."""

    title: str
    caption: str
    figure_names: list[str]
    column_names: list[str]
    lines: list[Line]


def voter_tables(
    words: Wording, n_cases: int | None, n_columns: int
) -> list[CaseTable]:
    """Return the learned neighbours, and any Euclidean ones."""
    sample = words.sample
    names, relevance = sample.feature_names, sample.relevance
    relevance = np.zeros(len(names)) if relevance is None else relevance
    order = np.lexsort((-relevance, ~np.isin(names, sample.unusual or [])))
    columns = [j for j in order if names[j] not in (sample.ignored or [])][:n_columns]
    return [_table(words, *group, n_cases, columns) for group in sample._groups()]


def _table(
    words: Wording,
    metric: str,
    neighbors: Neighbors,
    n_cases: int | None,
    columns: list[int],
) -> CaseTable:
    sample, classes = words.sample, list(words.sample.distribution)
    figures = {"vote": list(map(percent, neighbors.weights))}
    if neighbors.distances is not None:
        figures["distance"] = [
            cell_text(float(f"{d:.3g}")) for d in neighbors.distances
        ]
    answer = (
        sample.prediction if metric == "learned" else _own_answer(sample, neighbors)
    )
    top = Line(
        "Sample",
        f"predicted {words.label(answer)}",
        classes.index(answer),
        [""] * len(figures),
        [words.cell(sample.values[j]) for j in columns],
        [""] * len(columns),
    )
    cases = [
        Line(
            words.row(neighbors.row_labels[i], i),
            words.label(label),
            classes.index(label),
            [texts[i] for texts in figures.values()],
            [words.cell(neighbors.values[i, j]) for j in columns],
            [_mark(sample.values[j], neighbors, i, j) for j in columns],
        )
        for i, label in enumerate(neighbors.classes.tolist()[:n_cases])
    ]
    which = "All" if len(cases) == len(neighbors) else "The first few"
    shown = (
        "" if len(columns) == len(sample.values) else ", in the most telling columns"
    )
    return CaseTable(
        f"{metric.capitalize()} neighbours",
        f"{which} neighbours are shown{shown}.",
        list(figures),
        [words.names[j] for j in columns],
        [top, *cases],
    )


def _own_answer(sample: SampleRecord, neighbors: Neighbors) -> Any:
    """Return what they predict. Older records lack that, and get their median."""
    if neighbors._answer is not None:
        return neighbors._answer
    votes = neighbors.classes.tolist()
    return median_class(
        {c: neighbors.weights @ [c == v for v in votes] for c in sample.distribution}
    )


def _mark(ours: object, neighbors: Neighbors, case: int, column: int) -> str:
    theirs = neighbors.values[case, column]
    if neighbors.differences is None or MISSING in map(cell_text, (ours, theirs)):
        return ""
    if cell_text(ours).casefold() == cell_text(theirs).casefold():
        return SAME
    return CLOSE if neighbors.differences[case, column] <= _CLOSE_DIFFERENCE else ""
