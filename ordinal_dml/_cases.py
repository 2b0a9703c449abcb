"""What the classifiers that vote with training rows have in common."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from ._estimator import OrdinalClassifierMixin, OrdinalEstimator
from ._labels import Labels, carried_order, check_label_order, positions_in
from ._nested import NestedLearnerMixin
from ._typing import Array, Data
from ._voting.votes import cheapest_class, tally


class CaseBasedClassifier(
    OrdinalEstimator, NestedLearnerMixin, OrdinalClassifierMixin, BaseEstimator
):
    """Base of the classifiers whose prediction is a weighted vote of training rows."""

    dml_algorithm: Any

    def _votes(self, X: Array | None) -> tuple[Array, Array]:
        """Return the voting rows and their weights, each of shape (n_queries, k)."""
        raise NotImplementedError

    def _costs(self) -> Array | None:
        return None

    def _store_labels(self, labels: Labels) -> None:
        super()._store_labels(labels)
        self.codes_ = labels.codes

    def _declared_order(self, y: Data) -> Data:
        """Adopt the nested learner's order if there is no other; refuse a clash."""
        nested = getattr(self.dml_algorithm, "label_order", None)
        if nested is None:
            return self.label_order
        own = carried_order(y) if self.label_order is None else self.label_order
        if own is None:
            return nested
        places = positions_in(check_label_order(own), check_label_order(nested))
        if (np.diff(places[places >= 0]) < 0).any():
            raise ValueError(
                f"The label order {list(own)} contradicts the learner's, {list(nested)}."
            )
        return own

    def _queries(self, X: Data) -> Array | None:
        check_is_fitted(self)
        return None if X is None else self._take_new_data(X)

    def _tally(self, rows: Array, weights: Array) -> Array:
        # Rounding can take a unanimous vote just past 1.
        return np.minimum(tally(self.codes_[rows], weights, len(self.classes_)), 1.0)

    def _distribution(self, X: Data) -> Array:
        return self._tally(*self._votes(self._queries(X)))

    def _decide(self, distribution: Array) -> Array:
        codes = cheapest_class(distribution, self.label_ranks_, self._costs())
        return self.label_order_[codes]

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
            y = self.label_order_[self.codes_]
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.dml_algorithm, BaseEstimator):
            tags.input_tags.pairwise = get_tags(self.dml_algorithm).input_tags.pairwise
        return tags
