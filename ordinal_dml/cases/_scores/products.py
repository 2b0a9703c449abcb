"""Let monotone features act together with others, and stay monotone.

A product of two factors from 0 to 1 rises with each of them. So a rising curve of it
keeps the sign of every feature that rises with its factor.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..._stats.curves import Curves
from ..._storage.packing import stored_as
from ..._utils.threads import ThreadTeam
from ..._utils.typing import Array
from .additive import AdditiveFit, fit_additive

# Each further feature adds two curves for every other one.
_MOST_SIGNED, _MOST_FREE = 4, 3


@stored_as("products")
@dataclass(frozen=True)
class Products:
    """An additive score of the features, followed by products of pairs of them.

    Each factor runs from 0 to 1 as its feature goes from ``zeros`` to ``ones``.
    """

    pairs: Array
    zeros: Array
    ones: Array
    curves: Curves

    def extended(self, X: Array) -> Array:
        """Append the products to the features."""
        factors = ((X[:, self.pairs] - self.zeros) / (self.ones - self.zeros)).clip(
            0, 1
        )
        return np.hstack([X, factors.prod(axis=2)])

    def predict(self, X: Array) -> Array:
        """Return the score."""
        return self.curves.predict(self.extended(X))


def fit_products(
    X: Array,
    codes: Array,
    weights: Array,
    groups: Array | None,
    additive: AdditiveFit,
    *,
    units: Array,
    signs: Array,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> tuple[Products, Array] | None:
    """Pair the signed features of most effect with each other, and with free ones.

    Return the score and its left-out values; None if there is nothing to pair.
    """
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
        return None
    pairs, ways, curve_signs = np.split(np.array(terms), [2, 4], axis=1)
    knots, starts = additive.curves.knots, additive.curves.starts
    lows, highs = knots[starts[pairs]], knots[starts[pairs + 1] - 1]
    zeros, ones = np.where(ways > 0, lows, highs), np.where(ways > 0, highs, lows)
    products = Products(pairs, zeros, ones, additive.curves)
    fit = fit_additive(
        products.extended(X),
        codes,
        weights,
        groups,
        sources=np.arange(X.shape[1] + len(terms)),
        units=np.r_[units, np.ones(len(terms))],
        signs=np.r_[signs, curve_signs[:, 0]],
        team=team,
        rng=rng,
    )
    return replace(products, curves=fit.curves), fit.left_out
