"""Tell whether anything like a sample was among the training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._tables.encoders import UNREAD_SURPRISE
from .._tables.table import Table
from .._utils.typing import Array
from .._voting.votes import Queries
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
        excess, surprise = self.model.input.encoders.unusualness(table)
        usual, shares = self._usual_remoteness
        # Rounding must not decide between equally remote rows.
        places = np.searchsorted(usual, self._remoteness(queries, excess) * (1 - 1e-9))
        return (
            np.maximum(shares[places], surprise.max(axis=1)),
            excess > _NAMED_EXCESS,
            surprise > UNREAD_SURPRISE,
        )

    def _remoteness(self, queries: Queries, excess: Array) -> Array:
        base = self.model.base
        distances = [
            base.nearest(queries[rows])[0].mean(axis=1)
            for rows in queries.blocks(base.k)
        ]
        beyond = _SPREADS_PER_RANGE * self._spread * excess.max(axis=1)
        return np.concatenate(distances) + beyond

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
        excess = self.model.input.encoders.unusualness(self.model.table.take(rows))[0]
        remoteness = self._remoteness(Queries(cases.X[rows], rows), excess)
        order = np.argsort(remoteness)
        totals = np.r_[0, np.cumsum(cases.weights_of(rows)[order])]
        return remoteness[order], totals / totals[-1]
