"""The mixture: from the cases' vote and the score to probabilities."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._stats.link import Link
from .._storage.packing import stored_as
from .._utils.typing import Array
from ..neighbors._cases import CaseBase, Cases
from ..neighbors._votes import Adjustment, Queries, ScoredCases, Votes
from ._score_models import ScoreModel

# The class frequencies vote as this many cases. It keeps every probability above zero.
_BACKGROUND_CASES = 0.5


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
