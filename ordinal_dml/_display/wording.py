"""Write cells, labels and shares as a person would."""

import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

NAME_WIDTH = 40
MISSING = "(missing)"
# A number that needs more digits than these was computed, and not written down.
_TYPED_DIGITS = 7
_ROUNDED_DIGITS = 4
# These would steer a terminal, or turn the text that follows around.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_NAME_WORDS = 10
_LEAST_WIDTH = 12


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
    text = " ".join(str(label).split())
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def percent(share: float) -> str:
    """Write a share, which is 0% or 100% only if it is exactly that."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def shortened(text: str, width: int) -> str:
    """Shorten free text at its end, and names in the middle: their ends differ."""
    if len(text) > width and text.count(" ") > _MOST_NAME_WORDS:
        return f"{text[: width - 1].rstrip()}…"
    return _without_middle(text, width)


def told_apart(names: Iterable[Any], width: int) -> list[str]:
    """Shorten names, and keep the parts in which they differ."""
    texts = list(map(label_text, names))
    alike: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        alike.setdefault(_without_middle(text, width), []).append(text)
    shown = {group[0]: short for short, group in alike.items()}
    for group in (each for each in alike.values() if len(each) > 1):
        shared, head = commonprefix(group), width // 4  # noqa: RUF071
        start = max(shared.rfind(" ") + 1, len(shared) - width // 5)
        rests = [text[start:] for text in group]
        ends = told_apart(rests, max(width - head - 1, _LEAST_WIDTH))
        for text, end in zip(group, ends, strict=True):
            shown[text] = f"{text[:head].rstrip()}…{end}"
    return [shown[text] for text in texts]


def _without_middle(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    tail = width // 2
    return f"{text[: width - tail - 1].rstrip()}…{text[-tail:].lstrip()}"


def column_namer(column_names: Mapping[Any, Any] | None) -> Callable[[Any], Any]:
    """Return the function from a column to the name that a reader should see.

    An unnamed column may be given as 0 or as "x0". A tuple is named in parts.
    """
    if column_names is None:
        column_names = {}
    if not isinstance(column_names, Mapping | pd.Series):
        raise ValueError(
            f"column_names must map columns to their names; got {column_names!r}."
        )
    names = {f"x{k}": v for k, v in column_names.items() if isinstance(k, Integral)}
    names |= dict(column_names)

    def name_of(column: Any) -> Any:
        if column in names:
            return label_text(names[column])
        if isinstance(column, Integral) and f"x{column}" in names:
            return name_of(f"x{column}")
        return tuple(map(name_of, column)) if isinstance(column, tuple) else column

    return name_of
