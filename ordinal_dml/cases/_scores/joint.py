"""The score model: one score for a sample, on the scale of the class scores."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np

from ..._input.groups import sample_groups
from ..._input.training import TrainingSet
from ..._stats.curves import Curves
from ..._stats.link import Link
from ..._stats.ridge import class_quantiles
from ..._storage.packing import stored_as
from ..._utils.threads import ThreadTeam
from ..._utils.typing import Array
from ...neighbors._cases import CaseBase
from ...neighbors._votes import Queries
from .._constraints import Constraints
from .additive import AdditiveFit, all_lead, fit_additive
from .interaction import Interaction, fit_interaction
from .kernel import MeanKernelScore, fit_mean_kernel_score
from .line import fit_line
from .link import fit_link
from .products import fit_products
from .regressor import fit_regressor, scores_of

# The link has a handful of unknowns, which more rows would not move.
_LINKED_ROWS = 50_000
# The kernel score sees only the features of most effect. With fewer rows for each, its
# distance would fit their noise, and make its left-out scores optimistic.
_ROWS_PER_FEATURE = 25
# Each pair of these features costs a few passes. With fewer rows, cells would be empty.
_PAIRED_FEATURES, _LEAST_INTERACTION_ROWS = 6, 2000


# A score model, and each training row's score by a fit without its group.
Part = tuple[Any, Array]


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


@dataclass(frozen=True)
class _Linked:
    """Score models, each with its left-out values, as a link has joined them."""

    parts: list[Part]
    link: Link
    shares: Array
    intercept: float
    left_out: Array


def fit_curves(
    training: TrainingSet,
    allowed: Constraints,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> AdditiveFit:
    """Fit the additive score, by whose effects the other parts weigh the columns."""
    return fit_additive(
        training.X,
        training.labels.codes,
        training.relative_weights,
        training.groups,
        sources=allowed.blocks,
        units=allowed.units,
        signs=allowed.signs,
        team=team,
        rng=rng,
    )


def fit_unscreened_kernel(
    guide: Any,
    training: TrainingSet,
    allowed: Constraints,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> Part | None:
    """Fit the kernel score if it takes every column, and so needs no curves."""
    n_rows = min(len(training.weighted_rows), _LINKED_ROWS)
    takes_all = all_lead(len(allowed.units), n_rows // _ROWS_PER_FEATURE)
    if guide == "auto" and takes_all and allowed.is_free.all() and allowed.units.any():
        target = _class_scores(training)
        return _kernel_score(training, target, allowed.units, team, rng)
    return None


def fit_score_model(
    guide: Any,
    training: TrainingSet,
    additive: AdditiveFit,
    kernel: Part | None,
    allowed: Constraints,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> tuple[JointScore, Link] | None:
    """Fit what ``guide`` asks for beside the additive score, if any, and link them."""
    if guide is None:
        return None
    rows = sample_groups(training.groups, training.weighted_rows, _LINKED_ROWS, rng)
    rows, target = training.with_every_class(rows), _class_scores(training)
    curves: Part = additive.curves, additive.left_out
    if not isinstance(guide, str):
        parts = [fit_regressor(guide, training, target, team, rng)]
    else:
        parts = [
            curves,
            *fit_line(training, target, allowed.is_free & (allowed.units > 0)),
        ]
    if guide == "auto":
        parts += _products(training, additive, allowed, team, rng)
        leading = additive.leading_features(len(rows) // _ROWS_PER_FEATURE)
        units = allowed.units * allowed.is_free * leading
        if not allowed.is_free.all():
            # The kernel cannot see constrained columns, so it fits what they leave.
            target = target - _link(parts, training, rows).left_out
        if units.any():
            parts.append(kernel or _kernel_score(training, target, units, team, rng))
            paired = additive.finest(units != 0, _PAIRED_FEATURES)
            parts += _interaction(training, rows, _link(parts, training, rows), paired)
    linked = _link(parts, training, rows)
    return _as_one_model(linked), linked.link


def recalibrated(
    model: JointScore, held_out: Array, training: TrainingSet
) -> tuple[JointScore, Link]:
    """Link a score anew by those of refits, which shrinks it as far as it misled."""
    linked = _link([(model, held_out)], training, training.weighted_rows)
    (factor,) = linked.shares
    return JointScore(
        curves=model.curves and model.curves.times(factor),
        regressors=model.regressors,
        shares=factor * model.shares,
        intercept=factor * model.intercept + linked.intercept,
        left_out=linked.left_out,
    ), linked.link


def _class_scores(training: TrainingSet) -> Array:
    codes = training.labels.codes
    return class_quantiles(codes, training.relative_weights)[codes]


def _link(parts: list[Part], training: TrainingSet, rows: Array) -> _Linked:
    codes, weights = training.labels.codes, training.relative_weights
    scores = np.column_stack([left_out for _, left_out in parts])
    link, shares, intercept = fit_link(
        scores[rows], codes[rows], weights[rows], class_quantiles(codes, weights)
    )
    return _Linked(parts.copy(), link, shares, intercept, scores @ shares + intercept)


def _as_one_model(linked: _Linked) -> JointScore:
    """Drop the parts that got no share, and set the curves apart."""
    pairs = zip(linked.parts, linked.shares, strict=True)
    used = [(model, share) for (model, _), share in pairs if share]
    curves = [model.times(share) for model, share in used if isinstance(model, Curves)]
    others = used[len(curves) :]
    return JointScore(
        curves=reduce(Curves.plus, curves) if curves else None,
        regressors=[model for model, _ in others],
        shares=np.array([share for _, share in others]),
        intercept=linked.intercept,
        left_out=linked.left_out,
    )


def _products(
    training: TrainingSet,
    additive: AdditiveFit,
    allowed: Constraints,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> list[Part]:
    found = fit_products(
        training.X,
        training.labels.codes,
        training.relative_weights,
        training.groups,
        additive,
        units=allowed.units,
        signs=allowed.signs,
        team=team,
        rng=rng,
    )
    return [found] if found else []


def _kernel_score(
    training: TrainingSet,
    target: Array,
    units: Array,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> Part:
    X, weights, groups = training.X, training.relative_weights, training.groups
    return fit_mean_kernel_score(
        X, target, weights, groups, units=units, team=team, rng=rng
    )


def _interaction(
    training: TrainingSet, rows: Array, linked: _Linked, features: Array
) -> list[Part]:
    """Return a pairwise interaction for what the scores leave, if one helps."""
    if len(rows) < _LEAST_INTERACTION_ROWS or len(features) < 2:
        return []
    weights, groups = training.relative_weights[rows], training.groups
    gradients, hessians = linked.link.derivatives(
        linked.left_out[rows], training.labels.codes[rows]
    )
    found = fit_interaction(
        training.X[rows],
        features,
        weights * gradients,
        weights * hessians,
        None if groups is None else groups[rows],
    )
    if found is None:
        return []
    left_out = found[0].predict(training.X)
    left_out[rows] = found[1]
    return [(found[0], left_out)]
