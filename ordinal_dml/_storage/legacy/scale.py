"""How scales that were stored in format 2 read text. New fits guess less."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._utils.typing import Array
from ...encoding._scale import ScaleEncoder
from ...encoding._times import in_seconds
from ...encoding._typed import read_dates, read_numbers
from ..packing import stored_as

_DECORATION = re.compile(r"[\s'\u2019$\u20ac\u00a3\u00a5%]")
_ISO_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?\b")
_WORDED_DATE = re.compile(r"(\d\d?[ -][a-z]{3,9}|[a-z]{3,9} \d\d?),?[ -]\d{4}\b", re.I)


@stored_as("scale code")
@dataclass(frozen=True)
class Format2ScaleEncoder(ScaleEncoder):
    """Drops spaces and apostrophes anywhere in a number, and knows fewer dates."""

    _numbered_levels = None

    def _parse(self, texts: Array) -> Array:
        if self.kind == "number":
            return read_numbers(list(map(_bare, texts)), self.decimal_mark, False)[0]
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
