"""The training rows that vote, and the nearest of them, also under refitted metrics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._input.training import TrainingSet
from .._search.index import NeighborIndex
from .._stats.sampling import subsample_rows
from .._stats.scores import probability_errors
from .._storage.packing import stored_as
from .._utils.messages import muted
from .._utils.typing import Array
from ._votes import SIZE_TOLERANCE, Queries, Votes, copies_among, tally, vote_weights

# More rows steady what is said of a typical row, and each costs a query.
_SUBSAMPLE_ROWS = 2000
# More folds come closer to leaving one row out, and each costs a fit.
_N_FOLDS = 5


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
    as_new : ndarray of shape (n_samples, n_features) or None
        The numbers that new rows with their cells get, where ``X`` is out of fold.
    positions : ndarray of shape (n_samples,) or None
        Where a frequency table was expanded, the line of it that each comes from.
    """

    X: Array
    codes: Array
    classes: Array
    weights: Array | None
    groups: Array | None
    row_labels: Array | None
    as_new: Array | None = None
    positions: Array | None = None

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

    def met_by(self, queries: Queries) -> Array:
        """Return the numbers that are encoded as those of these samples are."""
        is_new = queries.own_rows is None and self.as_new is not None
        return self.as_new if is_new else self.X  # type: ignore[return-value]

    def own_queries(self) -> Queries:
        """Return the rows that the user gave, each to be held out."""
        if self.positions is None:
            return Queries(self.X, np.arange(len(self.X)))
        firsts = np.unique(self.positions, return_index=True)[1]
        return Queries(self.X[firsts], firsts)

    def positions_of(self, rows: Array) -> Array:
        """Return where these rows stand in the user's table."""
        return rows if self.positions is None else self.positions[rows]

    def labels_of(self, rows: Array) -> Array:
        """Return their labels in its index, or else their positions."""
        positions = self.positions_of(rows)
        return positions if self.row_labels is None else self.row_labels[positions]

    def label_of(self, row: int) -> Any:
        """Return that of one row."""
        position = row if self.positions is None else int(self.positions[row])
        return position if self.row_labels is None else self.row_labels[position]

    def indications_of(self, votes: Votes, i: int, rows: Array) -> Array:
        """Return the probabilities that each of these rows indicates for a sample."""
        if votes.adjustment is None:
            return np.eye(len(self.classes))[self.codes[rows]]
        return votes.adjustment.of_sample(i, rows)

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
        if votes.adjustment is not None:
            return votes.adjustment.tally(votes.rows, votes.weights)
        return tally(self.codes[votes.rows], votes.weights, len(self.classes))

    def with_copies_ahead(self, votes: Votes, share: Array | float) -> Votes:
        """Weigh rows at no distance so that their class has this share of the vote."""
        assert votes.distances is not None
        if not (is_copy := copies_among(votes.distances)).any():
            return votes
        codes = self.codes[votes.rows]
        others = replace(votes, weights=votes.weights * ~is_copy)
        given = np.take_along_axis(self.tally(others), codes[:, :1], axis=1)
        given /= others.weights.sum(axis=1, keepdims=True).clip(1e-300)
        agree = ((codes == codes[:, :1]) | ~is_copy).all(axis=1, keepdims=True)
        given = given.clip(max=1 - 1e-9) * agree
        return votes.favouring_copies(np.minimum((share - given) / (1 - given), 1))

    def best_size(
        self,
        rows: Array,
        found: tuple[Array, Array],
        sizes: Iterable[int],
        tolerance: float = SIZE_TOLERANCE,
        scheme: str = "kernel",
        distribution_of: Callable[[Votes], Array] | None = None,
    ) -> tuple[int, Array]:
        """Pick the fewest voters whose error is within this share of the least.

        ``found`` are the distances and the neighbours of these held-out rows. The error
        is the ranked probability score, which is also returned for each row.
        """
        (distances, neighbors), weights, errors = found, self.weights_of(rows), {}
        for k in sorted({min(k, neighbors.shape[1]) for k in sizes}):
            votes = self.weighed(distances[:, :k], neighbors[:, :k], scheme)
            above = 1 - (distribution_of or self.tally)(votes)[:, :-1].cumsum(axis=1)
            errors[k] = probability_errors(self.codes[rows], above)
        # Rounded, so that the order of the rows cannot tip the choice.
        means = {k: round(weights @ e / weights.sum(), 12) for k, e in errors.items()}
        best = min(
            k for k in means if means[k] <= min(means.values()) * (1 + tolerance)
        )
        return best, errors[best]


