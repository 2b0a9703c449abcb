"""Soft ordinal votes under several learned metrics."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from .._input.nested import fresh_copy, seed_nested
from .._input.odd_values import warn_of_codes
from .._input.training import TrainingSet
from .._search.index import NeighborIndex
from .._stats.sampling import sample_rows
from .._storage.estimator import fitting
from .._storage.packing import packed
from .._utils.memory import require_memory
from .._utils.messages import muted, progress_bar
from .._utils.params import (
    LEARNER,
    NONE,
    RUN_RULES,
    Rule,
    integer,
    real,
    seeded_generator,
    warn_if_ignored,
)
from .._utils.threads import spread, thread_team
from .._utils.typing import Array, Data, Seed
from ..cmoml import CMOML, KCMOML
from ..explain import SampleExplanation
from ..neighbors._base import PENALTY, CaseBasedClassifier
from ..neighbors._record import Decisions, NumberView, explain_votes
from ..neighbors._votes import Queries, Votes
from ._members import (
    Member,
    View,
    feature_quantiles,
    fit_member,
    member_rows,
    member_shares,
    member_width,
    relevance_factors,
)

# More dimensions slow a member's queries, and do not lower the error.
_MAX_DIMS = 20
# Fewer anchors make a member's search faster and noisier, which the pooling cancels.
_MEMBER_ANCHORS = 400
# The default members' kernels, in turn; None is linear. More landmarks follow a kernel
# more closely, and slow both fit and predict.
_KERNELS = (None, "laplacian", "rbf", None, "laplacian")
_LANDMARKS = {"laplacian": 300, "rbf": 200}


class OrdinalMetricEnsemble(CaseBasedClassifier):
    """Soft nearest-neighbour votes under several learned metrics.

    Each member learns a metric from some of the rows and features, and under it all
    training rows vote. A prediction is the median of the pooled votes, so
    :meth:`explain` can list the rows and weights that make it up exactly.

    Parameters
    ----------
    n_estimators : int, default=10
        Number of members.
    dml_algorithm : learner, default=None
        The learner that every member fits a copy of. By default, two members in five
        are :class:`CMOML`, and the others :class:`KCMOML` with a Laplacian or an RBF
        kernel.
    max_samples : float or int, default=0.8
        The share or number of rows that a member learns from, drawn class by class.
    max_features : float or int, default=0.7
        The share or number of features that a member uses. A share gives at least four.
        The first member of each kind uses all features, and a default kernel member
        leaves out only half as many as a linear one.
    penalty : {"l1", "balanced", "zero_one"} or array-like, default="l1"
        The cost of an error, as in :class:`OrdinalKNN`.
    n_jobs : int, default=None
        Threads, over the members; it does not change the result.
    random_state : int or RandomState, default=None
        Seed of the draws and of the members.
    verbose : bool, default=False
        Whether to show a progress bar.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    estimators_ : list of learners
        The fitted members.
    estimators_features_ : list of ndarray
        The columns that each one sees.
    estimator_weights_ : ndarray of shape (n_estimators,)
        Their shares of the vote, from their errors on the rows that they left out.
    n_neighbors_ : ndarray of shape (n_estimators,)
        How many rows vote in each, from 3 to 50 by leave-one-out error.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted; the columns of ``predict_proba``.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    Features need no scaling. Each feature is scaled by its training range and clipped
    to it. For every second member of a kind, that value is averaged with the feature's
    quantile. The Laplacian members' features are also weighted by relevance. A frozen
    learner and a precomputed kernel get X as it is.

    With few rows for each column, a member places its own rows by their labels. Without
    X, a training row is then answered by the members that left it out, if any did.

    Examples
    --------
    >>> from ordinal_dml.datasets import load_balance
    >>> X, y = load_balance(return_X_y=True)
    >>> model = OrdinalMetricEnsemble(random_state=0).fit(X, y)
    >>> model.predict([[5, 4, 1, 2], [1, 2, 4, 4]])
    array([0, 2])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": integer(1),
        "dml_algorithm": LEARNER | NONE,
        "max_samples": real(0, 1, closed="right") | integer(1),
        "max_features": real(0, 1, closed="right") | integer(1),
        "penalty": PENALTY,
        **RUN_RULES,
    }

    def __init__(
        self,
        n_estimators: int = 10,
        dml_algorithm: Any = None,
        *,
        max_samples: float = 0.8,
        max_features: float = 0.7,
        penalty: Data = "l1",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
        label_order: Data = None,
    ):
        self.n_estimators = n_estimators
        self.dml_algorithm = dml_algorithm
        self.max_samples = max_samples
        self.max_features = max_features
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Fit the members, and index the training rows under each metric.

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
        require_memory(
            self.n_estimators * 4.0 * training.X.size,
            f"An ensemble of {self.n_estimators:,} members on {len(self.X_):,} rows",
            "Lower n_estimators.",
        )
        unscaled = isinstance(self.dml_algorithm, FrozenEstimator) or self._pairwise()
        if unscaled:
            beside = "a frozen dml_algorithm or a precomputed kernel"
            warn_if_ignored(self, "max_features", beside=beside)
        else:
            warn_of_codes(training)
        self._quantiles = (
            None if unscaled else feature_quantiles(training.X[training.weighted_rows])
        )
        rngs = seeded_generator(self.random_state).spawn(self.n_estimators)
        drawn = [self._draw_member(i, training, rng) for i, rng in enumerate(rngs)]
        with (
            progress_bar(self.verbose, len(rngs), "member") as advance,
            thread_team(self.n_jobs),
        ):

            def fit_one(i: int) -> tuple[Member, NeighborIndex, float]:
                # The user did not choose the default members' settings.
                with muted() if self.dml_algorithm is None else nullcontext():
                    fitted = fit_member(drawn[i], training, rngs[i])
                advance()
                return fitted

            members, indexes, errors = zip(
                *spread(fit_one, range(len(rngs))), strict=True
            )
        self._members, self._indexes = list(members), list(indexes)
        self.estimator_weights_ = member_shares(
            np.array(errors), len(training.weighted_rows)
        )
        return self

    def _draw_member(
        self, position: int, training: TrainingSet, rng: np.random.Generator
    ) -> Member:
        """Choose an unfitted member's learner, rows and features."""
        cycle = _KERNELS if self.dml_algorithm is None else (None,)
        *earlier, kernel = (cycle[i % len(cycle)] for i in range(position + 1))
        n_features = width = training.X.shape[1]
        if kernel in earlier and self._quantiles is not None:
            width = member_width(self.max_features, n_features, kernel)
        weighted, codes = training.apart(rng), training.labels.codes
        is_share = isinstance(self.max_samples, float | np.floating)
        share = self.max_samples / (1 if is_share else len(weighted))
        # Left-out groups judge a member less steadily than rows, but are really new.
        groups = training.groups if training.is_memorised else None
        rows = member_rows(weighted, codes, groups, share, rng)

        learner = self._new_learner(kernel, width)
        seed_nested(learner, int(rng.integers(2**31)))
        columns = rows if self._pairwise() else sample_rows(n_features, width, rng)
        view = View(columns, self._quantiles, evened=earlier.count(kernel) % 2 == 1)
        if kernel == "laplacian":
            seen, weights = view.of(training.X[rows]), training.relative_weights[rows]
            view = replace(view, factors=relevance_factors(seen, codes[rows], weights))
        names = None if self.dml_algorithm is None else training.names
        return Member(learner, view, None if names is None else names[columns], rows)

    def _new_learner(self, kernel: str | None, width: int) -> Any:
        if self.dml_algorithm is not None:
            return fresh_copy(self.dml_algorithm)
        num_dims = _MAX_DIMS if width > _MAX_DIMS else None
        shared: dict[str, Any] = {"max_anchors": _MEMBER_ANCHORS, "n_jobs": 1}
        if kernel is None:
            return CMOML(num_dims, residual_weight=0, **shared)
        return KCMOML(num_dims, kernel=kernel, n_landmarks=_LANDMARKS[kernel], **shared)

    def _pairwise(self) -> bool:
        return get_tags(self).input_tags.pairwise

    @cached_property
    def _indexes(self) -> list[NeighborIndex]:
        return [
            self._cases.index_of(each.embed(self._cases.X)) for each in self._members
        ]

    def _of_members(self, queries: Queries, count: Callable[[Votes], Any]) -> list[Any]:
        """Apply ``count`` to each member's votes."""

        def of_member(pair: tuple[Member, NeighborIndex]) -> Any:
            member, index = pair
            found = queries.nearest(index, member.embed, member.n_neighbors)
            return count(self._cases.weighed(*found))

        return spread(of_member, zip(self._members, self._indexes, strict=True))

    def _says(self, queries: Queries) -> Array:
        """Share out each vote; members that memorised a row leave it to any others."""
        shares = self.estimator_weights_[:, np.newaxis, np.newaxis]
        if queries.own_rows is None or not self._members[0].memorises:
            return shares
        others = (self._cases.others(member.rows) for member in self._members)
        is_new = np.array([np.isin(queries.own_rows, each) for each in others])
        shares = shares * (is_new | ~is_new.any(axis=0))[:, :, np.newaxis]
        return shares / shares.sum(axis=0)

    def _votes(self, queries: Queries) -> Votes:
        return Votes.pooled(self._of_members(queries, lambda v: v), self._says(queries))

    def _shares(self, queries: Queries) -> Array:
        # Tallied at once, a member's votes never leave the cache.
        tallies = self._of_members(queries, self._cases.tally)
        return np.minimum(sum(map(np.multiply, self._says(queries), tallies)), 1.0)

    @cached_property
    def _view(self) -> NumberView:
        return NumberView(self._cases, None)

    def _explain(self, X: Data, decisions: Decisions) -> list[SampleExplanation]:
        return explain_votes(decisions, self._view)

    @property
    def estimators_(self) -> list[Any]:
        """The members' fitted learners."""
        return [member.learner for member in self._members]

    @property
    def estimators_features_(self) -> list[Array]:
        """The columns that each member sees."""
        return [member.view.columns for member in self._members]

    @property
    def n_neighbors_(self) -> Array:
        """How many rows vote in each member."""
        return np.array([member.n_neighbors for member in self._members])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.__sklearn_is_fitted__():
            members = [
                member.without_own_rows(self._cases.X) for member in self._members
            ]
            state["_members"] = packed(members)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for member in getattr(self, "_members", []):
            member.restore_own_rows(self._cases.X)
