"""Set new rows beside a model's training rows, and find the rows that are in both."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom
from scipy.stats import t as student

from ._input.copies import distinct_cells
from ._input.features import feature_names
from ._input.labels import positions_of
from ._utils.typing import Array, Data
from .encoding._column import MISSING, READ, UNREAD, ColumnEncoder
from .encoding._table import Cells

# X holds training rows if this many more of its rows have a copy there than training
# rows have among each other, beyond any doubt. A few of them would bias the scores
# little.
_LEAST_EXCESS, _RISK = 0.1, 1e-4


@dataclass(frozen=True)
class Sample:
    """Each row's weight, and the number of its group."""

    weights: Array
    groups: Array

    def part(self, rows: Array) -> "Sample":
        """Return some of the rows."""
        return Sample(self.weights[rows], self.groups[rows])

    @property
    def size(self) -> float:
        """How many equal, independent rows would tell as much, at the least."""
        totals = np.bincount(self.groups, self.weights)
        return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0

    def mean(self, values: Array) -> float:
        """Return the weighted mean."""
        total = self.weights.sum()
        return float(self.weights @ values / total) if total else np.nan

    def margin(self, values: Array, risk: float) -> float:
        """Return how far the true mean may lie from that, at this risk."""
        if (size := self.size) < 2:
            return np.inf
        sums = np.bincount(self.groups, self.weights * (values - self.mean(values)))
        error = np.sqrt(sums @ sums * size / (size - 1)) / self.weights.sum()
        return float(student.isf(risk / 2, size - 1) * error)


def sample_of(n_rows: int, weights: Array | None, groups: Array | None) -> Sample:
    """Fill in equal weights, and a group for each row."""
    return Sample(
        np.ones(n_rows) if weights is None else weights / weights.max(),
        np.arange(n_rows) if groups is None else groups,
    )


@dataclass(frozen=True)
class Column:
    """The training rows' cells and then the new ones', as numbers with states.

    The value of a free text is its length. ``keys`` tell which cells are equal.
    """

    is_ordered: bool
    values: Array
    states: Array
    keys: Array


@dataclass(frozen=True)
class Training:
    """The rows that a model holds, with the new ones below them in ``columns``.

    ``read`` lists the positions of those columns in the model's input.
    """

    ranks: Array
    sample: Sample
    positions: Array
    columns: dict[str, Column]
    read: list[int]

    def __len__(self) -> int:
        return len(self.ranks)


def training_of(model: Any, X: Data, scale: Array) -> Training:
    """Read X as the model does, beside the rows of its fit that had weight."""
    names = feature_names(model, model.n_features_in_)
    cases = getattr(model, "_cases", None)
    if cases is None:
        rows = positions = np.arange(len(model.X_))
        sample = sample_of(len(rows), None, None)
    else:
        rows, positions = cases.weighted_rows, cases.positions_of(cases.weighted_rows)
        sample = sample_of(len(cases.X), cases.weights, cases.groups).part(rows)
    if hasattr(model, "_table"):
        old, new = model._table.take(rows), model._read_table(X)
        parts = zip(
            names,
            model._input.encoders.by_column,
            old.columns,
            new.columns,
            strict=True,
        )
        columns = {name: _read(e, *cells) for name, e, *cells in parts if e}
    else:
        both = np.vstack([model.X_[rows], model._read_samples(X)])
        states = np.full(len(both), READ)
        pairs = zip(names, both.T, strict=True)
        columns = {name: Column(True, each, states, each) for name, each in pairs}
    read = [j for j, name in enumerate(names) if name in columns]
    return Training(
        positions_of(scale, model.y_[positions]), sample, positions, columns, read
    )


def _read(encoder: ColumnEncoder, old: Cells, new: Cells) -> Column:
    if encoder.kind == "prose":
        texts = pd.Series(np.r_[old.as_objects(), new.as_objects()], dtype=object)
        lengths = texts.fillna("").astype(str).str.strip().str.len().to_numpy(float)
        return Column(True, lengths, MISSING * (lengths == 0), texts.factorize()[0])
    readings = encoder.read(old), encoder.read(new)
    values = np.concatenate([each.values for each in readings]).astype(float)
    states = np.concatenate([each.states for each in readings]).clip(UNREAD, READ)
    return Column(encoder.is_ordered, values, states, values)


def own_rows(training: Training, true: Array | None) -> tuple[Array, Array] | None:
    """Return the rows of X that are training rows, and their places in the fit.

    A copy proves nothing by itself, since any new row of a coarse table has some.
    """
    _, lines = np.unique(training.positions, return_index=True)
    n_old, n_new = (
        len(lines),
        len(next(iter(training.columns.values())).keys) - len(training),
    )
    rows = np.r_[lines, len(training) + np.arange(n_new)]
    kinds = np.zeros(len(rows), np.int64)
    if true is not None:
        kinds += np.r_[training.ranks[lines], true]
    for column in training.columns.values():
        cells = distinct_cells(column.keys[rows])
        # An earlier step may have given the training rows other numbers, out of fold.
        if np.isin(cells[n_old:], cells[:n_old]).mean() > _LEAST_EXCESS:
            kinds = pd.factorize(kinds * (cells.max() + 1) + cells)[0]
    old, new = (
        np.bincount(k, minlength=kinds.max() + 1) for k in np.split(kinds, [n_old])
    )
    has_copy = old[kinds[n_old:]] > 0
    usual = ((old[kinds[:n_old]] > 1).sum() + 1) / (n_old + 1)
    is_surplus = has_copy.mean() > usual + _LEAST_EXCESS and (
        binom.sf(has_copy.sum() - 1, n_new, usual) < _RISK
    )
    is_whole = (
        np.array_equal(old, new)
        and np.count_nonzero(old) > 1 + (true is not None) * training.ranks.max()
    )
    if not is_whole and not is_surplus:
        return None
    # The nth row of a kind in X is the nth in the fit.
    turns = pd.Series(kinds[n_old:]).groupby(kinds[n_old:]).cumcount().to_numpy()
    found, kinds_found = np.flatnonzero(has_copy), kinds[n_old:][has_copy]
    places = (np.cumsum(old) - old)[kinds_found] + turns[found] % old[kinds_found]
    return found, training.positions[lines][
        np.argsort(kinds[:n_old], kind="stable")[places]
    ]