def cases_of(training: TrainingSet) -> Cases:
    """Return a training set's rows as cases, known by their positions."""
    labels, weights = training.labels, training.relative_weights
    unequal = None if (weights == 1).all() else weights
    return Cases(training.X, labels.codes, labels.order, unequal, training.groups, None)


@stored_as("held-out neighbours")
@dataclass(frozen=True)
class HeldOutNeighbors:
    """Each training row's nearest cases, under a metric that never saw its label."""

    distances: Array
    rows: Array


@dataclass(frozen=True)
class CaseBase:
    """Cases under one metric: ``embed`` took them to ``points``, and ``k`` vote.

    ``new_points`` are those of ``cases.as_new``. With ``for_copies_only``, a case
    stands there only for its copies, since those points would betray its label.
    """

    cases: Cases
    embed: Callable[[Array], Array]
    points: Array
    k: int
    new_points: Array | None = None
    held_out: HeldOutNeighbors | None = None
    for_copies_only: bool = False

    @cached_property
    def index(self) -> NeighborIndex:
        """Built on first use, and never stored."""
        return self.cases.index_of(self.points)

    @cached_property
    def _new_index(self) -> NeighborIndex:
        if self.new_points is None:
            return self.index
        return self.cases.index_of(self.new_points)

    def met_by(self, queries: Queries) -> Array:
        """Return the points of ``cases.met_by``."""
        is_new = queries.own_rows is None and self.new_points is not None
        return self.new_points if is_new else self.points  # type: ignore[return-value]

    def nearest(self, queries: Queries, k: int | None = None) -> tuple[Array, Array]:
        """Return distances and rows; a training row finds none of its own group."""
        k, own, listed = k or self.k, queries.own_rows, self.held_out
        if own is None:
            found = queries.nearest(self._new_index, self.embed, k)
            if self.for_copies_only:
                return _copies_first(found, queries.nearest(self.index, self.embed, k))
            return found
        if listed is not None and k <= max(self.k, listed.rows.shape[1]):
            return listed.distances[own, :k], listed.rows[own, :k]
        return queries.nearest(self.index, self.embed, k)

    def with_size(self, k: int) -> "CaseBase":
        """Return the same cases with this many voters, and keep their index."""
        resized = replace(self, k=k)
        vars(resized)["index"] = self.index
        return resized

    def votes(self, queries: Queries, scheme: str = "kernel") -> Votes:
        """Return the nearest cases' votes."""
        return self.cases.weighed(*self.nearest(queries), scheme)


def _copies_first(
    as_new: tuple[Array, Array], out_of_fold: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Put the cases that one search found at no distance before the other's."""
    (distances, rows), is_copy = out_of_fold, copies_among(as_new[0])
    for i in np.flatnonzero(is_copy[:, 0]):
        copies = as_new[1][i, is_copy[i]]
        is_other = ~np.isin(rows[i], copies)
        distances[i] = np.r_[0.0 * copies, distances[i, is_other]][: rows.shape[1]]
        rows[i] = np.r_[copies, rows[i, is_other]][: rows.shape[1]]
    return distances, rows


def refit_on_folds(
    training: TrainingSet,
    fit: Callable[[TrainingSet, np.random.Generator], tuple[Array, Array | None]],
    n_listed: int,
    rng: np.random.Generator,
    map_folds: Callable = map,
) -> tuple[HeldOutNeighbors, Array] | tuple[None, None]:
    """Return the held-out neighbours and scores, if folds are needed and large enough.

    ``fit`` gets a fold, whose held-out rows have no weight. It returns all rows'
    points, and their scores if it has any.
    """
    if not training.is_memorised:
        return None, None
    folds = training.folds(_N_FOLDS, rng)
    if not all(training.can_fit_on(train) for train, _ in folds):
        return None, None
    absent = np.delete(np.arange(len(training)), training.weighted_rows)
    folds[0] = folds[0][0], np.r_[folds[0][1], absent]
    rngs, scores = rng.spawn(len(folds)), np.zeros(len(training))

    def refit(i: int) -> tuple[Array, Array]:
        (train, test), weights = folds[i], np.zeros(len(training))
        weights[train] = training.relative_weights[train]
        fold = replace(training, weights=weights)
        with muted():  # the whole fit has said what the data deserves
            points, found = fit(fold, rngs[i])
        if found is not None:
            scores[test] = found[test]
        return cases_of(fold).index_of(points).query(points[test], n_listed)

    lists = list(map_folds(refit, range(len(folds))))
    order = np.argsort(np.concatenate([test for _, test in folds]))
    width = min(rows.shape[1] for _, rows in lists)
    distances, rows = (
        np.vstack([each[:, :width] for each in part])[order]
        for part in zip(*lists, strict=True)
    )
    return HeldOutNeighbors(distances, rows), scores
