"""Decide what each column of a raw table holds, and say where it is not plain."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._display.wording import shortened
from .._input.odd_values import remark_on_codes
from .._input.order import composed, find_respelling
from .._stats.outliers import without_codes
from .._utils.typing import Array
from ._column import ColumnEncoder
from ._identifiers import is_distinct, names_groups, names_rows, reads_as_free_text
from ._levels import MOST_LEVELS, LevelEncoder
from ._scale import ScaleEncoder, are_numbers, kind_of
from ._table import Cells
from ._text import FreeTextEncoder
from ._times import hour_and_weekday
from ._typed import (
    date_order,
    doubt_about_numbers,
    has_zone,
    looks_like_local_date,
    means_no_value,
    read_clock_times,
    read_dates,
    read_numbers,
    zone_of_texts,
)

# Text is numbers if this share of its rows, or of many distinct values, reads as such.
# A lower share would take levels such as 1, 2 and "3+" for numbers with missing values.
_READABLE_SHARE = 0.9
_MANY_VALUES = 20
# Fewer values do well enough as levels, whatever they stand for.
_FEW_VALUES = 6
_WORD = re.compile(r"[^\W\d_]{2}\w*")
_AMOUNT = re.compile(r"[^\w@]*(?:[^\W\d]{1,4}[. ]+)?\d[^@]*$")

_IGNORED = "is an identifier, so it is ignored and not stored."
_TO_KEEP = "To keep it, make it an ordered pandas Categorical."


class Finding(NamedTuple):
    """A column's encoder, or None if it tells nothing; and any remark on it."""

    encoder: ColumnEncoder | None
    remark: str | None = None
    is_identifier: bool = False


def recognise(
    cells: Cells, *, is_plain: bool = False, groups: Array | None = None
) -> Finding:
    """Find what a column holds. A plain one is no identifier, and has no hours."""
    if groups is not None and not is_plain and names_groups(cells.values, groups):
        remark = "splits the rows as groups does, so it is ignored as an identifier."
        return Finding(None, remark, is_identifier=True)
    found = _fit_encoder(cells)
    if isinstance(scale := found.encoder, ScaleEncoder) and not is_plain:
        found = _reconsidered(cells, scale, found)
    if re.search(r"[;\t].*[;\t]", str(cells.name)):
        remark = (
            "looks like several columns. Was the file read with the wrong separator?"
        )
        found = found._replace(remark=remark)
    is_unused = found.encoder is not None and not found.encoder.suffixes()
    return found._replace(encoder=None) if is_unused else found


def _reconsidered(cells: Cells, scale: ScaleEncoder, found: Finding) -> Finding:
    """Drop numbers that name the rows, and let timestamps count by the clock too."""
    if scale.levels is not None or scale.labels is not None:
        return found
    values = scale.read(cells).values
    if (
        scale.kind == "number"
        and not scale.is_percent
        and names_rows(cells.name, values)
    ):
        return Finding(None, f"{_IGNORED} {_TO_KEEP}", is_identifier=True)
    if scale.kind == "number" and len(known := np.sort(values[np.isfinite(values)])):
        remarks = found.remark, remark_on_codes(known, *without_codes(known)[[0, -1]])
        return found._replace(remark=" It also ".join(filter(None, remarks)) or None)
    if scale.kind == "date" and np.isfinite(values).any():
        zone = cells.zone or zone_of_texts(cells.texts()) or "UTC"
        hours = hour_and_weekday(values[np.isfinite(values)], zone)[0]
        if np.ptp(hours) > 2 / 24:  # more than summer time makes of midnights
            return found._replace(encoder=replace(scale, clock_zone=zone))
    return found


def _fit_encoder(cells: Cells) -> Finding:
    if cells.values.dtype != object:
        return Finding(ScaleEncoder.fit(cells, kind_of(cells.values)))
    if cells.categories is not None:
        if encoder := _fit_labelled_numbers(cells, cells.categories):
            return Finding(encoder)
        if cells.ordered:
            levels = list(dict.fromkeys(map(composed, cells.categories)))
            ordered = np.fromiter(levels, object)
            return Finding(ScaleEncoder.fit(cells, "ordered", levels=ordered))
    texts = cells.texts()
    if cells.categories is not None:
        return _fit_text(cells, texts, None)
    if not len(texts):
        return Finding(ScaleEncoder.fit(cells, "number"))
    doubt = doubt_about_numbers(texts)
    # Postcodes are padded with zeros.
    is_padded = any(re.fullmatch(r"0\d+", text) for text in texts)
    if not (doubt or is_padded or _are_signed_grades(texts)) and (
        scale := _fit_typed_encoder(cells)
    ):
        remark = scale.remark_on_text(cells)
        if scale.is_zoned and not all(map(has_zone, texts[~means_no_value(texts)])):
            remark = f"{remark} Only some have a zone; the others are taken as UTC."
        return Finding(scale, remark)
    return _fit_text(cells, texts, doubt)


