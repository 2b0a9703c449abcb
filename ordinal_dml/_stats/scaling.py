"""Tell constant columns from the others, and put those on one scale."""

import numpy as np

from .._utils.typing import Array

# A spread below this share of a column's size is a few units in its last place.
_ROUNDING = 1e-14


def varies(spread: Array | float, level: Array | float) -> Array:
    """Tell whether a column of about this level spreads by more than rounding."""
    return np.greater(spread, _ROUNDING * np.abs(level))


def unit_factors(spreads: Array, levels: Array) -> Array:
    """Return what gives each column a spread of 1; for a constant one, 0."""
    return 1 / np.where(varies(spreads, levels), spreads, np.inf)
