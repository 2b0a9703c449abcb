"""Issue warnings from the line of the user's code that caused them."""

import inspect
import warnings


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn from the first frame outside this package."""
    package = __name__.removesuffix("_utils.warn")
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
