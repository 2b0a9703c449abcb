"""Read numbers and times from text, where that is certain, and times as numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from .._storage.packing import zone_name
from .._utils.typing import Array
from ._table import Cells

# What people type for "no value" in a column of numbers.
_NO_VALUE = re.compile(r"|n/?a|n\.a\.|#n/a|nan|null|none|missing|unknown|[-.?]+", re.I)
# What pandas.read_csv takes for a missing value, as its documentation lists it.
CSV_MISSING = frozenset(
    [
        "#N/A",
        "#N/A N/A",
        "#NA",
        "-1.#IND",
        "-1.#QNAN",
        "-NaN",
        "-nan",
        "1.#IND",
        "1.#QNAN",
        "<NA>",
        "N/A",
        "NA",
        "NULL",
        "NaN",
        "None",
        "n/a",
        "nan",
        "null",
    ]
)
# A loss in brackets or with its minus behind, or a value at or beyond a limit.
_QUALIFIED = re.compile(
    r"\((?P<bracketed>.*)\)|(?P<minus>.*\S)\s*-|(?:[<>]=|[\u2264\u2265])(?P<at>.*)"
    r"|(?P<plus>.*\d)\+|<(?P<below>.*)|>(?P<above>.*)",
    re.S,
)
# Relative to the limit: enough to keep a value apart from it, and too little to show.
_JUST_BEYOND = 1e-6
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
_CLOCK_TIME = r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?\s*([ap]\.?m\.?)?"
_LOCAL_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d./-]\d|\d)")
_RULED_DATES = np.array(["1900-01-01", "2200-01-01"], dtype="datetime64[s]")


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


def plain_readings(cell: object) -> tuple[float, float]:
    """Return a cell's number with a decimal point, and with a decimal comma."""
    if isinstance(cell, bool | int | float):
        return float(cell), float(cell)
    if len(str(cell)) > _LONGEST_NUMERAL:
        return np.nan, np.nan
    text = _bare_numeral(cell)
    return _number(text, "."), _number(text, ",")


def _qualified_readings(cell: object) -> tuple[float, ...]:
    """Also read "(900)", "900-", "<5", ">84" and "84+"."""
    match = isinstance(cell, str) and _QUALIFIED.fullmatch(cell.strip())
    if not match:
        return plain_readings(cell)
    form = str(match.lastgroup)
    numbers = np.array(plain_readings(match[form]))
    if form in ("bracketed", "minus"):
        return tuple(np.where(numbers >= 0, -numbers, np.nan))
    side = {"below": -1, "above": 1}.get(form, 0)
    return tuple(numbers + side * _JUST_BEYOND * np.where(numbers, np.abs(numbers), 1))


def read_numbers(
    texts: Array | Sequence[object],
    mark: str | None = None,
    read: Callable[[object], tuple[float, ...]] = _qualified_readings,
) -> tuple[Array, str | None]:
    """Return each text's number or NaN, and the decimal mark if the texts show it.

    A text that only the other mark can read is read by that.
    """
    by_point, by_comma = np.array(list(map(read, texts))).reshape(-1, 2).T
    lead = np.isnan(by_comma).sum() - np.isnan(by_point).sum()
    if mark is None and lead:
        mark = "." if lead > 0 else ","
    first, second = (by_comma, by_point) if mark == "," else (by_point, by_comma)
    np.copyto(first, second, where=np.isnan(first))
    return first, mark


def doubt_about_numbers(texts: Array) -> str | None:
    """Say why texts that read as numbers may be none, or not on one scale."""
    lists = [text for text in texts if _LIST.fullmatch(text.strip())]
    if unreadable := [t for t in lists if np.isnan(plain_readings(t)).all()]:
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
    if any("%" in text for text in texts) and len(bare := bare_numbers(texts)):
        return (
            f"holds both percentages and bare numbers, such as {bare[0]!r}, and is not "
            "used as numbers. Write them all in one way."
        )
    return None


def bare_numbers(cells: Array) -> Array:
    """Return the cells that are numbers without a percent sign; 0 needs none."""
    cells = cells[["%" not in str(cell) for cell in cells]] if len(cells) else cells
    return cells[np.abs(read_numbers(cells)[0]) > 0]


