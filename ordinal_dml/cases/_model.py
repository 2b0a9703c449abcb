"""The fitted parts of a case classifier: the score, the mixture, and their bundle."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.validation import assert_all_finite

from .._regression.laplace import KernelScore
from .._stats.curves import Curves
from .._stats.link import Link
from .._storage.packing import stored_as
from .._utils.typing import Array
from ..encoding._sharing import shared_cells
from ..encoding._table import Table
from ..neighbors._cases import CaseBase, Cases
from ..neighbors._votes import Adjustment, Queries, ScoredCases, Votes
from ._input import Input, Rows

# The class frequencies vote as this many cases. It keeps every probability above zero.
_BACKGROUND_CASES = 0.5


@stored_as("surface")
@dataclass(frozen=True)
class Interaction:
    """A height for each cell of an even grid between two corners."""

    features: Array
    corners: Array
    heights: Array

    def predict(self, X: Array) -> Array:
        """Return the heights; beyond the grid, those of its edge."""
        bins = grid_cells(X[:, self.features], self.corners, len(self.heights))
        return self.heights[bins[0], bins[1]]


def grid_cells(X: Array, corners: Array, count: int) -> Array:
    places = (X - corners[0]) * (count / (corners[1] - corners[0]))
    return np.ascontiguousarray(places.clip(0, count - 1).astype(np.intp).T)


@stored_as("products")
@dataclass(frozen=True)
class Products:
    """An additive score of the features, followed by products of pairs of them.

    Each factor runs from 0 to 1 as its feature goes from ``zeros`` to ``ones``.
    """

    pairs: Array
    zeros: Array
    ones: Array
    curves: Curves

    def extended(self, X: Array) -> Array:
        """Append the products to the features."""
        factors = ((X[:, self.pairs] - self.zeros) / (self.ones - self.zeros)).clip(
            0, 1
        )
        return np.hstack([X, factors.prod(axis=2)])

    def predict(self, X: Array) -> Array:
        """Return the score."""
        return self.curves.predict(self.extended(X))


@stored_as("smooth guide")
@dataclass(frozen=True)
class MeanKernelScore:
    """A weighted mean of kernel scores."""

    parts: list[KernelScore]
    shares: Array

    @property
    def features(self) -> Array:
        """Marks the features that it reads."""
        maps = [part.kernel.projection for part in self.parts]
        return np.abs(np.column_stack(maps)).sum(axis=1) > 0

    def predict(self, X: Array) -> Array:
        """Return the score."""
        return self.shares @ np.array([part.predict(X) for part in self.parts])


def scores_of(regressor: Any, X: Array) -> Array:
    """Predict by a regressor, whose output must be one finite number a row."""
    scores = np.asarray(regressor.predict(X), dtype=np.float64)
    if scores.ndim != 1 or not np.isfinite(scores).all():  # those checks are slow
        scores = column_or_1d(scores)
        assert_all_finite(scores, input_name="the guide's output")
    return scores


class ScoreModel(Protocol):
    """The one interface before every kind of score."""

    @property
    def curves(self) -> Curves | None:
        """The part of the score that is a sum of one curve a number, if it has one."""

    def joint_features(self, n_features: int) -> Array:
        """Mark the numbers that the score reads beside those curves."""

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        """Return the scores; a training row's comes from a fit without its group."""


@stored_as("vote guide")
@dataclass(frozen=True)
class VoteScore:
    """Stands in where ``guide`` is None: the mean class score of the cases."""

    curves = None

    def joint_features(self, n_features: int) -> Array:
        return np.ones(n_features, dtype=bool)

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        scores = base.cases.tally(base.votes(queries)) @ base.cases.class_scores
        # Many rows tie in this score. Unrounded, the last bit would decide their order,
        # and so which of them a Shapley value starts from.
        return scores.round(12)


@stored_as("linked guide")
@dataclass(frozen=True)
class JointScore:
    """The curves, if any, plus shares of other scores, plus an intercept.

    Those are the kernel score, an interaction and products, or a user's regressor.
    """

    curves: Curves | None
    regressors: list[Any]
    shares: Array
    intercept: float
    left_out: Array

    def joint_features(self, n_features: int) -> Array:
        marks = np.zeros(n_features, dtype=bool)
        for part in self.regressors:
            is_known = isinstance(part, MeanKernelScore | Interaction)
            marks[part.features if is_known else slice(None)] = True
        return marks

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        if queries.own_rows is not None:
            return self.left_out[queries.own_rows]
        return self.predict(queries.X)

    def predict(self, X: Array) -> Array:
        """Return the full fit's scores."""
        scores = np.full(len(X), self.intercept)
        if self.curves is not None:
            scores += self.curves.predict(X)
        for regressor, share in zip(self.regressors, self.shares, strict=True):
            scores += share * scores_of(regressor, X)
        return scores


