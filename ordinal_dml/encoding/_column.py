"""How a column of any kind becomes numbers, and what is said of odd new cells."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._display.wording import shortened
from .._input.odd_values import LEAST_JUDGED_ROWS
from .._utils.typing import Array
from ._table import Cells
from ._target import Target

# The states of a cell. Positive ones are an encoder's own marked values.
READ, MISSING, UNREAD = 0, -1, -2
# A cell is unread, and not merely rare, if it is this much of a surprise.
UNREAD_SURPRISE = 0.9
Remarks = dict[int, str]


@dataclass(frozen=True)
class Reading:
    """A column as its encoder understands it: values in its own form, and states."""

    values: Any
    states: Array


class ColumnEncoder(ABC):
    """Reads one column's cells, and turns the reading into outputs of about 0 to 1."""

    # What the column holds, in a word, and its levels if it has any.
    kind: str
    levels: Array | None
    # Whether its cells have an order, along which its first output rises.
    is_ordered: ClassVar[bool] = False

    @abstractmethod
    def read(self, cells: Cells) -> Reading:
        """Read the cells."""

    @abstractmethod
    def outputs(self, reading: Reading) -> list[Array]:
        """Return the columns that ``suffixes`` names."""

    @abstractmethod
    def suffixes(self) -> list[str]:
        """Return what each output adds to the column's name."""

    @abstractmethod
    def places(self, reading: Reading) -> Array:
        """Return one number a cell, by which cells are told apart and lined up."""

    @abstractmethod
    def distances(self, cases: Reading, sample: Reading) -> Array:
        """Return how far cells that were read are from a sample's, from 0 to 1."""

    @abstractmethod
    def expected_shares(self) -> tuple[float, float]:
        """Return the shares of missing and unreadable cells expected in new rows."""

    @abstractmethod
    def fit_alike(self, cells: Cells) -> "ColumnEncoder | None":
        """Fit an encoder that reads other rows of this column in the same way."""

    @property
    def learns(self) -> bool:
        """Whether ``learn`` would use labels."""
        return False

    def learn(
        self, cells: Cells, target: Target
    ) -> tuple["ColumnEncoder", list[Array]]:
        """Return the finished encoder, and the training rows' outputs, out of fold."""
        return self, self.outputs(self.read(cells))

    def plain_curve(self) -> tuple[Array, Array] | None:
        """Return knots and heights, if its one output is such a curve of a number."""
        return None

    def caveat(self) -> str | None:
        """Say so if much of the column is lost in the finished encoder."""
        return None

    def remark_on(self, cells: Cells, reading: Reading) -> str | None:
        """Say so if new cells have come in another form than those of the fit."""
        return None

    def unexpected(self, cells: Cells, reading: Reading) -> Array:
        """List the new cells that cannot be read as the fitted ones were."""
        is_unread = reading.states == UNREAD
        return np.flatnonzero(is_unread & (self.surprise(reading) > UNREAD_SURPRISE))

    def remark_on_range(self, cells: Cells, reading: Reading) -> str | None:
        """Say so if new cells lie far or mostly beyond the training range."""
        return None

    def excess(self, reading: Reading) -> Array:
        """Return how far beyond the training range each cell lies, in such ranges."""
        return np.zeros(len(reading.states))

    def own_excess(self, reading: Reading) -> Array:
        """Return that of all training cells, each against the range of the others."""
        return self.excess(reading)

    def surprise(self, reading: Reading) -> Array:
        """Return, from 0 to 1, how far each cell is of a kind never met in fit."""
        gaps, unread = self.expected_shares()
        return (reading.states == MISSING) * (gaps == 0) + (
            reading.states == UNREAD
        ) * (1 - unread)

    def differences(self, cases: Reading, sample: Reading) -> Array:
        """Return how far any cells are from a sample's, from 0 to 1."""
        apart = np.where(
            (cases.states == MISSING) | (sample.states == MISSING), 0.5, 1.0
        )
        return np.where(
            (cases.states == READ) & (sample.states == READ),
            self.distances(cases, sample),
            apart * (cases.states != sample.states),
        )

    def shown(self, cells: Cells) -> Array:
        """Return the cells as the values that they are taken for, or None."""
        return np.where(self.read(cells).states == MISSING, None, cells.as_objects())  # type: ignore[call-overload]

    def grid(self, reading: Reading, size: int) -> tuple[Array, Array]:
        """Choose rows whose cells span the column; give each row the nearest, too.

        Cells that were read come first, in order; then one of each other state.
        """
        read = np.flatnonzero(reading.states == READ)
        places = self.places(reading)[read]
        distinct, firsts = np.unique(places, return_index=True)
        if len(distinct) > size and (self.kind != "level"):
            # Half follow the rows, and half the values, so that a thin tail shows too.
            levels = np.linspace(0, 1, size // 2)
            wanted = np.r_[
                np.quantile(places, levels, method="nearest"),
                distinct[0] + levels * (distinct[-1] - distinct[0]),
            ]
            kept = np.unique(
                np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
            )
            distinct, firsts = distinct[kept], firsts[kept]
        nearest = np.empty(len(reading.states), dtype=np.intp)
        nearest[read] = np.searchsorted((distinct[1:] + distinct[:-1]) / 2, places)
        others = np.flatnonzero(reading.states != READ)
        _, examples, kinds = np.unique(
            -reading.states[others].clip(MISSING),
            return_index=True,
            return_inverse=True,
        )
        nearest[others] = len(distinct) + kinds
        return np.r_[read[firsts], others[examples]], nearest


def remark_on_new(encoder: ColumnEncoder, cells: Cells, reading: Reading) -> str | None:
    """Return the first of the things that are amiss with a column of new cells."""
    if remark := encoder.remark_on(cells, reading):
        return remark
    if reading.states.any() and (
        remark := _remark_on_losses(encoder, cells, reading)
        or _remark_on_unread(encoder, cells, reading)
    ):
        return remark
    return encoder.remark_on_range(cells, reading)


def _remark_on_unread(
    encoder: ColumnEncoder, cells: Cells, reading: Reading
) -> str | None:
    if not len(rows := encoder.unexpected(cells, reading)):
        return None
    example = shortened(repr(cells.as_objects()[rows[0]]), 40)
    is_new = not encoder.is_ordered or not encoder.expected_shares()[1]
    history = (
        "No such values occurred in training" if is_new else "They count as missing"
    )
    return (
        f"cannot be read in {len(rows):,} of {len(reading.states):,} rows, which hold "
        f"cells such as {example}. {history}."
    )


def _remark_on_losses(
    encoder: ColumnEncoder, cells: Cells, reading: Reading
) -> str | None:
    """Say so if a column that was mostly readable in the fit now mostly is not."""
    n_rows, usual = len(reading.states), min(sum(encoder.expected_shares()), 1.0)
    n_lost = np.count_nonzero(reading.states < READ)
    by_chance = usual + 3 * np.sqrt(usual * (1 - usual) / n_rows)
    if (
        n_rows < LEAST_JUDGED_ROWS
        or usual >= 0.5
        or n_lost <= n_rows * max(0.5, by_chance)
    ):
        return None
    worst = reading.states.argmin()
    example = shortened(repr(cells.as_objects()[worst]), 40)
    cause = (
        f"cells such as {example}"
        if reading.states[worst] == UNREAD
        else "missing values"
    )
    return (
        f"cannot be read in {n_lost:,} of {n_rows:,} rows, which hold {cause}. Give it "
        "in the form that it had in fit."
    )
