"""The progress bar that ``verbose`` shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


@contextmanager
def progress_bar(verbose: bool, total: int, unit: str) -> Iterator[Callable[..., None]]:
    """Yield the function to call after each step. The bar shows its keywords."""
    if not verbose:  # even a disabled bar would start tqdm's monitor thread
        yield lambda **figures: None
        return
    with tqdm(total=total, unit=unit) as bar:

        def advance(**figures: str) -> None:
            bar.set_postfix(figures, refresh=False)
            bar.update()

        yield advance
