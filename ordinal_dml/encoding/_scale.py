"""Columns that have an order: numbers, dates, durations and ordered levels."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._input.odd_values import remark_on_range
from .._stats.curves import mid_quantiles
from .._stats.sampling import evenly_spaced
from .._stats.scaling import inliers_of_sorted, varies
from .._storage.packing import stored_as
from .._utils.typing import Array
from ._column import MISSING, READ, UNREAD, ColumnEncoder, Reading
from ._levels import LevelFinder
from ._table import Cells
from ._target import Target
from ._typed import (
    bare_numbers,
    has_zones,
    hour_and_weekday,
    in_seconds,
    means_no_value,
    read_clock_times,
    read_dates,
    read_numbers,
)

# More knots trace a skewed column more finely, and enlarge the model.
_N_KNOTS = 200
_N_OUTLIER_KNOTS = 8
# Outliers are ranked in this share of a range beyond each end. More would set them
# farther apart, and let a stray 999 shrink the other rows.
_OUTLIER_ROOM = 0.25
# With this many outliers at one end, a new one there is no news.
_FAMILIAR_OUTLIERS = 5
# New rows have later dates. Beyond these fifty years, in seconds, a date is a code.
_LIFETIME = 1.6e9


@stored_as("scale")
@dataclass(frozen=True)
class ScaleEncoder(ColumnEncoder):
    """One height a cell, and indicators of missing and labelled values.

    Attributes
    ----------
    kind : {"number", "date", "duration", "ordered"}
        How its cells are read.
    knots, heights : ndarray
        A value's height is the mean of its place in the range and its quantile. Beyond
        the knots it stays at the ends.
    median : float
        The height that stands in for a missing value.
    missing_share, unread_share : float
        The share of the training cells without a value, and of those that held text
        which could not be read. If there were any, an output marks them.
    levels : ndarray or None
        The ordered levels.
    was_text : bool
        Whether the training cells had to be read from text.
    decimal_mark : str or None
        The mark that such text used.
    is_zoned : bool or None
        Whether its times had a zone.
    familiar : ndarray or None
        The range beyond which a value is unusual; by default that of the knots.
    labels, label_values : ndarray or None
        The texts that stand for some of the numbers, and the numbers that they sit at.
    date_order : {"day", "month"} or None
        Which comes first in dates such as 31/01/2024.
    is_percent : bool
        Whether all its numbers were percentages.
    clock_zone : str or None
        For timestamps, the zone in which their hour and weekday count too.
    unread_texts : ndarray or None
        Texts of the fit that could not be read, which are no news in a new row.
    """

    kind: str
    knots: Array
    heights: Array
    median: float = 0.0
    missing_share: float = 0.0
    levels: Array | None = None
    was_text: bool = False
    decimal_mark: str | None = None
    unread_share: float = 0.0
    is_zoned: bool | None = None
    familiar: Array | None = None
    labels: Array | None = None
    label_values: Array | None = None
    date_order: str | None = None
    is_percent: bool = False
    clock_zone: str | None = None
    unread_texts: Array | None = None

    is_ordered = True
    _finder = LevelFinder

    @classmethod
    def fit(cls, cells: Cells, kind: str, **settings: Any) -> "ScaleEncoder":
        """Learn the scale of these cells."""
        encoder = cls(kind, np.zeros(1), np.zeros(1), **settings)
        reading = encoder.read(cells)
        encoder = replace(
            encoder,
            missing_share=float((reading.states < READ).mean()),
            unread_share=float((reading.states == UNREAD).mean()),
            is_zoned=has_zones(cells) if kind == "date" else None,
            unread_texts=_recurring(cells.values[reading.states == UNREAD]),
        )
        values = np.sort(reading.values[np.isfinite(reading.values)])
        if not len(values):
            return encoder
        low, high = inliers_of_sorted(values)[[0, -1]]
        if not varies(high - low, low):
            return replace(encoder, knots=np.array([low]))
        lower, upper = values[values < low], values[values > high]
        ends = [evenly_spaced(each, _N_OUTLIER_KNOTS) for each in (lower, upper)]
        knots = np.unique(np.r_[low, high, evenly_spaced(values, _N_KNOTS), *ends])
        heights = (_places(values, knots, low, high) + mid_quantiles(values, knots)) / 2
        return replace(
            encoder,
            knots=knots,
            heights=heights,
            median=float(np.interp(np.median(values), knots, heights)),
            familiar=np.array(
                [
                    low if len(lower) < _FAMILIAR_OUTLIERS else values[0],
                    high if len(upper) < _FAMILIAR_OUTLIERS else values[-1],
                ]
            ),
        )

    def straight(self, values: Array) -> "ScaleEncoder":
        """Return the scale of these values without its quantiles, and so a line."""
        values = np.sort(values[np.isfinite(values)])
        heights = _places(values, self.knots, *inliers_of_sorted(values)[[0, -1]])
        median = float(np.interp(np.median(values), self.knots, heights))
        return replace(self, heights=heights, median=median)

    def fit_alike(self, cells: Cells) -> "ScaleEncoder":
        names = "levels was_text decimal_mark labels label_values date_order is_percent"
        settings = {name: getattr(self, name) for name in names.split()}
        return self.fit(cells, self.kind, clock_zone=self.clock_zone, **settings)

    def learn(self, cells: Cells, target: Target) -> tuple[ColumnEncoder, list[Array]]:
        """Let each row count in the quantiles by its weight."""
        encoder, reading = self, self.read(cells)
        rows = np.flatnonzero(np.isfinite(reading.values) & (target.weights > 0))
        if len(self.knots) > 1 and np.ptp(target.weights[rows]):
            rows = rows[np.argsort(reading.values[rows])]
            values, weights = reading.values[rows], target.weights[rows]
            quantiles = mid_quantiles(values, self.knots, weights)
            heights = self.heights + (quantiles - mid_quantiles(values, self.knots)) / 2
            median = float(np.interp(0.5, quantiles, heights))
            encoder = replace(self, heights=heights, median=median)
        return encoder, encoder.outputs(reading)

    def read(self, cells: Cells) -> Reading:
        values = cells.values
        if self.levels is not None:
            return self._read_levels(values)
        if values.dtype == object:
            return self._read_objects(values)
        if kind_of(values) == self.kind:
            numbers = (
                values.astype(float) if self.kind == "number" else in_seconds(values)
            )
        elif pd.isna(values).all():  # pandas reads an empty column as floats
            numbers = np.full(len(values), np.nan)
        elif self.was_text:  # where any cell may be unreadable, whatever its type
            states = np.where(pd.isna(values), MISSING, UNREAD)
            return Reading(np.full(len(values), np.nan), states)
        else:
            raise ValueError(
                f"Column {cells.name!r} holds {kind_of(values)}s, but held "
                f"{self.kind}s in fit."
            )
        return Reading(numbers, -np.isnan(numbers).view(np.int8))

    @cached_property
    def _find(self) -> LevelFinder:
        names = self.labels if self.levels is None else self.levels
        assert names is not None
        return self._finder(names)

    def _read_levels(self, values: Array) -> Reading:
        """Give each level its place. Among numbered levels, any number has one."""
        places = self._find(values)
        numbers = np.where(places >= 0, places, np.nan)
        if (places == UNREAD).any() and self._numbered_levels is not None:
            unread = np.flatnonzero(places == UNREAD)
            given = pd.to_numeric(values[unread], errors="coerce").astype(float)
            numbers[unread] = np.interp(given, *self._numbered_levels)
        return Reading(numbers, np.minimum(places, READ) * np.isnan(numbers))

    @cached_property
    def _numbered_levels(self) -> tuple[Array, Array] | None:
        assert self.levels is not None
        places = np.flatnonzero(are_numbers(self.levels))
        numbers = self.levels[places].astype(float)
        is_scale = len(places) > 1 and (np.diff(numbers) > 0).all()
        return (numbers, places) if is_scale else None

    def _read_objects(self, values: Array) -> Reading:
        codes, texts = pd.factorize(values)
        numbers, states = self._parse(texts), np.zeros(len(texts), dtype=int)
        failed = np.isnan(numbers)
        is_missing = means_no_value(texts[failed])
        is_missing |= np.array([t in self._finder.missing for t in texts[failed]], bool)
        states[failed] = np.where(is_missing, MISSING, UNREAD)
        if self.label_values is not None:
            is_label = (places := self._find(texts)) >= 0
            numbers[is_label] = self.label_values[places[is_label]]
            states[is_label] = places[is_label] + 1
        return Reading(
            np.append(numbers, np.nan)[codes], np.append(states, MISSING)[codes]
        )

    def _parse(self, texts: Array) -> Array:
        if self.kind == "number":
            return read_numbers(texts, self.decimal_mark or ".")[0]
        if self.kind == "date":
            return in_seconds(read_dates(texts, self.date_order))
        seconds = in_seconds(pd.to_timedelta(texts, errors="coerce").to_numpy())
        of_day = in_seconds(read_clock_times(texts))
        return np.where(np.isnan(of_day), seconds, of_day)

    def outputs(self, reading: Reading) -> list[Array]:
        outputs = []
        if len(self.knots) > 1:
            outputs.append(np.interp(reading.values, self.knots, self.heights))
            if reading.states.any():
                outputs[0][np.isnan(reading.values)] = self.median
        if self.clock_zone is not None:
            outputs += hour_and_weekday(reading.values, self.clock_zone)
        if self.labels is not None:
            outputs += [reading.states == j + 1 for j in range(len(self.labels))]
        return (
            [*outputs, reading.states < READ] if 0 < self.missing_share < 1 else outputs
        )

    def suffixes(self) -> list[str]:
        labels = [] if self.labels is None else [f"={each}" for each in self.labels]
        missing = ["=(missing)"] * (0 < self.missing_share < 1)
        clock = ["=(hour)", "=(weekday)"] * (self.clock_zone is not None)
        return [""] * (len(self.knots) > 1) + clock + labels + missing

    def plain_curve(self) -> tuple[Array, Array] | None:
        is_plain = self.kind == "number" and self.suffixes() == [""]
        return (self.knots, self.heights) if is_plain and not self.is_percent else None

    def places(self, reading: Reading) -> Array:
        return reading.values.clip(self.knots[0], self.knots[-1])

    def distances(self, cases: Reading, sample: Reading) -> Array:
        theirs, ours = (
            np.interp(each.values, self.knots, self.heights) for each in (cases, sample)
        )
        beyond = self.excess(cases) - self.excess(sample)
        return np.minimum(np.abs(theirs - ours) + np.abs(beyond), 1.0)

    def shown(self, cells: Cells) -> Array:
        reading, shown = self.read(cells), cells.as_objects()
        if self.was_text and cells.values.dtype == object:
            values = reading.values
            if self.kind == "date":
                values = (values * 1e6).round().astype("datetime64[us]")
            elif self.kind == "duration":
                values = (values * 1e6).round().astype("timedelta64[us]")
            shown = Cells(cells.name, values, is_clock=True).as_objects()
        shown[reading.states < READ] = None
        return shown

    def expected_shares(self) -> tuple[float, float]:
        return self.missing_share, self.unread_share

    def surprise(self, reading: Reading) -> Array:
        """Take unreadable text as missing, once the fit has met some."""
        return super().surprise(reading) * (self.unread_share == 0)

    @property
    def familiar_range(self) -> Array:
        return (self.knots if self.familiar is None else self.familiar)[[0, -1]]

    def is_later(self, reading: Reading) -> Array:
        """Mark the dates that follow the training dates, as those of new rows will."""
        gaps = reading.values - self.familiar_range[1]
        return (self.kind == "date") & (gaps > 0) & (gaps < _LIFETIME)

    def excess(self, reading: Reading) -> Array:
        low, high = self.familiar_range
        beyond = np.fmax(np.maximum(low - reading.values, reading.values - high), 0.0)
        return (beyond / (high - low) if high > low else beyond > 0).clip(max=1e6)

    def own_excess(self, reading: Reading) -> Array:
        excess, rows = self.excess(reading), np.flatnonzero(np.isfinite(reading.values))
        if len(rows) > 3:
            ends = rows[
                np.argpartition(reading.values[rows], [0, 1, -2, -1])[[0, 1, -2, -1]]
            ]
            first, second, last_but_one, last = reading.values[ends]
            if second < last_but_one:
                gaps = [
                    (second - first) / (last - second),
                    (last - last_but_one) / (last_but_one - first),
                ]
                excess[ends[[0, -1]]] = np.maximum(excess[ends[[0, -1]]], gaps)
        return excess

    def unexpected(self, cells: Cells, reading: Reading) -> Array:
        rows = np.flatnonzero(reading.states == UNREAD)
        if self.unread_texts is None:
            return rows
        return rows[
            ~pd.Series(cells.values[rows], dtype=object).isin(self.unread_texts)
        ]

    def remark_on_range(self, cells: Cells, reading: Reading) -> str | None:
        if self.levels is not None or len(self.knots) == 1:
            return None
        (low, high), values = self.familiar_range, reading.values
        is_expected = np.isin(
            values, self.knots[(self.knots < low) | (self.knots > high)]
        )
        values = np.where(is_expected | self.is_later(reading), np.nan, values)
        return remark_on_range(values, low, high, lambda row: cells.as_objects()[row])

    def remark_on(self, cells: Cells, reading: Reading) -> str | None:
        if self.is_percent and len(bare := bare_numbers(_distinct(cells))):
            raise ValueError(
                f"Column {cells.name!r} held percentages in fit, but now holds "
                f"{bare[0]!r}, which could be a percentage or a fraction. Write it "
                'with its sign, as in "45%".'
            )
        if self.is_zoned is not None and has_zones(cells) not in (None, self.is_zoned):
            now, then = ("without", "with") if self.is_zoned else ("with", "without")
            return (
                f"holds times {now} a zone, but held times {then} one in fit. Those "
                "without are taken as UTC; use tz_localize to say otherwise."
            )
        is_text = cells.values.dtype == object
        if self.was_text and not is_text and (reading.states == UNREAD).any():
            return (
                f"holds {kind_of(cells.values)}s, but held {self.kind}s as text in "
                "fit. They are read as missing."
            )
        if self.was_text or self.levels is not None or not is_text:
            return None
        return self.remark_on_text(cells)

    def remark_on_text(self, cells: Cells) -> str | None:
        """Show how the column's texts are read, if it has any but its labels."""
        texts = cells.texts()
        reading = self.read(Cells(cells.name, texts))
        readings = []
        if len(read := np.flatnonzero(reading.states == READ)):
            shown = max(read, key=lambda i: "," in texts[i])  # what could be misread
            value = f"{reading.values[shown]:.12g}"
            if self.kind != "number":
                value = "a time of day" if self.was_text else "a duration"
            if self.kind == "date":
                value = "a date"
                value += f", with the {self.date_order} first" * bool(self.date_order)
            readings.append(f"{texts[shown]!r} is read as {value}")
        if (reading.states < READ).any():
            readings.append(f"{texts[reading.states.argmin()]!r} is read as missing")
        if not readings:
            return None
        kind = "time" if self.kind == "duration" else self.kind
        return f"holds {kind}s as text: {', and '.join(readings)}."


