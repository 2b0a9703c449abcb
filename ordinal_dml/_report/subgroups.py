"""Cut the rows by a column, and tell for whom the model does worse."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._batch import Sample
from .._display.disclosure import LEAST_SHOWN_ROWS, rounded, rounding_steps
from .._display.wording import MISSING, cell_text
from .._utils.typing import Array
from ..encoding._column import READ, ColumnEncoder
from ..encoding._levels import LevelEncoder
from ..encoding._recognition import recognise
from ..encoding._sharing import rounded_times
from ..encoding._table import Cells
from ..encoding._typed import in_seconds
from .subject import Answers

OTHER = "(other)"
# Numbers with more values than this are cut into quarters.
_MOST_VALUES, _N_BANDS = 6, 4
_MOST_LEVELS = 12
# With fewer rows, or fewer independent ones, an error is mostly chance.
_LEAST_JUDGED_ROWS, _LEAST_JUDGED_SIZE = 30, 10
# For all subgroups together. The bias of all rows takes the rest of 5%.
_RISK = 0.04


def subgroups_of(
    columns: list[list[Cells]], true: Array, answers: Answers, sample: Sample
) -> pd.DataFrame:
    """Return a line for each subgroup, with margins that allow for their number.

    The columns of each inner list are crossed.
    """
    parts = [
        part for crossed in columns for part in _crossed_parts(crossed, sample.groups)
    ]
    measures = {
        "rank_mae": np.abs(answers.predicted - true),
        "bias": answers.expected - true,
    }
    if answers.intervals is not None:
        measures["coverage"] = is_covered(true, answers.intervals)
    lines = []
    for name, value, rows in parts:
        own = sample.part(rows)
        line = {"column": name, "value": value, "rows": len(rows)}
        line |= {key: own.mean(values[rows]) for key, values in measures.items()}
        line["too_few"] = (
            len(rows) < _LEAST_JUDGED_ROWS or own.size < _LEAST_JUDGED_SIZE
        )
        for key, values in measures.items():
            line[f"{key}_margin"] = own.margin(values[rows], _RISK / len(parts))
        lines.append(line)
    values = pd.Series([line["value"] for line in lines], dtype=object)
    return pd.DataFrame(lines).assign(value=values)


def with_intervals(lines: pd.DataFrame, n_classes: int) -> pd.DataFrame:
    """Add the ends of each subgroup's intervals; missing where a row stands alone."""
    error, bias = (
        lines[f"{k}_margin"].replace(np.inf, np.nan) for k in ("rank_mae", "bias")
    )
    return lines.assign(
        low=(lines.rank_mae - error).clip(0),
        high=(lines.rank_mae + error).clip(upper=n_classes - 1),
        bias_low=(lines.bias - bias).clip(1 - n_classes),
        bias_high=(lines.bias + bias).clip(upper=n_classes - 1),
    )


def is_covered(true: Array, intervals: Array) -> Array:
    """Mark the rows whose interval holds their class."""
    return (intervals[:, 0] <= true) & (true <= intervals[:, 1])


def _crossed_parts(
    columns: list[Cells], groups: Array
) -> Iterator[tuple[Any, Any, Array]]:
    """Yield each subgroup's column, value and rows; with several columns, tuples."""
    if len(columns) == 1:
        yield from ((columns[0].name, *part) for part in _parts(columns[0], groups))
        return
    names = tuple(c.name for c in columns)
    parts = [list(_parts(c, groups)) for c in columns]
    codes = np.empty((len(columns[0].values), len(columns)), dtype=np.intp)
    for j, own in enumerate(parts):
        for code, (_, rows) in enumerate(own):
            codes[rows, j] = code
    cells, places, counts = np.unique(
        codes, axis=0, return_inverse=True, return_counts=True
    )
    for place in np.flatnonzero(counts >= LEAST_SHOWN_ROWS):
        value = tuple(
            own[code][0] for own, code in zip(parts, cells[place], strict=True)
        )
        yield names, value, np.flatnonzero(places == place)
    if len(rare := np.flatnonzero(counts[places] < LEAST_SHOWN_ROWS)):
        yield names, OTHER, rare


def _parts(cells: Cells, groups: Array) -> Iterator[tuple[Any, Array]]:
    """Yield each subgroup's value and its rows."""
    encoder = recognise(cells, is_plain=True).encoder
    if encoder is None or encoder.kind == "prose":
        encoder = LevelEncoder.fit(cells)
    reading = encoder.read(cells)
    rows = np.flatnonzero((reading.states >= READ) & ~np.isnan(reading.values))
    values = reading.values[rows]
    distinct, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    if encoder.levels is None and len(distinct) > _MOST_VALUES:
        yield from _bands(cells, encoder, rows, values)
    else:
        if encoder.levels is not None:
            counts = pd.Series(groups[rows]).groupby(values).nunique().to_numpy()
        kept = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        kept = np.sort(kept[counts[kept] >= LEAST_SHOWN_ROWS])
        shown = encoder.shown(cells.take(rows[firsts[kept]]))
        for place, value in zip(kept, shown, strict=True):
            yield value, rows[values == distinct[place]]
        if len(rare := rows[~np.isin(values, distinct[kept])]):
            yield OTHER, rare
    if len(gaps := np.delete(np.arange(len(cells.values)), rows)):
        yield MISSING, gaps


def _bands(
    cells: Cells, encoder: ColumnEncoder, rows: Array, values: Array
) -> Iterator[tuple[str, Array]]:
    levels = np.arange(1, _N_BANDS) / _N_BANDS
    edges = np.unique(np.quantile(values, levels, method="lower"))
    if not len(edges := edges[edges < values.max()]):
        edges = values[values < values.max()].max(keepdims=True)
    # An exact edge would be one person's value.
    if encoder.kind == "number":
        edges = shown = np.unique(rounded(edges, rounding_steps(values[:, np.newaxis])))
    else:
        times = rounded_times(edges, values, "M" if encoder.kind == "date" else "m")
        shown = Cells(
            cells.name, np.unique(times), is_clock=cells.is_clock
        ).as_objects()
        edges = in_seconds(np.unique(times))
    texts = list(map(cell_text, shown))
    names = [f"over {low}, up to {high}" for low, high in pairwise(texts)]
    bands = np.searchsorted(edges, values)
    for band, name in enumerate([f"up to {texts[0]}", *names, f"over {texts[-1]}"]):
        if (bands == band).any():
            yield name, rows[bands == band]
