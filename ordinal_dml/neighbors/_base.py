"""What the classifiers that vote with training rows have in common."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import check_is_fitted

from .._base.classifier import OrdinalClassifier
from .._input.features import feature_names, row_labels
from .._input.frames import as_rows, check_same_order, target_name
from .._input.nested import (
    NestedLearnerMixin,
    declared_order,
    nested_order,
    takes_kernel_matrix,
)
from .._input.training import TrainingSet
from .._stats.sampling import subsample_rows
from .._utils.params import MATRIX, NONE, check_value, integer, one_of
from .._utils.threads import spread, thread_team
from .._utils.typing import Array, Data
from ..explain import Explanation, SampleExplanation
from ._cases import CaseBase, Cases, cases_of
from ._record import Decisions
from ._votes import Queries, Votes, cheapest_class

PENALTY = one_of("l1", "balanced", "zero_one") | MATRIX
# More rows tell more exactly how sure the model usually is, and each costs a vote.
_USUAL_ROWS = 500


class CaseBasedClassifier(NestedLearnerMixin, OrdinalClassifier, BaseEstimator):
    """Base of the classifiers that predict by a vote of training rows, and show it."""

    # Groups that are routed to a splitter must keep rows together in the fit too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    # Those that are read when predicting, and so may have been set since the fit.
    _voting_parameters: ClassVar[tuple[str, ...]] = ("penalty", "n_jobs")
    dml_algorithm: Any
    penalty: Data
    n_jobs: int | None

    @property
    def _scheme(self) -> str:
        """How the votes are weighted."""
        return "kernel"

    def _votes(self, queries: Queries) -> Votes:
        raise NotImplementedError

    def _explain(self, X: Data, decisions: Decisions) -> list[SampleExplanation]:
        raise NotImplementedError

    def _flaw_of_left_out(self) -> str | None:
        return "its metric was learned from their labels"

    def _costs(self) -> Array | None:
        """Return ``costs[true, predicted]``; None stands for the distance in ranks."""
        n_classes, n_declared = len(self.classes_), len(self._label_scale)
        if isinstance(self.penalty, str):
            return 1 - np.eye(n_classes) if self.penalty == "zero_one" else None
        self._warn_if_order_matters()
        costs = check_array(self.penalty, dtype=np.float64, input_name="penalty")
        if costs.shape == (n_declared, n_declared):
            return costs[np.ix_(self._label_ranks, self._label_ranks)]
        if costs.shape != (n_classes, n_classes):
            raise ValueError(
                f"penalty must be {n_declared} x {n_declared}, one row and column per "
                f"class; got shape {costs.shape}."
            )
        return costs

    def _read_cases(
        self, X: Data, y: Data, sample_weight: Data, groups: Data
    ) -> TrainingSet:
        """Check and store a training set of numbers, with its groups."""
        check_same_order(X=X, groups=groups)
        self._outcome = target_name(y)
        training = self._check_training_set(X, y, sample_weight)
        # Shuffling a kernel's columns tells nothing of chance repeats.
        columns = [] if takes_kernel_matrix(self.dml_algorithm) else list(training.X.T)
        self._store_training_set(training, row_labels(X))
        if groups is None:
            training = training.expanded(columns)
        if training.positions is not None:
            columns = list(training.X.T)
        training = training.grouped(groups, columns)
        self._positions = training.positions
        self._store_cases(cases_of(training))
        return training

    def _store_cases(self, cases: Cases) -> None:
        self._codes, self._groups = cases.codes, cases.groups
        self._row_weights = cases.weights
        self._costs()  # a bad penalty is refused here, and not first by predict
        self._derive("_cases")

    @cached_property
    def _cases(self) -> Cases:
        return self._stored_cases()

    def _stored_cases(self) -> Cases:
        return Cases(
            self.X_ if self._positions is None else self.X_[self._positions],
            self._codes,
            self.label_order_,
            self._row_weights,
            self._groups,
            self._row_labels,
            positions=self._positions,
        )

    def _declared_order(self, y: Data) -> Data:
        return nested_order(y, self.label_order, declared_order(self.dml_algorithm))

    def _queries(self, X: Data) -> Queries:
        check_is_fitted(self)
        self._check_parameters(*self._voting_parameters)
        if X is None:
            return self._cases.own_queries()
        return self._new_queries(X)

    def _new_queries(self, X: Data) -> Queries:
        return Queries(self._read_samples(X))

    def _tally(self, votes: Votes) -> Array:
        # Rounding can take a unanimous vote just past 1.
        return np.minimum(self._cases.tally(votes) + votes.background, 1.0)

    def _shares(self, queries: Queries) -> Array:
        """Return each class's share of these samples' votes."""
        return self._tally(self._votes(queries))

    def _distribution(self, X: Data) -> Array:
        return self._distribution_of(self._queries(X))

    def _distribution_of(self, queries: Queries) -> Array:
        distribution = np.empty((len(queries.X), len(self.classes_)))

        def fill(rows: slice) -> None:
            distribution[rows] = self._shares(queries[rows])

        with thread_team(self.n_jobs):
            spread(fill, queries.blocks(int(np.sum(self.n_neighbors_))))
        return distribution

    def _decide(self, distribution: Array) -> Array:
        """Return the place in ``label_order_`` of each row's cheapest class."""
        frequencies, costs = self._cases.frequencies, self._costs()
        # A class without weight keeps its column, but is never predicted.
        known = np.flatnonzero(frequencies)
        distribution = distribution[:, known]
        if isinstance(self.penalty, str) and self.penalty == "balanced":
            distribution = distribution / frequencies[known]
            distribution /= distribution.sum(axis=1, keepdims=True)
        costs = None if costs is None else costs[np.ix_(known, known)]
        return known[cheapest_class(distribution, self._label_ranks[known], costs)]

    def predict(self, X: Data = None) -> Array:
        """Predict the class of least expected penalty, by default the median vote.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default each training row is predicted from the other
            groups. That is optimistic where the metric has seen its label.

        Returns
        -------
        ndarray of shape (n_queries,)
            Labels, as they were given to ``fit``.
        """
        places = self._decide(self._distribution(X))
        return self.label_order_[places]

    def explain(
        self, X: Data = None, *, euclidean: bool = False, n_comparables: int = 5
    ) -> Explanation:
        """Give the training cases behind each prediction.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each explained by other groups.
        euclidean : bool, default=False
            Whether to list the Euclidean neighbours too, for comparison.
        n_comparables : int, default=5
            How many of the nearest cases to set beside each sample; at most one from
            a group.

        Returns
        -------
        ordinal_dml.explain.Explanation
            Its weighted indications and its background give ``predict_proba``.
        """
        check_value("n_comparables", n_comparables, integer(0))
        X = as_rows(X, self)
        queries, plain, answers = self._queries(X), None, None
        with thread_team(self.n_jobs):
            if euclidean:
                if get_tags(self).input_tags.pairwise:
                    raise ValueError(
                        "A precomputed kernel has no Euclidean neighbours."
                    )
                k = int(np.median(self.n_neighbors_))
                base = CaseBase(self._cases, np.asarray, self._cases.met_by(queries), k)
                plain = base.votes(queries, self._scheme)
                answers = self._decide(self._tally(plain))
            votes = self._votes(queries)
            distribution = self._tally(votes)
            decisions = Decisions(
                cases=self._cases,
                queries=queries,
                votes=votes,
                euclidean=plain,
                euclidean_predictions=answers,
                distribution=distribution,
                predictions=self._decide(distribution),
                sureness=self._sureness(distribution),
                rule=self.penalty if isinstance(self.penalty, str) else "costs",
                labels=self._row_labels if X is None else row_labels(X),
                names=feature_names(self, self.n_features_in_),
                column_labels=self._column_labels,
                outcome=self._outcome,
                n_comparables=n_comparables,
            )
            return Explanation(self._explain(X, decisions))

    def _sureness(self, distribution: Array) -> Array:
        rule = repr(
            [np.asarray(getattr(self, p)).tolist() for p in self._voting_parameters]
        )
        if rule not in self._usual_by_rule:
            self._usual_by_rule[rule] = self._usual_probabilities()
        usual = self._usual_by_rule[rule]
        own = self._answers_probabilities(distribution)
        return np.searchsorted(usual, own + 1e-9) / len(usual)

    def _answers_probabilities(self, distribution: Array) -> Array:
        return distribution[np.arange(len(distribution)), self._decide(distribution)]

    @cached_property
    def _usual_by_rule(self) -> dict[str, Array]:
        """The usual probabilities, by the voting parameters, which may be set anew."""
        return {}

    def _usual_probabilities(self) -> Array:
        """Return the probabilities of some training rows' left-out answers, sorted."""
        rows = self._cases.subsample
        rows = rows[subsample_rows(len(rows), _USUAL_ROWS)]
        distribution = self._distribution_of(Queries(self._cases.X[rows], rows))
        return np.sort(self._answers_probabilities(distribution))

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


class NeighborsMixin:
    """Gives ``kneighbors`` to a classifier that votes under a single metric."""

    n_jobs: int | None

    @cached_property
    def _case_base(self) -> CaseBase:
        raise NotImplementedError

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
            The samples. By default the training rows, each with its own group left out.
            If a case classifier was refitted on folds, each row uses the metric of its
            fold.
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
        queries = self._queries(X)  # type: ignore[attr-defined]
        with thread_team(self.n_jobs):
            distances, rows = self._case_base.nearest(queries, n_neighbors)
        rows = self._case_base.cases.positions_of(rows)
        return (distances, rows) if return_distance else rows
