"""The centre and the axes in which points are sketched for the float32 filter."""

import numpy as np

from .._stats.sampling import subsample_rows
from .._utils.typing import Array

# Both only guide the search, so a few rows will do.
_CENTRE_ROWS = 32
_SPREAD_ROWS = 1024


def centre_and_size(points: Array) -> tuple[Array, Array]:
    """Return medians, so that an outlier costs the others no precision.

    Also return the typical size of each varying column's values.
    """
    subsample = np.sort(points[subsample_rows(len(points), _CENTRE_ROWS)], axis=0)
    quarter, centre = len(subsample) // 4, subsample[len(subsample) // 2]
    typical = np.abs(centre) + (subsample[-1 - quarter] - subsample[quarter])
    return centre, np.where(subsample[-1] > subsample[0], typical, 0.0)


def second_moments(centred: Array) -> Array:
    """Return a multiple of the matrix whose eigenvectors are the widest axes."""
    subsample = centred[subsample_rows(len(centred), _SPREAD_ROWS)]
    subsample = subsample / (np.abs(subsample).max() or 1.0)
    return subsample.T @ subsample


def widest_axes(moments: Array) -> Array:
    """Return the rotation, or a stack of them, that tightens the tree's boxes."""
    return np.linalg.eigh(moments)[1][..., ::-1]
