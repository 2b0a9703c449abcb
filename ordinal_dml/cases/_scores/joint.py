"""The guide: one score for a sample, on the scale of the class scores."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..._data.groups import sample_groups
from ..._data.training import TrainingSet
from ..._stats.link import Link
from ..._stats.ridge import class_quantiles
from ..._storage.packing import stored_as
from ..._utils.threads import ThreadTeam
from ..._utils.typing import Array
from ..._voting.cases import CaseBase
from ..._voting.votes import Queries
from .._constraints import Constraints
from .additive import AdditiveFit
from .curves import Curves
from .interaction import fit_surface
from .link import fit_link
from .products import fit_products
from .regressor import fit_regressor, scores_of
from .smooth import fit_smooth_guide

# The link has a handful of unknowns, which more rows would not move.
_LINKED_ROWS = 50_000
# The kernel score sees only the features of most effect. With fewer rows for each, its
# stretch would fit their noise, and flatter its left-out scores.
_ROWS_PER_FEATURE = 25
# Each pair of these features costs a few passes. With fewer rows, cells would be empty.
_PAIRED_FEATURES, _LEAST_SURFACE_ROWS = 6, 2000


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
    """The curves, if any, plus shares of other scores, plus an intercept.

    Those are the kernel score, a surface and products, or else the user's regressor.
    """

    curves: Curves | None
    regressors: list[Any]
    shares: Array
    intercept: float
    left_out: Array

    @property
    def is_additive(self) -> bool:
        return not self.regressors

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        if queries.own_rows is not None:
            return self.left_out[queries.own_rows]
        scores = np.full(len(queries.X), self.intercept)
        if self.curves is not None:
            scores += self.curves.predict(queries.X)
        for regressor, share in zip(self.regressors, self.shares, strict=True):
            scores += share * scores_of(regressor, queries.X)
        return scores


def fit_guide(
    guide: Any,
    training: TrainingSet,
    additive: AdditiveFit,
    allowed: Constraints,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> tuple[LinkedGuide, Link] | None:
    """Fit what ``guide`` asks for beside the additive score, if any, and link them."""
    if guide is None:
        return None
    X, codes, weights = training.X, training.labels.codes, training.relative_weights
    class_scores = class_quantiles(codes, weights)
    rows = sample_groups(training.groups, training.present, _LINKED_ROWS, rng)
    rows, target = training.with_every_class(rows), class_scores[codes]
    parts: list[tuple[Any, Array]] = [(additive.curves, additive.left_out)]

    def linked() -> tuple[Link, Array, float, Array]:
        scores = np.column_stack([left_out for _, left_out in parts])
        link, shares, intercept = fit_link(
            scores[rows], codes[rows], weights[rows], class_scores
        )
        return link, shares, intercept, scores @ shares + intercept

    is_constrained = not allowed.is_free.all()
    if is_constrained and guide == "auto":
        found = fit_products(
            X,
            codes,
            weights,
            training.groups,
            additive,
            units=allowed.units,
            signs=allowed.signs,
            team=team,
            rng=rng,
        )
        parts += [found] if found else []
    units = (
        allowed.units
        * allowed.is_free
        * additive.leading_features(len(rows) // _ROWS_PER_FEATURE)
    )
    if not isinstance(guide, str):
        parts = [(None, 0 * weights), fit_regressor(guide, training, target, team, rng)]
    elif guide == "auto" and units.any():
        if is_constrained:  # it cannot see those columns, so it takes what they leave
            target = target - linked()[3]
        parts.append(
            fit_smooth_guide(
                X, target, weights, training.groups, units=units, team=team, rng=rng
            )
        )
        link, *_, scores = linked()
        parts += _surface(
            training, rows, link, scores, additive.finest(units != 0, _PAIRED_FEATURES)
        )
    link, shares, intercept, left_out = linked()
    others = [
        (part, share)
        for (part, _), share in zip(parts[1:], shares[1:], strict=True)
        if share
    ]
    return LinkedGuide(
        curves=additive.curves.times(shares[0]) if shares[0] else None,
        regressors=[part for part, _ in others],
        shares=np.array([share for _, share in others]),
        intercept=intercept,
        left_out=left_out,
    ), link


def _surface(
    training: TrainingSet, rows: Array, link: Link, scores: Array, features: Array
) -> list[tuple[Any, Array]]:
    """Return a surface for what the scores leave, if one helps, and its left-outs."""
    if len(rows) < _LEAST_SURFACE_ROWS or len(features) < 2:
        return []
    weights, groups = training.relative_weights[rows], training.groups
    slopes, curvatures = link.derivatives(scores[rows], training.labels.codes[rows])
    found = fit_surface(
        training.X[rows],
        features,
        weights * slopes,
        weights * curvatures,
        None if groups is None else groups[rows],
    )
    if found is None:
        return []
    left_out = found[0].predict(training.X)
    left_out[rows] = found[1]
    return [(found[0], left_out)]
