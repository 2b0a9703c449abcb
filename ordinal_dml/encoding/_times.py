"""Dates and durations as numbers: their seconds, their zone, their hour and weekday."""

import numpy as np
import pandas as pd

from .._utils.typing import Array
from ._table import Cells
from ._typed import has_zone, means_no_value

_RULED_DATES = np.array(["1900-01-01", "2200-01-01"], dtype="datetime64[s]")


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
