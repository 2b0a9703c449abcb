"""Decide what each column of a raw table holds, and say where it is not plain."""

import re

import numpy as np
import pandas as pd

from .._data.spelling import find_respelling
from .._display.wording import shortened
from .._utils.typing import Array
from .column import ColumnEncoder
from .levels import MOST_LEVELS, LevelEncoder
from .prose import ProseEncoder
from .scale import ScaleEncoder, are_numbers, kind_of
from .table import Cells
from .typed import (
    doubt_about_numbers,
    has_zone,
    looks_like_local_date,
    means_no_value,
    read_dates,
    read_numbers,
)

# Text is numbers if this share of its rows, or of many distinct values, reads as such.
# A lower share would take levels such as 1, 2 and "3+" for numbers with gaps.
_READABLE_SHARE = 0.9
_MANY_VALUES = 20
# Text with more distinct values per row than this names rows, and tells nothing.
_IDENTIFIER_SHARE = 0.9
# Prose has this many words a cell, and this many distinct cells a row. Lower limits
# would take people's names and the long answers of a questionnaire for prose.
_PROSE_WORDS = 3.0
_PROSE_SHARE = 0.1
# Fewer values do well enough as levels, whatever they stand for.
_FEW_VALUES = 6
_WORD = re.compile(r"[^\W\d_]{2}\w*")
_NUMERAL = re.compile(r"(?<!\w)\d")

Finding = tuple[ColumnEncoder | None, str | None]


def recognise(cells: Cells) -> Finding:
    """Return a column's encoder, or None if it tells nothing; and any remark on it."""
    encoder, remark = _fit_encoder(cells)
    if re.search(r"[;\t].*[;\t]", str(cells.name)):
        remark = (
            "looks like several columns. Was the file read with the wrong separator?"
        )
    return encoder if encoder is not None and encoder.suffixes() else None, remark


def _fit_encoder(cells: Cells) -> Finding:
    if cells.values.dtype != object:
        return _fit_numbers(cells)
    if cells.categories is not None:
        if encoder := _fit_labelled_numbers(cells, cells.categories):
            return encoder, None
        if cells.ordered:
            return ScaleEncoder.fit(cells, "ordered", levels=cells.categories), None
    texts = cells.texts()
    if cells.categories is not None:
        return _fit_text(cells, texts, None)
    if not len(texts):
        return ScaleEncoder.fit(cells, "number"), None
    doubt = doubt_about_numbers(texts)
    is_padded = any(
        re.fullmatch(r"0\d{2,}", text) for text in texts
    )  # as postcodes are
    if not doubt and not is_padded and (scale := _fit_typed_encoder(cells)):
        remark = scale.remark_on_text(cells)
        if scale.is_zoned and not all(map(has_zone, texts[~means_no_value(texts)])):
            remark = f"{remark} Only some have a zone; the others are taken as UTC."
        return scale, remark
    return _fit_text(cells, texts, doubt)


def _fit_numbers(cells: Cells) -> Finding:
    values = cells.values
    if str(cells.name).startswith("Unnamed: ") and _names_rows(cells):
        return None, "looks like a saved index, and is ignored."
    counts_rows = (
        values.dtype.kind in "iu"
        and len(values) >= _MANY_VALUES
        and int(values.max()) - int(values.min()) < 2 * len(values)
        and len(pd.unique(values)) == len(values)
    )
    remark = (
        "only seems to count the rows, but is used like any other number. If it is an "
        "identifier, make it the index or drop it."
    )
    return ScaleEncoder.fit(cells, kind_of(values)), remark if counts_rows else None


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
    """Return a scale if the text is really numbers or dates."""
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
        return ScaleEncoder.fit(cells, "number", was_text=True, decimal_mark=mark)
    if is_mostly(~np.isnat(read_dates(values))):
        return ScaleEncoder.fit(cells, "date", was_text=True)
    return None


def _fit_text(cells: Cells, texts: Array, doubt: str | None) -> Finding:
    """Take text as prose, as levels or as an identifier."""
    texts = texts[~means_no_value(texts)]
    remark = doubt or _remark_on_quantities(texts, cells.categories is not None)
    if _is_prose(cells, texts) and (encoder := ProseEncoder.fit(cells)):
        return encoder, remark
    if _names_rows(cells):
        example = _quoted(cells.values[pd.notna(cells.values)][0])
        ignored = f"differs on nearly every row, as with {example}, and is ignored."
        return None, f"{remark} As it is, it {ignored}" if remark else ignored
    pair = find_respelling(text for text in cells.texts() if text.strip())
    if pair and cells.categories is None and not remark:
        remark = (
            f"holds both {pair[0]!r} and {pair[1]!r}, which are taken as one level."
        )
    return LevelEncoder.fit(cells), remark


def _remark_on_quantities(texts: Array, is_declared: bool) -> str | None:
    """Say so if text seems to hold dates or amounts, whose order is then lost."""
    if len(dates := list(filter(looks_like_local_date, texts))) > len(texts) / 2:
        return (
            f"holds dates as text, such as {dates[0]!r}, whose day and month could be "
            "either way round. It is not used as dates; parse it with "
            "pandas.to_datetime."
        )
    amounts = [t for t in texts if _NUMERAL.search(t) and len(_WORD.findall(t)) <= 3]
    if len(amounts) <= max(MOST_LEVELS if is_declared else _FEW_VALUES, len(texts) / 2):
        return None
    return (
        f"holds text with numbers in it, such as {_quoted(amounts[0])}, and is not "
        "used in their order. If it has one, convert it with pandas.to_numeric (after "
        "str.replace for a unit), to_datetime or to_timedelta, or make it an ordered "
        "Categorical."
    )


def _is_prose(cells: Cells, texts: Array) -> bool:
    n_present = np.count_nonzero(pd.notna(cells.values))
    if len(texts) <= max(MOST_LEVELS, min(_PROSE_SHARE * n_present, 200)):
        return False
    return sum(len(_WORD.findall(text[:200])) for text in texts) >= _PROSE_WORDS * len(
        texts
    )


def _names_rows(cells: Cells) -> bool:
    present = cells.values[pd.notna(cells.values)]
    return len(pd.unique(present)) > max(_IDENTIFIER_SHARE * len(present), 2)


def _quoted(cell: object) -> str:
    return repr(shortened(cell, 40) if isinstance(cell, str) else cell)
