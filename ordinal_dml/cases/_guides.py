"""The guide: one score for a sample, on the scale of the class scores."""

from dataclasses import dataclass
from typing import Any, Protocol

from .._neighbors.cases import CaseBase
from .._neighbors.votes import Queries
from .._utils.records import stored_as
from .._utils.typing import Array


class Guide(Protocol):
    """The one interface before every kind of score."""

    @property
    def curves(self) -> Any:
        """The part of the score that is a sum of one curve a number, if it has one."""

    @property
    def is_additive(self) -> bool:
        """Whether those curves are all of it, but for a constant."""

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        """Return the scores; a training row's comes from a fit without its group."""


@stored_as("vote guide")
@dataclass(frozen=True)
class VoteGuide:
    """Stands in where there is no guide: the mean class score of the cases."""

    curves = None
    is_additive = False

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        return base.cases.tally(base.votes(queries)) @ base.cases.class_scores
