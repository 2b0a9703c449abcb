"""Tell when two texts are one value, typed differently."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Any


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
