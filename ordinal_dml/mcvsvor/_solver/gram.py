"""The training Gram matrix, behind a row cache of bounded size."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import dsymv

from ..._utils.blocks import row_blocks
from ._smo import add_stored_rows, stored_square

# A block stays in the cache between its evaluation and its use.
_BLOCK_VALUES = 2**16


class Gram:
    """The kernel among the training rows. The least recently used rows are evicted.

    ``evaluate(rows)`` gives these rows of it, and ``among(rows)`` the square matrix
    among them. ``is_cheap`` says that this takes less time than scattered reads.
    """

    def __init__(
        self,
        evaluate: Callable[[slice | np.ndarray], np.ndarray],
        among: Callable[[np.ndarray], np.ndarray],
        size: int,
        cache_bytes: float,
        is_cheap: bool = False,
    ):
        self._evaluate, self._among, self.size = evaluate, among, size
        capacity = int(cache_bytes // 8)
        n_slots = min(capacity // self.size, self.size)
        self._store = np.empty((n_slots, self.size))
        self.spare = capacity - self._store.size
        self.complete = n_slots == self.size
        self._prefer_store = not is_cheap or self.size < 500
        # The first sweep fills the slots in order.
        self._slot_of = np.full(self.size, -1)
        self._row_in = np.arange(n_slots)
        self._last_used = np.zeros(n_slots, dtype=np.int64)
        self._clock = 0

    def sweep(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield every row once, in blocks, filling the cache. It must come first."""
        n_slots = len(self._store)
        for block in self._blocks(0, n_slots):
            yield block, self._compute(block, self._store[block])
        self._slot_of[:n_slots] = self._row_in
        for block in self._blocks(n_slots, self.size):
            yield block, self._compute(block)

    def whole(self) -> np.ndarray:
        """Return the complete stored matrix itself; changes to it stay."""
        self._prefer_store = True
        return self._store

    def square(self, rows: np.ndarray) -> np.ndarray:
        """Return the kernel among these rows."""
        if self.complete and self._prefer_store:
            square = np.empty((len(rows), len(rows)))
            stored_square(self._store, rows, square)
            return square
        return np.ascontiguousarray(self._among(rows))

    def combine(self, weights: np.ndarray, remember: bool = True) -> np.ndarray:
        """Return ``weights @ K``, touching only the rows whose weight is not zero."""
        rows = np.flatnonzero(weights)
        if self.complete and 2 * len(rows) > self.size:
            return dsymv(1.0, self._store.T, weights)
        slots = self._slot_of[rows]
        stored, missing = slots >= 0, rows[slots < 0]
        total = np.zeros(self.size)
        add_stored_rows(self._store, slots[stored], weights[rows[stored]], total)
        self._clock += 1
        if remember:
            self._last_used[slots[stored]] = self._clock
        for block in self._blocks(0, len(missing)):
            values = self._compute(missing[block])
            total += weights[missing[block]] @ values
            if remember:
                self._remember(missing[block], values)
        return total

    def _blocks(self, first: int, stop: int) -> Iterator[slice]:
        return row_blocks(slice(first, stop), max(_BLOCK_VALUES // self.size, 4))

    def _compute(
        self, rows: slice | np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        values = self._evaluate(rows)
        if out is not None:
            out[:] = values
        return values

    def _remember(self, rows: np.ndarray, values: np.ndarray) -> None:
        count = min(len(rows), len(self._store))
        if not count:
            return
        slots = np.argpartition(self._last_used, count - 1)[:count]
        self._slot_of[self._row_in[slots]] = -1
        self._row_in[slots], self._slot_of[rows[:count]] = rows[:count], slots
        self._store[slots], self._last_used[slots] = values[:count], self._clock
