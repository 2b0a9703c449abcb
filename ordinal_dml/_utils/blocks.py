"""Cut long work into blocks of rows, between which Ctrl-C gets in."""

from __future__ import annotations

import threading
from collections.abc import Iterator


class _Running(threading.local):
    """The parallel loops that the current task of a thread belongs to."""

    jobs: tuple = ()


running = _Running()


def check_cancelled() -> None:
    """Raise if nobody waits for this thread's task any more."""
    for job in running.jobs:
        if job.is_over:
            raise KeyboardInterrupt


def row_blocks(rows: int | slice, size: float) -> Iterator[slice]:
    """Yield slices of ``size`` rows, at least one, and let Ctrl-C in between them."""
    first, stop = (rows.start, rows.stop) if isinstance(rows, slice) else (0, rows)
    step = max(int(size), 1)
    for start in range(first, stop, step):
        check_cancelled()
        yield slice(start, min(start + step, stop))
