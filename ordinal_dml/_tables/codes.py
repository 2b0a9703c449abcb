"""How one column becomes numbers: on a scale, or as levels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .._data.spelling import plain_spelling
from .._utils.linalg import probe_rows
from .._utils.outliers import inlier_range
from .._utils.records import stored_as
from .._utils.typing import Array
from .table import Cells
from .typed import read_dates, read_numbers

# More knots trace a skewed column more finely, and enlarge the model.
_N_KNOTS = 200
# Each level that keeps an output of its own adds a dimension to every distance.
_MOST_LEVELS = 12
_LEAST_LEVEL_ROWS = 2
GAP, UNSEEN = -1, -2


def _in_seconds(values: Array) -> Array:
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return values / np.timedelta64(1, "s")


def _positions(values: Array, levels: Array) -> Array:
    """Return each cell's place among the levels, by its spelling if need be."""
    codes, distinct = pd.factorize(values)
    exact = {level: place for place, level in enumerate(levels.tolist())}
    loose = {plain_spelling(level): place for level, place in exact.items()} | {"": GAP}
    places = [
        exact[value] if value in exact else loose.get(plain_spelling(value), UNSEEN)
        for value in distinct.tolist()
    ]
    return np.array([*places, GAP])[codes]


@stored_as("scale code")
@dataclass(frozen=True)
class ScaleCode:
    """A column of numbers, dates, durations or ordered levels.

    Attributes
    ----------
    kind : {"number", "date", "duration", "ordered"}
        How its cells are read.
    knots, heights : ndarray
        A value's height, from 0 to 1, is the mean of its place in the range and its
        quantile. Beyond the knots it stays at the ends.
    median : float
        The height that stands in for a gap.
    gap_share : float
        The share of the training cells that were gaps. If any, an output marks them.
    levels : ndarray or None
        The ordered levels.
    was_text : bool
        Whether the training cells had to be read from text.
    decimal_mark : str or None
        The mark that such text used.
    """

    kind: str
    knots: Array
    heights: Array
    median: float = 0.0
    gap_share: float = 0.0
    levels: Array | None = None
    was_text: bool = False
    decimal_mark: str | None = None

    @classmethod
    def fit(cls, cells: Cells, kind: str, **reading: object) -> "ScaleCode":
        """Learn the scale of these cells."""
        code = cls(kind, np.zeros(1), np.zeros(1), **reading)  # type: ignore[arg-type]
        numbers = code.numbers(cells)
        finite = numbers[np.isfinite(numbers)]
        code = replace(code, gap_share=float(np.isnan(numbers).mean()))
        if not len(finite):
            return code
        (low,), (high,) = inlier_range(finite[:, np.newaxis])
        if high - low <= 1e-14 * abs(low):
            return replace(code, knots=np.array([low]))
        probe = np.sort(finite[probe_rows(len(finite))]).clip(low, high)
        chosen = np.linspace(0, len(probe) - 1, _N_KNOTS).round().astype(int)
        knots = np.unique(np.r_[low, probe[chosen], high])
        below, up_to = (
            np.searchsorted(probe, knots, side) for side in ("left", "right")
        )  # type: ignore[call-overload]
        heights = ((knots - low) / (high - low) + (below + up_to) / 2 / len(probe)) / 2
        median = float(np.interp(np.median(probe), knots, heights))
        return replace(code, knots=knots, heights=heights, median=median)

    def numbers(self, cells: Cells) -> Array:
        """Return the cells as numbers, with NaN for a gap or what cannot be read."""
        values = cells.values
        if self.levels is not None:
            places = _positions(values, self.levels)
            return np.where(places >= 0, places, np.nan)
        if values.dtype == object:
            codes, texts = pd.factorize(values)
            if self.kind == "number":
                numbers = read_numbers(texts, self.decimal_mark)[0]
            elif self.kind == "date":
                numbers = _in_seconds(read_dates(texts))
            else:
                numbers = _in_seconds(
                    pd.to_timedelta(texts, errors="coerce").to_numpy()
                )
            return np.append(numbers, np.nan)[codes]
        if pd.isna(values).all():  # pandas reads an empty column as floats
            return np.full(len(values), np.nan)
        if kind_of(values) != self.kind:
            raise ValueError(
                f"Column {cells.name!r} holds {kind_of(values)}s, but held "
                f"{self.kind}s in fit."
            )
        return values.astype(float) if self.kind == "number" else _in_seconds(values)

    def places(self, cells: Cells) -> Array:
        """Return the heights, with NaN for a gap."""
        numbers = self.numbers(cells)
        return np.where(
            np.isnan(numbers), np.nan, np.interp(numbers, self.knots, self.heights)
        )

    def outputs(self, cells: Cells) -> list[Array]:
        """Return the columns that ``suffixes`` names."""
        places = self.places(cells)
        gaps = np.isnan(places)
        outputs = [np.where(gaps, self.median, places)] if len(self.knots) > 1 else []
        return outputs + [gaps] * (0 < self.gap_share < 1)

    def suffixes(self) -> list[str]:
        """Return what each output adds to the column's name."""
        return [""] * (len(self.knots) > 1) + ["=(missing)"] * (0 < self.gap_share < 1)

    def excess(self, cells: Cells) -> Array:
        """Return how far beyond the training range each cell lies, in such ranges."""
        numbers, low, high = self.numbers(cells), self.knots[0], self.knots[-1]
        beyond = np.fmax(np.maximum(low - numbers, numbers - high), 0.0)
        return (beyond / (high - low) if high > low else beyond > 0).clip(max=1e6)

    def surprise(self, cells: Cells) -> Array:
        """Return 1 for a level that the order lacks, else 0."""
        if self.levels is None:
            return np.zeros(len(cells.values))
        return 1.0 * (_positions(cells.values, self.levels) == UNSEEN)


