"""Quantiles, intervals and calibration, from distributions in rank order."""

import math

import numpy as np

from .._utils.typing import Array

# Sums of probabilities that should be equal differ by about this much.
_ROUNDING = 1e-12
TIE_BREAK = 1e-9
_HALF = np.array([0.5])


def quantile_places(distribution: Array, levels: Array) -> Array:
    """Return, per row and level, the lowest place at which that much has accumulated.

    A place without probability is never returned.
    """
    below = np.cumsum(distribution, axis=1)
    places = np.zeros((len(below), len(levels)), dtype=np.intp)
    needed = below[:, -1:] * levels - _ROUNDING
    for accumulated in below.T[:-1, :, np.newaxis]:
        places += (accumulated < needed) | (accumulated <= 0)
    return places


def tail_scores(distribution: Array, tie_break: float = TIE_BREAK) -> Array:
    """Score each label y by max(P(Y < y), P(Y > y)), which is low in the middle.

    With few votes, many labels share the worst score, 1. Among those, a label scores
    ``tie_break`` more for each rank between it and the median.
    """
    below = np.cumsum(distribution, axis=1) - distribution
    above = np.cumsum(distribution[:, ::-1], axis=1)[:, ::-1] - distribution
    scores, medians = np.maximum(below, above), quantile_places(distribution, _HALF)
    steps = np.abs(np.arange(distribution.shape[1]) - medians)
    return scores + tie_break * steps * (scores >= 1 - _ROUNDING)


def conformal_threshold(
    scores: Array, coverage: float, weights: Array, groups: Array | None = None
) -> float:
    """Return the ceil((n + 1) coverage)-th smallest score, or else infinity.

    With weights, the new row counts as a row drawn by weight would, and with groups
    as a whole group would.
    """
    if not weights.any():
        return math.inf
    order = np.argsort(scores)
    held = np.cumsum(weights[order])
    units = weights if groups is None else np.bincount(groups, weights)
    needed = coverage * (held[-1] + units @ units / held[-1])
    place = np.searchsorted(held, needed * (1 - _ROUNDING))
    return float(scores[order[place]]) if place < len(scores) else math.inf


def class_thresholds(
    distribution: Array,
    codes: Array,
    weights: Array,
    groups: Array | None,
    *,
    coverage: float,
    per_class: bool,
) -> Array:
    """Return the highest score at which each class is kept, from held-out rows."""
    scores = tail_scores(distribution)[np.arange(len(codes)), codes]
    counted = (
        weights * (codes == code if per_class else 1)
        for code in range(distribution.shape[1])
    )
    return np.array([conformal_threshold(scores, coverage, w, groups) for w in counted])


def interval_places(distribution: Array, thresholds: Array, tie_break: float) -> Array:
    """Return the ends of the shortest run with the median and every label kept."""
    kept = tail_scores(distribution, tie_break) <= thresholds + _ROUNDING
    medians = quantile_places(distribution, _HALF)[:, 0]
    kept[np.arange(len(kept)), medians] = True
    last = kept.shape[1] - 1 - kept[:, ::-1].argmax(axis=1)
    return np.column_stack([kept.argmax(axis=1), last])


def calibration_curves(
    ranks: Array, above: Array, weights: Array, n_bins: int
) -> list[Array]:
    """Return for each cut its bins' mean P(y > c), observed share and weight."""
    curves = []
    for cut, predicted in enumerate(above.T):
        edges = np.quantile(predicted, np.linspace(0, 1, n_bins + 1)[1:-1])
        bins = np.searchsorted(edges, predicted)
        sums = [np.bincount(bins, weights * v) for v in (predicted, ranks > cut, 1)]
        curve = np.array(sums, dtype=float)[:, sums[2] > 0]
        curve[:2] /= curve[2]
        curves.append(curve)
    return curves
