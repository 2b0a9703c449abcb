"""The additive score: proportional odds, with one curve of ramps for each feature."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from ..._input.training import TrainingSet
from ..._stats.axes import principal_components
from ..._stats.curves import Curves, curves_of, mid_quantiles
from ..._stats.held_out import left_out_everywhere
from ..._stats.odds import OddsFit, OddsProblem
from ..._stats.scaling import inlier_range, varies
from ..._utils.typing import Array

# More ramps follow finer bends, and a fit costs the square of their total number. So
# wide tables get fewer, and at last only lines.
_MOST_RAMPS = 12
_MOST_FEATURES = 600
# However far outliers lie, their ramp counts as this share of the others' range.
_OUTLIER_WIDTH = 0.15
# Bounds the memory of a fit. More rows would steady curves that are already steady.
_MOST_VALUES = 2**23
_ROW_RANGE = (5000, 60_000)
# The search for a penalty starts here, and moves by this factor. Finer steps cost a
# Hessian each. The floor keeps separable classes finite.
_FIRST_PENALTY = 16.0
_PENALTY_FACTOR = 4.0
_PENALTY_RANGE = (3e-3, 1e6)
# The second pass scales a column by its effect to this power. Higher mutes columns
# without effect more, and weak ones with them.
_MUTING_POWER = 0.5
# In log likelihood; gains below it are far within the noise.
_TOLERANCE = 0.01
# This many features can be learned from however few the rows. Among too many, those
# with less than this share of the largest effect are taken to have none.
_SAFE_FEATURES, _UNUSED_SHARE = 20, 0.1
# With fewer rows for each further feature, a distance would memorise their labels.
_ROWS_PER_FEATURE = 25
_LOGISTIC_VARIANCE = np.pi**2 / 3


@dataclass(frozen=True)
class Ramps:
    """A feature's basis: a line, and a ramp between each two knots.

    Column i of ``shapes`` holds the heights of basis function i at the knots.
    """

    knots: Array
    shapes: Array

    def design(self, values: Array) -> Array:
        """Return the basis functions at these values."""
        if len(self.knots) == 1:
            return np.empty((len(values), 0))
        rises = (values[:, np.newaxis] - self.knots[:-1]) / np.diff(self.knots)
        return rises.clip(0, 1) @ np.diff(self.shapes, axis=0)


def place_ramps(X: Array, units: Array) -> list[Ramps]:
    """Return each feature's basis; ``units`` put the features on one scale."""
    columns = np.sort(X.T)
    n_bending = int((np.count_nonzero(np.diff(columns), axis=1) > 1).sum())
    count = int(np.clip(_MOST_FEATURES // max(n_bending, 1) - 1, 1, _MOST_RAMPS))
    parts = zip(columns, *inlier_range(X), units, strict=True)
    return [_ramps(*each, count) for each in parts]


def _ramps(values: Array, low: float, high: float, unit: float, count: int) -> Ramps:
    if not unit or not varies(high - low, low):
        return Ramps(values[:1], np.empty((1, 0)))
    inliers = values[(values >= low) & (values <= high)]
    is_new = inliers[1:] - inliers[:-1] > 1e-9 * (high - low)
    knots = np.concatenate([inliers[:1], inliers[1:][is_new]])
    if count == 1:
        knots = knots[[0, -1]]
    elif len(knots) > count + 1:
        # Even steps in the mean of rank and value, so that a thin tail gets knots too.
        places = mid_quantiles(inliers, knots) + (knots - low) / (high - low)
        wanted = np.linspace(places[0], places[-1], count + 1)
        edges = (places[1:] + places[:-1]) / 2
        knots = knots[np.unique(np.searchsorted(edges, wanted + 1e-9))]
    widths = np.diff(knots)
    room = [_OUTLIER_WIDTH * (high - low)]
    if len(beyond := values[values < low]):
        knots, widths = np.r_[beyond[-1], knots], np.r_[room, widths]
    if len(beyond := values[values > high]):
        knots, widths = np.r_[knots, beyond[0]], np.r_[widths, room]
    widths = widths * unit
    rises = widths[:, np.newaxis]
    if len(widths) > 1:
        rises = np.c_[rises, np.diag(np.sqrt(widths * widths.sum()))]
    return Ramps(knots, np.cumsum(np.vstack([0 * rises[:1], rises]), axis=0))


def _summed(bases: list[Ramps], coefficients: Array) -> Curves:
    """Add up each feature's basis functions."""
    edges = np.cumsum([basis.shapes.shape[1] for basis in bases])[:-1]
    pairs = zip(bases, np.split(coefficients, edges), strict=True)
    heights = [basis.shapes @ part for basis, part in pairs]
    return curves_of([basis.knots for basis in bases], heights)


@dataclass(frozen=True)
class AdditiveFit:
    """The additive score, and what it tells of the data.

    Attributes
    ----------
    curves : Curves
        The features' effects, centred on the training rows.
    left_out : ndarray of shape (n_samples,)
        Each row's score by a fit without its group.
    spreads : ndarray of shape (n_columns,)
        The standard deviation of each column's effect.
    feature_spreads : ndarray of shape (n_features,)
        That of each feature's.
    explained : float
        The score's share of the variance of the latent label.
    """

    curves: Curves
    left_out: Array
    spreads: Array
    feature_spreads: Array
    explained: float

    def finest(self, is_allowed: Array, count: int) -> Array:
        """List the features of most effect among those whose curves can bend."""
        order = np.argsort(-self.feature_spreads, kind="stable")
        return order[(is_allowed & (np.diff(self.curves.starts) > 2))[order]][:count]

    def leading_features(self, n_rows: int) -> Array:
        """Mark the features of most effect, as many as these rows can teach."""
        spreads = self.feature_spreads
        if len(spreads) <= (count := _SAFE_FEATURES + n_rows // _ROWS_PER_FEATURE):
            return np.ones(len(spreads), dtype=bool)
        places = np.argsort(np.argsort(-spreads, kind="stable"))
        is_unused = spreads < _UNUSED_SHARE * spreads.max()
        return (places < count) & ~is_unused


def fit_additive(
    training: TrainingSet,
    sources: Array,
    units: Array,
    signs: Array,
    rng: np.random.Generator,
) -> AdditiveFit:
    """Fit twice: the second pass mutes the columns that had little effect in the first.

    ``sources`` name each feature's column, ``units`` put the features on one scale,
    and a sign of 1 or -1 lets a feature's curve only rise or only fall.
    """
    X, codes = training.X, training.labels.codes
    weights, groups = training.relative_weights, training.groups
    n_rows = int(np.clip(_MOST_VALUES / (8 * X.shape[1]), *_ROW_RANGE))
    rows = training.drawn_rows(n_rows, rng)
    sample, w = X[rows], weights[rows]
    ranks = np.unique(codes[rows], return_inverse=True)[1]
    bases = place_ramps(sample, units)
    features = np.repeat(np.arange(len(bases)), [b.shapes.shape[1] for b in bases])
    design = np.hstack(
        [b.design(values) for b, values in zip(bases, sample.T, strict=True)]
    )
    design -= w @ design / w.sum()

    factors, penalty = np.ones(len(features)), _FIRST_PENALTY
    for _ in range(2):
        coefficients, left_out, penalty = _best_fit(
            design,
            factors,
            signs[features],
            ranks,
            w,
            None if groups is None else groups[rows],
            penalty,
        )
        curves = _summed(bases, coefficients).centred(sample, w)
        effects = curves.effects(sample)
        spreads = _column_spreads(effects, sources, w)
        factors = (spreads / (spreads.max() or 1.0))[sources[features]] ** _MUTING_POWER
        penalty /= _PENALTY_FACTOR

    scores = left_out_everywhere(curves.predict, X, groups, rows, left_out)
    variance = np.average(left_out**2, weights=w)
    return AdditiveFit(
        curves,
        scores,
        spreads,
        _column_spreads(effects, np.arange(len(bases)), w),
        variance / (variance + _LOGISTIC_VARIANCE),
    )


def _column_spreads(effects: Array, sources: Array, weights: Array) -> Array:
    spreads = np.zeros(sources.max() + 1)
    columns, firsts = np.unique(sources, return_index=True)
    sums = np.add.reduceat(effects, firsts, axis=1)
    spreads[columns] = np.sqrt(np.average(sums**2, axis=0, weights=weights))
    return spreads


def _best_fit(
    design: Array,
    factors: Array,
    signs: Array,
    codes: Array,
    weights: Array,
    groups: Array | None,
    penalty: float,
) -> tuple[Array, Array, float]:
    """Walk from a penalty to that of least left-out loss.

    Return the design's coefficients, the left-out scores, and that penalty.
    """
    coefficients, factors = np.zeros(len(factors)), np.where(signs, signs, 1) * factors
    free, bounded = (
        np.flatnonzero(((signs != 0) == b) & (factors != 0)) for b in (0, 1)
    )
    used = np.r_[free, bounded]
    if not len(used):
        return coefficients, np.zeros(len(design)), penalty
    F, axes = design.take(used, axis=1), None
    F *= factors[used]
    if len(free) > len(F):  # the solution lies in the span of the rows
        axes = block_diag(
            principal_components(F[:, : len(free)])[1], np.eye(len(bounded))
        )
        F = F @ axes
    problem = OddsProblem(F, codes, weights, len(bounded))

    def judged(penalty: float, start: OddsFit | None) -> tuple[float, OddsFit, Array]:
        fit = problem.solve(penalty, start, tol=_TOLERANCE)
        left_out = problem.left_out(fit, groups)
        return problem.loss(fit.cuts, left_out), fit, left_out

    first = best = judged(penalty, None)
    for factor in (1 / _PENALTY_FACTOR, _PENALTY_FACTOR):
        while _PENALTY_RANGE[0] <= best[1].penalty * factor <= _PENALTY_RANGE[1]:
            trial = judged(best[1].penalty * factor, best[1])
            if trial[0] > best[0] - _TOLERANCE:
                break
            best = trial
        if best is not first:
            break
    _, fit, left_out = best
    found = fit.coefficients if axes is None else axes @ fit.coefficients
    coefficients[used] = found * factors[used]
    return coefficients, left_out, fit.penalty
