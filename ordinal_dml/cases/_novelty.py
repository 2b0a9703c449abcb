"""Tell whether anything like a sample was among the training rows."""

from functools import cached_property

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.one_metric import OneMetricClassifier
from .._neighbors.votes import Queries
from .._tables.table import Table
from .._utils.typing import Array, Data
from ._input import EncodingEstimator

# A cell one whole range beyond its column's adds this many spreads of the rows to the
# sample's distance. More would flag values that are only just past the largest seen.
_SPREADS_PER_RANGE = 6.0
# A column is named once its cell lies this share of a range beyond it, or holds an
# unseen level where this share of the training rows' levels recur.
_NAMED_EXCESS = 0.1
_NAMED_SURPRISE = 0.9


class NoveltyEstimator(EncodingEstimator, OneMetricClassifier):
    """Base of a classifier of raw tables that knows how far its cases usually lie."""

    def novelty(self, X: Data = None) -> Array:
        """Give the share of training rows that lie nearer to their cases than a sample.

        Values beyond the training range and unseen levels count too, although the
        vote takes them for the nearest thing that it knows.

        Parameters
        ----------
        X : table of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each among the others.

        Returns
        -------
        ndarray of shape (n_queries,)
            From 0 to 1, evenly spread for rows like the training rows. Near 1, nothing
            like the sample was seen.
        """
        check_is_fitted(self)
        queries = self._queries(X)
        return self._novelty(
            self._table if X is None else self._read_table(X), queries
        )[0]

    def _novelty(self, table: Table, queries: Queries) -> tuple[Array, Array]:
        """Return the novelties, and a mark on each cell that was never seen."""
        excess = self._coding.per_cell(table, "excess")
        surprise = self._coding.per_cell(table, "surprise")
        usual, shares = self._usual_remoteness
        # Rounding must not decide between equally remote rows.
        places = np.searchsorted(usual, self._remoteness(queries, excess) * (1 - 1e-9))
        return (
            np.maximum(shares[places], surprise.max(axis=1)),
            (excess > _NAMED_EXCESS) | (surprise > _NAMED_SURPRISE),
        )

    def _remoteness(self, queries: Queries, excess: Array) -> Array:
        distances = [
            self._nearest(queries[rows])[0].mean(axis=1)
            for rows in self._blocks(queries, self.n_neighbors_)
        ]
        beyond = _SPREADS_PER_RANGE * self._spread * excess.max(axis=1)
        return np.concatenate(distances) + beyond

    @cached_property
    def _spread(self) -> float:
        points = self.embedding_[self._probe()[0]]
        return float(np.sqrt(points.var(axis=0).sum())) or 1.0

    @cached_property
    def _usual_remoteness(self) -> tuple[Array, Array]:
        """That of training rows, ascending, and the share of the weight before each."""
        rows, weights = self._probe()
        excess = self._coding.per_cell(self._table.take(rows), "excess")
        remoteness = self._remoteness(Queries(self.X_[rows], rows), excess)
        order = np.argsort(remoteness)
        totals = np.r_[0, np.cumsum(weights[order])]
        return remoteness[order], totals / totals[-1]
