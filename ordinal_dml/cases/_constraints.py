"""Turn ``monotonic_cst`` into what each encoded number may do."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._input.training import TrainingSet
from .._stats.sampling import subsample_rows
from .._utils.typing import Array, Data
from ..encoding._table import Table
from ._input import Input, is_foreign

# More rows would steady a column's spread little.
_SCALED_ROWS = 2000


@dataclass(frozen=True)
class Constraints:
    """For each number: its block, its unit, its curve's sign, and whether it is free.

    One that is neither signed nor free could break its column's order, and has unit 0.
    """

    blocks: Array
    units: Array
    signs: Array
    is_free: Array


def column_signs(monotonic_cst: Data, table: Table) -> Array:
    """Return 1, 0 or -1 for each column."""
    signs = np.zeros(len(table.columns), dtype=int)
    if monotonic_cst is None:
        return signs
    if isinstance(monotonic_cst, pd.Series):
        is_unnamed = monotonic_cst.index.equals(pd.RangeIndex(len(signs)))
        monotonic_cst = list(monotonic_cst) if is_unnamed else monotonic_cst.to_dict()
    if isinstance(monotonic_cst, Mapping):
        positions = [table.position_of(name, "monotonic_cst") for name in monotonic_cst]
        given = list(monotonic_cst.values())
    else:
        positions, given = list(range(len(signs))), list(monotonic_cst)
        if len(given) != len(signs):
            raise ValueError(
                f"monotonic_cst must have one value for each of the {len(signs)} "
                f"columns; got {len(given)}."
            )
    for position, sign in zip(positions, given, strict=True):
        if not isinstance(sign, Real) or sign not in (1, 0, -1):
            raise ValueError(
                f"monotonic_cst must be 1, 0 or -1 for column "
                f"{table.columns[position].name!r}; got {sign!r}."
            )
        signs[position] = sign
    return signs


def refuse_clashes(
    signs: Array, table: Table, guide: Any, encoder: Any, case_share: Any
) -> None:
    """Refuse settings under which the constraints could not be honoured."""
    if guide is None and case_share not in ("auto", 1):
        raise ValueError(
            f"With guide=None only the cases vote, so case_share={case_share!r} "
            "is not possible. Remove one of the two arguments."
        )
    if not isinstance(guide, str):
        cause = f'guide={guide!r}; use "auto" or "additive"'
    elif is_foreign(encoder):
        cause = 'an encoder of your own; use "auto" or None'
    elif case_share not in ("auto", 0):
        cause = f"case_share={case_share!r}, since no vote of neighbours is monotone"
    else:
        return
    if names := [table.columns[column].name for column in np.flatnonzero(signs)]:
        raise ValueError(f"monotonic_cst on {names} cannot be honoured with {cause}.")


def constraints_on(
    signs: Array, table: Table, source: Input, training: TrainingSet
) -> Constraints:
    """Pass the columns' signs on to their numbers."""
    rows, width = training.weighted_rows, training.X.shape[1]
    found = Constraints(
        blocks=source.blocks(width),
        units=source.units(training.X[rows[subsample_rows(len(rows), _SCALED_ROWS)]]),
        signs=np.zeros(width, dtype=int),
        is_free=np.ones(width, dtype=bool),
    )
    for column in np.flatnonzero(signs):
        encoder, cells = source.encoders.by_column[column], table.columns[column]
        is_text = encoder is None and len(cells.texts()) > 1
        if is_text or not (encoder is None or encoder.is_ordered):
            raise ValueError(
                f"monotonic_cst names column {cells.name!r}, whose cells have no "
                "order. Make it numbers, dates or an ordered Categorical."
            )
        numbers = np.flatnonzero(found.blocks == column)
        suffixes = encoder.suffixes() if encoder else [""] * len(numbers)
        for number, suffix in zip(numbers, suffixes, strict=True):
            found.signs[number] = signs[column] * (suffix == "")
            found.is_free[number] = suffix == "=(missing)"
            found.units[number] *= suffix in ("", "=(missing)")
    return found
