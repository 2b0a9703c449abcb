"""Let estimators hold small objects, while their pickles hold only plain data.

A pickle that named a private class would break as soon as that class moved, and one
that held a pandas object may not open under another pandas.
"""

import datetime
import operator
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from .._utils.typing import Array

T = TypeVar("T", bound=type)

TAG = "ordinal_dml.record"
_BUILDERS: dict[str, Callable[..., Any]] = {}
_PARTS: dict[type, tuple[str, Callable[[Any], dict[str, Any]]]] = {}


def stored_as(name: str) -> Callable[[T], T]:
    """Store a dataclass as a dict. Its name and fields are part of the format."""

    def register(cls: T) -> T:
        names = [each.name for each in fields(cls)]
        _register(name, cls, lambda value: {n: getattr(value, n) for n in names}, cls)
        return cls

    return register


def stored_under(module: str, *items: Any) -> None:
    """Make pickles name these classes or functions by a public module's path."""
    for item in items:
        item.__module__ = module


def packed(value: Any) -> Any:
    """Replace records and pandas' objects by dicts, wherever they are nested."""
    if type(value) in _PARTS:
        name, parts = _PARTS[type(value)]
        return {TAG: name} | {key: packed(part) for key, part in parts(value).items()}
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return {
            TAG: "index",
            "values": packed(value.to_numpy()),
            "name": getattr(value, "name", None),
        }
    if isinstance(value, np.ndarray) and value.dtype == object:
        return _packed_objects(value)
    return _mapped(packed, value)


def unpacked(value: Any) -> Any:
    """Undo ``packed``."""
    if type(value) is not dict or TAG not in value:
        return _mapped(unpacked, value)
    parts = {key: unpacked(part) for key, part in value.items() if key != TAG}
    return _BUILDERS[value[TAG]](**parts)


def zone_name(zone: Any) -> str | None:
    """Name a time zone so that any pandas finds it; one without a name becomes UTC."""
    if zone is None:
        return None
    # An abbreviation such as PST names no zone, but its offset does.
    if (offset := zone.utcoffset(None)) is not None:
        return str(datetime.timezone(offset))
    # dateutil shows the zone's file, as in tzfile('/usr/share/zoneinfo/Europe/Paris').
    path = re.sub(r"\\+", "/", str(zone))
    name = re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", path)
    return "UTC" if re.search(r"^/|[(:]", name) else name


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply it to the items of a list or tuple; keep the object if none changes."""
    if type(value) not in (list, tuple):
        return value
    items = list(map(function, value))
    return value if all(map(operator.is_, items, value)) else type(value)(items)


def _packed_objects(values: Array) -> Any:
    flat = values.ravel()
    if pd.api.types.infer_dtype(flat) in ("string", "boolean") and not any(
        item is pd.NA for item in flat
    ):
        return values
    # Labels repeat a few objects, each of which is stored once.
    _, firsts, codes = np.unique(
        list(map(id, flat)), return_index=True, return_inverse=True
    )
    distinct = flat[firsts].tolist()
    if (items := packed(distinct)) is distinct:
        return values
    return {TAG: "objects", "items": items, "codes": codes.reshape(values.shape)}


def _register(
    name: str, cls: type, parts: Callable[[Any], Any], build: Callable[..., Any]
) -> None:
    _PARTS[cls], _BUILDERS[name] = (name, parts), build


def _timestamp(utc: np.datetime64, zone: str | None) -> pd.Timestamp:
    stamp = pd.Timestamp(utc)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone)


_BUILDERS["objects"] = lambda items, codes: np.fromiter(items, object)[codes]
_register(
    "timestamp",
    pd.Timestamp,
    lambda value: {"utc": value.to_datetime64(), "zone": zone_name(value.tz)},
    _timestamp,
)
_register("timedelta", pd.Timedelta, lambda v: {"value": v.to_numpy()}, pd.Timedelta)
_register(
    "period", pd.Period, lambda v: {"ordinal": v.ordinal, "freq": v.freqstr}, pd.Period
)
_register(
    "interval",
    pd.Interval,
    lambda v: {"left": v.left, "right": v.right, "closed": v.closed},
    pd.Interval,
)
_BUILDERS["index"] = lambda values, name: pd.Index(
    values, values.dtype, name=name, tupleize_cols=False
)
_register(
    "series",
    pd.Series,
    lambda v: {"values": v.to_numpy(), "index": v.index, "name": v.name},
    lambda values, index, name: pd.Series(values, index, values.dtype, name),
)
_register(
    "frame",
    pd.DataFrame,
    lambda v: {
        "cells": [c.to_numpy() for _, c in v.items()],
        "index": v.index,
        "columns": v.columns,
    },
    lambda cells, index, columns: (
        pd.DataFrame(
            {j: pd.Series(each, dtype=each.dtype) for j, each in enumerate(cells)}
        )
        .set_axis(index)
        .set_axis(columns, axis=1)
    ),
)
_register("NaT", type(pd.NaT), lambda _: {}, lambda: pd.NaT)
_register("NA", type(pd.NA), lambda _: {}, lambda: pd.NA)
