"""Observed against predicted shares, with the weights that scikit-learn's lacks."""

import numpy as np

from .._utils.typing import Array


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
