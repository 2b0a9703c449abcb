"""The training Gram matrix, behind a row cache of bounded size."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import dsymv

from .._kernels.kernel import Kernel
from .._utils.blocks import row_blocks
from .._utils.memory import usable_memory
from .._utils.typing import Array
from ._smo import add_stored_rows

# A block stays in the cache between its evaluation and its use.
_BLOCK_VALUES = 2**16


class Gram:
    """The kernel among some training rows. The least recently used rows are evicted."""

    def __init__(self, kernel: Kernel, rows: Array, cache_bytes: float):
        self._kernel, self._rows, self.size = kernel, rows, len(rows)
        self._evaluate: Callable[..., Array] = kernel.against(rows)
        capacity = int(min(cache_bytes, usable_memory() / 2) // 8)
        n_slots = min(capacity // self.size, self.size)
        self._store = np.empty((n_slots, self.size))
        self.spare = capacity - self._store.size
        self.complete = n_slots == self.size
        # Scattered reads from a large matrix cost more than a built-in kernel does.
        self._prefer_store = not isinstance(kernel.name, str) or self.size < 500
        # The first sweep fills the slots in order.
        self._slot_of = np.full(self.size, -1)
        self._row_in = np.arange(n_slots)
        self._last_used = np.zeros(n_slots, dtype=np.int64)
        self._clock = 0

    def sweep(self) -> Iterator[tuple[slice, Array]]:
        """Yield every row once, in blocks, filling the cache. It must come first."""
        n_slots = len(self._store)
        for block in self._blocks(0, n_slots):
            yield block, self._compute(block, self._store[block])
        self._slot_of[:n_slots] = self._row_in
        for block in self._blocks(n_slots, self.size):
            yield block, self._compute(block)

    def whole(self) -> Array:
        """Return the complete stored matrix itself; changes to it stay."""
        self._prefer_store = True
        return self._store

    def square(self, rows: Array) -> Array:
        """Return the kernel among these rows."""
        if self.complete and self._prefer_store:
            return self._store[rows[:, np.newaxis], rows]
        chosen = self._rows[rows]
        return np.ascontiguousarray(
            self._kernel.against(chosen)(self._kernel.training[chosen])
        )

    def combine(self, weights: Array, remember: bool = True) -> Array:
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

    def _compute(self, rows: slice | Array, out: Array | None = None) -> Array:
        values = self._evaluate(self._kernel.training[self._rows[rows]])
        if out is not None:
            out[:] = values
        return values

    def _remember(self, rows: Array, values: Array) -> None:
        count = min(len(rows), len(self._store))
        if not count:
            return
        slots = np.argpartition(self._last_used, count - 1)[:count]
        self._slot_of[self._row_in[slots]] = -1
        self._row_in[slots], self._slot_of[rows[:count]] = rows[:count], slots
        self._store[slots], self._last_used[slots] = values[:count], self._clock
