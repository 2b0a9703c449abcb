"""Fit the parts of the score, and join their left-out values by a link."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ..._input.metadata import fit_with, warn_of_lost_weights
from ..._input.nested import fresh_copy, seed_nested
from ..._input.training import TrainingSet
from ..._regression.kernel import Kernel
from ..._regression.learning import PILOT_ROWS, learn_terms
from ..._regression.penalty import narrow_trend
from ..._regression.preliminary import fit_preliminary
from ..._stats.axes import covariance
from ..._stats.curves import Curves, curves_of
from ..._stats.held_out import left_out_everywhere
from ..._stats.link import Link
from ..._stats.odds import fit_link
from ..._stats.scaling import inlier_range
from ..._stats.scores import class_quantiles
from ..._utils.threads import spread
from ..._utils.typing import Array
from .._constraints import Constraints
from .._model import JointScore, MeanKernelScore, scores_of
from .additive import AdditiveFit
from .interaction import fit_interaction, fit_products

# The link has a handful of unknowns, which more rows would not move.
_LINKED_ROWS = 50_000
# More follow precise labels more closely, and slow both fit and prediction.
_MOST_LANDMARKS = 600
# Each pair of these features costs a few passes. With fewer rows, cells would be empty.
_PAIRED_FEATURES, _LEAST_INTERACTION_ROWS = 6, 2000
# More folds come closer to leaving one row out, and each costs a fit.
_N_FOLDS = 5
# Few rows make a fit surer than new rows bear out. With this many, the log odds are
# halved. That moves no threshold; more would blunt the probabilities of clear labels.
_HALFWAY_ROWS = 25

# A score model, and each training row's score by a fit without its group.
Part = tuple[Any, Array]


def fit_score_model(
    guide: Any,
    training: TrainingSet,
    additive: AdditiveFit,
    allowed: Constraints,
    rng: np.random.Generator,
) -> tuple[JointScore, Link] | None:
    """Fit what ``guide`` asks for beside the additive score, if any, and link them."""
    if guide is None:
        return None
    rows = training.drawn_rows(_LINKED_ROWS, rng)
    curves: Part = additive.curves, additive.left_out
    if not isinstance(guide, str):
        parts = [fit_regressor(guide, training, rng)]
    else:
        parts = [curves, *fit_line(training, allowed.is_free & (allowed.units > 0))]
    if guide == "auto":
        parts += fit_products(training, additive, allowed, rng)
        units = allowed.units * allowed.is_free * additive.leading_features(len(rows))
        if not allowed.is_free.all():
            # The kernel cannot see constrained columns, so it fits what they leave.
            residuals = training.target - _link(parts, training, rows)[0].left_out
            training = replace(training, residuals=residuals)
        if units.any():
            parts.append(fit_kernel_score(training, units))
            paired = additive.finest(units != 0, _PAIRED_FEATURES)
            if len(rows) >= _LEAST_INTERACTION_ROWS and len(paired) > 1:
                linked = _link(parts, training, rows)
                parts += fit_interaction(training, rows, paired, *linked)
    return _link(parts, training, rows)


def recalibrated(
    model: JointScore, held_out: Array, training: TrainingSet
) -> tuple[JointScore, Link]:
    """Link a score anew by those of refits, which shrinks it as far as it misled."""
    linked, link = _link([(model, held_out)], training, training.weighted_rows)
    factor = linked.shares.sum()
    return replace(
        linked,
        curves=model.curves and model.curves.times(factor),
        regressors=model.regressors,
        shares=factor * model.shares,
        intercept=factor * model.intercept + linked.intercept,
    ), link


def _link(
    parts: list[Part], training: TrainingSet, rows: Array
) -> tuple[JointScore, Link]:
    """Join the parts in a score on the scale of the class scores, and link that."""
    scores = np.column_stack([left_out for _, left_out in parts])
    codes, weights = training.labels.codes, training.relative_weights
    target, weights = class_quantiles(codes, weights)[codes[rows]], weights[rows]
    link, shares = fit_link(
        scores[rows], codes[rows], weights, len(training.labels.order)
    )
    # The joint score is the least-squares line from the link's to the class scores.
    (spread, rise), _ = covariance(np.c_[scores[rows] @ shares, target], weights)
    scale = max(rise, 0.0) / (spread or 1.0)
    level = float(np.average(target, weights=weights))
    shares, intercept = scale * shares, level - scale * link.level
    trust = len(rows) / (len(rows) + _HALFWAY_ROWS) if scale else 1.0
    used = [(model, s) for (model, _), s in zip(parts, shares, strict=True) if s]
    curves = [model.times(share) for model, share in used if isinstance(model, Curves)]
    others = used[len(curves) :]
    return JointScore(
        curves=reduce(Curves.plus, curves) if curves else None,
        regressors=[model for model, _ in others],
        shares=np.array([share for _, share in others]),
        intercept=intercept,
        left_out=scores @ shares + intercept,
    ), Link(trust * link.cuts, scale and trust / scale, level)


def fit_regressor(
    regressor: Any, training: TrainingSet, rng: np.random.Generator
) -> tuple[Any, Array]:
    """Return a fitted copy, and each row's score by a copy that held its group out."""
    X, target, seed = training.X, training.target, int(rng.integers(2**31))
    weights = (
        None if (training.relative_weights == 1).all() else training.relative_weights
    )

    if weights is not None:
        warn_of_lost_weights(regressor, "the weights do not enter the guide's own fit")

    def fitted(rows: Array) -> Any:
        model = fresh_copy(regressor)
        seed_nested(model, seed, overwrite=False)
        metadata = (None if v is None else v[rows] for v in (weights, training.groups))
        fit_with(model, X[rows], target[rows], *metadata)
        return model

    folds = training.folds(_N_FOLDS, rng)
    whole, *parts = spread(
        fitted, [training.weighted_rows, *(train for train, _ in folds)]
    )
    scores = scores_of(whole, X).copy()
    for model, (_, test) in zip(parts, folds, strict=True):
        scores[test] = scores_of(model, X[test])
    return whole, scores


def fit_kernel_score(training: TrainingSet, units: Array) -> Part:
    """Return the learners' kernel regression, on columns that are scaled already.

    ``units`` put them on comparable scales, and a unit of 0 leaves one out.
    """
    pilot = training.take(training.spread_rows(PILOT_ROWS))
    learned = learn_terms(pilot, units, len(training.weighted_rows))[0]
    ridge = fit_preliminary(Kernel(training.X, learned), training, _MOST_LANDMARKS)
    parts = learned.term_scores(ridge.mapping.landmark_rows, ridge.fit)
    model, known = MeanKernelScore(parts, learned.shares), (training.X, training.groups)
    return model, left_out_everywhere(
        model.predict, *known, ridge.rows, ridge.fit.left_out
    )


def fit_line(training: TrainingSet, is_used: Array) -> list[tuple[Curves, Array]]:
    """Return the line as curves, with each row's left-out score, if it is needed."""
    rows = training.spread_rows(PILOT_ROWS)
    sample = training.take(rows)
    if (trend := narrow_trend(sample.with_columns(sample.X * is_used))) is None:
        return []
    ends = np.column_stack(inlier_range(training.X[training.weighted_rows]))
    knots = [np.unique(each) for each in ends]
    line = curves_of(knots, list(map(np.multiply, knots, trend.slopes)))
    line = line.centred(sample.X, sample.relative_weights)
    left_out = line.predict(training.X)
    left_out[rows] += trend.shifts
    return [(line, left_out)]
