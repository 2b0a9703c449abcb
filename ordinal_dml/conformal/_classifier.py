"""Intervals of labels that hold the true one at a stated rate."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._base.classifier import OrdinalClassifier
from .._batch import own_rows, training_of
from .._input.fitted_labels import fitted_scale, order_for_model
from .._input.frames import check_training_pairs, take_rows, target_name
from .._input.groups import check_groups
from .._input.labels import (
    Labels,
    encode_target,
    label_values,
    positions_of,
    widened_labels,
)
from .._input.metadata import warn_of_lost_weights
from .._input.nested import NestedLearnerMixin, declared_order, nested_order
from .._input.pipelines import final_estimator, locate
from .._input.training import TrainingSet
from .._input.weights import check_weights
from .._stats.distributions import TIE_BREAK, class_thresholds, interval_places
from .._storage.estimator import fitting
from .._utils.messages import muted
from .._utils.params import (
    BOOL,
    N_JOBS,
    NONE,
    Rule,
    having,
    integer,
    real,
    warn_if_ignored,
)
from .._utils.typing import Array, Data
from ..cases import OrdinalCaseClassifier
from ..encoding._encoders import telling_columns
from ..explain import Counterfactual, Explanation
from ._refits import RankedClassifier, fit_classifier, splits_of

# A stacking classifier shows its predict_proba only once it is fitted.
_CLASSIFIER = Rule(
    "a classifier with predict_proba",
    lambda v: (
        having("", "fit", "predict_proba").allows(v)
        or hasattr(final_estimator(v), "final_estimator")
    ),
)


def _estimator_has(method: str) -> Callable[["ConformalOrdinalClassifier"], bool]:
    def check(self: "ConformalOrdinalClassifier") -> bool:
        inner = getattr(self, "estimator_", self.estimator)
        return inner is None or hasattr(inner, method)

    return check


def _passed_to(template: Any, known: TrainingSet, has_own_groups: bool) -> TrainingSet:
    """Return the weights and the groups that an estimator is to be fitted with."""
    if has_own_groups and known.groups is None:
        return replace(known, groups=np.arange(len(known)))
    if has_own_groups or has_fit_parameter(template, "groups"):
        return known
    return replace(known, groups=None)  # a search's splitter did not ask for our guess


def _refuse_training_rows(frozen: FrozenEstimator, X: Data, labels: Labels) -> None:
    """Refuse to calibrate a model on its own rows, if it holds them."""
    model, steps = locate(frozen, "_read_samples") or (None, [])
    if model is None or get_tags(model).input_tags.pairwise:
        return
    with muted():
        before = [getattr(step, "__self__", None) for step in steps]
        own = own_rows(training_of(before, model, X, labels.scale), labels.ranks)
    if own is not None:
        raise ValueError(
            f"{len(own[0]):,} of the {len(labels.codes):,} rows are the frozen model's "
            "own training rows, so the intervals would be too narrow. Pass rows that "
            "it has not seen, or pass the model without FrozenEstimator."
        )


class ConformalOrdinalClassifier(NestedLearnerMixin, OrdinalClassifier, BaseEstimator):
    """Prediction intervals of labels, for any classifier that gives probabilities.

    Each label gets the score ``max(P(Y < y), P(Y > y))``, which grows towards both ends
    of the scale. The interval holds the labels whose score is within a threshold, which
    is calibrated on held-out rows. It always holds the median.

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
        "estimator": _CLASSIFIER | NONE,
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
            copies and near-copies of a row are a group, with a warning.

        Returns
        -------
        self
            The fitted classifier.
        """
        check_training_pairs(X, y, sample_weight=sample_weight, groups=groups)
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        labels = self._read_labels(y, is_frozen)
        (X,) = indexable(X)
        check_consistent_length(X, labels.codes)
        weights = check_weights(sample_weight, len(labels.codes))
        known = TrainingSet(labels, weights)
        if is_frozen:
            warn_if_ignored(self, "cv", "n_jobs", beside="a frozen estimator")
            ranked = RankedClassifier(self.estimator, labels.order, on_codes=False)
            rows, held_out = np.arange(len(known)), ranked.distribution(X)
            _refuse_training_rows(self.estimator, X, labels)
            if groups is not None:
                known = replace(known, groups=check_groups(groups, len(known), None))
        else:
            ranked, known, (rows, held_out) = self._cross_fit(X, known, groups)

        self._store_labels(labels)
        self.estimator_, self._on_codes = ranked.model, ranked.on_codes
        self._coverage, self._outcome = self.coverage, target_name(y)
        self._tie_break = TIE_BREAK
        # A row that several splits hold out still counts once.
        shares = known.relative_weights[rows] / np.bincount(rows)[rows]
        self.thresholds_ = class_thresholds(
            held_out,
            known.labels.codes[rows],
            shares,
            rows if known.groups is None else known.groups[rows],
            coverage=self.coverage,
            per_class=self.per_class,
        )
        return self

    def _cross_fit(
        self, X: Data, known: TrainingSet, groups: Data
    ) -> tuple[RankedClassifier, TrainingSet, tuple[Array, Array]]:
        """Return the whole fit, the rows that calibrate, and their held-out answers."""
        template, has_groups = self._template(), groups is not None
        is_table = not has_groups and not get_tags(self).input_tags.pairwise
        columns = telling_columns(X) if is_table else []
        expansion = known.expanded(columns) if isinstance(self.cv, Integral) else known
        rows = expansion.positions
        known = known.grouped(groups, columns if rows is None else [])
        if known.weights is not None:
            warn_of_lost_weights(template, "the weights only enter the calibration")
        given = _passed_to(template, known, has_groups)
        ranked, refits = fit_classifier(template, X, given)
        if rows is not None:  # its folds hold out rows, and not whole lines
            known = expansion.grouped(None, [each[rows] for each in columns])
            X, given = take_rows(X, rows), _passed_to(template, known, False)
            refits = replace(refits, X=X, y=refits.y[rows], known=given)
        splits = splits_of(self.cv, X, known, groups)
        return ranked, known, refits.held_out(ranked.model, splits, self.n_jobs)

    def _template(self) -> Any:
        if self.estimator is None:
            return OrdinalCaseClassifier(random_state=0)
        return self.estimator

    @property
    def _ranked(self) -> RankedClassifier:
        check_is_fitted(self)
        return RankedClassifier(self.estimator_, self.label_order_, self._on_codes)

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

    def _distribution(self, X: Data) -> Array:
        return self._ranked.distribution(X)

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
        ranked = self._ranked
        return self.label_order_[ranked.codes_of(np.asarray(ranked.model.predict(X)))]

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
        places = interval_places(distribution, self.thresholds_, self._tie_break)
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
        found = self.estimator_.explain(
            X, euclidean=euclidean, n_comparables=n_comparables
        )
        if not isinstance(found, Explanation):
            return found
        shares = np.array([list(each.distribution.values()) for each in found])
        classes = label_values(list(found.samples[0].distribution))
        intervals = self._intervals(self._ranked.in_order(shares, classes))
        # Under another penalty than "l1", the answer may lie outside its interval.
        answers = label_values([each.prediction for each in found])
        places = np.c_[
            positions_of(self.label_order_, intervals.ravel()).reshape(-1, 2),
            self._ranked.codes_of(answers),
        ]
        intervals = self.label_order_[np.c_[places.min(axis=1), places.max(axis=1)]]
        return Explanation(
            [
                replace(
                    each,
                    interval=tuple(ends),
                    coverage=self._coverage,
                    _outcome=self._outcome or each._outcome,
                )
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

    @available_if(_estimator_has("novelty"))
    def novelty(self, X: Data = None) -> Array:
        """Tell how unlike the training rows each sample is, as the estimator does.

        Parameters
        ----------
        X : table of shape (n_queries, n_features), default=None
            The samples; by default the estimator's training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            As in :meth:`OrdinalCaseClassifier.novelty`.
        """
        check_is_fitted(self)
        return self.estimator_.novelty(X)

    @available_if(_estimator_has("effects"))
    def effects(self) -> pd.DataFrame:
        """Give each column's effect on the score, as the estimator does.

        Returns
        -------
        DataFrame
            As in :meth:`OrdinalCaseClassifier.effects`.
        """
        check_is_fitted(self)
        return self.estimator_.effects()

    @property
    def feature_importances_(self) -> Array:
        """The estimator's importances, if it has any."""
        check_is_fitted(self)
        return self.estimator_.feature_importances_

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
        inner = self._template()
        if isinstance(inner, BaseEstimator):
            tags.input_tags = get_tags(inner).input_tags
        return tags
