"""The appraiser's grid: the nearest cases beside the sample."""

from dataclasses import dataclass

from .._display.wording import is_missing
from ._account import Account
from ._records import Comparable
from ._score import zone_of
from ._wording import Wording, listed, signed

_CASES_ABREAST = 5
# For cases whose names are withheld. Letters or numbers could be read as classes.
_PLACES = "First case", "Second case", "Third case", "Fourth case", "Fifth case"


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


@dataclass(frozen=True)
class Grid:
    """The tally of all voters, the nearest few in full, and those of other classes."""

    sentences: list[str]
    bands: list[Band]
    contrasts: list[str]


def grid(words: Wording, account: Account, n_cases: int | None) -> Grid:
    """Lay out at most ``n_cases`` of the comparables."""
    sample = words.sample
    cases = (sample.comparables or [])[:n_cases]
    counts = [
        f"{n} of class {words.label(c)}"
        for c, n in (sample.case_counts or {}).items()
        if n
    ]
    which = "are most similar" if sample.case_vote is None else "voted"
    sentences = [
        f"The past cases that {which}, {account.totals.n_cases} in all, were "
        f"{listed(counts)}."
    ]
    if cases:
        order = "nearest" if sample.neighbors.distances is not None else "weightiest"
        sentences.append(f"The {order} stand beside the sample here.")
    if any(case.adjustments for case in cases):
        sentences.append(
            "Where a case differs, the signed number is what the sample's value is "
            "worth in place of the case's: plus means that the sample scores higher "
            "for it."
        )
    if set(sample.hidden or []) - set(sample.ignored or []):
        sentences.append("Some of these cases' values are withheld.")
    bands = [
        _band(words, account, cases[first : first + _CASES_ABREAST], first)
        for first in range(0, len(cases), _CASES_ABREAST)
    ]
    return Grid(sentences, bands, _contrasts(words))


def _band(
    words: Wording, account: Account, cases: list[Comparable], first: int
) -> Band:
    sample, totals = words.sample, account.totals

    def scored(score: float) -> Entry:
        zone = zone_of(words, score)
        return Entry(f"{score:.3f}" + (f" ({zone})" if zone else ""))

    # Where no case votes, the page has said so once.
    mark = "" if sample.case_vote is None else " (no vote)"
    classes = [
        Entry(words.label(case.label) + ("" if case.voted else mark)) for case in cases
    ]
    lines = [
        GridLine(
            "Class",
            [Entry(f"{words.label(sample.prediction)} (predicted)"), *classes],
            True,
        )
    ]
    scores = [case.score for case in cases if case.score is not None]
    if scores:
        lines.append(
            GridLine("Score as it is", [Entry(""), *map(scored, scores)], True)
        )
    for j in account.compared:
        entries = [
            Entry(words.cell(sample.values[j])),
            *(_entry(words, case, j) for case in cases),
        ]
        lines.append(GridLine(words.label(sample.feature_names[j]), entries))
    if totals.n_other_columns and cases[0].adjustments is not None:
        sums = totals.other_adjustments[first : first + len(cases)]
        entries = [Entry(""), *(Entry("", signed(each)) for each in sums)]
        lines.append(GridLine(f"{totals.n_other_columns} other columns", entries))
    if scores and sample.score is not None:
        lines.append(
            GridLine(
                "Score after adjusting", [scored(sample.score)] * (len(cases) + 1), True
            )
        )
    names = [
        (*_PLACES, "Next")[min(i, len(_PLACES))]
        if case.index is None
        else words.row(case.row_label)
        for i, case in enumerate(cases, first)
    ]
    return Band(["This sample", *names], lines)


def _entry(words: Wording, case: Comparable, column: int) -> Entry:
    ours, theirs = words.sample.values[column], case.values[column]
    if (is_missing(ours) and is_missing(theirs)) or bool(ours == theirs):
        return Entry("same", is_same=True)
    worth = (case.adjustments or {}).get(words.sample.feature_names[column])
    return Entry(words.cell(theirs), "" if worth is None else signed(worth))


def _contrasts(words: Wording) -> list[str]:
    sentences = []
    for side, case in (words.sample.contrasts or {}).items():
        differences = [
            f"{words.label(name)} = {words.cell(theirs)} (sample: {words.cell(ours)})"
            for name, (ours, theirs) in case.differences.items()
        ]
        sentence = (
            f"The nearest case of a {side} class is {words.row(case.row_label)}, of "
            f"class {words.label(case.label)}."
        )
        # Records of format 2 list differences whichever way they point.
        if differences and words.sample.rule is None:
            sentence += f" It has {listed(differences)}."
        elif differences:
            sentence += f" It scores {side} for {listed(differences)}."
        elif words.sample.rule is not None:
            sentence += f" None of its values makes it score {side}."
        sentences.append(sentence)
    return sentences
