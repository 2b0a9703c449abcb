"""A pairwise interaction on a fine grid, such as of latitude and longitude."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from ..._storage.packing import stored_as
from ..._utils.blocks import check_cancelled
from ..._utils.typing import Array

# More of each would find more surfaces, and take a pass over the rows each.
_N_BINS = (48, 144)
_PRIOR_ROWS = (3, 12)
# A grid must gain this much held-out log likelihood a row, and in all. Less would
# let chance in, and make the score bumpy for nothing.
_LEAST_GAIN, _LEAST_TOTAL_GAIN = 0.01, 30.0


@stored_as("surface")
@dataclass(frozen=True)
class Interaction:
    """A height for each cell of an even grid between two corners."""

    features: Array
    corners: Array
    heights: Array

    def predict(self, X: Array) -> Array:
        """Return the heights; beyond the grid, those of its edge."""
        bins = _bins(X[:, self.features], self.corners, len(self.heights))
        return self.heights[bins[0], bins[1]]


def _bins(X: Array, corners: Array, count: int) -> Array:
    places = (X - corners[0]) * (count / (corners[1] - corners[0]))
    return np.ascontiguousarray(places.clip(0, count - 1).astype(np.intp).T)


def fit_interaction(
    X: Array, features: Array, gradients: Array, hessians: Array, groups: Array | None
) -> tuple[Interaction, Array] | None:
    """Find the pair of these features whose cells lower a loss most, by a Newton step.

    Return its grid and each row's height without its group; None if none helps.
    """
    corners = np.quantile(X[:, features], [0.001, 0.999], axis=0)
    features, corners = (
        features[corners[1] > corners[0]],
        corners[:, corners[1] > corners[0]],
    )
    best, most = None, max(_LEAST_GAIN * len(X), _LEAST_TOTAL_GAIN)
    for count in _N_BINS:
        bins = _bins(X[:, features], corners, count)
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
    return best
