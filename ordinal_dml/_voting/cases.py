"""The training rows that vote, and the nearest of them under one metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.training import TrainingSet
from .._neighbors.index import NeighborIndex
from .._stats.sampling import subsample_rows
from .._utils.typing import Array
from .votes import Queries, Votes, tally, vote_weights

# More rows steady what is said of a typical row, and each costs a query.
_SUBSAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Cases:
    """The training rows of a voting classifier.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        Their numbers.
    codes : ndarray of shape (n_samples,)
        Their places in ``classes``.
    classes : ndarray of shape (n_classes,)
        The labels, lowest first.
    weights, groups, row_labels : ndarray of shape (n_samples,) or None
        None stands for equal weights, a group for each row, and positions.
    """

    X: Array
    codes: Array
    classes: Array
    weights: Array | None
    groups: Array | None
    row_labels: Array | None

    @cached_property
    def weighted_rows(self) -> Array:
        """The rows that have weight."""
        if self.weights is None:
            return np.arange(len(self.X))
        return np.flatnonzero(self.weights)

    @cached_property
    def frequencies(self) -> Array:
        """Each class's share of the weight."""
        totals = np.bincount(self.codes, self.weights, len(self.classes))
        return totals / totals.sum()

    @cached_property
    def class_scores(self) -> Array:
        """Each class's mid-quantile, a code in which order alone counts."""
        return np.cumsum(self.frequencies) - self.frequencies / 2

    @cached_property
    def subsample(self) -> Array:
        """Some of the rows that have weight."""
        return self.weighted_rows[
            subsample_rows(len(self.weighted_rows), _SUBSAMPLE_ROWS)
        ]

    def others(self, own_rows: Array | None) -> Array:
        """Return the rows that have weight, without the groups of these."""
        if own_rows is None:
            return self.weighted_rows
        groups = np.arange(len(self.X)) if self.groups is None else self.groups
        return self.weighted_rows[
            ~np.isin(groups[self.weighted_rows], groups[own_rows])
        ]

    def weights_of(self, rows: Array) -> Array:
        """Return these rows' weights."""
        return np.ones(rows.shape) if self.weights is None else self.weights[rows]

    def index_of(self, points: Array) -> NeighborIndex:
        """Index the rows at these points."""
        return NeighborIndex(points, self.codes, self.weights, self.groups)

    def weighed(self, distances: Array, rows: Array, scheme: str = "kernel") -> Votes:
        """Return the votes of these neighbours."""
        weights = None if self.weights is None else self.weights[rows]
        return Votes(rows, vote_weights(distances, scheme, weights), distances)

    def tally(self, votes: Votes) -> Array:
        """Return each class's share of the votes, without their background."""
        return tally(self.codes[votes.rows], votes.weights, len(self.classes))


def cases_of(training: TrainingSet) -> Cases:
    """Return a training set's rows as cases, known by their positions."""
    labels, weights = training.labels, training.relative_weights
    unequal = None if (weights == 1).all() else weights
    return Cases(training.X, labels.codes, labels.order, unequal, training.groups, None)


@dataclass(frozen=True)
class CaseBase:
    """Cases under one metric: ``embed`` took them to ``points``, and ``k`` vote."""

    cases: Cases
    embed: Callable[[Array], Array]
    points: Array
    k: int

    @cached_property
    def index(self) -> NeighborIndex:
        """Built on first use, and never stored."""
        return self.cases.index_of(self.points)

    def nearest(self, queries: Queries, k: int | None = None) -> tuple[Array, Array]:
        """Return distances and rows; a training row finds none of its own group."""
        return queries.nearest(self.index, self.embed, k or self.k)

    def votes(self, queries: Queries, scheme: str = "kernel") -> Votes:
        """Return the nearest cases' votes."""
        return self.cases.weighed(*self.nearest(queries), scheme)
