"""What all classifiers derive from one distribution in rank order."""

import numpy as np
from sklearn.base import ClassifierMixin

from .._input.fitted_labels import exceedance, refuse_foreign_labels
from .._input.frames import check_same_order
from .._input.labels import paired_values, positions_of, sorted_positions
from .._input.weights import check_weights
from .._stats.distributions import quantile_places
from .._utils.typing import Array, Data
from .estimator import OrdinalEstimator


class OrdinalClassifier(OrdinalEstimator, ClassifierMixin):
    """Derives the probability methods from one distribution in rank order."""

    def _distribution(self, X: Data) -> Array:
        raise NotImplementedError

    def _flaw_of_left_out(self) -> str | None:
        """Say why ``predict()`` is no true estimate for new rows, unless it is one."""
        return "this model cannot leave a row out"

    def _in_class_order(self, by_rank: Array) -> Array:
        return by_rank[:, sorted_positions(self.label_order_)]

    def predict_proba(self, X: Data = None) -> Array:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default the training rows, as in ``predict``.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            Columns follow ``classes_``, which is sorted, and not the rank order.
        """
        return self._in_class_order(self._distribution(X))

    def predict_cumulative_proba(self, X: Data = None) -> Array:
        """Estimate the probability of exceeding each class but the highest.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default the training rows, as in ``predict``.

        Returns
        -------
        ndarray of shape (n_queries, n_classes - 1)
            Column ``c`` is P(y > ``label_order_[c]``).
        """
        above = exceedance(self._distribution(X))
        self._warn_if_order_matters()
        return above

    def predict_quantile(self, X: Data, q: Data) -> Array:
        """Give the lowest label that the true one is at or below with probability q.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features) or None
            The samples. None is the training rows, as in ``predict``.
        q : float or array-like of shape (n_levels,)
            Levels from 0 to 1.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_levels)
            Labels. They carry no guarantee; :class:`ConformalOrdinalClassifier` does.
        """
        levels = np.asarray(q)
        if (
            levels.dtype.kind not in "iuf"
            or levels.ndim > 1
            or not ((levels >= 0) & (levels <= 1)).all()
        ):
            raise ValueError(f"q must be one or more numbers in [0, 1]; got {q!r}.")
        places = quantile_places(self._distribution(X), levels.reshape(-1))
        self._warn_if_order_matters()
        return self.label_order_[places if levels.ndim else places[:, 0]]

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The samples.
        y : array-like of shape (n_queries,)
            Their labels.
        sample_weight : array-like of shape (n_queries,), default=None
            Their weights.

        Returns
        -------
        float
            The share of exact predictions.
        """
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        # accuracy_score would take half steps for a continuous target.
        true, predicted = paired_values(y, self.predict(X))
        refuse_foreign_labels(true, self._label_scale)
        weights = check_weights(sample_weight, len(true))
        true, predicted = (
            positions_of(self._label_scale, v) for v in (true, predicted)
        )
        return float(np.average(true == predicted, weights=weights))
