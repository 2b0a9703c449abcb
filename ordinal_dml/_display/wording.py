"""Write cells, labels and shares as a person would."""

import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

MISSING = "(missing)"
# A number that needs more digits than these was computed, and not written down.
_TYPED_DIGITS = 7
_ROUNDED_DIGITS = 4
_MOST_NAME_WORDS = 10


def is_missing(cell: Any) -> bool:
    """Tell whether a cell holds no value."""
    return not cell.strip() if isinstance(cell, str) else bool(pd.isna(cell))


def number_text(number: float) -> str:
    """Write a number in full, with separators from five digits on, unlike a year."""
    grouping = "," if abs(number) >= 10_000 else ""
    if isinstance(number, Integral):
        return format(number, grouping)
    if number == 0:
        return "0"
    if not 1e-6 <= abs(number) < 1e15:
        return f"{number:.{_ROUNDED_DIGITS}g}"
    is_typed = float(f"{number:.{_TYPED_DIGITS}g}") == number
    digits = _TYPED_DIGITS if is_typed else _ROUNDED_DIGITS
    decimals = max(digits - 1 - int(np.floor(np.log10(abs(number)))), 0)
    text = f"{number:{grouping}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def cell_text(cell: Any) -> str:
    """Write any cell of a table, on one line."""
    if is_missing(cell):
        return MISSING
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return number_text(cell)  # type: ignore[arg-type]
    return label_text(cell)


def label_text(label: Any) -> str:
    """Write a class, a row's label or a name on one line, and never round it."""
    if isinstance(label, tuple):
        return f"({', '.join(map(label_text, label))})"
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    if isinstance(label, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(label)).removesuffix(" 00:00:00")
    if isinstance(label, datetime.timedelta):
        return str(label).removesuffix(" 00:00:00").removeprefix("0 days ")
    return " ".join(str(label).split())


def percent(share: float) -> str:
    """Write a share, which is 0% or 100% only if it is exactly that."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def shortened(text: str, width: int) -> str:
    """Cut prose at its end, and names in the middle, as their ends often differ."""
    if len(text) <= width:
        return text
    if text.count(" ") > _MOST_NAME_WORDS:
        return f"{text[: width - 1].rstrip()}…"
    tail = width // 3
    return f"{text[: width - tail - 1].rstrip()}…{text[-tail:].lstrip()}"
