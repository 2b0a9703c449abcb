"""Follow a search: its history, its progress bar, and every reason to stop early."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._utils.blocks import check_cancelled
from .._utils.messages import progress_bar
from .._utils.typing import Array

# Called with the count and the map after each step; True ends the search.
ShouldStop = Callable[[float, Array], bool]


@dataclass(frozen=True)
class SearchRecord:
    """The state of a search after one step, as passed to ``callback``.

    Attributes
    ----------
    generation : int
        How many steps, or generations, have run.
    count : float
        The chain count of the current map.
    transformer : ndarray
        The current map, acting on the same columns as ``transformer()``.
    """

    generation: int
    count: float
    transformer: Array


def is_past(deadline: float) -> bool:
    """Tell whether ``time.monotonic`` has reached the deadline, and let Ctrl-C in."""
    check_cancelled()
    return time.monotonic() >= deadline


@contextmanager
def followed(
    history: list[float],
    as_transformer: Callable[[Array], Array],
    *,
    n_steps: int,
    deadline: float,
    callback: Callable[[SearchRecord], object] | None,
    verbose: bool,
) -> Iterator[ShouldStop]:
    """Yield a function that records each step in ``history``, and may end a search."""
    with progress_bar(verbose, n_steps, "step") as advance:

        def should_stop_after(count: float, A: Array) -> bool:
            history.append(float(count))
            advance(chains=f"{count:,.0f}")
            if callback is not None and callback(
                SearchRecord(len(history), float(count), as_transformer(A))
            ):
                return True
            return is_past(deadline)

        yield should_stop_after
