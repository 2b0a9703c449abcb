"""Let a classifier take raw rows, through an encoder of the user's or our own."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import OrdinalEstimator
from .._base.tabular import read_table
from .._data.features import check_features
from .._data.training import TrainingSet
from .._tables.coding import Coding
from .._tables.reduction import MOST_DENSE_COLUMNS, Reduction, fit_reduction
from .._tables.table import Table
from .._utils.foreign import fresh_copy, seed_nested
from .._utils.linalg import probe_rows
from .._utils.outliers import clip_outliers
from .._utils.ridge import class_quantiles
from .._utils.typing import Array, Data
from ..encoding import TableEncoder


class EncodingEstimator(OrdinalEstimator):
    """Mixin that keeps the rows as given in ``_table``, and their numbers in ``X_``."""

    encoder: Any
    encoder_: Any

    def _read_raw_training_set(
        self, X: Data, y: Data, sample_weight: Data, rng: np.random.Generator
    ) -> TrainingSet:
        """Check a training set, fit the encoder, and store the rows in both forms."""
        self._table = self._read_table(X, reset=True)
        training = TrainingSet.checked(
            X,
            np.empty((len(self._table), 0)),
            None,
            y,
            self._declared_order(y),
            sample_weight,
        )
        encoded = self._fit_encoder(training, rng)
        self._reduction: Reduction | None = None
        if issparse(encoded) and encoded.shape[1] > MOST_DENSE_COLUMNS:
            codes, weights = training.labels.codes, training.relative_weights
            target = class_quantiles(codes, weights)[codes]
            self._reduction, encoded = fit_reduction(
                _checked_sparse(encoded), target, weights, rng
            )
        training = replace(
            training, X=_dense(encoded, len(self._table)), names=self._names()
        )
        self._store_training_set(training)
        return training

    def _fit_encoder(self, training: TrainingSet, rng: np.random.Generator) -> Data:
        """Fit it on the rows that have weight, and return all rows encoded."""
        present, X = training.present, training.raw
        is_whole = len(present) == len(self._table)
        self.encoder_ = TableEncoder() if self.encoder == "auto" else self.encoder
        if self.encoder_ is not None:
            self.encoder_ = fresh_copy(self.encoder_)
            seed_nested(self.encoder_, int(rng.integers(2**31)), overwrite=False)
        rows = X if is_whole else _safe_indexing(X, present)
        if isinstance(self.encoder_, TableEncoder):
            self._coding = self.encoder_.fit(rows)._coding
            return self.encoder_._encode(self._table)

        # Explanations compare cells in the table's own terms, whatever the encoder.
        self._coding = Coding.fit(
            self._table if is_whole else self._table.take(present)
        )[0]
        if self.encoder_ is None:
            return check_features(X, copy=True)
        codes = training.labels.codes[present]
        if is_whole and hasattr(self.encoder_, "fit_transform"):
            return self.encoder_.fit_transform(X, codes)
        self.encoder_.fit(rows, codes)
        return self.encoder_.transform(X)

    def _read_table(self, X: Data, reset: bool = False) -> Table:
        is_foreign = not (
            self.encoder is None or isinstance(self.encoder, str | TableEncoder)
        )
        return read_table(self, X, reset=reset, allow_column=is_foreign)

    def _read_samples(self, X: Data) -> Array:
        check_is_fitted(self)
        return self._encode(self._read_table(X), X)

    def _encode(self, table: Table, X: Data = None) -> Array:
        """Return a table's numbers; ``X`` is the same rows as given, if at hand."""
        if isinstance(self.encoder_, TableEncoder):
            return self.encoder_._encode(table)
        X = table.as_given() if X is None else X
        encoded = X if self.encoder_ is None else self.encoder_.transform(X)
        if self._reduction is not None:
            encoded = self._reduction.of(_checked_sparse(encoded))
        return _dense(encoded, len(table))

    def _names(self) -> Array | None:
        if self.encoder_ is None:
            return super()._names()
        if not isinstance(self.encoder_, TableEncoder):
            return None
        names = self.encoder_.get_feature_names_out()
        return names if len(set(names)) == len(names) else None

    def _sources(self) -> Array | None:
        """Return the column that each of ``X_`` comes from, where that is known."""
        if isinstance(self.encoder_, TableEncoder):
            return self.encoder_.source_columns_
        return np.arange(self.X_.shape[1]) if self.encoder_ is None else None

    def _column_units(self, rows: Array) -> Array:
        """Return the factors that put the columns of ``X_`` on comparable scales."""
        if isinstance(self.encoder_, TableEncoder) or self._reduction is not None:
            return np.ones(self.X_.shape[1])
        probe = clip_outliers(self.X_[rows[probe_rows(len(rows))]])
        spreads = (probe - probe[0]).std(axis=0)
        return 1 / np.where(spreads > 1e-14 * np.abs(probe[0]), spreads, np.inf)


def _checked_sparse(encoded: Any) -> Any:
    encoded = csr_array(encoded, dtype=np.float64)
    if not np.isfinite(encoded.data).all():
        raise ValueError("The encoder's output contains NaN or infinity.")
    return encoded


def _dense(encoded: Data, n_rows: int) -> Array:
    X = check_features(encoded.toarray() if issparse(encoded) else encoded)
    if len(X) != n_rows:
        raise ValueError(
            f"The encoder gave {len(X)} rows for {n_rows}. A text vectorizer needs one "
            "column: pass that alone as X, or name it in a ColumnTransformer."
        )
    return X
