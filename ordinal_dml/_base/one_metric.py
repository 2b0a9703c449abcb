"""What the classifiers that vote under a single metric share."""

from functools import cached_property
from typing import Any

from .._data.handover import embed_with, fit_nested, linear_map_of
from .._data.training import TrainingSet
from .._neighbors.index import NeighborIndex
from .._neighbors.votes import Queries
from .._utils.params import NONE, check_value, integer
from .._utils.threads import thread_count
from .._utils.typing import Array, Data
from .explaining import CaseBasedClassifier


class OneMetricClassifier(CaseBasedClassifier):
    """Base of the classifiers that hold one learner and one neighbour index."""

    n_neighbors_: int

    def _fit_metric(self, learner: Any, training: TrainingSet) -> None:
        """Fit this learner, or with None take the Euclidean distance."""
        if learner is not None:
            fit_nested(learner, training)
        self.dml_algorithm_ = learner
        self.embedding_ = self._embed(self.X_)
        self._index = self._index_of(self.embedding_)

    def kneighbors(
        self,
        X: Data = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Array, Array] | Array:
        """Find the nearest training rows under the learned distance.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default the training rows, none its own neighbour.
        n_neighbors : int, default=None
            How many to find; by default ``n_neighbors_``.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Ascending distances, if asked for.
        indices : ndarray of shape (n_queries, n_neighbors)
            Positions in the training set.
        """
        check_value("n_neighbors", n_neighbors, integer(1) | NONE)
        distances, rows = self._nearest(self._queries(X), n_neighbors)
        return (distances, rows) if return_distance else rows

    def _embed(self, X: Array) -> Array:
        if self.dml_algorithm_ is None:
            return X
        return embed_with(self.dml_algorithm_, X, self._names())

    @cached_property
    def _index(self) -> NeighborIndex:
        return self._index_of(self.embedding_)

    def _nearest(self, queries: Queries, k: int | None = None) -> tuple[Array, Array]:
        n_threads = thread_count(self.n_jobs)
        return queries.nearest(
            self._index, self._embed, k or self.n_neighbors_, n_threads
        )

    def _n_votes(self) -> int:
        return self.n_neighbors_

    def _linear_map(self) -> Array | float | None:
        if self.dml_algorithm_ is None:
            return 1.0
        return linear_map_of(self.dml_algorithm_, self.X_, self.embedding_)