@stored_as("level code")
@dataclass(frozen=True)
class LevelCode:
    """A column of unordered levels.

    Attributes
    ----------
    levels, counts : ndarray
        All training levels in their commonest spelling, commonest first.
    n_gaps : int
        How many training cells were gaps.
    """

    levels: Array
    counts: Array
    n_gaps: int

    @classmethod
    def fit(cls, cells: Cells) -> "LevelCode":
        """Count the levels; spellings of one level count together."""
        codes, distinct = pd.factorize(cells.values)
        counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
        totals: dict[str, int] = {}
        spelling_of: dict[str, object] = {}
        for count, value in sorted(
            zip(counts.tolist(), distinct.tolist(), strict=True),
            key=lambda pair: (-pair[0], len(str(pair[1])), str(pair[1])),
        ):
            if key := plain_spelling(value):
                totals[key] = totals.get(key, 0) + count
                spelling_of.setdefault(key, value)
        keys = sorted(totals, key=lambda key: (-totals[key], key))
        return cls(
            np.array([spelling_of[key] for key in keys], dtype=object),
            np.array([totals[key] for key in keys], dtype=int),
            len(codes) - sum(totals.values()),
        )

    @cached_property
    def _groups(self) -> dict[str, tuple[int, int]]:
        """The first and the last place that each output marks, by its suffix."""
        n_kept = int((self.counts[:_MOST_LEVELS] >= _LEAST_LEVEL_ROWS).sum())
        groups = [(f"={self.levels[place]}", (place, place)) for place in range(n_kept)]
        if n_kept < len(self.levels):
            groups.append(("=(rare)", (n_kept, len(self.levels))))
        if self.n_gaps:
            groups.append(("=(missing)", (GAP, GAP)))
        # One of two groups says all, and one alone says nothing.
        return dict(groups if len(groups) > 2 else groups[1:])

    def places(self, cells: Cells) -> Array:
        """Return each cell's level as a number, with NaN for a gap."""
        places = _positions(cells.values, self.levels)
        return np.where(places == GAP, np.nan, places)

    def outputs(self, cells: Cells) -> list[Array]:
        """Return the columns that ``suffixes`` names.

        An unseen level is a rare one. Where no output fits a cell, each gets its mean.
        """
        places = _positions(cells.values, self.levels)
        if "=(rare)" in self._groups:
            places[places == UNSEEN] = len(self.levels)
        unknown = (places == UNSEEN) | ((places == GAP) & (not self.n_gaps))
        counts, n_rows = np.r_[self.counts, 0], self.counts.sum() + self.n_gaps
        return [
            np.where(
                unknown,
                (self.n_gaps if first == GAP else counts[first : last + 1].sum())
                / n_rows,
                (first <= places) & (places <= last),
            )
            for first, last in self._groups.values()
        ]

    def suffixes(self) -> list[str]:
        """Return what each output adds to the column's name."""
        return list(self._groups)

    def excess(self, cells: Cells) -> Array:
        """Return zeros, since levels have no range."""
        return np.zeros(len(cells.values))

    def surprise(self, cells: Cells) -> Array:
        """For an unseen level, return the share of training rows whose level recurs."""
        recurring = 1 - (self.counts == 1).sum() / (self.counts.sum() + self.n_gaps)
        return recurring * (_positions(cells.values, self.levels) == UNSEEN)


def kind_of(values: Array) -> str:
    """Name what an array that is not of objects holds."""
    return {"M": "date", "m": "duration"}.get(values.dtype.kind, "number")
