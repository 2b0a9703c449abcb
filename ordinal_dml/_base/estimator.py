"""What all estimators share: checked fits, label order, and stored state."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._data.features import check_features
from .._data.labels import Labels, encode_target, paired_values
from .._utils.params import Rule, check_value
from .._utils.threads import single_threaded_blas
from .._utils.typing import Array, Data, Seed

# Raise this when fitted state changes, and migrate older state in __setstate__.
FORMAT_VERSION = 1

Fit = TypeVar("Fit", bound=Callable[..., Any])


def fitting(fit: Fit) -> Fit:
    """Check the parameters first, and leave the old model intact if the fit fails."""

    @functools.wraps(fit)
    def guarded(self: "OrdinalEstimator", *args: Any, **kwargs: Any) -> Any:
        for name, rule in self._rules.items():
            check_value(name, getattr(self, name), rule)
        state = vars(self)
        before = state.copy()
        try:
            for name in before:
                if name.endswith("_") and not name.startswith("_"):
                    del state[name]
            with single_threaded_blas():
                fit(self, *args, **kwargs)
        except BaseException:
            state.clear()
            state.update(before)
            raise
        self.format_version_ = FORMAT_VERSION
        return self

    return cast(Fit, guarded)


def seeded_generator(random_state: Seed) -> np.random.Generator:
    """Derive a Generator from scikit-learn's kind of seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)


class OrdinalEstimator:
    """Mixin for every estimator of the package."""

    _rules: ClassVar[dict[str, Rule]] = {}
    label_order: Data
    format_version_: int

    def _take_training_data(self, X: Data, y: Data) -> tuple[Array, Labels]:
        """Validate a training set, and store its rows and its labels' order."""
        self.X_ = check_features(X, self, reset=True, copy=True)
        labels = encode_target(y, self._declared_order(y), len(self.X_))
        self._store_labels(labels)
        self.y_ = labels.order[labels.codes]
        return self.X_, labels

    def _declared_order(self, y: Data) -> Data:
        return self.label_order

    def _store_labels(self, labels: Labels) -> None:
        self.classes_ = np.sort(labels.order)
        self.label_order_ = labels.order
        self.label_scale_ = labels.scale
        self.label_ranks_ = labels.order_ranks

    def _take_new_data(self, X: Data) -> Array:
        check_is_fitted(self)
        return check_features(X, self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "format_version_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state.get("format_version_", FORMAT_VERSION)
        if stored > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {stored}, but this "
                f"release reads formats up to {FORMAT_VERSION}. Upgrade ordinal_dml."
            )
        super().__setstate__(state)  # type: ignore[misc]


class OrdinalClassifierMixin(ClassifierMixin):
    """Derives the probability methods from one distribution in rank order."""

    label_order_: Array

    def _distribution(self, X: Data) -> Array:
        raise NotImplementedError

    def _in_class_order(self, by_rank: Array) -> Array:
        return by_rank[:, np.argsort(self.label_order_)]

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
        from_the_top = np.cumsum(self._distribution(X)[:, :0:-1], axis=1)
        return np.minimum(from_the_top[:, ::-1], 1.0)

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
        # accuracy_score would take half steps for a continuous target.
        true, predicted = paired_values(y, self.predict(X))
        if (true.dtype.kind in "biuf") != (predicted.dtype.kind in "biuf"):
            raise ValueError(
                f"y holds labels such as {true[:1].tolist()}, but the model predicts "
                f"{predicted[:1].tolist()}."
            )
        return float(np.average(true == predicted, weights=sample_weight))
