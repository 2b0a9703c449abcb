"""The one way in which long work is cut into blocks of rows."""

from __future__ import annotations

from collections.abc import Iterator

from .cancellation import check_cancelled


def row_blocks(rows: int | slice, size: float) -> Iterator[slice]:
    """Yield slices of ``size`` rows, at least one, and let Ctrl-C in between them."""
    first, stop = (rows.start, rows.stop) if isinstance(rows, slice) else (0, rows)
    step = max(int(size), 1)
    for start in range(first, stop, step):
        check_cancelled()
        yield slice(start, min(start + step, stop))
