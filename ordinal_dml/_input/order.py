"""Infer the order of labels from their spelling."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Array

# Text such as "3.7" may be a grade. With more such values, it is a measurement.
_MOST_FRACTIONAL_GRADES = 15
# A hyphen after a letter or a digit is no minus sign.
_NUMBER = re.compile(r"((?:(?<!\w)-)?\d+(?:\.\d+)?)")
# A denominator, or the digits after a comma, a colon, a bare point or an exponent.
_SECOND_PART = re.compile(r"(?:\d\s*[/\u2044^]\s*-?|\d[,:]|(?<!\w)\.|\de[-+]?)(\d+)")
_DOTTED, _MINOR_VERSION = re.compile(r"(\d+)\.(\d+)"), re.compile(r"1\d|[1-9]\d*0")
_PLURAL = re.compile(r"(?<=[^\W\d]{3})e?s?\b")
_CODE = re.compile(r"[(\[]?(-?\d+)(\s+[-\u2013\u2014]\s+|\s*[:.)\]=]\s*|[-_])[^\d\s]")
_NO_ANSWER_CODES = (97, 98, 99, 997, 998, 999, -9, -99, -999)
# A code stands out only beside this many classes on a scale this short.
_LEAST_OTHER_CLASSES, _SHORT_SCALE = 3, (0, 20)
# An end class beyond a gap of this many times the other classes' span is no class.
_FAR_SPANS = 5
_DECLARE = (
    "Pass label_order=[lowest, ..., highest], or make y an ordered pandas Categorical."
)


def listed_labels(labels: Array) -> str:
    """Write labels for a message."""
    shown = labels[:20].tolist()
    return str(shown) if len(labels) <= 20 else f"{str(shown)[:-1]}, ...]"


def infer_order(labels: Array) -> Array:
    """Order distinct labels by their numbers; two words alone go by the alphabet."""
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported as labels.")
    if labels.dtype.kind == "f":
        _refuse_continuous(labels, ~np.isfinite(labels) | (labels != np.floor(labels)))
    if labels.dtype == object and all(isinstance(v, Decimal | Real) for v in labels):
        _refuse_measurements(labels, labels.astype(float))
    try:
        ordered = np.sort(labels)
    except TypeError:
        raise ValueError(
            "The labels mix types, or have no order of their own: "
            f"{listed_labels(labels)}. {_header_hint(labels)}{_DECLARE}"
        ) from None
    if not isinstance(ordered[0], str | bytes):
        return ordered
    refuse_respellings(ordered)
    numbers = label_numbers(ordered)
    if numbers is not None:
        _refuse_measurements(ordered, numbers)
        return ordered[np.argsort(numbers, kind="stable")]
    if len(ordered) > 2:
        raise ValueError(
            f"The labels {listed_labels(ordered)} do not show their order. "
            f"{_header_hint(ordered)}{_DECLARE}"
        )
    return ordered


def label_numbers(texts: Array) -> Array | None:
    """Return the numbers that distinct texts go by, if they have any."""
    if not isinstance(texts[0], str | bytes):
        return None
    numerals = _as_numerals(texts)
    if np.isfinite(numerals).all():
        _refuse_two_orders(texts, are_numerals=True)
        return numerals
    plain = [plain_spelling(text) for text in texts.tolist()]
    if numbers := _by_template(plain):
        _refuse_two_orders(texts, are_numerals=False)
    numbers = numbers or _by_code(plain)
    return np.array(numbers) if numbers and len(set(numbers)) == len(texts) else None


def _refuse_two_orders(labels: Array, *, are_numerals: bool) -> None:
    """Refuse texts whose numbers are fractions, or may be versions such as 5.10."""
    texts = [unicodedata.normalize("NFKC", text) for text in labels.astype(str)]
    is_clear = are_numerals or len({tuple(_SECOND_PART.findall(t)) for t in texts}) == 1
    dotted = [match for text in texts if (match := _DOTTED.search(text))]
    if any(_MINOR_VERSION.fullmatch(match[2]) for match in dotted):
        as_decimals = sorted(dotted, key=lambda match: float(match[0]))
        is_clear &= as_decimals == sorted(dotted, key=lambda m: (int(m[1]), int(m[2])))
    if not is_clear:
        raise ValueError(
            f"The numbers in the labels {listed_labels(labels)} can be ordered in more "
            f"than one way. {_DECLARE}"
        )


def _as_numerals(labels: Array) -> Array:
    return pd.to_numeric(labels.astype(str), errors="coerce").astype(float)


def _by_template(texts: list[str]) -> list[float] | None:
    """Read "2 stars" and "Stage-10", whose text is the same but for a plural."""
    pieces = [_NUMBER.split(text) for text in texts]
    templates = {tuple(_PLURAL.sub("", part) for part in each[::2]) for each in pieces}
    numbers = (
        np.array([each[1::2] for each in pieces], float)
        if len(templates) == 1
        else None
    )
    if numbers is None or not numbers.size:
        return None
    # Several numbers, as in "3-5 years", must all tell the same order.
    if (np.diff(numbers[np.lexsort(numbers.T)], axis=0) < 0).any():
        return None
    return numbers.sum(axis=1).tolist()


def _by_code(texts: list[str]) -> list[float] | None:
    """Read "2 - no". Only codes that count up tell "2-low" from "2-week"."""
    found = [match for text in texts if (match := _CODE.match(text))]
    numbers = [float(match[1]) for match in found]
    counts_up = all(b - a == 1 for a, b in pairwise(sorted(numbers)))
    is_clear = counts_up or all(match[2] not in "-_" for match in found)
    return numbers if len(found) == len(texts) and is_clear else None


def _header_hint(labels: Array) -> str:
    stray = labels[np.isnan(_as_numerals(labels))]
    if not 0 < 2 * len(stray) <= len(labels) - len(stray):
        return ""
    return (
        f"If {listed_labels(stray)} came from extra header rows, drop those rows, or "
        "read the file with skiprows. Otherwise: "
    )


def _refuse_measurements(labels: Array, numbers: Array) -> None:
    if len(numbers) > _MOST_FRACTIONAL_GRADES:
        _refuse_continuous(labels, 2 * numbers != np.floor(2 * numbers))


def _refuse_continuous(labels: Array, fractional: Array) -> None:
    if fractional.any():
        raise ValueError(
            f"Unknown label type: continuous (such as {labels[fractional][0]}). "
            "Cut the target into classes with datasets.equal_frequency_labels, or, "
            "if these are classes, list them in label_order."
        )


def refuse_respellings(labels: Array) -> None:
    """Refuse distinct labels that look like one class, typed in two ways."""
    if pair := find_respelling(labels.tolist()):
        raise ValueError(
            f"The labels {pair[0]!r} and {pair[1]!r} differ only in spelling. Make "
            "them one, or, if they are two classes, list both in label_order."
        )


def refuse_no_answer_codes(scale: Array) -> None:
    """Refuse a 99 or the like at the end of a scale whose order was inferred."""
    is_numeric = scale.dtype.kind in "iuf" or isinstance(scale[0], Decimal | Real)
    numbers = scale.astype(float) if is_numeric else label_numbers(scale)
    if numbers is None:
        return
    is_code, (low, high) = np.isin(numbers, _NO_ANSWER_CODES), _SHORT_SCALE
    others = numbers[~is_code]
    if len(others) < _LEAST_OTHER_CLASSES or others.min() < low or others.max() > high:
        is_code[:] = False
    # One negative label below a gap, beside a run of positive ones.
    if len(numbers) > _LEAST_OTHER_CLASSES and numbers[0] < 0 < numbers[1]:
        is_code[0] |= (np.diff(numbers[1:]) == 1).all() and numbers[1] - numbers[0] > 1
    # Codes that open a text count up without any gap.
    is_coded = not is_numeric and all(_CODE.match(plain_spelling(t)) for t in scale)
    is_code |= _beyond_a_gap(numbers, 0 if is_coded else _FAR_SPANS)
    if is_code.any():
        raise ValueError(
            f"y holds {listed_labels(scale[is_code])}, which beside the other classes "
            'looks like a code for "no answer" or a row of totals. Drop those rows or, '
            f"if it is a class, pass label_order={scale.tolist()}."
        )


def _beyond_a_gap(numbers: Array, n_spans: float) -> Array:
    """Mark the ascending numbers that a gap parts from the longest run of them."""
    breaks = np.r_[0, np.flatnonzero(np.diff(numbers) != 1) + 1, len(numbers)]
    longest = np.diff(breaks).argmax()
    first, last = breaks[longest], breaks[longest + 1] - 1
    if last - first + 1 < _LEAST_OTHER_CLASSES:
        return np.zeros(len(numbers), dtype=bool)
    while True:
        reach = n_spans * (numbers[last] - numbers[first])
        if first and numbers[first] - numbers[first - 1] <= reach:
            first -= 1
        elif last + 1 < len(numbers) and numbers[last + 1] - numbers[last] <= reach:
            last += 1
        else:
            return (numbers < numbers[first]) | (numbers > numbers[last])


def composed(value: Any) -> Any:
    """Write each accent of a text in the one way; leave other values alone."""
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def plain_spelling(value: Any) -> str:
    """Ignore spaces, letter case, a final full stop and how a numeral is written."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    try:
        number = Decimal(text)
    except InvalidOperation:
        return re.sub(r"(?<=[^\W\d])\.$", "", text)
    return str(number.as_integer_ratio()) if _is_modest(number) else text


def _is_modest(number: Decimal) -> bool:
    """Tell a numeral from a code such as 1e99999, whose digits would fill memory."""
    return number.is_finite() and abs(number.adjusted()) < 100


def find_respelling(values: Iterable[Any]) -> tuple[Any, Any] | None:
    """Return two of these distinct values that differ only in spelling, if any do."""
    first_of: dict[str, Any] = {}
    for value in values:
        first = first_of.setdefault(plain_spelling(value), value)
        if composed(first) != composed(value):
            return first, value
    return None
