"""What a caller may impose on a solve, and the blocks that long work is cut into."""

from collections.abc import Iterator


class Limits:
    """Imposes nothing. A subclass may raise from either method to end the solve."""

    def checkpoint(self) -> None:
        """Mark the start of a step."""

    def reserve(self, n_values: float, purpose: str) -> None:
        """Announce that this many floats are about to be allocated."""


def blocks(first: int, stop: int, size: float) -> Iterator[slice]:
    """Yield slices of ``size`` rows, and of at least one."""
    step = max(int(size), 1)
    return (slice(row, min(row + step, stop)) for row in range(first, stop, step))
