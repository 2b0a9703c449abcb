"""Issue warnings from the line of the user's code that caused them."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_muted = ContextVar("is_muted", default=False)


@contextmanager
def muted() -> Iterator[None]:
    """Drop our remarks on the data in this thread, which works on a part of it."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn from the first frame outside this package."""
    if _is_muted.get() and category is UserWarning:
        return
    package = __name__.removesuffix("_utils.warn")
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
