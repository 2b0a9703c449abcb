"""Decide what each column of a raw table holds, and say where that took a guess."""

import re
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._data.spelling import find_respelling
from .._utils.typing import Array
from .codes import LevelCode, ScaleCode, kind_of
from .table import Cells
from .typed import looks_like_local_date, means_no_value, read_dates, read_numbers

Code: TypeAlias = ScaleCode | LevelCode

# Text is numbers if this share of its rows, or of many distinct values, reads as such.
# A lower share would take levels such as 1, 2 and "3+" for numbers with gaps.
_READABLE_SHARE = 0.9
_MANY_VALUES = 20
# Text with more distinct values per row than this names rows, and tells nothing.
_IDENTIFIER_SHARE = 0.9


def recognise(cells: Cells) -> tuple[Code | None, str | None]:
    """Return a column's code, or None if it tells nothing; and any remark on it."""
    code, remark = _fit_code(cells)
    if re.search(r"[;\t].*[;\t]", str(cells.name)):
        remark = (
            "looks like several columns. Was the file read with the wrong separator?"
        )
    if code is None or not code.suffixes():
        return None, remark
    return code, remark


def remark_on_new_cells(code: Code, cells: Cells) -> str | None:
    """Say so if a column that was clean in ``fit`` has come as text."""
    if isinstance(code, LevelCode) or code.was_text or code.levels is not None:
        return None
    texts = _texts(cells)
    return _remark_on_text(code, cells, texts) if len(texts) else None


def _texts(cells: Cells) -> Array:
    if cells.values.dtype != object:
        return np.array([], dtype=object)
    return np.array([v for v in pd.unique(cells.values) if isinstance(v, str)], object)


def _fit_code(cells: Cells) -> tuple[Code | None, str | None]:
    if cells.ordered:
        return ScaleCode.fit(cells, "ordered", levels=cells.categories), None
    if cells.values.dtype != object:
        is_saved_index = str(cells.name).startswith("Unnamed: ") and _names_rows(cells)
        return None if is_saved_index else ScaleCode.fit(
            cells, kind_of(cells.values)
        ), None

    texts = _texts(cells)
    if cells.categories is None:
        if not len(texts):
            return ScaleCode.fit(cells, "number"), None
        is_padded_id = _names_rows(cells) and any(re.match(r"0\d+$", t) for t in texts)
        if not is_padded_id and (code := _fit_typed_code(cells)):
            return code, _remark_on_text(code, cells, texts)
    remark = None
    if (
        len(texts)
        and all(map(looks_like_local_date, texts[~means_no_value(texts)][:50]))
        and not means_no_value(texts).all()
    ):
        remark = (
            f"holds dates as text, such as {texts[0]!r}, whose day and month could be "
            "either way round. It is not used as dates; parse it with "
            "pandas.to_datetime."
        )
    if _names_rows(cells):
        return None, remark
    if pair := find_respelling(text for text in texts if text.strip()):
        remark = (
            f"holds both {pair[0]!r} and {pair[1]!r}, which are taken as one level."
        )
    return LevelCode.fit(cells), remark


def _names_rows(cells: Cells) -> bool:
    present = cells.values[pd.notna(cells.values)]
    return len(pd.unique(present)) > max(_IDENTIFIER_SHARE * len(present), 2)


def _fit_typed_code(cells: Cells) -> ScaleCode | None:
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
        return ScaleCode.fit(cells, "number", was_text=True, decimal_mark=mark)
    if is_mostly(~np.isnat(read_dates(values))):
        return ScaleCode.fit(cells, "date", was_text=True)
    return None


def _remark_on_text(code: ScaleCode, cells: Cells, texts: Array) -> str:
    numbers = code.numbers(Cells(cells.name, texts))
    readable = np.flatnonzero(~np.isnan(numbers))
    readings = []
    if len(readable):
        # A comma is what could have been misread.
        shown = max(readable, key=lambda i: "," in texts[i])
        reading = (
            f"{numbers[shown]:.12g}" if code.kind == "number" else f"a {code.kind}"
        )
        readings.append(f"{texts[shown]!r} is read as {reading}")
    if len(readable) < len(texts):
        readings.append(f"{texts[np.isnan(numbers)][0]!r} is read as missing")
    return f"holds {code.kind}s as text: {', and '.join(readings)}."
