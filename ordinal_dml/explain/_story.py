"""Choose what an explanation shows, and put it in words.

The text, the page and the figure all lay out this one story.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.wording import MISSING, cell_text, label_text, percent, shortened

if TYPE_CHECKING:
    from . import Neighbors, SampleExplanation

SAME, CLOSE = "same", "close"
MARK_MEANINGS = {SAME: "same as the sample", CLOSE: "close to it"}
# The share of a column's scale within which two cells are close.
_CLOSE_DIFFERENCE = 0.07
# One ordinary sample in a hundred passes this novelty too.
_WARNED_NOVELTY = 0.99
_SHOWN_PUSHES = 8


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


@dataclass(frozen=True)
class Story:
    """An explanation in words, with names and cells cut to ``width`` letters."""

    sample: "SampleExplanation"
    n_cases: int | None
    n_columns: int
    width: int

    def headline(self) -> str:
        """Name the sample and its prediction."""
        where = "" if self.sample.has_label else "at position "
        return (
            f"Sample {where}{label_text(self.sample.label)}: "
            f"predicted {label_text(self.sample.prediction)}"
        )

    def votes(self) -> list[tuple[str, float]]:
        """List each class with its share of the vote, lowest first."""
        shares = self.sample.distribution.items()
        return [(self._label(label), share) for label, share in shares]

    def is_novel(self) -> bool:
        """Tell whether the reader must be warned."""
        return bool(
            self.sample.unusual or (self.sample.novelty or 0) >= _WARNED_NOVELTY
        )

    def novelty(self) -> str | None:
        """Say whether anything like the sample was seen."""
        if self.sample.novelty is None:
            return None
        if self.sample.unusual:
            columns = map(self.sample.feature_names.index, self.sample.unusual[:3])
            cells = ", or ".join(map(self._named_cell, columns))
            return f"Take care: training rows had nothing like {cells}."
        share = percent(round(self.sample.novelty, 2))
        verdict = "Take care: it is unlike" if self.is_novel() else "It resembles"
        return (
            f"{verdict} the training rows, {share} of which lie nearer to their cases "
            "than it does to its own."
        )

    def score(self) -> str | None:
        """Place the score on the scale of the classes."""
        sample = self.sample
        if sample.score is None or sample.class_scores is None:
            return None
        scores = list(sample.class_scores.items())
        above = int(np.searchsorted([value for _, value in scores], sample.score))
        around = [
            f"{self._label(label)} stands at {value:.2f}"
            for label, value in scores[max(above - 1, 0) : above + 1]
        ]
        return (
            f"Its columns push the score from the average of {sample.baseline:.2f} to "
            f"{sample.score:.2f}. On that scale, class {' and class '.join(around)}."
        )

    def pushes(self) -> list[tuple[str, float]]:
        """List the largest pushes, and then all the others as one."""
        pushes = np.array(list((self.sample.contributions or {}).values()))
        order = np.argsort(-np.abs(pushes), kind="stable")
        if len(order) <= _SHOWN_PUSHES + 1:
            return [(self._named_cell(j), pushes[j]) for j in order]
        shown, rest = order[:_SHOWN_PUSHES], order[_SHOWN_PUSHES:]
        others = f"{len(rest)} other columns", pushes[rest].sum()
        return [*((self._named_cell(j), pushes[j]) for j in shown), others]

    def contrasts(self) -> Iterator[str]:
        """Describe the nearest case of a higher class, and of a lower one."""
        for side, case in (self.sample.contrasts or {}).items():
            differences = "; ".join(
                f"{self._label(name)} = {self._cell(theirs)} "
                f"(sample: {self._cell(ours)})"
                for name, (ours, theirs) in case.differences.items()
            )
            yield (
                f"The nearest {side} case is "
                f"{self._row_name(case.row_label, self.sample.neighbors)}, of class "
                f"{self._label(case.label)}. "
                + (
                    f"It has {differences}."
                    if differences
                    else "It has the same values."
                )
            )

    def tables(self) -> Iterator[CaseTable]:
        """Yield the learned neighbours, and any Euclidean ones."""
        sample, columns = self.sample, self._shown_columns()
        classes = list(sample.distribution)
        own_cells = [cell_text(sample.values[j]) for j in columns]
        for metric, neighbors in sample._groups():
            figures = self._figures(neighbors)
            top = Line(
                "Sample",
                f"predicted {self._label(sample.prediction)}",
                classes.index(sample.prediction),
                [""] * len(figures),
                [shortened(cell, self.width) for cell in own_cells],
                [""] * len(columns),
            )
            cases = [
                Line(
                    self._row_name(neighbors.row_labels[i], neighbors),
                    self._label(label),
                    classes.index(label),
                    [texts[i] for texts in figures.values()],
                    [self._cell(neighbors.values[i, j]) for j in columns],
                    [self._mark(neighbors, i, j) for j in columns],
                )
                for i, label in enumerate(neighbors.classes.tolist()[: self.n_cases])
            ]
            yield CaseTable(
                f"{metric.capitalize()} neighbours",
                self._caption(neighbors, len(cases), len(columns)),
                list(figures),
                [self._label(sample.feature_names[j]) for j in columns],
                [top, *cases],
            )

    def _shown_columns(self) -> list[int]:
        names, relevance = self.sample.feature_names, self.sample.relevance
        relevance = np.zeros(len(names)) if relevance is None else relevance
        is_usual = ~np.isin(names, self.sample.unusual or [])
        return np.lexsort((-relevance, is_usual))[: self.n_columns].tolist()

    def _figures(self, neighbors: "Neighbors") -> dict[str, list[str]]:
        figures = {"vote": list(map(percent, neighbors.weights))}
        if neighbors.plain_weights is not None:
            figures["unadapted"] = list(map(percent, neighbors.plain_weights))
        elif neighbors.distances is not None:
            figures["distance"] = [
                cell_text(float(f"{each:.3g}")) for each in neighbors.distances
            ]
        return figures

    def _mark(self, neighbors: "Neighbors", case: int, column: int) -> str:
        ours, theirs = self.sample.values[column], neighbors.values[case, column]
        if neighbors.differences is None or MISSING in map(cell_text, (ours, theirs)):
            return ""
        if cell_text(ours).casefold() == cell_text(theirs).casefold():
            return SAME
        return CLOSE if neighbors.differences[case, column] <= _CLOSE_DIFFERENCE else ""

    def _caption(self, neighbors: "Neighbors", n_cases: int, n_columns: int) -> str:
        held, n_all = percent(neighbors.weights[:n_cases].sum()), len(neighbors)
        count = f"All {n_all}" if n_cases == n_all else f"{n_cases} of {n_all}"
        caption = f"{count}, with {held} of the vote"
        if n_columns < (width := len(self.sample.feature_names)):
            which = "first" if self.sample.relevance is None else "most telling"
            caption += f", in the {n_columns} {which} of {width} columns"
        if neighbors.plain_weights is None:
            return f"{caption}."
        background = percent(sum((self.sample.background or {}).values()))
        return (
            f"{caption}. Their votes are adapted to meet the score. The overall class "
            f"frequencies hold {background}."
        )

    def _row_name(self, label: Any, neighbors: "Neighbors") -> str:
        return f"{'row' if neighbors.has_labels else 'position'} {self._label(label)}"

    def _named_cell(self, column: int) -> str:
        name, cell = self.sample.feature_names[column], self.sample.values[column]
        return f"{self._label(name)} = {self._cell(cell)}"

    def _label(self, label: Any) -> str:
        return shortened(label_text(label), self.width)

    def _cell(self, cell: Any) -> str:
        return shortened(cell_text(cell), self.width)
