"""The guide: one score for a sample, on the scale of the class scores."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._data.groups import sample_groups
from .._data.training import TrainingSet
from .._guide.additive import AdditiveFit
from .._guide.curves import Curves
from .._guide.link import Link, fit_link
from .._guide.regressor import fit_regressor, scores_of
from .._guide.smooth import fit_smooth_guide
from .._neighbors.cases import CaseBase
from .._neighbors.votes import Queries
from .._utils.records import stored_as
from .._utils.threads import ThreadTeam
from .._utils.typing import Array

# The link has a handful of unknowns, which more rows would not move.
_LINKED_ROWS = 50_000


class Guide(Protocol):
    """The one interface before every kind of score."""

    @property
    def curves(self) -> Curves | None:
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


@stored_as("linked guide")
@dataclass(frozen=True)
class LinkedGuide:
    """The curves, plus ``share`` times a regressor's score, plus an intercept.

    The regressor is our kernel score or the user's. Either part may be None.
    """

    curves: Curves | None
    regressor: Any
    share: float
    intercept: float
    left_out: Array

    @property
    def is_additive(self) -> bool:
        return self.regressor is None

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        if queries.own_rows is not None:
            return self.left_out[queries.own_rows]
        scores = np.full(len(queries.X), self.intercept)
        if self.curves is not None:
            scores += self.curves.predict(queries.X)
        if self.regressor is not None:
            scores += self.share * scores_of(self.regressor, queries.X)
        return scores


def fit_guide(
    guide: Any,
    training: TrainingSet,
    class_scores: Array,
    additive: AdditiveFit,
    *,
    free_units: Array,
    is_constrained: bool,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> tuple[LinkedGuide, Link]:
    """Fit what ``guide`` asks for beside the additive score, and link them.

    ``free_units`` scale the features, and are 0 for those under a constraint.
    """
    X, codes, weights = training.X, training.labels.codes, training.relative_weights
    target, regressor, parts = (
        class_scores[codes],
        None,
        [additive.left_out, 0 * weights],
    )
    rows = sample_groups(training.groups, training.present, _LINKED_ROWS, rng)
    rows = training.with_every_class(rows)
    if not isinstance(guide, str):
        regressor, parts[1] = fit_regressor(guide, training, target, team, rng)
        parts[0] = 0 * weights
    elif guide == "auto" and free_units.any():
        if is_constrained:  # it cannot see those columns, so it takes what they leave
            scores = additive.left_out[:, np.newaxis]
            _, slope, level = fit_link(
                scores[rows], codes[rows], weights[rows], class_scores
            )
            target = target - scores @ slope - level
        regressor, parts[1] = fit_smooth_guide(
            X, target, weights, training.groups, units=free_units, team=team, rng=rng
        )
    scores = np.column_stack(parts)
    link, shares, intercept = fit_link(
        scores[rows], codes[rows], weights[rows], class_scores
    )
    linked = LinkedGuide(
        curves=additive.curves.times(shares[0]) if shares[0] else None,
        regressor=regressor if shares[1] else None,
        share=float(shares[1]),
        intercept=intercept,
        left_out=scores @ shares + intercept,
    )
    return linked, link
