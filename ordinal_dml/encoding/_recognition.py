"""Decide what each column of a raw table holds, and which only name the rows."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._display.wording import shortened
from .._input.odd_values import remark_on_codes
from .._input.order import composed, find_respelling
from .._stats.scaling import without_codes
from .._utils.typing import Array
from ._column import ColumnEncoder
from ._levels import MOST_LEVELS, LevelEncoder
from ._scale import ScaleEncoder, are_numbers, kind_of
from ._table import Cells
from ._text import FreeTextEncoder, length_in_words, words_of
from ._typed import (
    date_order,
    doubt_about_numbers,
    has_zone,
    hour_and_weekday,
    looks_like_local_date,
    means_no_value,
    read_clock_times,
    read_dates,
    read_numbers,
    zone_of_texts,
)

# Text with more distinct values per row than this names rows, and tells nothing.
_DISTINCT_SHARE = 0.9
# Among fewer rows, a measured whole number may well be distinct.
_LEAST_NUMBERED_ROWS = 50
# A counter still rises by at most this much a row once some rows are held out.
_WIDEST_STEP = 3
_ID_NAME = re.compile(
    r"(.* )?(id|pid|uid|uuid|guid|idx|rowid|rownames|key|no|nr|serial)|id .*|index"
    r"|level 0|index level 0|row( names?)?"
    r"|(row|record|case|serial|id) (number|num)"
)
# Free text has at least this many words in a cell. Names have up to this many, each
# with a capital.
_FREE_TEXT_WORDS, _NAME_WORDS = 3.0, 5.0
# More texts would tell their kind no better.
_JUDGED_TEXTS = 1000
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


def is_distinct(values: Array) -> bool:
    """Tell whether nearly every cell differs from all the others."""
    filled = values[pd.notna(values)]
    return len(pd.unique(filled)) > max(_DISTINCT_SHARE * len(filled), 2)


def names_rows(name: object, numbers: Array) -> bool:
    """Tell distinct whole numbers that are named like an id or a saved index."""
    numbers = numbers[~np.isnan(numbers)]
    if str(name).startswith("Unnamed: "):
        return is_distinct(numbers) and bool((numbers == np.floor(numbers)).all())
    return bool(
        _ID_NAME.fullmatch(_spaced(name))
        and _may_be_identifier(name, numbers)
        and len(pd.unique(numbers)) == len(numbers)
    )


def names_groups(values: Array, groups: Array) -> bool:
    """Tell text or whole numbers that split the rows as these groups do."""
    if values.dtype.kind in "mM" or (
        values.dtype.kind == "f" and np.nansum(values % 1)
    ):
        return False
    return np.array_equal(pd.factorize(values)[0], pd.factorize(groups)[0])


def refuse_counters(columns: list[Cells], codes: Array) -> None:
    """Ask about a column that counts the rows of a table which is sorted by label."""
    n_classes = len(np.unique(codes))
    if (
        np.count_nonzero(np.diff(codes)) >= n_classes
        or not 1 < n_classes <= len(codes) / 2
    ):
        return
    for cells in columns:
        numbers = cells.values
        if numbers.dtype.kind not in "iuf" or not _may_be_identifier(
            cells.name, numbers
        ):
            continue
        steps = np.diff(numbers.astype(float))
        if steps.min() >= 1 and steps.mean() <= _WIDEST_STEP:
            raise ValueError(
                f"Column {cells.name!r} counts the rows, and the rows are sorted by "
                "their label, so it would give the label away. If it is only a row "
                f"number, drop it with X.drop(columns=[{cells.name!r}]). If new rows "
                "will have it too, keep it by shuffling the rows first: "
                "X, y = sklearn.utils.shuffle(X, y)."
            )


def _may_be_identifier(name: object, numbers: Array) -> bool:
    is_year = re.search(r"\b(year|yr)s?\b", _spaced(name))
    is_whole = (numbers == np.floor(numbers)).all()
    return bool(len(numbers) >= _LEAST_NUMBERED_ROWS and is_whole and not is_year)


def _spaced(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)).lower().strip()


def reads_as_free_text(texts: Array) -> bool:
    """Tell distinct texts of several words that recur from names and addresses."""
    judged = np.sort(texts)[:: len(texts) // _JUDGED_TEXTS + 1]
    texts = np.array([text[:200] for text in judged], dtype=object)
    length = np.mean([length_in_words(text) for text in texts])
    if length < _FREE_TEXT_WORDS:
        return False
    spelled = [word for text in texts for word in re.findall(r"[^\W\d_]{2,}", text)]
    capitals = sum(word.istitle() for word in spelled)
    if length <= _NAME_WORDS and capitals > 0.8 * len(spelled):
        return False
    counts = pd.Series(
        [w for text in texts for w in set(words_of(text))]
    ).value_counts()
    return counts[counts > 1].sum() > counts.sum() / 4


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
