"""Name a sample's classes, columns and cells, cut to a width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._display.wording import cell_text, label_text, shortened, told_apart
from ._records import SampleRecord

POINTS = 100


@dataclass(frozen=True)
class Wording:
    """What the parts of a story share. Other rows are named only if ``names_rows``."""

    sample: SampleRecord
    width: int
    names_rows: bool = True
    name_of: Callable[[Any], Any] | None = None

    @cached_property
    def names(self) -> list[str]:
        """The columns' names."""
        names = self.sample.feature_names
        if self.name_of is not None:
            labels = self.sample._column_labels or names
            shown = map(self.name_of, labels)
            names = [
                name if new == label else new
                for name, label, new in zip(names, labels, shown, strict=True)
            ]
        return told_apart(names, self.width)

    @cached_property
    def _labels(self) -> dict[Any, str]:
        classes = self.sample.distribution
        return dict(zip(classes, told_apart(classes, self.width), strict=True))

    @property
    def _outcome(self) -> Any:
        name = self.sample._outcome
        return name if self.name_of is None else self.name_of(name)

    @property
    def outcome(self) -> str:
        """The name of what is predicted."""
        name = self._outcome
        return "class" if name is None else shortened(label_text(name), self.width)

    def label(self, label: Any) -> str:
        """Write a class."""
        return self._labels.get(label) or shortened(label_text(label), self.width)

    def named_class(self, label: Any) -> str:
        """Write a class for use in a sentence."""
        return f"“{self.label(label)}”"

    def cell(self, cell: Any) -> str:
        """Write a cell."""
        return shortened(cell_text(cell), self.width)

    def named_cell(self, column: int) -> str:
        """Write one of the sample's cells with its column."""
        return f"{self.names[column]} = {self.cell(self.sample.values[column])}"

    def row(self, label: Any, place: int) -> str:
        """Name a training row, or else give its place in a list."""
        if label is None or not self.names_rows:
            return _ordinal(place + 1) + " case"
        kind = "row" if self.sample.neighbors.has_labels else "position"
        return f"{kind} {shortened(label_text(label), self.width)}"

    def headline(self) -> str:
        """Name the sample and its prediction."""
        sample = self.sample
        where = "" if sample.has_label else "at position "
        who, answer = label_text(sample.label), label_text(sample.prediction)
        if sample._outcome is None:
            return f"Sample {where}{who}: predicted {answer}"
        return f"Sample {where}{who}, predicted {label_text(self._outcome)}: {answer}"


def _ordinal(number: int) -> str:
    """Write a place, which unlike a bare number cannot be read as a class."""
    last = 0 if number % 100 in (11, 12, 13) else number % 10
    return f"{number}{('th', 'st', 'nd', 'rd', 'th')[min(last, 4)]}"


def listed(texts: list[str], word: str = "and") -> str:
    """Join texts as a sentence would."""
    return f" {word} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def points(score: float) -> int:
    """Put a score on the scale that is shown."""
    return round(POINTS * score)


def steps_in_points(changes: Sequence[float], total: int) -> list[str]:
    """Write changes of score in whole points that add up to ``total``."""
    exact = POINTS * np.array(changes, dtype=float)
    whole = exact.round()
    while (lack := np.sign(total - whole.sum())) and exact.any():
        whole[np.where(exact != 0, lack * (exact - whole), -np.inf).argmax()] += lack
    return [signed(int(each)) for each in whole]


def signed(change: int) -> str:
    """Write a change in points; none has no sign."""
    return f"{change:+d}" if change else "0"


def median_class(shares: dict[Any, float]) -> Any:
    """Return the median of shares that are listed lowest class first."""
    return list(shares)[np.searchsorted(np.cumsum(list(shares.values())), 0.5 - 1e-12)]
