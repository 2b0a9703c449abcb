"""The members: their kinds, their views of the features, and their say."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._input.groups import first_rows, with_every_class
from .._input.nested import embed_with, fit_nested
from .._input.training import TrainingSet
from .._search.index import NeighborIndex
from .._stats.curves import Curves, curves_of, mid_quantiles
from .._stats.relevance import explained_shares
from .._stats.sampling import sample_rows, subsample_rows
from .._stats.scaling import inlier_range, varies
from .._storage.packing import stored_as
from .._utils.typing import Array
from ..neighbors._cases import cases_of
from ..neighbors._votes import CANDIDATE_SIZES

# With fewer, too many members would miss every feature that matters.
_LEAST_FEATURES = 4
# More would trace a skewed column more finely, and enlarge every member.
_N_QUANTILES = 200
# More rows judge a member more surely, and each costs a query of 50 neighbours.
_SUBSAMPLE_ROWS = 2000
# Pooling steadies the votes, so on many rows a member may have this much more error for
# fewer voters. More predicts sooner, and costs log loss.
_SIZE_TOLERANCE, _MANY_ROWS = 0.02, 15_000


def member_width(max_features: float, n_features: int, kernel: str | None) -> int:
    """Resolve a number or share of the features; a kernel drops half as many."""
    if isinstance(max_features, float | np.floating):
        max_features = max(round(max_features * n_features), _LEAST_FEATURES)
    width = min(int(max_features), n_features)
    return (width + n_features + 1) // 2 if kernel else width


@stored_as("view")
@dataclass(frozen=True)
class View:
    """A choice of columns, and their scaling.

    Attributes
    ----------
    columns : ndarray
        The columns that are kept.
    quantiles : ndarray of shape (n_quantiles, n_features) or None
        Those of all training columns. None leaves the values as they are.
    evened : bool
        Whether a value's place in the range is averaged with its quantile level.
    factors : ndarray or float
        What the scaled columns are multiplied by.
    """

    columns: Array
    quantiles: Array | None
    evened: bool = False
    factors: Array | float = 1.0

    def of(self, X: Array) -> Array:
        """Return these samples as the member sees them."""
        X = X.take(self.columns, axis=1)
        if self.quantiles is None:
            return X
        quantiles = self.quantiles[:, self.columns]
        X = self._within_range(X, quantiles[0], quantiles[-1])
        ranges = quantiles[-1] - quantiles[0]
        is_varied = varies(ranges, quantiles[0])
        scaled = (X - quantiles[0]) / np.where(is_varied, ranges, np.inf)
        if self.evened:
            scaled = (scaled + self._levels.effects(X) * is_varied) / 2
        return scaled * self.factors

    def _within_range(self, X: Array, low: Array, high: Array) -> Array:
        # Far from all rows a kernel fades, and votes would drift to the middle class.
        return X.clip(low, high)

    @cached_property
    def _levels(self) -> Curves:
        assert self.quantiles is not None
        columns = self.quantiles.T[self.columns]
        knots = list(map(np.unique, columns))
        return curves_of(knots, list(map(mid_quantiles, columns, knots)))


def feature_quantiles(X: Array) -> Array:
    """Return evenly spaced quantiles of each column, leaving out outliers."""
    levels = np.linspace(0, 1, min(len(X), _N_QUANTILES))
    quantiles = np.quantile(X[subsample_rows(len(X))], levels, axis=0, method="nearest")
    quantiles[0], quantiles[-1] = low, high = inlier_range(X)
    return quantiles.clip(low, high)


def relevance_factors(X: Array, codes: Array, weights: Array) -> Array:
    """Stretch the columns whose fifths differ most in their mean class.

    The low powers keep every column in play, for what it tells along with others.
    """
    relevance = explained_shares(X, codes, weights) + 2 / len(X)
    spreads = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    return relevance**0.3 / np.sqrt(spreads)


@stored_as("member")
@dataclass(frozen=True)
class Member:
    """A metric under which all training rows vote.

    Attributes
    ----------
    learner : learner
        Maps what ``view`` gives.
    view : View
        The features that it sees.
    names : ndarray or None
        Their names, for a learner that asks for columns by name.
    rows : ndarray or None
        The training rows that it learned from, if they are known.
    n_neighbors : int
        How many rows vote.
    memorises : bool
        Whether its rows were so few that it places them by their own labels.
    """

    learner: Any
    view: View
    names: Array | None
    rows: Array | None
    n_neighbors: int = 0
    memorises: bool = False

    def embed(self, X: Array) -> Array:
        """Map samples into this member's space."""
        return embed_with(self.learner, self.names, self.view.of(X))

    def without_own_rows(self, X: Array) -> "Member":
        """Return a copy whose learner lacks the rows that ``X`` can give back."""
        held = vars(self.learner).get("X_") if hasattr(self.learner, "L_") else None
        if self.rows is None or not np.array_equal(held, self.view.of(X[self.rows])):  # type: ignore[arg-type]
            return self
        learner = copy.copy(self.learner)
        learner.X_ = None
        return replace(self, learner=learner)

    def restore_own_rows(self, X: Array) -> None:
        """Undo ``without_own_rows``."""
        if self.rows is not None and getattr(self.learner, "X_", X) is None:
            self.learner.X_ = self.view.of(X[self.rows])


def fit_member(
    member: Member, training: TrainingSet, rng: np.random.Generator
) -> tuple[Member, NeighborIndex, float]:
    """Return the fitted member, its index, and its error on the rows it left out."""
    rows, cases = member.rows, cases_of(training)
    assert rows is not None
    seen = member.view.of(training.X[rows])
    fit_nested(member.learner, training.take(rows).with_columns(seen, member.names))
    index, weighted = cases.index_of(member.embed(training.X)), training.weighted_rows
    left_out, some = (
        each[sample_rows(len(each), _SUBSAMPLE_ROWS, rng)]
        for each in (cases.others(rows), weighted)
    )
    judged = np.union1d(left_out, some)
    found = index.query_others(judged, max(CANDIDATE_SIZES))
    tolerance = _SIZE_TOLERANCE * min(len(weighted) / _MANY_ROWS, 1) ** 2
    k, errors = cases.best_size(judged, found, CANDIDATE_SIZES, tolerance)
    weights = cases.weights_of(judged) * np.isin(
        judged, left_out if len(left_out) else some
    )
    return (
        replace(member, n_neighbors=k, memorises=training.is_memorised),
        index,
        round(weights @ errors / weights.sum(), 12),
    )


def member_shares(errors: Array, n_rows: int) -> Array:
    """Favour members of low held-out error, the more so the more rows measured it."""
    errors = errors + 1e-3 / n_rows
    shares = (errors.min() / errors) ** (2 * np.sqrt(min(n_rows, 10_000) / 500))
    return shares / shares.sum()


def member_rows(
    rows: Array,
    codes: Array,
    groups: Array | None,
    share: float,
    rng: np.random.Generator,
) -> Array:
    """Draw this share of each class among these rows, in whole groups."""
    groups = np.arange(len(codes)) if groups is None else groups
    firsts = rng.permutation(np.sort(np.asarray(first_rows(groups, rows))))
    firsts = firsts[np.argsort(codes[firsts], kind="stable")]
    sizes = np.bincount(codes[firsts])
    places = np.arange(len(firsts)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    drawn = firsts[places < np.repeat(np.round(share * sizes).clip(1), sizes)]
    return with_every_class(rows[np.isin(groups[rows], groups[drawn])], codes, rows)
