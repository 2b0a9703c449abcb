"""Tell the user: by a warning from the line that caused it, or a progress bar."""

import inspect
import warnings
from collections.abc import Callable, Iterator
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
    package = __name__.removesuffix("_utils.messages")
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def progress_bar(verbose: bool, total: int, unit: str) -> Iterator[Callable[..., None]]:
    """Yield the function to call after each step. The bar shows its keywords."""
    if not verbose:  # even a disabled bar would start tqdm's monitor thread
        yield lambda **figures: None
        return
    from tqdm.auto import tqdm  # only now, because in a notebook it may warn

    with tqdm(total=total, unit=unit) as bar:

        def advance(**figures: str) -> None:
            bar.set_postfix(figures, refresh=False)
            bar.update()

        yield advance
