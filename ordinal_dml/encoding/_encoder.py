"""From a raw table to the numbers that a metric learner needs."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._input.copies import groups_of_copies
from .._input.frames import check_training_pairs
from .._input.groups import check_groups, first_rows
from .._input.labels import encode_labels
from .._input.odd_values import warn_of_columns
from .._input.weights import check_weights
from .._stats.scaling import varies
from .._stats.scores import class_quantiles
from .._storage.estimator import StoredEstimator, fitting, new_fit
from .._utils.typing import Array, Data
from ._column import Remarks
from ._encoders import ColumnEncoders, recognised
from ._table import Table, note_columns, read_table
from ._target import Target, ranks_if_ordered


def _mean(column: Array, shares: Array) -> float:
    """Measure from the first cell, so that a constant column's mean is exact."""
    first = float(column[0])
    return first + float(shares @ (column - first))


class TableEncoder(StoredEstimator, TransformerMixin, BaseEstimator):
    """Encode a table with text, missing values and mixed units for a metric learner.

    It takes pandas, polars and Arrow tables, arrays and lists of records.

    - Numbers, booleans, dates, durations and ordered categories become one number: the
      mean of the min-max scaled value and its quantile. An outlier is placed just
      outside the range of the other values. New values are clipped to the training
      range.
    - Text and unordered categories get one output for each of their twelve commonest
      levels, and one for the rare and unseen ones. With more levels and ordered labels,
      each level is also target encoded.
    - Free text gets a few components of its tf-idf weights, and with ordered labels a
      ridge score of them.
    - Timestamps also give their hour and their weekday.
    - Names, e-mail addresses, and distinct whole numbers in a column that is named like
      an id or a saved index are identifiers, and are dropped.
    - A missing value is replaced by its column's median. A column with missing values
      in ``fit`` also gets an indicator column.
    - Numbers and dates saved as text are read where one reading is certain. One warning
      names these columns, and all that are dropped or not used in their order.

    Every output is then centred, and divided by the square root of its standard
    deviation, so that rare levels weigh more than their variance but do not dominate.

    Parameters
    ----------
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`. Words need it, or an
        ordered Categorical, for the encoder to learn from them.

    Attributes
    ----------
    source_columns_ : ndarray of shape (n_features_out,)
        The position of the column that each output comes from.
    ignored_columns_ : list
        The names, or else positions, of the columns that are empty, constant, or
        identifiers.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they are all text.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": [31, 58, None, 44], "ward": ["a", "b", "b", "a"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['age', 'age=(missing)', 'ward=b']
    """

    # Routed weights and groups must reach what is learned from the labels too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "sample_weight": True,
        "groups": True,
    }
    # A subclass's constructor need not set it.
    label_order: Data = None
    # Only during fit_transform: where fit leaves the training rows' outputs.
    _pending: list[Array] | None = None
    # Only in a fold's copy: the encoders whose verdicts it keeps.
    _like: ColumnEncoders | None = None

    def __init__(self, label_order: Data = None):
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, groups: Data = None
    ) -> Self:
        """Learn each column's scale, levels or words.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), default=None
            Numbers or ordered categories, for columns of many levels and free text. A
            target without an order, or of several columns, is ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row, in the quantiles and in what is learned from ``y``.
            A row of weight 0 is ignored.
        groups : array-like of shape (n_samples,), default=None
            The rows that are held out together; by default, copies and near-copies.

        Returns
        -------
        self
            The fitted encoder.
        """
        check_training_pairs(X, y, sample_weight=sample_weight, groups=groups)
        table = read_table(self, X, reset=True)
        weights = check_weights(sample_weight, len(table))
        weights = np.ones(len(table)) if weights is None else weights / weights.max()
        weighted = np.flatnonzero(weights)
        weights /= weights[weighted].mean()
        groups = None if groups is None else check_groups(groups, len(table), None)
        is_grouped = groups is not None and not pd.Index(groups[weighted]).is_unique
        units = groups[weighted] if is_grouped else None
        encoders, remarks = recognised(
            table.of_weight(weights), self._like, groups=units
        )
        target = Target(None, weights, None)
        if (
            y is not None
            and np.asarray(y).shape == (len(table),)
            and self._like is None
        ):
            encoders.refuse_counters(table, pd.factorize(np.asarray(y))[0])
        if self.label_order is not None and y is not None:
            y = encode_labels(y, self.label_order).ranks
        if encoders.learns and (ranks := ranks_if_ordered(y)) is not None:
            check_consistent_length(weights, ranks)
            if groups is None:
                groups = groups_of_copies(encoders.read_columns(table), ranks, weighted)
                encoders = encoders.with_copies_as_one(
                    table, first_rows(groups, weighted)
                )
            else:
                groups = check_groups(groups, len(table), weighted)
            target = Target(class_quantiles(ranks, weights)[ranks], weights, groups)
        outputs = self._learn(table, encoders, remarks, target)
        if self._pending is not None:
            self._pending.append(outputs)
        return self

    def fit_transform(
        self, X: Data, y: Data = None, sample_weight: Data = None, groups: Data = None
    ) -> Array:
        """Fit, and encode the training rows so that none is coded by its own label.

        As with scikit-learn's ``TargetEncoder``, that differs from ``fit`` followed by
        ``transform``, but only in the scores of many levels and of free text.

        Parameters
        ----------
        X, y, sample_weight, groups
            As in :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            Finite numbers.
        """
        metadata = {"sample_weight": sample_weight, "groups": groups}
        given = {name: value for name, value in metadata.items() if value is not None}
        # Through fit and transform, or a subclass that extends those would encode the
        # training rows in another way than new ones.
        self._pending = []
        try:
            return self.fit(X, y, **given).transform(X)
        finally:
            del self._pending

    def _fit_table(
        self, table: Table, encoders: ColumnEncoders, remarks: Remarks, target: Target
    ) -> Array:
        """Fit on a table that has been recognised already, and return the outputs."""
        with new_fit(self):
            note_columns(self, table)
            return self._learn(table, encoders, remarks, target)

    def _inherit(self, whole: "TableEncoder") -> None:
        """Read the rows of a fold as this fit on all rows read them."""
        self._like = whole._encoders

    def _learn(
        self, table: Table, encoders: ColumnEncoders, remarks: Remarks, target: Target
    ) -> Array:
        self._encoders, columns, caveats = encoders.learn(table, target)
        warn_of_columns(table.names, caveats | remarks)
        pairs = zip(table.columns, self._encoders.by_column, strict=True)
        self.ignored_columns_ = [
            cells.name for cells, encoder in pairs if encoder is None
        ]
        self.source_columns_ = self._encoders.sources
        if not columns:
            raise ValueError(
                f"X has no usable column in its {len(table)} samples (n_samples="
                f"{len(table)}): each is empty, constant, or an identifier."
            )
        rows = slice(None) if target.weights.all() else target.weights > 0
        shares = target.weights[rows] / target.weights.sum()
        self._mean = np.array([_mean(column[rows], shares) for column in columns])
        centred = zip(columns, self._mean, strict=True)
        spreads = np.sqrt(
            [shares @ (column[rows] - mean) ** 2 for column, mean in centred]
        )
        self._scale = np.sqrt(np.where(varies(spreads, 1.0), spreads, 1.0))
        return self._scaled(np.stack(columns, axis=1, dtype=float))

    def transform(self, X: Data) -> Array:
        """Encode rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows that have the columns of the fit, in any order.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            Finite numbers.
        """
        check_is_fitted(self)
        table = read_table(self, X, reset=False)
        if self._pending and len(self._pending[0]) == len(table):
            return self._pending.pop()
        return self._read(table)[0]

    def _read(self, table: Table, warn: bool = True) -> tuple[Array, Array | None]:
        outputs, unread = self._encoders.read(table, warn)
        return self._scaled(outputs), unread

    def _scaled(self, outputs: Array) -> Array:
        outputs -= self._mean
        outputs /= self._scale
        return outputs

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """Name the outputs: "age", "age=(missing)", "ward=east", "ward=(rare)".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The columns' names; by default those of the fit, or x0, x1, ...

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names.
        """
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        pairs = zip(names, self._encoders.by_column, strict=True)
        return np.array(
            [
                f"{name}{suffix}"
                for name, encoder in pairs
                if encoder
                for suffix in encoder.suffixes()
            ],
            dtype=object,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
