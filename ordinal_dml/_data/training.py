"""The one record of a training set, made once in a fit and handed on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._utils.typing import Array, Data
from .groups import check_groups, folds, groups_of_copies, rows_apart, with_every_class
from .labels import Labels, encode_target
from .weights import check_weights, require_two_weighted_classes


@dataclass(frozen=True)
class TrainingSet:
    """Checked rows with their labels and weights.

    Attributes
    ----------
    raw : array-like
        The rows as the user gave them.
    X : ndarray of shape (n_samples, n_features)
        The numbers that a solver works on.
    names : ndarray or None
        The names of the columns of ``X``, if they have any.
    labels : Labels
        The target.
    weights : ndarray of shape (n_samples,) or None
        The weights as given.
    groups : ndarray of shape (n_samples,) or None
        The numbers of the groups that are held out together.
    """

    raw: Data
    X: Array
    names: Array | None
    labels: Labels
    weights: Array | None
    groups: Array | None = None

    @classmethod
    def checked(
        cls,
        raw: Data,
        X: Array,
        names: Array | None,
        y: Data,
        label_order: Data,
        sample_weight: Data,
    ) -> "TrainingSet":
        """Check the labels and the weights against the rows."""
        labels = encode_target(y, label_order, len(X))
        weights = check_weights(sample_weight, len(X))
        if weights is not None:
            require_two_weighted_classes(labels, weights)
        return cls(raw, X, names, labels, weights)

    def grouped(self, groups: Data, columns: list[Array]) -> "TrainingSet":
        """Add the user's groups, or else those of rows whose columns are copies."""
        if groups is None:
            found = groups_of_copies(columns, self.labels.codes, self.present)
        else:
            found = check_groups(groups, len(self.X), self.present)
        is_trivial = found is None or found.max() == len(found) - 1
        return replace(self, groups=None if is_trivial else found)

    def folds(
        self, n_folds: int, rng: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        """Split the present rows into those to fit and those to hold out."""
        rows = self.present
        groups = None if self.groups is None else self.groups[rows]
        splits = folds(groups, self.labels.codes[rows], n_folds, rng)
        return [(rows[train], rows[test]) for train, test in splits]

    def with_every_class(self, rows: Array) -> Array:
        """Add a present row of each class that a sample of them lacks."""
        return with_every_class(rows, self.labels.codes, self.present)

    def apart(self, rng: np.random.Generator) -> Array:
        """Return the rows from which a metric can be learned; see ``rows_apart``."""
        return rows_apart(self.groups, self.labels.codes, self.present, rng)

    @cached_property
    def present(self) -> Array:
        """The rows that have weight; the others count as absent."""
        if self.weights is None:
            return np.arange(len(self.X))
        return np.flatnonzero(self.weights)

    @cached_property
    def relative_weights(self) -> Array:
        """The weights on a scale where the present rows average 1."""
        if self.weights is None:
            return np.ones(len(self.X))
        weights = self.weights / self.weights.max()  # makes equal weights exactly 1
        return weights / weights[self.present].mean()

    def part(self, rows: Array, X: Array, names: Array | None) -> "TrainingSet":
        """Return some of the rows, described by these numbers."""
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return TrainingSet(X, X, names, self.labels.of_rows(rows), weights, groups)
