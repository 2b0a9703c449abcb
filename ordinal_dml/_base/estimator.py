"""What all estimators of ordered labels share: reading their input."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._input.features import check_features, feature_names, row_labels
from .._input.frames import check_same_order, check_training_pairs
from .._input.labels import Labels, sorted_positions, warn_of_assumed_order
from .._input.odd_values import remark_on_range, suspect_columns, warn_of_columns
from .._input.training import TrainingSet, check_supervision
from .._stats.scaling import inlier_range
from .._storage.estimator import StoredEstimator
from .._utils.memory import require_room_for_fit
from .._utils.typing import Array, Data

# The range of fewer training rows is often passed by ordinary new ones.
_LEAST_RANGED_ROWS = 20


class OrdinalEstimator(StoredEstimator):
    """Mixin for every estimator that learns from ordered labels."""

    label_order: Data

    def _read_training_set(
        self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None
    ) -> TrainingSet:
        """Check a training set of numbers, and store its rows and labels."""
        check_same_order(X=X, groups=groups)
        training = self._check_training_set(X, y, sample_weight)
        self._store_training_set(training, row_labels(X))
        return training

    def _check_training_set(self, X: Data, y: Data, sample_weight: Data) -> TrainingSet:
        check_training_pairs(X, y, sample_weight=sample_weight)
        require_room_for_fit(X)
        values = check_features(X, self, reset=True, copy=True)
        known = check_supervision(
            y, self._declared_order(y), sample_weight, len(values), self._is_exact()
        )
        return known.with_columns(values, self._names())

    def _store_training_set(self, training: TrainingSet, index: Array | None) -> None:
        self.X_ = training.X
        self.y_ = training.labels.order[training.labels.codes]
        self._row_labels = index
        self._derive("_training_range")
        self._store_labels(training.labels)

    def _store_labels(self, labels: Labels) -> None:
        self.classes_ = labels.order[sorted_positions(labels.order)]
        self.label_order_ = labels.order
        self._label_scale = labels.scale
        self._label_ranks = labels.order_ranks
        self._order_assumed = labels.assumed

    def _warn_if_order_matters(self) -> None:
        """Warn of two classes' assumed order, about which ``fit`` had no need to."""
        if self._order_assumed and len(self._label_scale) == 2:
            warn_of_assumed_order(self._label_scale)

    def _is_exact(self) -> bool:
        """Tell whether the fit solves a stated problem, where every weight counts."""
        return False

    def _declared_order(self, y: Data) -> Data:
        return self.label_order

    def _names(self) -> Array | None:
        """Return the names of the columns of ``X_``."""
        return getattr(self, "feature_names_in_", None)

    def _read_samples(self, X: Data) -> Array:
        """Check new samples, and return them as ``X_`` holds the training rows."""
        check_is_fitted(self)
        values = check_features(X, self)
        self._warn_of_other_ranges(values)
        return values

    @cached_property
    def _training_range(self) -> tuple[Array, Array]:
        return inlier_range(self.X_)

    def _warn_of_other_ranges(self, X: Array) -> None:
        if get_tags(self).input_tags.pairwise:
            return
        far_only = len(self.X_) < _LEAST_RANGED_ROWS
        low, high = self._training_range
        remarks = {}
        for j in suspect_columns(X, low, high, far_only).tolist():
            # The fit has spoken of its own outliers.
            values = np.where(np.isin(X[:, j], self.X_[:, j]), np.nan, X[:, j])
            if remark := remark_on_range(values, low[j], high[j]):
                remarks[j] = remark
        if remarks:
            warn_of_columns(feature_names(self, X.shape[1]), remarks)

    def __dir__(self) -> list[str]:
        # A notebook's display reads every listed attribute, and this one is slow.
        names = set(object.__dir__(self)) - {"feature_importances_"}
        return [name for name in names if self._is_derived(name) or hasattr(self, name)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = tags.input_tags.sparse = True
        return tags