class Mixture(Protocol):
    """The one interface before every way of mixing."""

    @property
    def case_share(self) -> float:
        """The share that is not the score's."""

    @property
    def thresholds(self) -> Array | None:
        """The scores at which the median passes from one class to the next."""

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        """Return the cases' weights, and as their background all else that counts."""

    def score_vote(self, scores: Array) -> Array | None:
        """Return the probabilities that the score alone gives, if it has a vote."""


@stored_as("case vote")
@dataclass(frozen=True)
class CaseVote:
    """The cases alone, without any score."""

    case_share = 1.0
    thresholds = None

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        votes = base.votes(queries)
        share = _BACKGROUND_CASES / (base.k + _BACKGROUND_CASES)
        weights = votes.weights * (1 - share)
        background = share * base.cases.frequencies
        return replace(votes, weights=weights, background=background)

    def score_vote(self, scores: Array) -> None:
        return None


@stored_as("linked mixture")
@dataclass(frozen=True)
class LinkedMixture:
    """``case_share`` of the cases' vote, and the rest from the score's link.

    Each of the ``adjusted`` cases is moved from its own score to the sample's. Without
    them, a case votes for its own class. The class of a sample's exact copies gets at
    least ``copies_share`` of the whole vote, as far as the cases' share allows.
    """

    case_share: float
    link: Link
    adjusted: ScoredCases | None = None
    copies_share: float = 0.0

    @property
    def thresholds(self) -> Array:
        return self.link.thresholds

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        votes, scores = base.votes(queries), score_model.scores(queries, base)
        votes = replace(
            votes,
            background=(1 - self.case_share) * self.score_vote(scores),
            adjustment=self.adjustment(queries, scores),
        )
        if self.copies_share and self.case_share and queries.own_rows is None:
            votes = self._with_copies_ahead(votes, base.cases)
        return replace(votes, weights=self.case_share * votes.weights)

    def _with_copies_ahead(self, votes: Votes, cases: Cases) -> Votes:
        nearest = cases.codes[votes.rows[:, :1]]
        given = np.take_along_axis(np.asarray(votes.background), nearest, axis=1)
        return cases.with_copies_ahead(
            votes, (self.copies_share - given) / self.case_share
        )

    def adjustment(self, queries: Queries, scores: Array) -> Adjustment | None:
        """Return what adjusts the cases to these samples, if they are adjusted."""
        if self.adjusted is None:
            return None
        own = queries.own_rows
        return Adjustment(
            self.adjusted, scores, scores if own is None else self.adjusted.scores[own]
        )

    def score_vote(self, scores: Array) -> Array:
        return self.link.distribution(scores)


@dataclass(frozen=True)
class CaseModel:
    """The raw training rows, and the four parts that a prediction passes through."""

    table: Table
    input: Input
    base: CaseBase
    score_model: ScoreModel
    mixture: Mixture

    def rows(self, table: Table) -> Rows:
        """Encode a table as new rows."""
        return Rows(table, self.input.read(table)[0])

    def scores(self, X: Array) -> Array:
        """Return the full fit's scores of encoded rows."""
        queries, scores = Queries(X), np.empty(len(X))
        for rows in queries.blocks(self.base.k):
            scores[rows] = self.score_model.scores(queries[rows], self.base)
        return scores

    def by_column(self, values: Array) -> Array:
        """Add up what belongs to each number, by the column that it comes from."""
        sums = np.zeros((len(values), len(self.used)))
        assert self.input.sources is not None
        columns, firsts = np.unique(self.input.sources, return_index=True)
        sums[:, columns] = np.add.reduceat(values, firsts, axis=1)
        return sums

    @cached_property
    def used(self) -> Array:
        """Marks the columns that the model may read."""
        columns, sources = np.arange(len(self.table.columns)), self.input.sources
        return np.isin(columns, columns if sources is None else sources)

    @cached_property
    def shared_table(self) -> Table:
        """The training rows as a page that is passed on may show them."""
        cases = self.base.cases
        groups = np.arange(len(self.table)) if cases.groups is None else cases.groups
        groups = np.where(
            cases.weights_of(np.arange(len(groups))) > 0,
            groups,
            groups[cases.weighted_rows[0]],
        )
        pairs = zip(self.table.columns, self.input.encoders.by_column, strict=True)
        return Table(
            [shared_cells(*pair, groups) for pair in pairs], self.table.container
        )
