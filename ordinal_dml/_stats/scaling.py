"""Tell constant columns from the others, and put those on one scale."""

from __future__ import annotations

import numpy as np

# A spread below this share of a column's size is a few units in its last place.
_ROUNDING = 1e-14


def varies(spread: np.ndarray | float, level: np.ndarray | float) -> np.ndarray:
    """Tell whether a column of about this level spreads by more than rounding."""
    return np.greater(spread, _ROUNDING * np.abs(level))


def unit_factors(spreads: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return what gives each column a spread of 1; for a constant one, 0."""
    return 1 / np.where(varies(spreads, levels), spreads, np.inf)
