"""Fit what columns do together: on a grid over one pair, or in monotone products.

A product of two factors from 0 to 1 rises with each of them. So a rising curve of it
keeps the sign of every feature that rises with its factor.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ..._input.training import TrainingSet
from ..._stats.held_out import left_out_everywhere
from ..._stats.link import Link
from ..._utils.blocks import check_cancelled
from ..._utils.typing import Array
from .._constraints import Constraints
from .._model import Interaction, JointScore, Products, grid_cells
from .additive import AdditiveFit, fit_additive

# More of each would find more surfaces, and take a pass over the rows each.
_N_BINS = (48, 144)
_PRIOR_ROWS = (3, 12)
# A grid must gain this much held-out log likelihood a row, and in all. Less would
# let chance in, and make the score bumpy for nothing.
_LEAST_GAIN, _LEAST_TOTAL_GAIN = 0.01, 30.0
# Each further feature adds two curves for every other one.
_MOST_SIGNED, _MOST_FREE = 4, 3


def fit_interaction(
    training: TrainingSet, rows: Array, features: Array, score: JointScore, link: Link
) -> list[tuple[Interaction, Array]]:
    """Find the pair of these features whose cells most lower a score's loss.

    Its grid takes one Newton step. Return that, and each row's height without its
    group, unless no pair helps.
    """
    sample = training.take(rows)
    X, groups, weights = sample.X, sample.groups, sample.relative_weights
    derivatives = link.derivatives(score.left_out[rows], sample.labels.codes)
    gradients, hessians = (weights * each for each in derivatives)
    corners = np.quantile(X[:, features], [0.001, 0.999], axis=0)
    features = features[corners[1] > corners[0]]
    corners = corners[:, corners[1] > corners[0]]
    best, most = None, max(_LEAST_GAIN * len(X), _LEAST_TOTAL_GAIN)
    for count in _N_BINS:
        bins = grid_cells(X[:, features], corners, count)
        for pair in map(list, combinations(range(len(features)), 2)):
            check_cancelled()
            cells = bins[pair[0]] * count + bins[pair[1]]
            sums = [
                np.bincount(cells, each, count**2) for each in (gradients, hessians)
            ]
            own = [gradients, hessians]
            if groups is not None:
                units = pd.factorize(groups * count**2 + cells)[0]
                own = [np.bincount(units, each)[units] for each in own]
            pulls, holds = (
                total[cells] - part for total, part in zip(sums, own, strict=True)
            )
            for prior in hessians.mean() * np.array(_PRIOR_ROWS):
                left_out = -pulls / (holds + prior)
                gain = -left_out @ (gradients + hessians * left_out / 2)
                if gain > most:
                    heights = (-sums[0] / (sums[1] + prior)).reshape(count, count)
                    surface = Interaction(features[pair], corners[:, pair], heights)
                    best, most = (surface, left_out), gain
    if best is None:
        return []
    return [
        (
            best[0],
            left_out_everywhere(
                best[0].predict, training.X, training.groups, rows, best[1]
            ),
        )
    ]


def fit_products(
    training: TrainingSet,
    additive: AdditiveFit,
    allowed: Constraints,
    rng: np.random.Generator,
) -> list[tuple[Products, Array]]:
    """Pair the signed features of most effect with each other, and with free ones.

    Return the score and its left-out values, unless there is nothing to pair.
    """
    X, signs = training.X, allowed.signs
    order = np.argsort(-additive.feature_spreads, kind="stable")
    order = order[additive.feature_spreads[order] > 0]
    signed, free = order[signs[order] != 0], order[signs[order] == 0]
    signed, free = signed[:_MOST_SIGNED], free[:_MOST_FREE]
    # Two features, the way in which each one's factor runs, and the curve's sign.
    terms = [
        (a, b, way * signs[a], way * signs[b], way)
        for a, b in combinations(signed, 2)
        for way in (1, -1)
    ] + [(a, b, signs[a], way, 1) for a in signed for b in free for way in (1, -1)]
    if not terms:
        return []
    pairs, ways, curve_signs = np.split(np.array(terms), [2, 4], axis=1)
    knots, starts = additive.curves.knots, additive.curves.starts
    lows, highs = knots[starts[pairs]], knots[starts[pairs + 1] - 1]
    zeros, ones = np.where(ways > 0, lows, highs), np.where(ways > 0, highs, lows)
    products = Products(pairs, zeros, ones, additive.curves)
    fit = fit_additive(
        training.with_columns(products.extended(X), None),
        np.arange(X.shape[1] + len(terms)),
        np.r_[allowed.units, np.ones(len(terms))],
        np.r_[signs, curve_signs[:, 0]],
        rng,
    )
    return [(replace(products, curves=fit.curves), fit.left_out)]
