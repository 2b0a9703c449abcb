"""Nearest-neighbour classification for ordered labels."""

from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from .._base.learner import Learner
from .._input.nested import (
    embed_with,
    fit_apart,
    fresh_copy,
    linear_map_of,
    takes_kernel_matrix,
)
from .._input.training import TrainingSet
from .._storage.estimator import fitting
from .._utils.params import LEARNER, N_JOBS, NONE, Rule, integer, one_of
from .._utils.threads import thread_team
from .._utils.typing import Array, Data
from ..explain import SampleExplanation
from ._base import PENALTY, CaseBasedClassifier, NeighborsMixin
from ._cases import CaseBase, refit_on_folds
from ._record import Decisions, NumberView, explain_votes
from ._votes import (
    CANDIDATE_SIZES,
    COPIES_SHARE,
    JUDGED_ROWS,
    REFITTED_SIZES,
    Queries,
    Votes,
)

# A map without left-out positions memorises only with fewer rows for each column than a
# learned kernel does. A higher limit would cost five refits, and choose worse voters.
_ROWS_PER_COLUMN = 4


def _can_memorise(learner: Any, training: TrainingSet) -> bool:
    """Tell one of our learners that places these rows by their own labels."""
    is_ours = isinstance(learner, Learner) and not takes_kernel_matrix(learner)
    is_few = training.n_cases < _ROWS_PER_COLUMN * training.X.shape[1]
    return is_ours and is_few and learner._left_out is None


def _most_voters(training: TrainingSet) -> int:
    """Return the largest size to try. Where a case has several rows, more may vote."""
    rows_per_case = max(len(training.weighted_rows) / training.n_cases, 1)
    return max(k for k in REFITTED_SIZES if k <= max(CANDIDATE_SIZES) * rows_per_case)


