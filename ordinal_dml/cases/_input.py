"""From raw rows to numbers: which rows and columns count, and their encoder."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from .._input.features import check_features
from .._input.frames import take_rows
from .._input.groups import first_rows
from .._input.metadata import fit_with
from .._input.nested import fresh_copy, seed_nested, target_for
from .._input.odd_values import warn_of_codes
from .._input.training import TrainingSet
from .._stats.relevance import is_very_wide, screened_columns, significant_columns
from .._stats.scaling import standardise
from .._storage.packing import stored_as
from .._utils.messages import muted
from .._utils.typing import Array, Data
from ..encoding import TableEncoder
from ..encoding._column import Remarks
from ..encoding._encoders import ColumnEncoders, recognised
from ..encoding._reduction import MOST_DENSE_COLUMNS, Reduction, fit_reduction
from ..encoding._table import Table
from ..encoding._target import Target


@dataclass(frozen=True)
class TrainingRows:
    """The rows as given and as cells, how the columns are read, and their labels.

    A very wide table ``is_screened``.
    """

    X: Data
    table: Table
    encoders: ColumnEncoders
    remarks: Remarks
    known: TrainingSet
    is_screened: bool


def training_rows(
    X: Data,
    table: Table,
    known: TrainingSet,
    groups: Data,
    *,
    plain: Collection[int],
    like: ColumnEncoders | None,
) -> TrainingRows:
    """Recognise the columns, expand a frequency table, and group any copies."""
    unused = screened_out_columns(table, known, plain)
    like = None if unused else like  # a fold must screen for itself
    known = known if groups is None else known.grouped(groups, [])

    def recognise(table: Table, known: TrainingSet) -> tuple[ColumnEncoders, Remarks]:
        units = None if known.groups is None else known.groups[known.weighted_rows]
        weighted = table.of_weight(known.relative_weights)
        return recognised(weighted, like, plain, unused, units)

    encoders, remarks = recognise(table, known)
    if like is None:
        encoders.refuse_counters(table, known.labels.codes, plain)
    known = known.expanded(encoders.read_columns(table))
    if known.positions is not None:
        table = table.take(known.positions)
        X = table.as_given()
        encoders, remarks = recognise(table, known)
    if groups is None:
        known = known.grouped(None, encoders.read_columns(table))
        firsts = first_rows(known.groups, known.weighted_rows)
        encoders = encoders.with_copies_as_one(table, firsts)
    return TrainingRows(X, table, encoders, remarks, known, bool(unused))


def screened_out_columns(
    table: Table, known: TrainingSet, kept: Collection[int]
) -> set[int]:
    """Return the columns of numbers that are not worth encoding; usually none."""
    rows = known.weighted_rows
    if not is_very_wide(len(rows), len(table.columns)):
        return set()
    numeric = [
        j
        for j, cells in enumerate(table.columns)
        if cells.values.dtype.kind in "biuf" and j not in kept
    ]
    if not is_very_wide(len(rows), len(numeric)):
        return set()
    X = np.array([table.columns[j].values[rows] for j in numeric], dtype=float).T
    if not (is_known := np.isfinite(X)).all():
        means = X.sum(axis=0, where=is_known) / is_known.sum(axis=0).clip(1)
        X = np.where(is_known, X, means)
    best = screened_columns(
        X, known.target[rows], known.relative_weights[rows], strict=False
    )
    return set(np.delete(numeric, best).tolist())


def rescreened(training: TrainingSet, n_tested: int) -> Array:
    """Mark the screened numbers that these rows alone would have picked.

    The first screening saw every label. Repeating it on each fold, against the full
    number of columns, keeps the folds' estimates unbiased.
    """
    sample = training.take(training.weighted_rows)
    return significant_columns(
        sample.X, sample.target, sample.relative_weights, n_tested
    )


@dataclass(frozen=True)
class Rows:
    """Some rows as cells, and as the numbers that new rows with those cells get."""

    table: Table
    X: Array

    def take(self, rows: Array | list[int]) -> "Rows":
        """Return these of the rows."""
        return Rows(self.table.take(rows), self.X[rows])


class Input(Protocol):
    """The one interface before the three kinds of encoder."""

    @property
    def encoder(self) -> Any:
        """The fitted encoder, if there is one."""

    @property
    def encoders(self) -> ColumnEncoders:
        """How cells are compared in the table's own terms, whatever the encoder."""

    @property
    def sources(self) -> Array | None:
        """The column that each number comes from, where that is known."""

    def blocks(self, n_features: int) -> Array:
        """Label the numbers, so that those which are judged together share a label."""

    def mixed(self, starts: Rows, rows: Array, sample: Rows, taken: Array) -> Array:
        """Encode these of the starts, with a sample's cells where ``taken`` is set."""

    def read(self, table: Table, X: Data = None) -> tuple[Array, Array | None]:
        """Return a table's numbers, and marks on any cells that could not be read.

        ``X`` is the same rows as a user gave them. Only such rows cause warnings.
        """

    def names(self, columns: Array | None) -> Array | None:
        """Name the numbers, given the names of the columns."""

    def units(self, X: Array) -> Array:
        """Return the factors that put these numbers on comparable scales."""


class _ColumnwiseInput:
    """An input whose every number comes from one known column."""

    @property
    def sources(self) -> Array:
        raise NotImplementedError

    def blocks(self, n_features: int) -> Array:
        return self.sources

    def mixed(self, starts: Rows, rows: Array, sample: Rows, taken: Array) -> Array:
        return np.where(taken[:, self.sources], sample.X, starts.X[rows])


