"""Soft ordinal votes under several learned metrics."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from tqdm.auto import tqdm

from ._base.estimator import fitting, seeded_generator
from ._base.nested import embed_with, fit_nested, fresh_copy, seed_nested
from ._base.voting import CaseBasedClassifier
from ._ensemble.members import (
    feature_count,
    feature_quantiles,
    member_weights,
    relevance_factors,
    rescaled,
    size_and_error,
    stratified_rows,
)
from ._neighbors.index import NeighborIndex
from ._neighbors.votes import Votes
from ._utils.linalg import sample_rows
from ._utils.memory import require_memory
from ._utils.params import LEARNER, NONE, RUN_RULES, Rule, integer, real
from ._utils.threads import ThreadTeam
from ._utils.typing import Array, Data, Seed
from .cmoml import CMOML, KCMOML

_DEFAULT_KINDS = ("linear", "laplacian", "rbf", "linear", "laplacian")
_LANDMARKS = {"laplacian": 300, "rbf": 200}
_MAX_DIMS = 20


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
        kernel; they keep their supervised start and skip the chain climb.
    max_samples : float or int, default=0.8
        The share or number of rows that a member learns from, drawn class by class.
    max_features : float or int, default=0.7
        The share (at least four) or number of features that a member sees. The first
        member of each kind sees all, and a default kernel member drops half as many.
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
    Features need no scaling. Members see them scaled by their range, and every other
    member of a kind sees that averaged with their quantile. The Laplacian members'
    features are also weighted by relevance. A frozen learner and a precomputed kernel
    get X as it is.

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
        **RUN_RULES,
    }

    def __init__(
        self,
        n_estimators: int = 10,
        dml_algorithm: Any = None,
        *,
        max_samples: float = 0.8,
        max_features: float = 0.7,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
        label_order: Data = None,
    ):
        self.n_estimators = n_estimators
        self.dml_algorithm = dml_algorithm
        self.max_samples = max_samples
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

    @fitting
    def fit(self, X: Data, y: Data) -> Self:
        """Fit the members, and index the training rows under each metric.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their ordered labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        X, labels = self._take_training_data(X, y)
        require_memory(
            self.n_estimators * 4.0 * X.size,
            f"An ensemble of {self.n_estimators:,} members on {len(X):,} rows",
            "Lower n_estimators.",
        )
        as_given = isinstance(self.dml_algorithm, FrozenEstimator) or self._pairwise()
        self.quantiles_ = None if as_given else feature_quantiles(X)
        rngs = seeded_generator(self.random_state).spawn(self.n_estimators)
        self.estimators_: list[Any] = []
        self.estimators_features_: list[Array] = []
        self.evened_: list[bool] = []
        self.factors_: list[Array | float] = []
        samples = [self._add_member(rng) for rng in rngs]
        bar = tqdm(total=len(rngs), unit="member") if self.verbose else None

        def fit_member(i: int) -> tuple[Array, NeighborIndex, int, float]:
            rows, names = samples[i], self._names(i)
            seen = self._view(i, X[rows])
            fit_nested(self.estimators_[i], seen, labels.of_rows(rows), names)
            embedding = self._embed(i, X)
            index = NeighborIndex(embedding, labels.codes)
            k, error = size_and_error(index, labels.codes, rows, rngs[i])
            if bar is not None:
                bar.update()
            return embedding, index, k, error

        try:
            with ThreadTeam(self.n_jobs) as team:
                fitted = team.map(fit_member, range(len(rngs)))
        finally:
            if bar is not None:
                bar.close()
        self.embeddings_, self._indexes, sizes, errors = map(
            list, zip(*fitted, strict=True)
        )
        self.n_neighbors_ = np.array(sizes)
        self.estimator_weights_ = member_weights(np.array(errors), len(X))
        return self

    def _pairwise(self) -> bool:
        return get_tags(self).input_tags.pairwise

    def _add_member(self, rng: np.random.Generator) -> Array:
        """Append an unfitted member, and return the rows that it is to learn from."""
        n_rows, n_features = self.X_.shape
        cycle = _DEFAULT_KINDS if self.dml_algorithm is None else ("given",)
        *earlier, kind = (
            cycle[i % len(cycle)] for i in range(len(self.estimators_) + 1)
        )
        width = feature_count(self.max_features, n_features)
        if kind not in earlier or self.quantiles_ is None:
            width = n_features
        elif kind in _LANDMARKS:
            width = (width + n_features + 1) // 2
        is_share = isinstance(self.max_samples, float | np.floating)
        rows = stratified_rows(
            self.codes_, self.max_samples / (1 if is_share else n_rows), rng
        )

        learner = (
            _default_member(kind, width)
            if kind != "given"
            else fresh_copy(self.dml_algorithm)
        )
        seed_nested(learner, int(rng.integers(2**31)))
        self.estimators_.append(learner)
        self.estimators_features_.append(
            rows if self._pairwise() else sample_rows(n_features, width, rng)
        )
        self.evened_.append(earlier.count(kind) % 2 == 1)
        self.factors_.append(1.0)
        if kind == "laplacian":
            seen = self._view(-1, self.X_[rows])
            self.factors_[-1] = relevance_factors(seen, self.codes_[rows])
        return rows

    def _view(self, i: int, X: Array) -> Array:
        columns = self.estimators_features_[i]
        if self.quantiles_ is None:
            return X[:, columns]
        scaled = rescaled(X[:, columns], self.quantiles_[:, columns], self.evened_[i])
        return scaled * self.factors_[i]

    def _names(self, i: int) -> Array | None:
        if self.dml_algorithm is None or not hasattr(self, "feature_names_in_"):
            return None
        return self.feature_names_in_[self.estimators_features_[i]]

    def _embed(self, i: int, X: Array) -> Array:
        return embed_with(self.estimators_[i], self._view(i, X), self._names(i))

    def _build_indexes(self) -> None:
        self._indexes = [NeighborIndex(Z, self.codes_) for Z in self.embeddings_]

    def _votes(self, X: Array | None) -> Votes:
        def of_member(i: int) -> Votes:
            queries = None if X is None else self._embed(i, X)
            distances, rows = self._indexes[i].query(queries, self.n_neighbors_[i])
            return Votes.of_neighbors(distances, rows, "kernel")

        with ThreadTeam(self.n_jobs) as team:
            votes = team.map(of_member, range(len(self.estimators_)))
        return Votes.pooled(votes, self.estimator_weights_)

    def _euclidean_votes(self, X: Array | None) -> Votes:
        found = NeighborIndex(self.X_, self.codes_).query(
            X, int(np.median(self.n_neighbors_))
        )
        return Votes.of_neighbors(*found, "kernel")


def _default_member(kind: str, n_features: int) -> CMOML | KCMOML:
    num_dims = _MAX_DIMS if n_features > _MAX_DIMS else None
    if kind == "linear":
        return CMOML(num_dims, max_iter=0, n_jobs=1)
    return KCMOML(
        num_dims, max_iter=0, n_jobs=1, kernel=kind, n_landmarks=_LANDMARKS[kind]
    )