def read_dates(texts: Array, first: str | None = None) -> Array:
    """Return the dates that can be read for certain; NaT for others.

    ``first`` is "day" or "month", where the column has shown which comes first.
    """
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    stripped = pd.Series([str(text).strip() for text in texts], dtype=object)
    if first is not None:
        stripped = stripped.map(lambda text: _year_first(text, first))
    is_certain = np.array(list(map(_is_certain_date, stripped)), dtype=bool)
    for form in ("ISO8601", "mixed"):  # the second is slow
        if (rows := is_certain & np.isnat(dates)).any():
            found = pd.to_datetime(
                stripped[rows], format=form, errors="coerce", utc=True
            )
            dates[rows] = found.dt.tz_localize(None)
    return dates


def read_clock_times(texts: Array) -> Array:
    """Return the times of day, such as "14:05", as durations; NaT for other texts."""
    stripped = pd.Series([str(text).strip() for text in texts], dtype=object)
    stripped = stripped.where(stripped.str.fullmatch(_CLOCK_TIME))
    times = pd.to_datetime(stripped, format="mixed", errors="coerce")
    return (times - times.dt.normalize()).to_numpy()


def _year_first(text: str, first: str) -> str:
    if not (match := _LOCAL_DATE.match(text)):
        return text
    day, month = match.group(1, 3) if first == "day" else match.group(3, 1)
    century = "" if len(match[4]) == 4 else "19" if match[4] >= "69" else "20"
    return f"{century}{match[4]}-{month:0>2}-{day:0>2}{text[match.end() :]}"


def date_order(texts: Array) -> str | None:
    """Tell whether the "day" or the "month" is first, if only one reads them all."""
    found = [m for text in texts if (m := _LOCAL_DATE.match(str(text).strip()))]
    dates = np.array(list({match[0] for match in found}), dtype=object)
    orders = [
        first
        for first in ("day", "month")
        if not np.isnat(read_dates(dates, first)).any()
    ]
    if len(orders) != 1:
        return None
    # In 21/03/17 the year may come first. It would then have the fewest values.
    days = {match[1 if orders == ["day"] else 3] for match in found}
    years = {match[4] for match in found}
    is_year_first = len(days) < len(years) and all(
        len(y) == 2 and y <= "31" for y in years
    )
    return None if is_year_first else orders[0]


def zone_of_texts(texts: Array) -> str | None:
    """Return the offset that most times end in, if any has one."""
    ends = sorted(m[3].upper() for text in texts if (m := _ZONE.search(text.strip())))
    if not ends:
        return None
    ((commonest, _),) = Counter(ends).most_common(1)
    return zone_name(pd.Timestamp(f"2000-01-01 00:00 {commonest}").tz)


def _is_certain_date(text: str) -> bool:
    is_date = _YEAR_FIRST.match(text) or _WORDED_DATE.match(text)
    return bool(is_date) and not _NAMED_ZONE.search(text)


def has_zone(text: str) -> bool:
    """Tell a time that ends in a zone or an offset."""
    return bool(_ZONE.search(text.strip()))


def looks_like_local_date(text: object) -> bool:
    """Tell a date such as 01/02/2024, whose day and month could be either way round."""
    return bool(_LOCAL_DATE.match(str(text).strip()))


def in_seconds(values: Array) -> Array:
    """Return dates or durations as floats."""
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return values / np.timedelta64(1, "s")


def has_zones(cells: Cells) -> bool | None:
    """Tell whether times have a zone; None if there are none to tell by."""
    if cells.values.dtype != object:
        return None if pd.isna(cells.values).all() else cells.zone is not None
    texts = cells.texts()
    texts = texts[~means_no_value(texts)]
    return any(map(has_zone, texts)) if len(texts) else None


def hour_and_weekday(seconds: Array, zone: str) -> list[Array]:
    """Return both from 0 to 1; a missing time stands in the middle."""
    is_known = np.isfinite(seconds)
    moments = np.where(is_known, seconds, 0).astype(np.int64).astype("datetime64[s]")
    if zone != "UTC":
        # Zones have no rules for far dates, which get those of the nearest.
        near = moments.clip(*_RULED_DATES)
        local = pd.DatetimeIndex(near, tz="UTC").tz_convert(zone).tz_localize(None)
        moments = moments + (local.to_numpy() - near)
    days, time = np.divmod(moments.astype("datetime64[s]").astype(np.int64), 86_400)
    weekday = (days + 3) % 7  # 1970 began on a Thursday
    return [np.where(is_known, part, 0.5) for part in (time / 86_400, weekday / 6)]
