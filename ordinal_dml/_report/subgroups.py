"""Cut the rows by a column, and tell for whom the model does worse."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._batches.sample import Sample
from .._display.wording import MISSING, cell_text
from .._tables.column import READ, ColumnEncoder
from .._tables.levels import LevelEncoder
from .._tables.recognition import recognise
from .._tables.table import Cells
from .._utils.typing import Array
from .subject import Answers

OTHER = "(other)"
# Numbers with more values than this are cut into quarters.
_MOST_VALUES, _N_BANDS = 6, 4
# A rarer level tells little, and may point to a person.
_LEAST_LEVEL_ROWS, _MOST_LEVELS = 10, 12
# With fewer rows, or fewer independent ones, an error is mostly chance.
_LEAST_JUDGED_ROWS, _LEAST_JUDGED_SIZE = 30, 10
_RISK = 0.05


def subgroups_of(
    columns: list[Cells], true: Array, answers: Answers, sample: Sample
) -> pd.DataFrame:
    """Return a line for each subgroup, with margins that allow for their number."""
    parts = [(cells.name, *part) for cells in columns for part in _parts(cells)]
    errors = answers.predicted - true
    measures = {"rank_mae": np.abs(errors), "bias": errors}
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


def is_covered(true: Array, intervals: Array) -> Array:
    """Mark the rows whose interval holds their class."""
    return (intervals[:, 0] <= true) & (true <= intervals[:, 1])


def _parts(cells: Cells) -> Iterator[tuple[Any, Array]]:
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
        kept = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        kept = np.sort(kept[counts[kept] >= _LEAST_LEVEL_ROWS])
        shown = encoder.shown(cells.with_values(cells.values[rows[firsts[kept]]]))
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
    at_edges = cells.values[rows[[np.argmax(values == edge) for edge in edges]]]
    texts = list(map(cell_text, encoder.shown(cells.with_values(at_edges))))
    names = [f"over {low}, up to {high}" for low, high in pairwise(texts)]
    bands = np.searchsorted(edges, values)
    for band, name in enumerate([f"up to {texts[0]}", *names, f"over {texts[-1]}"]):
        yield name, rows[bands == band]
