"""Tell constant columns from the others, and put those on one scale."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .outliers import clip_outliers

# A spread below this share of a column's size is a few units in its last place.
_ROUNDING = 1e-14


def varies(spread: np.ndarray | float, level: np.ndarray | float) -> np.ndarray:
    """Tell whether a column of about this level spreads by more than rounding."""
    return np.greater(spread, _ROUNDING * np.abs(level))


def unit_factors(spreads: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return what gives each column a spread of 1; for a constant one, 0."""
    return 1 / np.where(varies(spreads, levels), spreads, np.inf)


class Standardised(NamedTuple):
    """Rows ``(X - origin) * factors``, with outliers at the ends of their columns."""

    values: np.ndarray
    origin: np.ndarray
    factors: np.ndarray


def standardise(
    X: np.ndarray, weights: np.ndarray | None = None, clip: bool = True
) -> Standardised:
    """Give each column mean 0 and variance 1, in which its outliers have no say."""
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    X = clip_outliers(X) if clip else X
    values = X - X[0]  # makes a constant column exactly zero
    centre = shares @ values
    values -= centre
    spreads = np.sqrt(np.einsum("i,ij,ij->j", shares, values, values))
    factors = unit_factors(spreads, X[0])
    values *= factors
    return Standardised(values, X[0] + centre, factors)
