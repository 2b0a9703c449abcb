"""Tell whether anything like a sample was among the training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.typing import Array
from ..encoding._column import UNREAD_SURPRISE
from ..encoding._table import Table
from ..neighbors._votes import Queries
from ._model import CaseModel

# A cell one whole range beyond its column's adds this many spreads of the rows to the
# sample's distance. More would flag values that are only just past the largest seen.
_SPREADS_PER_RANGE = 6.0
# A column is named once its cell lies this share of a range beyond it.
_NAMED_EXCESS = 0.1


@dataclass(frozen=True)
class NoveltyScorer:
    """Knows how far training rows lie from the cases of other groups."""

    model: CaseModel

    def measure(self, table: Table, queries: Queries) -> tuple[Array, Array, Array]:
        """Return the novelties, and marks on the cells out of range and the unread."""
        excess, surprise = self.model.input.encoders.unusualness(table, self._shares)
        usual, shares = self._usual_remoteness
        # Rounding must not decide between equally remote rows.
        remoteness = self._remoteness(queries, excess.max(axis=1))
        places = np.searchsorted(usual, remoteness * (1 - 1e-9) - 1e-9 * self._spread)
        return (
            np.maximum(shares[places], surprise.max(axis=1)),
            excess > _NAMED_EXCESS,
            surprise > UNREAD_SURPRISE,
        )

    def _remoteness(self, queries: Queries, excess: Array | float) -> Array:
        base = self.model.base
        distances = [
            base.nearest(queries[rows])[0].mean(axis=1)
            for rows in queries.blocks(base.k)
        ]
        if queries.own_rows is not None:
            excess = np.maximum(excess, self._own_excess[queries.own_rows])
        return np.concatenate(distances) + _SPREADS_PER_RANGE * self._spread * excess

    @cached_property
    def _shares(self) -> Array:
        """Each column's share of the variance of the score's curves."""
        model, cases = self.model, self.model.base.cases
        if (curves := model.score_model.curves) is None or model.input.sources is None:
            return np.zeros(len(model.used))
        spreads = model.by_column(curves.effects(cases.X[cases.subsample])).var(axis=0)
        return spreads / (spreads.sum() or 1.0)

    @cached_property
    def _own_excess(self) -> Array:
        """Among many columns, most new rows lie a little beyond the range of some."""
        model, rows = self.model, self.model.base.cases.weighted_rows
        excess = np.zeros(len(model.table))
        excess[rows] = model.input.encoders.own_excess(model.table.take(rows))
        return excess

    @cached_property
    def _spread(self) -> float:
        base = self.model.base
        return (
            float(np.sqrt(base.points[base.cases.subsample].var(axis=0).sum())) or 1.0
        )

    @cached_property
    def _usual_remoteness(self) -> tuple[Array, Array]:
        """That of training rows, ascending, and the share of the weight before each."""
        cases, rows = self.model.base.cases, self.model.base.cases.subsample
        remoteness = self._remoteness(Queries(cases.X[rows], rows), 0.0)
        order = np.argsort(remoteness)
        totals = np.r_[0, np.cumsum(cases.weights_of(rows)[order])]
        return remoteness[order], totals / totals[-1]
