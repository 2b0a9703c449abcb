"""How far the rows move in a learned space when one column is shuffled."""

import numpy as np

from .._regression.laplace import LearnedKernel
from .._regression.mapping import KernelMap, LinearMap
from .._stats.sampling import subsample_rows
from .._stats.scaling import clip_outliers
from .._utils.typing import Array

# A kernel is evaluated again for each column. More rows steady the result, and the
# budget of multiply-adds keeps a wide table to a few seconds.
_ROW_RANGE, _BUDGET = (32, 2000), 2e10


def shuffled_movements(
    mapping: LinearMap | KernelMap, L: Array, X: Array, weights: Array
) -> Array:
    """Return the mean squared movement for each column. Outliers have no part in it."""
    rows = np.flatnonzero(weights)
    rows = rows[subsample_rows(len(rows))]
    X, shares = clip_outliers(X[rows]), weights[rows] / weights[rows].sum()
    if isinstance(mapping, LinearMap):  # the mean over all shuffles has a closed form
        X = X - X[0]
        return 2 * (shares @ (X - shares @ X) ** 2) * (L**2).sum(axis=0)

    columns, movements = np.flatnonzero(np.ptp(X, axis=0)), np.zeros(X.shape[1])
    if isinstance(kernel := mapping.kernel.name, LearnedKernel):
        columns = np.intersect1d(columns, kernel.read_columns())
    affordable = _BUDGET / (len(columns) ** 2 * len(mapping.landmarks) or 1)
    # Each row is drawn several times if there are few, and always by its weight.
    size, rng = int(np.clip(affordable, *_ROW_RANGE)), np.random.default_rng(0)
    drawn = X[np.searchsorted(shares.cumsum(), (np.arange(size) + 0.5) / size)]
    donors, points = rng.permutation(drawn), mapping.apply(drawn, L)
    shuffled = drawn.copy()
    for column in columns:
        shuffled[:, column] = donors[:, column]
        movements[column] = ((mapping.apply(shuffled, L) - points) ** 2).sum() / size
        shuffled[:, column] = drawn[:, column]
    return movements
