"""The records of a training set, made once in a fit and handed on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._stats.held_out import HoldOut
from .._utils.typing import Array, Data
from .copies import groups_of_copies
from .groups import check_groups, folds, rows_apart, with_every_class
from .labels import Labels, encode_target
from .repeats import case_shares, merged_weights
from .weights import check_weights, require_two_weighted_classes


@dataclass(frozen=True)
class Supervision:
    """All that is known of the training rows beside their columns.

    Attributes
    ----------
    labels : Labels
        The target.
    weights : ndarray of shape (n_samples,) or None
        The weights as given.
    groups : ndarray of shape (n_samples,) or None
        The numbers of the groups that are held out together.
    """

    labels: Labels
    weights: Array | None
    groups: Array | None

    def __len__(self) -> int:
        return len(self.labels.codes)

    def with_columns(self, X: Array, names: Array | None) -> "TrainingSet":
        """Return the training set of these numbers."""
        return TrainingSet(self.labels, self.weights, self.groups, X, names)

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


@dataclass(frozen=True)
class TrainingSet(Supervision):
    """Adds ``X``, the numbers that a solver works on, and their ``names`` if any."""

    X: Array
    names: Array | None

    @cached_property
    def hold_out(self) -> HoldOut:
        """What a regression leaves out when it predicts a row."""
        if self.groups is not None:
            return HoldOut(self.groups)
        return HoldOut(
            None, case_shares(self.X, self.labels.codes, self.relative_weights)
        )

    def merged(self, groups: Data) -> "TrainingSet":
        """Return the set in which only one of equal rows has any weight.

        Repeats are merged only within the user's ``groups``.
        """
        numbers = None if groups is None else check_groups(groups, len(self), None)
        weights = np.ones(len(self)) if self.weights is None else self.weights
        weights = merged_weights(self.X, self.labels.codes, weights, numbers)
        return replace(self, weights=weights)

    def part(self, rows: Array, X: Array, names: Array | None) -> "TrainingSet":
        """Return some of the rows, described by these numbers."""
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return TrainingSet(self.labels.of_rows(rows), weights, groups, X, names)


def check_supervision(
    y: Data, label_order: Data, sample_weight: Data, n_rows: int
) -> Supervision:
    """Check the labels and the weights of so many rows."""
    labels = encode_target(y, label_order, n_rows)
    weights = check_weights(sample_weight, n_rows)
    if weights is not None:
        require_two_weighted_classes(labels, weights)
    return Supervision(labels, weights, None)
