"""The progress bar that ``verbose`` shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


@contextmanager
def progress_bar(
    verbose: bool, total: int, unit: str
) -> Iterator[Callable[[], object]]:
    """Yield the function to call after each step."""
    if not verbose:  # even a disabled bar would start tqdm's monitor thread
        yield lambda: None
        return
    with tqdm(total=total, unit=unit) as bar:
        yield bar.update