def _are_signed_grades(texts: Array) -> bool:
    """Tell grades such as "2-" and "2+" from a short scale that ends in "5+"."""
    found = [
        re.fullmatch(r"(\d\d?)([+-]?)", t.strip())
        for t in texts[~means_no_value(texts)]
    ]
    grades = [(int(each[1]), each[2]) for each in found if each]
    if not grades or len(grades) < len(found):
        return False
    top = max(grades)[0]
    return any(sign == "-" or (sign and number < top) for number, sign in grades)


def _fit_labelled_numbers(cells: Cells, levels: Array) -> ScaleEncoder | None:
    """Return a scale for numbers of which a few have labels, as Stata and SPSS give."""
    is_number = are_numbers(levels)
    numbers, labels = levels[is_number].astype(float), levels[~is_number]
    if not len(labels) or len(numbers) < max(_FEW_VALUES, 2 * len(labels) + 1):
        return None
    values = np.full(len(labels), np.nan)
    if cells.ordered:
        if (np.diff(numbers) < 0).any():
            return None
        # A label's own number is lost, so it stands where the order puts it.
        values = np.interp(
            np.flatnonzero(~is_number), np.flatnonzero(is_number), numbers
        )
    return ScaleEncoder.fit(cells, "number", labels=labels, label_values=values)


def _fit_typed_encoder(cells: Cells) -> ScaleEncoder | None:
    """Return a scale if the text is really numbers, dates or times of day."""
    codes, values = pd.factorize(cells.values)
    counts = np.bincount(codes[codes >= 0]) * ~means_no_value(values)

    def is_mostly(readable: Array) -> bool:
        n_values = np.count_nonzero(counts)
        return bool(readable.any()) and bool(
            counts[readable].sum() >= _READABLE_SHARE * counts.sum()
            or readable.sum() >= max(_READABLE_SHARE * n_values, _MANY_VALUES)
        )

    numbers, mark = read_numbers(values)
    if is_mostly(~np.isnan(numbers)):
        is_percent = any("%" in str(value) for value in values[~np.isnan(numbers)])
        return ScaleEncoder.fit(
            cells, "number", was_text=True, decimal_mark=mark, is_percent=is_percent
        )
    first = date_order(values)
    if is_mostly(~np.isnat(read_dates(values, first))):
        return ScaleEncoder.fit(cells, "date", was_text=True, date_order=first)
    if is_mostly(~np.isnat(read_clock_times(values))):
        return ScaleEncoder.fit(cells, "duration", was_text=True)
    return None


def _fit_text(cells: Cells, texts: Array, doubt: str | None) -> Finding:
    """Take text as levels if it recurs whole, else as free text or an identifier."""
    texts = texts[~means_no_value(texts)]
    remark = doubt or _remark_on_quantities(texts, cells.categories is not None)
    counts = pd.Series(cells.values).value_counts()[texts]
    recurs = 2 * (counts == 1).sum() < counts.sum()
    is_free_text = not recurs and len(texts) > MOST_LEVELS and reads_as_free_text(texts)
    if is_free_text and (encoder := FreeTextEncoder.fit(cells)):
        return Finding(encoder, remark)
    if is_distinct(cells.values):
        remark = (
            f"{remark} As it is, it {_IGNORED}" if remark else f"{_IGNORED} {_TO_KEEP}"
        )
        return Finding(None, remark, is_identifier=True)
    pair = find_respelling(text for text in cells.texts() if text.strip())
    if pair and cells.categories is None and not remark:
        remark = (
            f"holds both {pair[0]!r} and {pair[1]!r}, which are taken as one level."
        )
    return Finding(LevelEncoder.fit(cells), remark)


def _remark_on_quantities(texts: Array, is_declared: bool) -> str | None:
    """Say so if text seems to hold dates or amounts, whose order is then lost."""
    if len(dates := list(filter(looks_like_local_date, texts))) > len(texts) / 2:
        return (
            f"holds dates as text, such as {dates[0]!r}, whose day and month could be "
            "either way round. It is not used as dates; parse it with "
            "pandas.to_datetime."
        )
    amounts = [t for t in texts if _AMOUNT.match(t) and len(_WORD.findall(t)) <= 3]
    if len(amounts) <= max(MOST_LEVELS if is_declared else _FEW_VALUES, len(texts) / 2):
        return None
    # Show a cell that stops the reading, if there is one.
    example = amounts[np.isnan(read_numbers(amounts)[0]).argmax()]
    return (
        f"holds text with numbers in it, such as {_quoted(example)}, and is not "
        "used in their order. If it has one, convert it with pandas.to_numeric (after "
        "str.replace for a unit), to_datetime or to_timedelta, or make it an ordered "
        "Categorical."
    )


def _quoted(cell: object) -> str:
    return repr(shortened(cell, 40) if isinstance(cell, str) else cell)
