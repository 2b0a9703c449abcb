"""Follow a search: its history, its progress bar, and every reason to stop early."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from tqdm.auto import tqdm

from .._utils.threads import check_cancelled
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
        verbose: bool,
    ):
        self._deadline = time.monotonic() + (max_time or math.inf)
        self._callback, self._verbose = callback, verbose
        self.is_watching = bool(max_time or verbose) or callback is not None
        self._bar: tqdm | None = None
        self.history: list[float] = []

    def out_of_time(self) -> bool:
        """Tell whether ``max_time`` has passed."""
        check_cancelled()
        return time.monotonic() >= self._deadline

    def begin(self, n_generations: int, to_user_map: Callable[[Array], Array]) -> None:
        """Open the bar; ``to_user_map`` converts the search's maps for the callback."""
        self._to_user_map = to_user_map
        if self._verbose:
            self._bar = tqdm(total=n_generations, desc="chains", unit="generation")

    def should_stop_after(self, count: float, current: Callable[[], Array]) -> bool:
        """Record a generation, whose map is only computed if a callback wants it."""
        self.history.append(float(count))
        if self._bar is not None:
            self._bar.set_postfix(count=f"{count:,.0f}", refresh=False)
            self._bar.update()
        if self._callback is not None:
            L = self._to_user_map(current())
            if self._callback(SearchRecord(len(self.history), float(count), L)):
                return True
        return self.out_of_time()

    def close(self) -> None:
        """Close the bar."""
        if self._bar is not None:
            self._bar.close()
