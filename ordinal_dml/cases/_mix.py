"""The mix: from the cases' vote and the guide's score to probabilities."""

from dataclasses import dataclass, replace
from typing import Protocol

from .._neighbors.cases import CaseBase
from .._neighbors.votes import Queries, Votes
from .._utils.records import stored_as
from .._utils.typing import Array
from ._guides import Guide

# The class frequencies vote as this many cases. It keeps every probability above zero.
_BACKGROUND_CASES = 0.5


class Mix(Protocol):
    """The one interface before every way of mixing."""

    @property
    def case_share(self) -> float:
        """The share that is not the score's."""

    @property
    def thresholds(self) -> Array | None:
        """The scores at which the median passes from one class to the next."""

    @property
    def doubts_unread_cells(self) -> bool:
        """Whether such cells move the probabilities towards the class frequencies."""

    def votes(self, queries: Queries, base: CaseBase, guide: Guide) -> Votes:
        """Return the cases' weights, and as their background all else that counts."""

    def score_vote(self, scores: Array) -> Array | None:
        """Return the probabilities that the score alone gives, if it has a vote."""


@stored_as("case vote")
@dataclass(frozen=True)
class CaseVote:
    """The cases alone, without any score."""

    case_share = 1.0
    thresholds = None
    doubts_unread_cells = True

    def votes(self, queries: Queries, base: CaseBase, guide: Guide) -> Votes:
        votes, share = (
            base.votes(queries),
            _BACKGROUND_CASES / (base.k + _BACKGROUND_CASES),
        )
        weights, background = (
            votes.weights * (1 - share),
            share * base.cases.frequencies,
        )
        return replace(
            votes, weights=weights, plain_weights=weights, background=background
        )

    def score_vote(self, scores: Array) -> None:
        return None
