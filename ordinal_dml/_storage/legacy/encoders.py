"""How the encoders of earlier formats read cells."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..._utils.typing import Array
from ...encoding._column import Reading
from ...encoding._levels import LevelEncoder, LevelFinder
from ...encoding._scale import ScaleEncoder
from ...encoding._text import FreeTextEncoder
from ...encoding._typed import in_seconds, plain_readings, read_dates, read_numbers
from ..packing import stored_as

_DECORATION = re.compile(r"[\s'\u2019$\u20ac\u00a3\u00a5%]")
_ISO_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?\b")
_WORDED_DATE = re.compile(r"(\d\d?[ -][a-z]{3,9}|[a-z]{3,9} \d\d?),?[ -]\d{4}\b", re.I)


class Format3Finder(LevelFinder):
    """Tells apart the two ways to write an accent, and takes no text for missing."""

    missing = frozenset()

    @cached_property
    def _exact(self) -> dict[object, int]:
        return self._levels


@stored_as("format 3 level code")
@dataclass(frozen=True)
class Format3LevelEncoder(LevelEncoder):
    """Finds levels in that way."""

    @cached_property
    def _find(self) -> LevelFinder:
        return Format3Finder(self.levels)


@stored_as("format 3 prose code")
@dataclass(frozen=True)
class Format3FreeTextEncoder(FreeTextEncoder):
    """Drops one-letter words, emoji and punctuation."""

    _missing = frozenset()

    def words(self, text: str) -> list[str]:
        return re.findall(r"\w\w+", text.lower())


@stored_as("format 4 scale")
@dataclass(frozen=True)
class Format4ScaleEncoder(ScaleEncoder):
    """Reads no time of day."""

    def _parse(self, texts: Array) -> Array:
        if self.kind in ("number", "date"):
            return super()._parse(texts)
        return in_seconds(pd.to_timedelta(texts, errors="coerce").to_numpy())


@stored_as("format 3 scale")
@dataclass(frozen=True)
class Format3ScaleEncoder(Format4ScaleEncoder):
    """Also reads no "(900)" or "<5", and takes no training row for unusual."""

    _finder = Format3Finder

    def _parse(self, texts: Array) -> Array:
        if self.kind == "number":
            return read_numbers(texts, self.decimal_mark, plain_readings)[0]
        return super()._parse(texts)

    def own_excess(self, reading: Reading) -> Array:
        return self.excess(reading)


@stored_as("scale code")
@dataclass(frozen=True)
class Format2ScaleEncoder(Format3ScaleEncoder):
    """Drops spaces and apostrophes anywhere in a number, and knows fewer dates."""

    _numbered_levels = None

    def _parse(self, texts: Array) -> Array:
        if self.kind == "number":
            return super()._parse(np.fromiter(map(_bare, texts), object))
        if self.kind != "date":
            return super()._parse(texts)
        dates = read_dates(np.full(len(texts), ""))
        stripped = pd.Series([str(text).strip() for text in texts], dtype=object)
        for pattern, form in ((_ISO_DATE, "ISO8601"), (_WORDED_DATE, "mixed")):
            known = stripped.str.match(pattern).to_numpy(bool)
            found = pd.to_datetime(
                stripped[known], format=form, errors="coerce", utc=True
            )
            dates[known] = found.dt.tz_localize(None)
        return in_seconds(dates)


def _bare(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return _DECORATION.sub("", unicodedata.normalize("NFKC", cell))