@stored_as("table input")
@dataclass(frozen=True)
class TableInput(_ColumnwiseInput):
    """Our own encoder, whose codes we can look into."""

    encoder: TableEncoder

    @property
    def encoders(self) -> ColumnEncoders:
        return self.encoder._encoders

    @property
    def sources(self) -> Array:
        return self.encoder.source_columns_

    def read(self, table: Table, X: Data = None) -> tuple[Array, Array | None]:
        return self.encoder._read(table, warn=X is not None)

    def names(self, columns: Array | None) -> Array | None:
        names = self.encoder.get_feature_names_out()
        return names if len(set(names)) == len(names) else None

    def units(self, X: Array) -> Array:
        return np.ones(X.shape[1])


@stored_as("numeric input")
@dataclass(frozen=True)
class NumericInput(_ColumnwiseInput):
    """No encoder: the table must hold finite numbers."""

    encoders: ColumnEncoders
    encoder = None

    @property
    def sources(self) -> Array:
        return np.arange(len(self.encoders.by_column))

    def read(self, table: Table, X: Data = None) -> tuple[Array, None]:
        return check_features(table.as_given() if X is None else X), None

    def names(self, columns: Array | None) -> Array | None:
        return columns

    def units(self, X: Array) -> Array:
        return standardise(X).factors


@stored_as("foreign input")
@dataclass(frozen=True)
class ForeignInput:
    """A user's encoder, and the reduction of its output if that is wide and sparse."""

    encoder: Any
    encoders: ColumnEncoders
    reduction: Reduction | None
    sources = None

    def blocks(self, n_features: int) -> Array:
        return np.arange(n_features)

    def mixed(self, starts: Rows, rows: Array, sample: Rows, taken: Array) -> Array:
        return self.read(starts.table.mixed(rows, sample.table, taken))[0]

    def read(self, table: Table, X: Data = None) -> tuple[Array, None]:
        encoded = self.encoder.transform(table.as_given() if X is None else X)
        if self.reduction is not None:
            encoded = self.reduction.of(_checked_sparse(encoded))
        return _dense(encoded, len(table)), None

    def names(self, columns: Array | None) -> None:
        return None

    def units(self, X: Array) -> Array:
        return standardise(X).factors if self.reduction is None else np.ones(X.shape[1])


def is_foreign(encoder: Any) -> bool:
    """Tell a user's encoder; a subclass of ours may transform in its own way."""
    return not (encoder is None or type(encoder) in (str, TableEncoder))


def reads_tables(encoder: Any) -> bool:
    """Tell whether the table is read by a :class:`TableEncoder`."""
    return encoder is not None and not is_foreign(encoder)


def fit_input(
    encoder: Any, rows: TrainingRows, rng: np.random.Generator
) -> tuple[Input, Array]:
    """Return the input, and the training rows' numbers, which are out of fold."""
    seed, target = int(rng.integers(2**31)), Target.of(rows.known)
    if reads_tables(encoder):
        encoder = TableEncoder() if isinstance(encoder, str) else fresh_copy(encoder)
        encoded = encoder._fit_table(rows.table, rows.encoders, rows.remarks, target)
        return TableInput(encoder), encoded
    if encoder is None:
        X = check_features(rows.X, copy=True)
        names = np.array([cells.name for cells in rows.table.columns], dtype=object)
        warn_of_codes(rows.known.with_columns(X, names))
        return NumericInput(rows.encoders), X
    encoder, reduction = fresh_copy(encoder), None
    seed_nested(encoder, seed, overwrite=False)
    encoded = _fit_foreign(encoder, rows.X, rows.known)
    if issparse(encoded) and encoded.shape[1] > MOST_DENSE_COLUMNS:
        reduction, encoded = fit_reduction(_checked_sparse(encoded), target, rng)
    source = ForeignInput(encoder, rows.encoders, reduction)
    return source, _dense(encoded, len(rows.table))


def encoded_as_new(source: Input, table: Table, encoded: Array) -> Array | None:
    """Return the numbers that new rows with these cells get, if those differ."""
    if source.sources is not None and not (source.encoder and source.encoders.learns):
        return None
    with muted():
        as_new = source.read(table)[0]
    return None if np.array_equal(as_new, encoded) else as_new


def _fit_foreign(encoder: Any, X: Data, known: TrainingSet) -> Data:
    """Encode by ``fit_transform``, which may keep each row's own label out."""
    rows = known.weighted_rows
    absent = np.delete(np.arange(len(known)), rows)
    weights = None if known.weights is None else known.relative_weights[rows]
    groups = None if known.groups is None else known.groups[rows]
    seen = take_rows(X, rows) if len(absent) else X
    y = target_for(encoder, known.labels)[rows]
    if not hasattr(encoder, "fit_transform"):
        fit_with(encoder, seen, y, weights, groups)
        return encoder.transform(X)
    encoded = fit_with(encoder, seen, y, weights, groups, method="fit_transform")
    if not len(absent):
        return encoded
    others = encoder.transform(take_rows(X, absent))
    order = np.argsort(np.r_[rows, absent])
    if issparse(encoded):
        return csr_array(vstack([encoded, others]))[order]
    return np.vstack([_dense(encoded, len(rows)), _dense(others, len(absent))])[order]


def _checked_sparse(encoded: Any) -> Any:
    encoded = csr_array(encoded, dtype=np.float64)
    if not np.isfinite(encoded.data).all():
        raise ValueError("The encoder's output contains NaN or infinity.")
    return encoded


def _dense(encoded: Data, n_rows: int) -> Array:
    X = check_features(encoded)
    if len(X) != n_rows:
        raise ValueError(
            f"The encoder gave {len(X)} rows for {n_rows}. A text vectorizer needs one "
            "column: pass that alone as X, or name it in a ColumnTransformer."
        )
    return X