class OrdinalKNN(NeighborsMixin, CaseBasedClassifier):
    """Ordinal k-nearest neighbours, under a learned or the Euclidean distance.

    Predicts the class with the least expected penalty over the neighbours' votes,
    by default their median.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        The number of training rows that vote. "auto" chooses a number from 3 to 50 by
        leave-one-out error. With few cases for each column, a learner of this package
        is refitted on folds for that. Then, or where the rows of a group repeat their
        label, the number may be up to 300.
    dml_algorithm : learner, default=None
        Anything with ``fit`` and ``transform``, pydml's own learners included.
        ``fit`` fits a copy, which inherits the label order; wrap a fitted learner in
        :class:`~sklearn.frozen.FrozenEstimator` to use it as it is. None is Euclidean.
    weights : {"auto", "uniform", "distance", "kernel"}, default="auto"
        The weight of a vote: 1 for "uniform", 1 / distance for "distance", and
        1 - (distance / (1.05 * last distance))² for "kernel". "auto" is "kernel" if
        the number of neighbours is chosen, and "uniform" if it is given.
    penalty : {"l1", "balanced", "zero_one"} or array-like, default="l1"
        The cost of an error. "l1" is the distance in ranks, which predicts the median.
        "balanced" divides that by the frequency of the true class, so that rare classes
        count as much as common ones. "zero_one" predicts the majority. A square matrix
        in rank order gives the cost as ``penalty[true, predicted]``. The penalty
        changes the predicted class, but never the probabilities.
    n_jobs : int, default=None
        Threads for neighbour queries.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted; the columns of ``predict_proba``.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.
    dml_algorithm_ : learner or None
        The fitted learner.
    n_neighbors_ : int
        The number of neighbours in use.

    Notes
    -----
    If the number of neighbours is chosen and the training rows have copies, a sample
    that equals some training rows gives their class at least half of its vote.

    Under a given distance, no prediction depends on the order of the rows; a learner
    that draws rows at random may learn another distance from them. If several classes
    have the same expected penalty, the class nearest to the mean vote is predicted, and
    then the lower class. If several rows are at the same distance as the last
    neighbour, the remaining places are shared among their classes in proportion.

    Examples
    --------
    >>> from ordinal_dml import CMOML
    >>> from ordinal_dml.datasets import load_balance
    >>> X, y = load_balance(return_X_y=True)
    >>> model = OrdinalKNN(7, CMOML(random_state=0)).fit(X, y)
    >>> model.predict([[5, 4, 1, 2], [1, 2, 4, 4]])
    array([0, 2])
    """

    _voting_parameters = ("weights", "penalty", "n_jobs")
    _rules: ClassVar[dict[str, Rule]] = {
        "n_neighbors": integer(1) | one_of("auto"),
        "dml_algorithm": LEARNER | NONE,
        "weights": one_of("auto", "uniform", "distance", "kernel"),
        "penalty": PENALTY,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        dml_algorithm: Any = None,
        *,
        weights: str = "auto",
        penalty: Data = "l1",
        n_jobs: int | None = None,
        label_order: Data = None,
    ):
        self.n_neighbors = n_neighbors
        self.dml_algorithm = dml_algorithm
        self.weights = weights
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Fit a copy of the learner, and index the training rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies a row's vote, and is passed to a learner that takes weights. Only
            the ratios matter, and a row of weight 0 is ignored.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. Rows of one group are always
            held out together. By default, copies and near-copies of a row form a group,
            and a warning says so.

        Returns
        -------
        self
            The fitted classifier.
        """
        training = self._read_cases(X, y, sample_weight, groups)
        rng, chooses_size = np.random.default_rng(0), isinstance(self.n_neighbors, str)
        self.dml_algorithm_, self._embedding = self._fit_metric(training, rng)
        self._held_out = None
        if chooses_size and _can_memorise(self.dml_algorithm_, training):
            self._held_out, _ = refit_on_folds(
                training,
                lambda fold, rng: (self._fit_metric(fold, rng)[1], None),
                max(REFITTED_SIZES),
                rng,
            )
        # The number of voters is chosen for rows without a copy.
        has_copies = groups is None and training.groups is not None
        self._copies_share = COPIES_SHARE * (chooses_size and has_copies)
        size = _most_voters(training) if chooses_size else int(self.n_neighbors)
        if self._held_out is not None:
            size = self._held_out.rows.shape[1]
        self.n_neighbors_ = min(size, len(self._cases.weighted_rows))
        if chooses_size:
            rows = training.spread_rows(JUDGED_ROWS)
            with thread_team(self.n_jobs):
                found = self._case_base.nearest(Queries(training.X[rows], rows))
            self.n_neighbors_, _ = self._cases.best_size(
                rows, found, REFITTED_SIZES, scheme=self._scheme
            )
            self._case_base = self._case_base.with_size(self.n_neighbors_)
        self._derive("_case_base")
        return self

    def _fit_metric(
        self, training: TrainingSet, rng: np.random.Generator
    ) -> tuple[Any, Array]:
        """Return a fitted copy of the learner, if any, and the rows' points."""
        if self.dml_algorithm is None:
            return None, training.X
        learner = fresh_copy(self.dml_algorithm)
        fit_apart(learner, training, rng)
        return learner, embed_with(learner, training.names, training.X)

    @property
    def _scheme(self) -> str:
        if self.weights != "auto":
            return self.weights
        return "kernel" if self.n_neighbors == "auto" else "uniform"

    @cached_property
    def _case_base(self) -> CaseBase:
        embed = partial(embed_with, self.dml_algorithm_, self._names())
        return CaseBase(
            self._cases,
            embed,
            self._embedding,
            self.n_neighbors_,
            held_out=self._held_out,
        )

    @cached_property
    def _view(self) -> NumberView:
        L = linear_map_of(self.dml_algorithm_, self._cases.X, self._embedding)
        return NumberView(self._cases, L)

    def _votes(self, queries: Queries) -> Votes:
        votes = self._case_base.votes(queries, self._scheme)
        if self._copies_share and queries.own_rows is None:
            return self._cases.with_copies_ahead(votes, self._copies_share)
        return votes

    def _flaw_of_left_out(self) -> str | None:
        is_unbiased = self.dml_algorithm is None or self._held_out is not None
        return None if is_unbiased else super()._flaw_of_left_out()

    def _explain(self, X: Data, decisions: Decisions) -> list[SampleExplanation]:
        return explain_votes(decisions, self._view, self._case_base)
