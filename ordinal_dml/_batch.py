"""Set new rows beside a model's training rows, and find the rows that are in both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom
from scipy.stats import t as student

from ._input.copies import case_counts, distinct_cells, first_copies, is_coarse
from ._input.features import feature_names
from ._input.labels import positions_of
from ._utils.typing import Array, Data
from .encoding._column import MISSING, READ, UNREAD, ColumnEncoder
from .encoding._origins import LEARNED, Origin, origins_of
from .encoding._table import Cells

# X holds training rows if this many more of its rows have a copy there than training
# rows have among each other, beyond any doubt. A few of them would bias the scores
# little.
_LEAST_EXCESS, _RISK = 0.1, 1e-4
# Unless a table is coarse, more copies than this come of oversampling, and new rows
# will not have them.
_MOST_USUAL = 0.5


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
    ``kind`` and ``levels`` are those of its encoder; without a kind, the values are not
    in the user's units.
    """

    is_ordered: bool
    values: Array
    states: Array
    keys: Array
    kind: str | None = None
    levels: Array | None = None


@dataclass(frozen=True)
class Training:
    """The rows that a model holds, with the new ones below them in ``columns``.

    ``counts`` are the cases that each stands for: one, except in a frequency table.
    """

    ranks: Array
    counts: Array
    sample: Sample
    positions: Array
    columns: dict[str, Column]

    def __len__(self) -> int:
        return len(self.ranks)


def training_of(steps: list[Any], model: Any, X: Data, scale: Array) -> Training:
    """Read X as the model behind these steps does, beside its rows that had weight."""
    for step in steps:
        X = step.transform(X)
    names = feature_names(model, model.n_features_in_)
    cases = getattr(model, "_cases", None)
    if cases is None:
        sample = sample_of(len(model.X_), getattr(model, "_row_weights", None), None)
        rows = positions = np.flatnonzero(sample.weights)
        sample = sample.part(rows)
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
        both = np.vstack([model.X_[positions], model._read_samples(X)])
        states = np.full(len(both), READ)
        pairs = zip(names, both.T, strict=True)
        columns = {
            name: Column(True, each, states, each, "number") for name, each in pairs
        }
    if steps:
        origins = dict(zip(names, origins_of(steps, model), strict=True))
        unitless = [replace(each, kind=None) for each in columns.values()]
        columns = _users_columns(unitless, [origins[name] for name in columns])
    ranks, counts = positions_of(scale, model.y_[positions]), None
    if (weights := getattr(model, "_row_weights", None)) is not None:
        cells = [each.keys[: len(rows)] for each in columns.values()]
        counts = case_counts(cells, ranks, weights[rows])
    counts = np.ones(len(rows)) if counts is None else counts
    return Training(ranks, counts, sample, positions, columns)


def _read(encoder: ColumnEncoder, old: Cells, new: Cells) -> Column:
    if encoder.kind == "prose":
        texts = pd.Series(np.r_[old.as_objects(), new.as_objects()], dtype=object)
        lengths = texts.fillna("").astype(str).str.strip().str.len().to_numpy(float)
        return Column(True, lengths, MISSING * (lengths == 0), texts.factorize()[0])
    readings = encoder.read(old), encoder.read(new)
    values = np.concatenate([each.values for each in readings]).astype(float)
    states = np.concatenate([each.states for each in readings]).clip(UNREAD, READ)
    return Column(
        encoder.is_ordered, values, states, values, encoder.kind, encoder.levels
    )


def _users_columns(columns: list[Column], origins: list[Origin]) -> dict[str, Column]:
    """Join the outputs of each column, leaving out those that were learned.

    A learned score is out of fold for the training rows, and so would differ from that
    of new rows without any drift.
    """
    parts: dict[str, dict[str, Column]] = {}
    for column, origin in zip(columns, origins, strict=True):
        if not origin.suffix.startswith(LEARNED):
            parts.setdefault(origin.name, {})[origin.suffix] = column
    return {name: _joined(outputs) for name, outputs in parts.items()}


def _joined(outputs: dict[str, Column]) -> Column:
    """Read a scale from its first output, and levels from their indicators."""
    if "" not in outputs:
        patterns = np.column_stack([each.values for each in outputs.values()])
        levels = np.unique(patterns.round(9), axis=0, return_inverse=True)[1].astype(
            float
        )
        return Column(False, levels, np.full(len(levels), READ), levels)
    if (marks := outputs.get("=(missing)")) is None:
        return outputs[""]
    is_missing = marks.values > (marks.values.min() + marks.values.max()) / 2
    return replace(outputs[""], states=np.where(is_missing, MISSING, READ))


def own_rows(training: Training, true: Array | None) -> tuple[Array, Array] | None:
    """Return the rows of X that are training rows, and their places in the fit.

    All cells must match, up to rounding. Even so a match proves nothing by itself,
    since any new row of a coarse table has one.
    """
    if not training.columns:
        return None
    _, lines, line_of = np.unique(
        training.positions, return_index=True, return_inverse=True
    )
    n_old = len(lines)
    n_new = len(next(iter(training.columns.values())).keys) - len(training)
    rows = np.r_[lines, len(training) + np.arange(n_new)]
    columns = [distinct_cells(each.keys[rows]) for each in training.columns.values()]
    labels = [] if true is None else [np.r_[training.ranks[lines], true]]
    kinds = first_copies([*labels, *columns], len(rows), 0)
    old, new = (np.bincount(k, minlength=len(rows)) for k in np.split(kinds, [n_old]))
    has_copy = old[kinds[n_old:]] > 0
    n_cases = np.bincount(kinds[line_of], training.counts)
    usual = (n_cases[n_cases > 1].sum() + 1) / (n_cases.sum() + 1)
    if usual > _MOST_USUAL and not is_coarse(
        [c[:n_old] for c in columns], training.ranks[lines]
    ):
        usual = _MOST_USUAL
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
