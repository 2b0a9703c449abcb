"""The one record of training rows, made once in a fit and handed on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._stats.held_out import HoldOut
from .._stats.sampling import lexical_order, subsample_rows
from .._stats.scores import class_quantiles
from .._utils.typing import Array, Data
from .copies import case_counts, groups_of_copies, merged_weights
from .groups import check_groups, folds, rows_apart, sample_groups, with_every_class
from .labels import Labels, encode_target
from .weights import check_weights, require_two_weighted_classes

# Beyond this many, a row of an expanded table stands for several. More would only cost
# time and memory.
_MOST_EXPANDED_ROWS = 200_000
# With fewer rows for each column, a learned kernel or metric knows their labels by
# heart. On many rows, refits cost too much.
_ROWS_PER_COLUMN, _MOST_REFITTED_ROWS = 10, 2000
# Rows are light below this share of the usual weight, and negligible if together they
# hold less than this share of it all.
_LIGHT = 0.01
# A regression costs its rows times the square of its features. More rows gain little.
_SORTED_ROWS = 20_000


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
    counts : ndarray of shape (n_samples,) or None
        Where one was not expanded, the number of cases that each row counts.
    residuals : ndarray of shape (n_samples,) or None
        What an earlier model has left of ``target``, and so takes its place.
    """

    labels: Labels
    weights: Array | None = None
    groups: Array | None = None
    X: Array = field(default_factory=lambda: np.empty((0, 0)))
    names: Array | None = None
    positions: Array | None = None
    counts: Array | None = None
    residuals: Array | None = None

    def __len__(self) -> int:
        return len(self.labels.codes)

    def take(self, rows: Array | slice) -> Self:
        """Return some of the rows."""
        names = "weights", "groups", "counts", "residuals"
        parts = {k: v[rows] for k in names if (v := getattr(self, k)) is not None}
        X = self.X[rows] if len(self.X) else self.X
        return type(self)(self.labels.of_rows(rows), X=X, names=self.names, **parts)

    def with_columns(self, X: Array, names: Array | None = None) -> Self:
        """Return the rows, described by these numbers."""
        return replace(self, X=X, names=names)

    def expanded(self, columns: list[Array]) -> Self:
        """Return the rows that a frequency table counts; any other table as it is.

        To hold out one of its lines would take a whole class from a cell, which no new
        row ever finds missing.
        """
        weights = self.weights
        if weights is None or (weights % 1).any():
            return self
        if (counts := case_counts(columns, self.labels.codes, weights)) is None:
            return self
        copies = np.ceil(counts * min(_MOST_EXPANDED_ROWS / counts.sum(), 1.0)).clip(1)
        positions = np.repeat(np.arange(len(counts)), copies.astype(np.intp))
        weights = (weights / copies)[positions]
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
        if not is_trivial or self.weights is None:
            return replace(self, groups=None if is_trivial else found)
        counts = case_counts(list(self.X.T), self.labels.codes, self.weights)
        return replace(self, groups=None, counts=counts)

    def _without_light_rows(self) -> Self:
        """Drop the rows that hardly count, but would take a neighbour's place."""
        if self.weights is None or not (self.weights % 1).any():  # a count is a case
            return self
        weights = self.relative_weights
        is_light = weights < _LIGHT * (weights @ weights) / weights.sum()
        is_negligible = weights @ is_light < _LIGHT * weights.sum()
        if not is_negligible or not np.ptp(self.labels.codes[~is_light]):
            return self
        return replace(self, weights=np.where(is_light, 0.0, self.weights))

    @cached_property
    def n_cases(self) -> float:
        """The number of rows; those that repeat their group's label count once."""
        rows = self.weighted_rows
        if self.groups is None:
            return len(rows) if self.counts is None else self.counts[rows].sum()
        codes = self.labels.codes[rows]
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        means = np.bincount(groups, codes) / np.bincount(groups)
        # Each further row of a group counts as far as the labels vary within groups.
        return len(means) + ((codes - means[groups]) ** 2).sum() / (codes.var() or 1.0)

    @property
    def is_memorised(self) -> bool:
        """Whether the rows are so few that only refits tell how new ones fare."""
        n_cases, n_rows = self.n_cases, len(self.weighted_rows)
        is_affordable = max(n_cases, n_rows) < _MOST_REFITTED_ROWS
        return is_affordable and n_cases < _ROWS_PER_COLUMN * self.X.shape[1]

    def folds(
        self, n_folds: int, rng: np.random.Generator | None
    ) -> list[tuple[Array, Array]]:
        """Split the rows with weight into those to fit and those to hold out."""
        rows = self.weighted_rows
        groups = None if self.groups is None else self.groups[rows]
        splits = folds(groups, self.labels.codes[rows], n_folds, rng)
        return [(rows[train], rows[test]) for train, test in splits]

    def can_fit_on(self, rows: Array) -> bool:
        """Tell whether these rows have two classes, and two groups if there are any."""
        has_groups = self.groups is None or np.ptp(self.groups[rows])
        return bool(has_groups and np.ptp(self.labels.codes[rows]))

    def in_order(self, rows: Array) -> Array:
        """Sort rows by class, cells and weight, so their given order has no say."""
        keys = self.relative_weights[rows], self.labels.codes[rows]
        return rows[lexical_order(self.X[rows], *keys)]

    def drawn_rows(self, at_most: int, rng: np.random.Generator) -> Array:
        """Draw about so many rows with weight, in whole groups and of every class."""
        rows = sample_groups(self.groups, self.weighted_rows, at_most, rng)
        return with_every_class(rows, self.labels.codes, self.weighted_rows)

    def spread_rows(self, at_most: int = _SORTED_ROWS) -> Array:
        """List about so many, evenly spread and ``in_order``, whatever the seed."""
        rows, codes = self._sorted_rows, self.labels.codes[self._sorted_rows]
        places = np.arange(len(rows))
        some = places[subsample_rows(len(rows), at_most)]
        return rows[with_every_class(some, codes, places)]

    @cached_property
    def _sorted_rows(self) -> Array:
        return self.in_order(self.drawn_rows(_SORTED_ROWS, np.random.default_rng(0)))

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

    @property
    def target(self) -> Array:
        """What a regression fits: the mid-quantile of each row's class."""
        if self.residuals is not None:
            return self.residuals
        codes = self.labels.codes
        return class_quantiles(codes, self.relative_weights)[codes]

    @property
    def hold_out(self) -> HoldOut:
        """What a regression leaves out when it predicts a row."""
        return HoldOut(self.groups, None if self.counts is None else 1 / self.counts)

    def merged(self, groups: Data) -> Self:
        """Return the set in which only one of equal rows has any weight.

        Repeats are merged only within the user's ``groups``.
        """
        numbers = None if groups is None else check_groups(groups, len(self), None)
        weights = np.ones(len(self)) if self.weights is None else self.weights
        weights = merged_weights(self.X, self.labels.codes, weights, numbers)
        return replace(self, weights=weights)


def check_supervision(
    y: Data, label_order: Data, sample_weight: Data, n_rows: int, is_exact: bool = False
) -> TrainingSet:
    """Check the labels and the weights of so many rows.

    Unless the fit ``is_exact``, rows that hardly count lose their weight.
    """
    labels = encode_target(y, label_order, n_rows)
    weights = check_weights(sample_weight, n_rows)
    if weights is not None:
        require_two_weighted_classes(labels, weights)
    training = TrainingSet(labels, weights)
    return training if is_exact else training._without_light_rows()
