"""The memory that a caller allows a solver."""


class Limits:
    """Allows any amount. A subclass may raise to end the solve."""

    def reserve(self, n_values: float, purpose: str) -> None:
        """Announce that this many floats are about to be allocated."""