def kind_of(values: Array) -> str:
    """Name what an array that is not of objects holds."""
    return {"M": "date", "m": "duration"}.get(values.dtype.kind, "number")


def are_numbers(levels: Array) -> Array:
    """Mark the levels that are numbers, and not just spelled like them."""
    return np.array(
        [isinstance(v, Real) and not isinstance(v, bool) for v in levels], bool
    )


def _distinct(cells: Cells) -> Array:
    return pd.unique(cells.as_objects()[pd.notna(cells.values)])


def _recurring(texts: Array) -> Array | None:
    if not len(texts):
        return None
    counts = pd.Series(texts, dtype=object).value_counts()
    return np.array(sorted(counts.index[counts > 1], key=str), object)


def _places(values: Array, knots: Array, low: float, high: float) -> Array:
    """Place the knots from 0 to 1 between these ends, and outliers just beyond."""
    lower, upper = values[values < low], values[values > high]
    return (knots.clip(low, high) - low) / (high - low) + _OUTLIER_ROOM * (
        _outlier_ranks(upper, knots) - _outlier_ranks(-lower[::-1], -knots)
    )


def _outlier_ranks(outliers: Array, knots: Array) -> Array:
    """Return a half to 1 for the knots among these ascending outliers, else 0."""
    if not len(outliers):
        return np.zeros(len(knots))
    return (knots >= outliers[0]) * (1 + mid_quantiles(outliers, knots)) / 2
