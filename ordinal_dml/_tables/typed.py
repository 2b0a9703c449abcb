"""Read numbers and dates that were saved as text."""

import re
import unicodedata

import numpy as np
import pandas as pd

from .._utils.typing import Array

# What people type for "no value" in a column of numbers.
_NO_VALUE = re.compile(r"|n/?a|n\.a\.|#n/a|nan|null|none|missing|unknown|[-.?]+", re.I)
_DECORATION = re.compile(r"[\s'\u2019$\u20ac\u00a3\u00a5%]")
_NUMERAL = {
    ".": re.compile(r"[+-]?(\d{1,3}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}
_ISO_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?\b")
_WORDED_DATE = re.compile(r"(\d\d?[ -][a-z]{3,9}|[a-z]{3,9} \d\d?),?[ -]\d{4}\b", re.I)
_LOCAL_DATE = re.compile(r"\d\d?([-/.])\d\d?\1\d{2,4}\b")


def means_no_value(texts: Array) -> Array:
    """Mark the texts that stand for a gap."""
    return np.array([bool(_NO_VALUE.fullmatch(str(t).strip())) for t in texts], bool)


def _number(value: object, mark: str) -> float:
    if isinstance(value, bool | int | float):
        return float(value)
    text = unicodedata.normalize("NFKC", str(value)).replace("\u2212", "-")
    text = _DECORATION.sub("", text)
    if not _NUMERAL[mark].fullmatch(text) or re.match(
        r"[+-]?0," if mark == "." else "$", text
    ):
        return {"true": 1.0, "false": 0.0}.get(text.lower(), np.nan)
    try:
        return float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    except ValueError:  # a sign or a mark alone
        return np.nan


def read_numbers(texts: Array, mark: str | None = None) -> tuple[Array, str | None]:
    """Return each text's number or NaN, and the decimal mark if the texts show it.

    A text that only the other mark can read is read by that.
    """
    by_point, by_comma = (np.array([_number(t, m) for t in texts]) for m in ".,")
    lead = np.isnan(by_comma).sum() - np.isnan(by_point).sum()
    if mark is None and lead:
        mark = "." if lead > 0 else ","
    first, second = (by_comma, by_point) if mark == "," else (by_point, by_comma)
    return np.where(np.isnan(first), second, first), mark


def read_dates(texts: Array) -> Array:
    """Return the dates that have the year first or name their month; NaT for others."""
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    stripped = pd.Series(texts, dtype=object).map(str).astype(object).str.strip()
    for pattern, form in ((_ISO_DATE, "ISO8601"), (_WORDED_DATE, "mixed")):
        known = stripped.str.match(pattern).to_numpy(bool)
        found = pd.to_datetime(stripped[known], format=form, errors="coerce", utc=True)
        dates[known] = found.dt.tz_localize(None)
    return dates


def looks_like_local_date(text: object) -> bool:
    """Tell a date such as 01/02/2024, whose day and month could be either way round."""
    return bool(_LOCAL_DATE.match(str(text).strip()))
