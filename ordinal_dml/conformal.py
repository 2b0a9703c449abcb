"""Intervals of labels that hold the true one at a stated rate."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, check_consistent_length, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from ._base.classifier import OrdinalClassifier
from ._data.groups import check_groups
from ._data.labels import (
    Labels,
    encode_target,
    label_values,
    positions_in,
    widened_labels,
)
from ._data.training import TrainingSet
from ._data.weights import check_weights
from ._nested.copies import fresh_copy
from ._nested.fitted_labels import fitted_scale, order_for_model
from ._nested.fitting import (
    declared_order,
    ends_in_ours,
    fit_with,
    keeps_order,
    nested_order,
    reads_label_order,
    recode_class_weights,
    takes_weights,
)
from ._nested.parameters import NestedLearnerMixin
from ._stats.conformal import (
    conformal_threshold,
    interval_places,
    quantile_places,
    tail_scores,
)
from ._storage.estimator import fitting
from ._tables.table import columns_of
from ._utils.params import BOOL, N_JOBS, NONE, Rule, having, integer, real
from ._utils.threads import ThreadTeam
from ._utils.typing import Array, Data
from ._utils.warn import warn_caller
from .cases import OrdinalCaseClassifier
from .explain import Counterfactual, Explanation


def _estimator_has(method: str) -> Callable[["ConformalOrdinalClassifier"], bool]:
    def check(self: "ConformalOrdinalClassifier") -> bool:
        inner = getattr(self, "estimator_", self.estimator)
        return inner is None or hasattr(inner, method)

    return check


class ConformalOrdinalClassifier(NestedLearnerMixin, OrdinalClassifier, BaseEstimator):
    """Intervals of labels, without gaps, around any classifier with probabilities.

    A label is kept if no more probability lies to either side of it than did for most
    held-out rows' true labels. The median is always kept.

    Parameters
    ----------
    estimator : classifier, default=None
        Anything with ``predict_proba``; None is a seeded
        :class:`OrdinalCaseClassifier`. A :class:`~sklearn.frozen.FrozenEstimator` is
        not fitted again, and is calibrated on the rows given to ``fit``, which it must
        not have seen.
    coverage : float in (0, 1), default=0.9
        The share of new rows whose interval should hold the true label.
    cv : int, splitter or iterable of splits, default=5
        The folds that give held-out scores, unless the estimator is frozen. A number
        means shuffled, stratified folds with a fixed seed.
    per_class : bool, default=False
        Whether to reach the coverage within each true class, and not only on average.
        Intervals then always reach a class that has too few rows to calibrate.
    n_jobs : int, default=None
        Threads, over the folds.
    label_order : array-like, default=None
        The labels from lowest to highest; by default the estimator's order, else y's.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted on all rows.
    thresholds_ : ndarray of shape (n_classes,)
        The highest score at which each class is kept, lowest class first.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted; the columns of ``predict_proba``.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    With a frozen estimator and no weights, the coverage is guaranteed on average for
    new rows that are exchangeable with the calibration rows. With ``cv``, or with
    weights, it is approximate. With too few rows for the coverage, an interval is the
    whole scale.

    Examples
    --------
    >>> from ordinal_dml import MCVSVOR
    >>> from ordinal_dml.datasets import make_ordinal
    >>> X, y = make_ordinal(300, random_state=0)
    >>> model = ConformalOrdinalClassifier(MCVSVOR()).fit(X[2:], y[2:])
    >>> model.predict_interval(X[:2]).shape
    (2, 2)
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": having("a classifier with predict_proba", "fit", "predict_proba")
        | NONE,
        "coverage": real(0, 1),
        "cv": integer(2)
        | having("a splitter", "split", "get_n_splits")
        | having("a list of splits", "__iter__"),
        "per_class": BOOL,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        coverage: float = 0.9,
        *,
        cv: Any = 5,
        per_class: bool = False,
        n_jobs: int | None = None,
        label_order: Data = None,
    ):
        self.estimator = estimator
        self.coverage = coverage
        self.cv = cv
        self.per_class = per_class
        self.n_jobs = n_jobs
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Fit the estimator, unless it is frozen, and calibrate the intervals.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            Whatever the estimator takes.
        y : array-like of shape (n_samples,)
            The ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the estimator, and used in the calibration.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. The default folds keep groups
            whole; a ``cv`` of your own and the estimator are given them. By default,
            copies of a row are a group, with a warning.

        Returns
        -------
        self
            The fitted classifier.
        """
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        labels = self._read_labels(y, is_frozen)
        (X,) = indexable(X)
        check_consistent_length(X, labels.codes)
        weights = check_weights(sample_weight, len(labels.codes))
        training = TrainingSet(
            X, np.empty((len(labels.codes), 0)), None, labels, weights
        )
        self._store_labels(labels)
        self._on_codes = False
        if is_frozen:
            self.estimator_, rows = self.estimator, np.arange(len(labels.codes))
            held_out = self._distribution_of(self.estimator, X)
            units = None if groups is None else check_groups(groups, len(rows), None)
        else:
            seeks_copies = groups is None and not get_tags(self).input_tags.pairwise
            training = training.grouped(groups, columns_of(X) if seeks_copies else [])
            rows, held_out = self._fit_folds(training, groups)
            units = training.groups

        codes = labels.codes[rows]
        scores = tail_scores(held_out)[np.arange(len(rows)), codes]
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        self.thresholds_ = np.array(
            [
                conformal_threshold(
                    scores,
                    self.coverage,
                    weights * (codes == code if self.per_class else 1),
                    None if units is None else units[rows],
                )
                for code in range(len(labels.order))
            ]
        )
        return self

    def _read_labels(self, y: Data, is_frozen: bool) -> Labels:
        """Rank y on a scale that also holds the classes of a frozen estimator."""
        theirs = (
            fitted_scale(self.estimator)
            if is_frozen
            else declared_order(self.estimator)
        )
        order = nested_order(y, self.label_order, theirs)
        if not is_frozen:
            return encode_target(y, order, len(label_values(y)))
        if order is theirs is not None:
            order = order_for_model(self.estimator, y)
        return widened_labels(y, order, np.asarray(self.estimator.classes_))

    def _fit_folds(self, training: TrainingSet, given: Data) -> tuple[Array, Array]:
        """Fit ``estimator_``; return the held-out rows, and their distributions.

        ``given`` are the groups as the user gave them, which a splitter may name.
        """
        X, weights, groups = training.raw, training.weights, training.groups
        template = self.estimator
        if template is None:
            template = OrdinalCaseClassifier(random_state=0)
        if weights is not None and not takes_weights(template):
            warn_caller(
                f"{type(template).__name__} takes no sample_weight, so the weights "
                "only enter the calibration.",
                UserWarning,
            )
        if given is not None:
            groups = np.arange(len(training.X)) if groups is None else groups
        elif not has_fit_parameter(template, "groups"):
            groups = None  # a search's own splitter did not ask for our guess
        template, y = self._fit_whole(template, training, groups)
        is_pairwise = get_tags(self).input_tags.pairwise

        def cut(rows: Array, columns: Array) -> Data:
            part = _safe_indexing(X, rows)
            return _safe_indexing(part, columns, axis=1) if is_pairwise else part

        def predict_fold(fold: tuple[Array, Array]) -> Array:
            (train, test), model = fold, fresh_copy(template)
            metadata = (None if v is None else v[train] for v in (weights, groups))
            fit_with(model, cut(train, train), y[train], *metadata)
            return self._distribution_of(model, cut(test, train))

        splits = self._splits(training, given)
        with ThreadTeam(self.n_jobs) as team:
            held_out = np.vstack(team.map(predict_fold, splits))
        return np.concatenate([test for _, test in splits]), held_out

    def _fit_whole(
        self, template: Any, training: TrainingSet, groups: Array | None
    ) -> tuple[Any, Data]:
        """Fit ``estimator_`` on the user's labels if it can keep their order.

        Return the estimator and the target with which the folds are to be fitted.
        """
        X, labels, y = training.raw, training.labels, None
        if reads_label_order(template) or ends_in_ours(template):
            y = labels.categorical()
        elif keeps_order(labels):
            y = labels.order[labels.codes]
        if y is not None:
            try:
                self.estimator_ = fresh_copy(template)
                fit_with(self.estimator_, X, y, training.weights, groups)
                return template, y
            except ValueError:  # some classifiers take no labels but 0, 1, 2, ...
                if reads_label_order(template):
                    raise
        template, self._on_codes = fresh_copy(template), True
        recode_class_weights(template, labels)
        self.estimator_ = fresh_copy(template)
        fit_with(self.estimator_, X, labels.codes, training.weights, groups)
        return template, labels.codes

    def _splits(self, training: TrainingSet, given: Data) -> list[tuple[Array, Array]]:
        if isinstance(self.cv, Integral):
            splits = training.folds(int(self.cv), np.random.default_rng(0))
            if training.groups is not None and any(
                not np.ptp(training.labels.codes[train])
                or not np.ptp(training.groups[train])
                for train, _ in splits
            ):
                raise ValueError(
                    "There are too few groups to hold any out: a fold would be left "
                    "with one group or one class to fit on."
                )
            return splits
        rows = np.arange(len(training.X))  # which also turn masks into positions
        splits = check_cv(self.cv).split(training.raw, training.labels.codes, given)
        return [(rows[train], rows[test]) for train, test in splits]

    def _distribution_of(self, model: Any, X: Data) -> Array:
        """Return a model's probabilities in rank order; 0 for a class that it lacks."""
        probabilities = np.asarray(model.predict_proba(X))
        return self._on_own_scale(probabilities, np.asarray(model.classes_))

    def _on_own_scale(self, probabilities: Array, classes: Array) -> Array:
        distribution = np.zeros((len(probabilities), len(self.label_order_)))
        distribution[:, self._codes_of(classes)] = probabilities
        return distribution

    def _codes_of(self, labels: Array) -> Array:
        return labels if self._on_codes else positions_in(self.label_order_, labels)

    def _distribution(self, X: Data) -> Array:
        check_is_fitted(self)
        return self._distribution_of(self.estimator_, X)

    def predict(self, X: Data) -> Array:
        """Predict as the estimator does.

        Parameters
        ----------
        X : array-like or table of shape (n_queries, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_queries,)
            Labels, as they were given to ``fit``. Where the estimator does not predict
            its median, a label can lie outside its interval.
        """
        check_is_fitted(self)
        return self.label_order_[self._codes_of(np.asarray(self.estimator_.predict(X)))]

    def predict_interval(self, X: Data) -> Array:
        """Give the lowest and the highest label that cannot be ruled out.

        Parameters
        ----------
        X : array-like or table of shape (n_queries, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_queries, 2)
            Both ends belong to the interval.
        """
        return self._intervals(self._distribution(X))

    def _intervals(self, distribution: Array) -> Array:
        medians = quantile_places(distribution, np.array([0.5]))[:, 0]
        places = interval_places(tail_scores(distribution), self.thresholds_, medians)
        self._warn_if_order_matters()
        return self.label_order_[places]

    @available_if(_estimator_has("explain"))
    def explain(
        self, X: Data = None, *, euclidean: bool = False, n_comparables: int = 5
    ) -> Any:
        """Explain as the estimator does, and add each sample's interval.

        Parameters
        ----------
        X : array-like or table of shape (n_queries, n_features), default=None
            The samples; by default the estimator's training rows.
        euclidean : bool, default=False
            Whether to list the Euclidean neighbours too.
        n_comparables : int, default=5
            How many of the nearest cases to set beside each sample.

        Returns
        -------
        ordinal_dml.explain.Explanation
            The estimator's explanation.
        """
        check_is_fitted(self)
        # An estimator of the user's own may explain without comparables.
        options = {} if n_comparables == 5 else {"n_comparables": n_comparables}
        found = self.estimator_.explain(X, euclidean=euclidean, **options)
        if not isinstance(found, Explanation):
            return found
        shares = np.array([list(each.distribution.values()) for each in found])
        intervals = self._intervals(
            self._on_own_scale(
                shares, label_values(list(found.samples[0].distribution))
            )
        )
        return Explanation(
            [
                replace(each, interval=tuple(ends), coverage=self.coverage)
                for each, ends in zip(found, intervals.tolist(), strict=True)
            ]
        )

    @available_if(_estimator_has("counterfactuals"))
    def counterfactuals(
        self,
        X: Data,
        vary: Data,
        *,
        direction: str = "higher",
        to: Any = None,
        bounds: Data = None,
        max_changes: int = 3,
    ) -> list[Counterfactual | None]:
        """Find the changes that alter each prediction, as the estimator does.

        Parameters
        ----------
        X, vary, direction, to, bounds, max_changes
            As in :meth:`OrdinalCaseClassifier.counterfactuals`.

        Returns
        -------
        list of ordinal_dml.explain.Counterfactual or None
            One for each row; None where the search found none.
        """
        check_is_fitted(self)
        return self.estimator_.counterfactuals(
            X, vary, direction=direction, to=to, bounds=bounds, max_changes=max_changes
        )

    @cached_property
    def n_features_in_(self) -> int:
        """The estimator's number of columns."""
        return self.estimator_.n_features_in_

    @cached_property
    def feature_names_in_(self) -> Array:
        """The names of the estimator's columns."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = OrdinalCaseClassifier() if self.estimator is None else self.estimator
        if isinstance(inner, BaseEstimator):
            tags.input_tags = get_tags(inner).input_tags
        return tags
