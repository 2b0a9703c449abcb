"""Take some of the rows, or put them in a fixed order."""

from __future__ import annotations

import numpy as np

# More rows would steady a mean or a quantile little, and cost time in proportion.
_SUBSAMPLE_ROWS = 20_000
_GOLDEN_SECTION = (5**0.5 - 1) / 2


def subsample_rows(n_rows: int, at_most: int = _SUBSAMPLE_ROWS) -> np.ndarray | slice:
    """Select evenly spread rows, for statistics that a sample gives well enough.

    Every nth row would see only one of two visits that alternate. Steps by the golden
    section fall in with no period.
    """
    if n_rows <= at_most:
        return slice(None)
    edges = np.arange(at_most + 1) * n_rows // at_most
    offsets = np.arange(at_most) * _GOLDEN_SECTION % 1
    return edges[:-1] + (offsets * np.diff(edges)).astype(np.intp)


def evenly_spaced(values: np.ndarray, at_most: int) -> np.ndarray:
    """Take the first and the last of some sorted values, and others between them."""
    places = np.linspace(0, len(values) - 1, min(at_most, len(values)))
    return values[places.round().astype(int)]


def sample_rows(
    n_rows: int, at_most: int | None, rng: np.random.Generator
) -> np.ndarray:
    """Draw sorted row numbers; all of them if there are few enough."""
    if at_most is None or n_rows <= at_most:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, at_most, replace=False))


def lexical_order(X: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Sort rows by the last key, then by their cells, and then by the other keys."""
    order, tied, width = np.arange(len(X)), np.arange(len(X)), 1
    while len(tied):  # a column orders most rows, and each further one costs a sort
        rows = order[tied]
        *others, last = (key[rows] for key in keys)
        places = np.lexsort((*others, *(cells := X[rows, -width:]).T, last))
        order[tied] = rows[places]
        is_same = ~np.diff(cells[places], axis=0).any(axis=1) & (width < X.shape[1])
        tied, width = tied[np.r_[is_same, False] | np.r_[False, is_same]], 3 * width
    return order
