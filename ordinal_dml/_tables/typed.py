"""Read numbers and dates that were saved as text, where one reading is certain."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._utils.typing import Array

# What people type for "no value" in a column of numbers.
_NO_VALUE = re.compile(r"|n/?a|n\.a\.|#n/a|nan|null|none|missing|unknown|[-.?]+", re.I)
_CURRENCY = re.compile(r"[$\u20ac\u00a3\u00a5]")
_DECORATED = re.compile(
    rf"([+-]?)\s*{_CURRENCY.pattern}?\s*(.*?)\s*(?:{_CURRENCY.pattern}|%)?", re.S
)
# Spaces and apostrophes mark thousands only before three digits: 1'200, but not 5'11.
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([ '\u2019]\d{3})+([.,]\d*)?")
_NUMERAL = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}
_LONGEST_NUMERAL = 64
_LIST = re.compile(r"\d+(,\s*\d+)+")
_YEAR_FIRST = re.compile(r"\d{4}([-/.])(0?[1-9]|1[0-2])\1\d\d?(?!\d)|\d{8}T\d")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_WORDED_DATE = re.compile(
    rf"(?=.{{8,48}}$)(?=.*(?<![a-z]){_MONTH})(?=.*(?<!\d)\d{{4}}\b)", re.I
)
_ZONE = re.compile(r":\d\d(\.\d+)?\s*([ap]m\s*)?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$", re.I)
# An abbreviation such as EST or IST names several zones, and pandas would drop it.
_NAMED_ZONE = re.compile(r":\d\d.*\b(?!UTC$|GMT$)[A-Z]{3,5}\b")
_LOCAL_DATE = re.compile(r"\d\d?([-/.])\d\d?\1\d{2,4}(?!\d)")


def means_no_value(texts: Array) -> Array:
    """Mark the texts that stand for a missing value."""
    return np.array([bool(_NO_VALUE.fullmatch(str(t).strip())) for t in texts], bool)


def _bare_numeral(text: object) -> str:
    text = unicodedata.normalize("NFKC", str(text)).replace("\u2212", "-").strip()
    text = "".join(_DECORATED.fullmatch(text).groups())  # type: ignore[union-attr]
    return (
        re.sub(r"[ '\u2019]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text
    )


def _number(text: str, mark: str) -> float:
    if not _NUMERAL[mark].fullmatch(text):
        return {"true": 1.0, "false": 0.0}.get(text.lower(), np.nan)
    try:
        return float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    except ValueError:  # a sign or a mark alone
        return np.nan


def _readings(cell: object) -> tuple[float, float]:
    """Return a cell's number with a decimal point, and with a decimal comma."""
    if isinstance(cell, bool | int | float):
        return float(cell), float(cell)
    if len(str(cell)) > _LONGEST_NUMERAL:
        return np.nan, np.nan
    text = _bare_numeral(cell)
    return _number(text, "."), _number(text, ",")


def read_numbers(
    texts: Array | Sequence[object], mark: str | None = None
) -> tuple[Array, str | None]:
    """Return each text's number or NaN, and the decimal mark if the texts show it.

    A text that only the other mark can read is read by that.
    """
    by_point, by_comma = np.array(list(map(_readings, texts))).reshape(-1, 2).T
    lead = np.isnan(by_comma).sum() - np.isnan(by_point).sum()
    if mark is None and lead:
        mark = "." if lead > 0 else ","
    first, second = (by_comma, by_point) if mark == "," else (by_point, by_comma)
    np.copyto(first, second, where=np.isnan(first))
    return first, mark


def doubt_about_numbers(texts: Array) -> str | None:
    """Say why texts that read as numbers may be none, or not on one scale."""
    lists = [text for text in texts if _LIST.fullmatch(text.strip())]
    if unreadable := [t for t in lists if np.isnan(_readings(t)).all()]:
        return (
            f"holds lists, such as {unreadable[0]!r}, and is not used as numbers. Give "
            "each choice a column with Series.str.get_dummies(',')."
        )
    signs = sorted(set(_CURRENCY.findall(" ".join(texts))))
    if len(signs) > 1:
        return (
            f"holds amounts in both {signs[0]} and {signs[1]}, and is not used as "
            "numbers. Convert them to one currency."
        )
    return None


def read_dates(texts: Array) -> Array:
    """Return the dates that have the year first or name their month; NaT for others."""
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    stripped = pd.Series([str(text).strip() for text in texts], dtype=object)
    is_certain = np.array(list(map(_is_certain_date, stripped)), dtype=bool)
    for form in ("ISO8601", "mixed"):  # the second is slow
        if (rows := is_certain & np.isnat(dates)).any():
            found = pd.to_datetime(
                stripped[rows], format=form, errors="coerce", utc=True
            )
            dates[rows] = found.dt.tz_localize(None)
    return dates


def _is_certain_date(text: str) -> bool:
    is_date = _YEAR_FIRST.match(text) or _WORDED_DATE.match(text)
    return bool(is_date) and not _NAMED_ZONE.search(text)


def has_zone(text: str) -> bool:
    """Tell a time that ends in a zone or an offset."""
    return bool(_ZONE.search(text.strip()))


def looks_like_local_date(text: object) -> bool:
    """Tell a date such as 01/02/2024, whose day and month could be either way round."""
    return bool(_LOCAL_DATE.match(str(text).strip()))
