"""Let estimators hold small objects, while their pickles hold only plain data.

A pickle that named a private class would break as soon as that class moved.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

T = TypeVar("T", bound=type)

_TAG = "ordinal_dml.record"
_CLASS_OF: dict[str, type] = {}
_NAME_OF: dict[type, str] = {}


def stored_as(name: str) -> Callable[[T], T]:
    """Store a dataclass as a dict. Its name and fields are part of the format."""

    def register(cls: T) -> T:
        _CLASS_OF[name], _NAME_OF[cls] = cls, name
        return cls

    return register


def packed(value: Any) -> Any:
    """Replace records, also those in lists and in other records, by dicts."""
    if type(value) is list and any(type(item) in _NAME_OF for item in value):
        return list(map(packed, value))
    if type(value) not in _NAME_OF:
        return value
    content = {each.name: packed(getattr(value, each.name)) for each in fields(value)}
    return {_TAG: _NAME_OF[type(value)], **content}


def unpacked(value: Any) -> Any:
    """Undo ``packed``."""
    if type(value) is list and any(map(_is_packed, value)):
        return list(map(unpacked, value))
    if not _is_packed(value):
        return value
    content = {name: unpacked(item) for name, item in value.items() if name != _TAG}
    return _CLASS_OF[value[_TAG]](**content)


def _is_packed(value: Any) -> bool:
    return type(value) is dict and _TAG in value
