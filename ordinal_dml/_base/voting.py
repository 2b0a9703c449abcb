"""What the classifiers that vote with training rows have in common."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from .._data.handover import declared_order, nested_order
from .._data.training import TrainingSet
from .._neighbors.index import NeighborIndex
from .._neighbors.votes import (
    Queries,
    Votes,
    cheapest_class,
    tally,
    vote_weights,
)
from .._utils.blocks import row_blocks
from .._utils.foreign import takes_kernel_matrix
from .._utils.params import MATRIX, one_of
from .._utils.typing import Array, Data
from .classifier import OrdinalClassifier
from .nested import NestedLearnerMixin

PENALTY = one_of("l1", "balanced", "zero_one") | MATRIX
# Larger blocks of queries share more of a search, and take more memory.
_BLOCK_VALUES = 2**21
_MOST_BLOCK_ROWS = 2**15


class VotingClassifier(NestedLearnerMixin, OrdinalClassifier, BaseEstimator):
    """Base of the classifiers whose prediction is a weighted vote of training rows."""

    # Those that are read when predicting, and so may have been set since the fit.
    _voting_parameters: ClassVar[tuple[str, ...]] = ("penalty", "n_jobs")
    dml_algorithm: Any
    penalty: Data

    def _votes(self, queries: Queries) -> Votes:
        raise NotImplementedError

    def _n_votes(self) -> int:
        """Return how many votes a sample gets."""
        raise NotImplementedError

    def _costs(self) -> Array | None:
        """Return ``costs[true, predicted]``; None stands for the distance in ranks."""
        n_classes, n_declared = len(self.classes_), len(self.label_scale_)
        if isinstance(self.penalty, str):
            return 1 - np.eye(n_classes) if self.penalty == "zero_one" else None
        self._warn_if_order_matters()
        costs = check_array(self.penalty, dtype=np.float64, input_name="penalty")
        if costs.shape == (n_declared, n_declared):
            return costs[np.ix_(self.label_ranks_, self.label_ranks_)]
        if costs.shape != (n_classes, n_classes):
            raise ValueError(
                f"penalty must be {n_declared} x {n_declared}, one row and column per "
                f"class; got shape {costs.shape}."
            )
        return costs

    def _store_training_set(self, training: TrainingSet) -> None:
        super()._store_training_set(training)
        self.codes_, weights = training.labels.codes, training.relative_weights
        self._row_weights = None if (weights == 1).all() else weights

    def _from_format_1(self, state: dict[str, Any]) -> dict[str, Any]:
        if "codes_" in state:
            state["_row_weights"] = None
        return super()._from_format_1({"penalty": "l1"} | state)

    @property
    def _frequencies(self) -> Array:
        """Each class's share of the training weight, lowest class first."""
        totals = np.bincount(self.codes_, self._row_weights, len(self.classes_))
        return totals / totals.sum()

    def _index_of(self, points: Array) -> NeighborIndex:
        """Index the training rows at these points."""
        return NeighborIndex(points, self.codes_, self._row_weights)

    def _weighed(self, distances: Array, rows: Array, scheme: str) -> Votes:
        weights = None if self._row_weights is None else self._row_weights[rows]
        return Votes(rows, vote_weights(distances, scheme, weights), distances)

    def _declared_order(self, y: Data) -> Data:
        return nested_order(y, self.label_order, declared_order(self.dml_algorithm))

    def _queries(self, X: Data) -> Queries:
        check_is_fitted(self)
        self._check_parameters(*self._voting_parameters)
        if X is None:
            return Queries(self.X_, np.arange(len(self.X_)))
        return Queries(self._read_samples(X))

    def _blocks(self, queries: Queries, n_votes: int) -> Iterator[slice]:
        n_rows, width = queries.X.shape
        size = min(_BLOCK_VALUES / (n_votes + width), _MOST_BLOCK_ROWS)
        return row_blocks(n_rows, size)

    def _tally(self, votes: Votes) -> Array:
        shares = tally(self.codes_[votes.rows], votes.weights, len(self.classes_))
        # Rounding can take a unanimous vote just past 1.
        return np.minimum(shares + votes.background, 1.0)

    def _distribution(self, X: Data) -> Array:
        queries = self._queries(X)
        distribution = np.empty((len(queries.X), len(self.classes_)))
        for rows in self._blocks(queries, self._n_votes()):
            distribution[rows] = self._tally(self._votes(queries[rows]))
        return distribution

    def _decide(self, distribution: Array) -> Array:
        frequencies, costs = self._frequencies, self._costs()
        # A class without weight keeps its column, but is never predicted.
        known = np.flatnonzero(frequencies)
        distribution = distribution[:, known]
        if isinstance(self.penalty, str) and self.penalty == "balanced":
            distribution = distribution / frequencies[known]
            distribution /= distribution.sum(axis=1, keepdims=True)
        costs = None if costs is None else costs[np.ix_(known, known)]
        return self.label_order_[
            known[cheapest_class(distribution, self.label_ranks_[known], costs)]
        ]

    def predict(self, X: Data = None) -> Array:
        """Predict the class of least expected penalty, by default the median vote.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default each training row is predicted from the others,
            which is optimistic, because the metric was learned from all labels.

        Returns
        -------
        ndarray of shape (n_queries,)
            Labels, as they were given to ``fit``.
        """
        return self._decide(self._distribution(X))

    def score(
        self, X: Data = None, y: Data = None, sample_weight: Data = None
    ) -> float:
        """Return the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default leave-one-out, as in ``predict``.
        y : array-like of shape (n_queries,), default=None
            Their labels; needed with ``X``.
        sample_weight : array-like of shape (n_queries,), default=None
            Their weights.

        Returns
        -------
        float
            The share of exact predictions.
        """
        if X is None and y is None:
            check_is_fitted(self)
            y = self.y_
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = takes_kernel_matrix(self.dml_algorithm)
        return tags
