"""The one record of training rows, made once in a fit and handed on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._stats.held_out import HoldOut
from .._utils.typing import Array, Data
from .copies import groups_of_copies, is_frequency_table
from .groups import check_groups, folds, rows_apart, with_every_class
from .labels import Labels, encode_target
from .repeats import case_shares, merged_weights
from .weights import check_weights, require_two_weighted_classes

# Beyond this many, a row of an expanded table stands for several. More would only cost
# time and memory.
_MOST_EXPANDED_ROWS = 200_000


@dataclass(frozen=True)
class TrainingSet:
    """All that is known of the training rows.

    Attributes
    ----------
    labels : Labels
        The target.
    weights : ndarray of shape (n_samples,) or None
        The weights as given.
    groups : ndarray of shape (n_samples,) or None
        The numbers of the groups that are held out together.
    X : ndarray of shape (n_samples, n_features)
        The numbers that a solver works on; empty until a raw table is encoded.
    names : ndarray of shape (n_features,) or None
        Their names.
    positions : ndarray of shape (n_samples,) or None
        Where a frequency table was expanded, the line of it that each row comes from.
    """

    labels: Labels
    weights: Array | None = None
    groups: Array | None = None
    X: Array = field(default_factory=lambda: np.empty((0, 0)))
    names: Array | None = None
    positions: Array | None = None

    def __len__(self) -> int:
        return len(self.labels.codes)

    def take(self, rows: Array) -> Self:
        """Return some of the rows."""
        weights, groups = (
            v if v is None else v[rows] for v in (self.weights, self.groups)
        )
        X = self.X[rows] if len(self.X) else self.X
        return type(self)(self.labels.of_rows(rows), weights, groups, X, self.names)

    def with_columns(self, X: Array, names: Array | None) -> Self:
        """Return the rows, described by these numbers."""
        return replace(self, X=X, names=names)

    def expanded(self, columns: list[Array]) -> Self:
        """Return the rows that a frequency table counts; any other table as it is.

        To hold out one of its lines would take a whole class from a cell, which no new
        row ever finds missing.
        """
        counts = self.weights
        if counts is None or not is_frequency_table(columns, self.labels.codes, counts):
            return self
        copies = np.ceil(counts * min(_MOST_EXPANDED_ROWS / counts.sum(), 1.0)).clip(1)
        positions = np.repeat(np.arange(len(counts)), copies.astype(np.intp))
        weights = (counts / copies)[positions]
        return replace(
            self.take(positions),
            weights=None if (weights == 1).all() else weights,
            positions=positions,
        )

    def grouped(self, groups: Data, columns: list[Array]) -> Self:
        """Decide what is held out together, for every estimator.

        That is the user's groups, or else the copies and near-copies in these columns.
        """
        if groups is None:
            found = groups_of_copies(columns, self.labels.codes, self.weighted_rows)
        else:
            found = check_groups(groups, len(self), self.weighted_rows)
        is_trivial = found is None or found.max() == len(found) - 1
        return replace(self, groups=None if is_trivial else found)

    def folds(
        self, n_folds: int, rng: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        """Split the rows with weight into those to fit and those to hold out."""
        rows = self.weighted_rows
        groups = None if self.groups is None else self.groups[rows]
        splits = folds(groups, self.labels.codes[rows], n_folds, rng)
        return [(rows[train], rows[test]) for train, test in splits]

    def with_every_class(self, rows: Array) -> Array:
        """Add a row with weight of each class that a sample of them lacks."""
        return with_every_class(rows, self.labels.codes, self.weighted_rows)

    def apart(self, rng: np.random.Generator) -> Array:
        """Return the rows from which a metric can be learned; see ``rows_apart``."""
        return rows_apart(self.groups, self.labels.codes, self.weighted_rows, rng)

    @cached_property
    def weighted_rows(self) -> Array:
        """The rows that have weight; the others count as absent."""
        if self.weights is None:
            return np.arange(len(self))
        return np.flatnonzero(self.weights)

    @cached_property
    def relative_weights(self) -> Array:
        """The weights on a scale where the rows with weight average 1."""
        if self.weights is None:
            return np.ones(len(self))
        weights = self.weights / self.weights.max()  # makes equal weights exactly 1
        return weights / weights[self.weighted_rows].mean()

    @cached_property
    def hold_out(self) -> HoldOut:
        """What a regression leaves out when it predicts a row."""
        if self.groups is not None:
            return HoldOut(self.groups)
        return HoldOut(
            None, case_shares(self.X, self.labels.codes, self.relative_weights)
        )

    def merged(self, groups: Data) -> Self:
        """Return the set in which only one of equal rows has any weight.

        Repeats are merged only within the user's ``groups``.
        """
        numbers = None if groups is None else check_groups(groups, len(self), None)
        weights = np.ones(len(self)) if self.weights is None else self.weights
        weights = merged_weights(self.X, self.labels.codes, weights, numbers)
        return replace(self, weights=weights)


def check_supervision(
    y: Data, label_order: Data, sample_weight: Data, n_rows: int
) -> TrainingSet:
    """Check the labels and the weights of so many rows."""
    labels = encode_target(y, label_order, n_rows)
    weights = check_weights(sample_weight, n_rows)
    if weights is not None:
        require_two_weighted_classes(labels, weights)
    return TrainingSet(labels, weights)
