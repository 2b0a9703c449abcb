"""List the training rows behind a voting classifier's predictions."""

from functools import cached_property

import numpy as np
from sklearn.utils import get_tags

from .._data.features import feature_names, row_labels
from .._neighbors.votes import Queries, Votes, distance_shares
from .._utils.linalg import probe_rows
from .._utils.outliers import clip_outliers
from .._utils.relevance import explained_shares
from .._utils.typing import Array, Data
from ..explain import Explanation, Neighbors, SampleExplanation
from .voting import VotingClassifier

# Enough rows to tell which columns matter.
_PROBED_ROWS = 2000


class CaseBasedClassifier(VotingClassifier):
    """Base of the classifiers that can show their voters."""

    def _euclidean_rule(self) -> tuple[int, str]:
        """Return the number and the weighting of the voters to compare with."""
        raise NotImplementedError

    def _linear_map(self) -> Array | float | None:
        """Return the matrix behind the distances, 1 for the identity, or None."""
        return None

    def explain(self, X: Data = None, *, euclidean: bool = False) -> Explanation:
        """Give the training cases behind each prediction.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each explained by the others.
        euclidean : bool, default=False
            Whether to list the Euclidean neighbours too, for comparison.

        Returns
        -------
        ordinal_dml.explain.Explanation
            Its weights, summed by class, and its background give ``predict_proba``.
        """
        queries = self._queries(X)
        if euclidean and get_tags(self).input_tags.pairwise:
            raise ValueError("A precomputed kernel has no Euclidean neighbours.")
        return Explanation(self._explain(X, queries, euclidean))

    def _explain(
        self, X: Data, queries: Queries, euclidean: bool
    ) -> list[SampleExplanation]:
        """Explain in the terms of ``X_``."""
        votes, L = self._votes(queries), self._linear_map()
        plain = self._euclidean_votes(queries) if euclidean else None
        distribution = self._tally(votes)
        predictions, classes = self._decide(distribution), self.label_order_.tolist()
        background = (votes.background + np.zeros(len(classes))).tolist()
        labels = self.row_labels_ if X is None else row_labels(X)
        names = feature_names(self, self.n_features_in_)
        return [
            SampleExplanation(
                label=i if labels is None else labels[i],
                has_label=labels is not None,
                values=sample.copy(),
                feature_names=names,
                prediction=predictions[i : i + 1].tolist()[0],
                distribution=dict(zip(classes, distribution[i].tolist(), strict=True)),
                background=dict(zip(classes, background, strict=True)),
                neighbors=self._neighbors(sample, votes.of_sample(i), L),
                euclidean=self._neighbors(sample, plain.of_sample(i), 1.0)
                if plain
                else None,
                relevance=self._relevance,
            )
            for i, sample in enumerate(queries.X)
        ]

    def _euclidean_votes(self, queries: Queries) -> Votes:
        k, scheme = self._euclidean_rule()
        found = queries.nearest(self._index_of(self.X_), np.asarray, k)
        return self._weighed(*found, scheme)

    def _neighbors(
        self, sample: Array, votes: Votes, L: Array | float | None
    ) -> Neighbors:
        rows, gaps = votes.rows, self.X_[votes.rows] - sample
        return Neighbors(
            indices=rows,
            row_labels=rows if self.row_labels_ is None else self.row_labels_[rows],
            has_labels=self.row_labels_ is not None,
            classes=self.label_order_[self.codes_[rows]],
            weights=votes.weights,
            plain_weights=votes.plain_weights,
            distances=votes.distances,
            values=self.X_[rows],
            shares=None if L is None else distance_shares(gaps, L),
            differences=np.minimum(np.abs(gaps) / self._ranges, 1.0),
        )

    def _probe(self) -> tuple[Array, Array]:
        """Return some of the training rows that have weight, and their weights."""
        weights = self._row_weights
        weights = np.ones(len(self.X_)) if weights is None else weights
        rows = np.flatnonzero(weights)
        rows = rows[probe_rows(len(rows), _PROBED_ROWS)]
        return rows, weights[rows]

    @cached_property
    def _ranges(self) -> Array:
        ranges = np.ptp(clip_outliers(self.X_[self._probe()[0]]), axis=0)
        return np.where(ranges > 0, ranges, 1.0)

    @cached_property
    def _relevance(self) -> Array:
        """How far each column moves a learned map, else what it tells of the label."""
        (rows, weights), L = self._probe(), self._linear_map()
        if isinstance(L, np.ndarray):
            return np.linalg.norm(L, axis=0) * clip_outliers(self.X_[rows]).std(axis=0)
        return explained_shares(self.X_[rows], self.codes_[rows], weights)
