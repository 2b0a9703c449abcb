"""Name a sample's classes, columns and cells, cut to a width."""

from dataclasses import dataclass
from typing import Any

from .._display.wording import cell_text, label_text, shortened
from ._records import SampleRecord


@dataclass(frozen=True)
class Wording:
    """What the parts of a story share."""

    sample: SampleRecord
    width: int

    def label(self, label: Any) -> str:
        """Write a class or a name."""
        return shortened(label_text(label), self.width)

    def cell(self, cell: Any) -> str:
        """Write a cell."""
        return shortened(cell_text(cell), self.width)

    def named_cell(self, column: int) -> str:
        """Write one of the sample's cells with its column."""
        name, cell = self.sample.feature_names[column], self.sample.values[column]
        return f"{self.label(name)} = {self.cell(cell)}"

    def row(self, label: Any) -> str:
        """Name a training row."""
        kind = "row" if self.sample.neighbors.has_labels else "position"
        return f"{kind} {self.label(label)}"

    def headline(self) -> str:
        """Name the sample and its prediction."""
        where = "" if self.sample.has_label else "at position "
        return (
            f"Sample {where}{label_text(self.sample.label)}: "
            f"predicted {label_text(self.sample.prediction)}"
        )


def listed(texts: list[str], word: str = "and") -> str:
    """Join texts as a sentence would."""
    return f" {word} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def signed(change: float) -> str:
    """Write a change of score; one that rounds to nothing has no sign."""
    return f"{change:+.3f}" if round(change, 3) else "0.000"
