"""The decisions and probabilities of a score that is cut at ordered thresholds."""

from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.classifier import OrdinalClassifier
from .._base.learner import Learner
from .._input.labels import Labels
from .._stats.link import Link
from .._utils.blas import single_threaded_blas
from .._utils.typing import Array, Data
from ._solver.model import Model


class ThresholdClassifier(OrdinalClassifier, Learner):
    """Gives MCVSVOR and KMCVSVOR the methods of a scikit-learn classifier."""

    _coefficient_name: ClassVar[str]
    # Groups that are routed to a splitter must keep rows together in the fit too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def _is_exact(self) -> bool:
        return (self.C, self.rho, self.class_weight) != ("auto", None, None)

    def _store_score(
        self, model: Model, labels: Labels, rows: Array, link_model: Model, link: Link
    ) -> None:
        """Store the score with its thresholds, and the one behind the probabilities."""
        self._has_weight = np.bincount(labels.codes[rows], None, len(labels.order)) > 0
        # A class without weight gets an empty interval.
        edges = np.r_[-np.inf, model.solution.thresholds + model.shift, np.inf]
        self.thresholds_ = edges[np.cumsum(self._has_weight)[:-1]]
        setattr(self, self._coefficient_name, model.coefficients)
        self._link_coef, self._link = link_model.coefficients, link
        self.n_iter_ = model.solution.n_iter

    def _scores(self, X: Data, coefficients: str) -> Array:
        """Score samples, or the training rows, by the coefficients of this name."""
        check_is_fitted(self)
        X = self.X_ if X is None else self._read_samples(X)
        with single_threaded_blas():
            return self._map.apply(X, getattr(self, coefficients)[np.newaxis])[:, 0]

    def predict_latent(self, X: Data = None) -> Array:
        """Compute the score that the thresholds cut into classes.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples; by default the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            The score f, which rises with the rank.
        """
        scores = self._scores(X, self._coefficient_name)
        self._warn_if_order_matters()
        return scores

    def _codes(self, scores: Array) -> Array:
        return np.searchsorted(self.thresholds_, scores, side="right")

    def predict(self, X: Data = None) -> Array:
        """Predict the class between whose thresholds the score lies.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples; by default the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            Labels, as they were given to ``fit``. A score exactly on a threshold
            goes to the higher class, and equal thresholds skip a class.
        """
        codes = self._codes(self._scores(X, self._coefficient_name))
        return self.label_order_[codes]

    def decision_function(self, X: Data) -> Array:
        """Measure how far inside each class's interval the score lies.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_queries, n_classes) or (n_queries,)
            Columns follow ``classes_``, and only the predicted one is positive. With
            two classes, the column of ``classes_[1]``.
        """
        scores = self._scores(X, self._coefficient_name)
        edges = np.concatenate([[-np.inf], self.thresholds_, [np.inf]])
        depths = np.minimum(scores[:, None] - edges[:-1], edges[1:] - scores[:, None])
        predicted = np.arange(len(scores)), self._codes(scores)
        depths[predicted] = np.maximum(depths[predicted], np.finfo(np.float64).tiny)
        # Finite, so that an ensemble can average it, and below every other class.
        depths[:, ~self._has_weight] = -1 - np.abs(depths[:, self._has_weight]).max(
            1, keepdims=True
        )
        depths = self._in_class_order(depths)
        return depths[:, 1] if depths.shape[1] == 2 else depths

    def _distribution(self, X: Data) -> Array:
        scores = self._scores(X, "_link_coef")
        distribution = np.zeros((len(scores), len(self.classes_)))
        distribution[:, self._has_weight] = self._link.distribution(scores)
        return distribution
