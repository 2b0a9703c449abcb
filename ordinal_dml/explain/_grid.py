"""The tables of cases beside a sample: the appraiser's grid, and whole lists."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display.wording import MISSING, cell_text, is_missing, percent
from ._account import Account, Totals
from ._records import Comparable, Neighbors, SampleRecord
from ._wording import Wording, listed, median_class, points, signed, steps_in_points

_CASES_ABREAST = 5
# A case is not said to indicate a class that gets less of its indication than this.
_MINOR_SHARE = 0.25
# A line of the grid is a column of the table, or one of these.
_RECORDED, _SCORE, _OTHERS, _NET, _INDICATES, _WEIGHT = range(-6, 0)
SAME, CLOSE = "same", "close"
MARK_MEANINGS = {SAME: "same as the sample", CLOSE: "close to it"}
# The share of a column's scale within which two cells are close.
_CLOSE_DIFFERENCE = 0.07


@dataclass(frozen=True)
class Entry:
    """A cell of the grid, and beside it what it is worth."""

    text: str
    worth: str = ""
    is_same: bool = False


@dataclass(frozen=True)
class GridLine:
    """A line's name, the sample's entry and then each case's. A total is no column."""

    name: str
    entries: list[Entry]
    is_total: bool = False


@dataclass(frozen=True)
class Band:
    """As many cases as fit side by side."""

    headings: list[str]
    lines: list[GridLine]

    def texts(self, gap: str) -> list[list[str]]:
        """Return it as a table of texts, with this gap before a cell's worth."""
        rows = [
            [line.name, *(f"{e.text}{gap}{e.worth}".strip() for e in line.entries)]
            for line in self.lines
        ]
        return [["", *self.headings], *rows]


@dataclass(frozen=True)
class Grid:
    """How to read it, the nearest few cases in full, and the other voters in sum."""

    sentences: list[str]
    bands: list[Band]
    others: list[str]


def grid(words: Wording, account: Account) -> Grid:
    """Lay out the comparables that the account has."""
    sample, totals = words.sample, account.totals
    cases = (sample.comparables or [])[: totals.n_comparables]
    counts = [
        f"{words.named_class(c)} ({n})"
        for c, n in (sample.case_counts or {}).items()
        if n
    ]
    which = "are most similar" if sample.case_vote is None else "voted"
    sentences = [
        f"The past cases that {which}, {totals.n_cases} in all, were labelled "
        f"{listed(counts)}."
    ]
    if cases:
        order = (
            "nearest" if sample.neighbors.distances is not None else "most influential"
        )
        sentences.append(f"The {order} cases are shown beside the sample.")
    if any(case.adjustments for case in cases):
        sentences.append(
            "Where a case differs, the signed number is the points that the sample's "
            "value is worth in place of the case's."
        )
        if sample._is_adjusted:
            sentences.append(
                "Their sum moves the case's recorded label to the label that it "
                "indicates for the sample."
            )
    if set(sample.hidden or []) - set(sample.ignored or []):
        sentences.append("Some of these cases' values are withheld.")
    columns = [_of_case(words, account, case, i) for i, case in enumerate(cases)]
    bands = [
        _band(words, account, cases, columns, first)
        for first in range(0, len(cases), _CASES_ABREAST)
    ]
    return Grid(sentences, bands, _other_voters(words, totals) if cases else [])


def _band(
    words: Wording,
    account: Account,
    cases: list[Comparable],
    columns: list[dict[int, Entry]],
    first: int,
) -> Band:
    sample, places = words.sample, range(first, len(cases))[:_CASES_ABREAST]
    names = {
        _RECORDED: f"Recorded {words.outcome}",
        _SCORE: "Score",
        _OTHERS: f"{account.totals.n_other_columns} other columns",
        _NET: "Sum of adjustments",
        _INDICATES: "Indicates",
        _WEIGHT: "Weight",
    } | dict(enumerate(words.names))
    answer = _INDICATES if _INDICATES in columns[0] else _RECORDED
    own = {j: words.cell(sample.values[j]) for j in account.compared}
    own[answer] = f"{words.label(sample.prediction)} (predicted)"
    own[_SCORE] = str(points(sample.score or 0))
    lines = [
        GridLine(
            names[key],
            [Entry(own.get(key, "")), *(columns[i][key] for i in places)],
            is_total=key in (_RECORDED, _INDICATES, _WEIGHT),
        )
        for key in columns[0]
    ]
    headings = [words.row(cases[i].row_label, i) for i in places]
    return Band(["This sample", *headings], lines)


def _of_case(
    words: Wording, account: Account, case: Comparable, place: int
) -> dict[int, Entry]:
    """Return a case's entries, from its recorded class down to its weight."""
    sample, totals = words.sample, account.totals
    entries, worths = {_RECORDED: Entry(words.label(case.label))}, {}
    if case.adjustments is not None:
        changes = {
            j: case.adjustments.get(sample.feature_names[j], 0.0)
            for j in account.compared
        }
        if totals.n_other_columns:
            changes[_OTHERS] = totals.other_adjustments[place]
        net = points(sum(changes.values()))
        if case.score is not None and sample.score is not None:
            entries[_SCORE] = Entry(str(points(case.score)))
            net = points(sample.score) - points(case.score)
        steps = steps_in_points(list(changes.values()), net)
        worths = dict(zip(changes, steps, strict=True)) | {_NET: signed(net)}
    for j in account.compared:
        ours, theirs = sample.values[j], case.values[j]
        if (is_missing(ours) and is_missing(theirs)) or bool(ours == theirs):
            entries[j] = Entry("same", is_same=True)
        else:
            entries[j] = Entry(words.cell(theirs), worths.get(j, ""))
    entries |= {key: Entry("", worths[key]) for key in (_OTHERS, _NET) if key in worths}
    if sample._is_adjusted and case.indication is not None:
        entries[_INDICATES] = Entry(_indicated(words, case.indication))
    if sample.case_vote is not None and case.weight is not None:
        entries[_WEIGHT] = Entry(percent(case.weight) if case.voted else "no vote")
    return entries


def _indicated(words: Wording, indication: dict[Any, float]) -> str:
    """Name the classes that hold all but the ends of a indication."""
    below = np.cumsum(list(indication.values()))
    low, high = (
        words.label(list(indication)[place])
        for place in np.searchsorted(below, [_MINOR_SHARE, 1 - _MINOR_SHARE])
    )
    return low if low == high else f"{low} to {high}"


def _other_voters(words: Wording, totals: Totals) -> list[str]:
    if not (count := totals.n_other_cases):
        return []
    opening = f"{count} more case{'s' * (count > 1)} voted"
    if (vote := totals.other_cases_vote) is None:
        return [f"{opening}."]
    middle = median_class(vote)
    return [
        f"{opening}, with {percent(totals.other_cases_share or 0)} of the total "
        f"weight. Together they indicated {words.named_class(middle)}, with "
        f"{percent(vote[middle])} of their vote."
    ]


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
