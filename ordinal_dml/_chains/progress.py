"""Follow a search: its history, its progress bar, and every reason to stop early."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from .._utils.cancellation import check_cancelled
from .._utils.typing import Array


@dataclass(frozen=True)
class SearchRecord:
    """The state of a search after one generation, as passed to ``callback``.

    Attributes
    ----------
    generation : int
        How many generations have run.
    count : float
        The chain count of the current map.
    transformer : ndarray
        The current map, acting on the same columns as ``transformer()``.
    """

    generation: int
    count: float
    transformer: Array


class Progress:
    """Starts the clock for ``max_time``, and records each generation."""

    def __init__(
        self,
        max_time: float | None,
        callback: Callable[[SearchRecord], object] | None,
        advance_bar: Callable[..., None],
    ):
        self._deadline = time.monotonic() + (max_time or math.inf)
        self._callback, self._advance_bar = callback, advance_bar
        self.history: list[float] = []

    def out_of_time(self) -> bool:
        """Tell whether ``max_time`` has passed."""
        check_cancelled()
        return time.monotonic() >= self._deadline

    def should_stop_after(self, count: float, current: Callable[[], Array]) -> bool:
        """Record a generation, whose map is only computed if a callback wants it."""
        self.history.append(float(count))
        self._advance_bar(chains=f"{count:,.0f}")
        if self._callback is not None:
            record = SearchRecord(len(self.history), float(count), current())
            if self._callback(record):
                return True
        return self.out_of_time()
