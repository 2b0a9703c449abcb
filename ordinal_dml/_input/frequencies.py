"""Tell a frequency table, whose weights count rows, and expand it into those rows.

To hold out one of its lines would take a whole class from a cell, which no new row
ever finds missing.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._utils.typing import Array
from .copies import first_twins
from .training import Supervision

# Beyond this many, a row stands for several. More would only cost time and memory.
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Expansion:
    """The line of the table that each row comes from, and what is known of the rows."""

    positions: Array
    known: Supervision


def expanded(known: Supervision, columns: list[Array]) -> Expansion | None:
    """Return the rows of a frequency table; None for any other table."""
    counts = known.weights
    if counts is None or not _is_aggregated(known, counts, columns):
        return None
    copies = np.ceil(counts * min(_MOST_ROWS / counts.sum(), 1.0)).clip(1)
    positions = np.repeat(np.arange(len(counts)), copies.astype(np.intp))
    weights = (counts / copies)[positions]
    return Expansion(
        positions,
        replace(
            known,
            labels=known.labels.of_rows(positions),
            weights=None if (weights == 1).all() else weights,
            groups=None if known.groups is None else known.groups[positions],
        ),
    )


def _is_aggregated(known: Supervision, counts: Array, columns: list[Array]) -> bool:
    rows = known.weighted_rows
    if not columns or (counts % 1).any() or not np.ptp(counts[rows]):
        return False
    cells = first_twins((each[rows] for each in columns), len(rows), len(rows) / 4)
    lines = first_twins([cells, known.labels.codes[rows]], len(rows), 0)
    is_shared = np.bincount(cells)[cells] > 1
    return bool((lines == np.arange(len(rows))).all() and is_shared.mean() > 0.5)
